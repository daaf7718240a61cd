// What becomes of mail when git, a formatter or a person changes the inbox that it waits in.

import assert from "node:assert/strict";
import { cpSync, existsSync, readFileSync, renameSync, rmSync, statSync, utimesSync } from "node:fs";
import { basename, join } from "node:path";
import { test } from "node:test";
import { accept } from "../../lib/ledger/accept.ts";
import { noteReturned, settleMissing } from "../../lib/ledger/missing.ts";
import { inspect } from "../../lib/ledger/standing.ts";
import { Fetcher } from "../../lib/session/fetcher.ts";
import { mockFs } from "../support/mock-fs.ts";
import { needs } from "../support/platform.ts";
import { commitAll, git, visibleIn, write } from "../support/scratch.ts";
import { simulate } from "../support/simulated.ts";
import { until } from "../support/wait.ts";

const send = async (w, ...args) => (await w.json(["send", ...args], { cwd: w.dir })).id;
const statesIn = async (w) => (await w.json(["log"])).map(({ state }) => state);

/** The times of files move in steps of a few milliseconds, and these tests depend on their order. */
async function nextFileTime(w) {
  const stamp = () => statSync(write(join(w.dir, "stamp"), "x")).mtimeMs;
  const first = stamp();
  await until(() => stamp() > first + 2);
}

async function repository(t, settings) {
  const w = simulate(t, settings);
  write(join(w.project.dir, "README.md"), "A project.");
  commitAll(w.project.dir);
  await nextFileTime(w);
  return w;
}

test("the agent gets the sender's words, whatever a tool has done to the waiting file", async (t) => {
  const w = simulate(t);
  const id = await send(w, "./project", "Check that oldName has gone.");
  const path = join(w.project.inbox, `${id}.md`);
  write(path, readFileSync(path, "utf8").replace("oldName", "aMuchLongerName"));
  const agent = await w.start();
  assert.match(await agent.woken(), /Check that oldName has gone\./);
  await agent.idle();
  assert.doesNotMatch(agent.heard + readFileSync(join(w.project.archive, `${id}.md`), "utf8"), /aMuchLongerName/);
});

test("mail that the ledger knows goes although git cannot say what it tracks, and a dropped file is held", async (t) => {
  const w = simulate(t);
  write(join(w.project.dir, ".git"), "gitdir: ../not-mounted/worktrees/project");
  await send(w, "./project", "by the command");
  w.drop("dropped.md");
  const agent = await w.start();
  await agent.woken();
  await agent.idle();
  assert.deepEqual([w.timesHeard("by the command"), w.project.waiting()], [1, ["dropped.md"]]);
});

test("what pi-inbox sent from another side goes although git cannot say what it tracks", async (t) => {
  const w = simulate(t);
  write(join(w.project.dir, ".git"), "gitdir: ../not-mounted/worktrees/project");
  await send(w, "./project", "from the host");
  rmSync(w.openHome().stateDir, { recursive: true });
  assert.match(await (await w.start()).woken(), /from the host/);
});

test("a file that comes back after its message has ended is set aside", async (t) => {
  const w = simulate(t);
  const ids = [await send(w, "./project", "stored once"), await send(w, "./project", "taken back")];
  const stash = join(w.dir, "stash");
  cpSync(w.project.inbox, stash, { recursive: true });
  await w.cli(["cancel", ids[1]]);
  const agent = await w.start();
  await agent.woken();
  await agent.idle();
  cpSync(stash, w.project.inbox, { recursive: true });
  await w.until(() => w.project.waiting().length === 0);
  assert.deepEqual([w.timesHeard("stored once"), w.timesHeard("taken back")], [1, 0]);
  assert.deepEqual(await statesIn(w), ["stored", "cancelled"]);
});

for (const ending of ["stores it", "dies"]) {
  test(`a file that a formatter writes back after its claim is no second message, if its reader ${ending}`, async (t) => {
    const w = simulate(t);
    const path = join(w.project.inbox, `${await send(w, "./project", "only once")}.md`);
    const formatted = `${readFileSync(path, "utf8")}\n\n`;
    const reader = await w.start();
    reader.lagMs = 5000;
    await reader.woken();
    write(path, formatted);
    const other = await w.start();
    await other.idle(2000);
    assert.equal(other.heard, "");
    if (ending === "dies") await reader.kill();
    await other.idle(10_000);
    const timesGiven = ending === "dies" ? 2 : 1;
    assert.deepEqual([w.timesHeard("only once"), w.project.waiting(), w.project.claims()], [timesGiven, [], []]);
  });
}

test("a program's claim that git brings back after its commit neither stops the program nor is given again", async (t) => {
  const w = simulate(t);
  w.drop("first.md");
  const program = new Fetcher({ home: w.openHome(), project: w.project.dir, hasTool: false, isProgram: true });
  const batch = await w.settled(program.read(0));
  const claims = join(w.project.archive, ".claims");
  cpSync(claims, join(w.dir, "stash"), { recursive: true });
  program.settle(batch, true);
  await w.until(() => w.project.claims().length === 0);
  cpSync(join(w.dir, "stash"), claims, { recursive: true });
  await w.clock.advance(2000);
  w.drop("second.md");
  const next = await w.settled(program.read(5000));
  program.settle(next, true);
  await w.settled(program.close());
  assert.match(next.text ?? "", /text of second/);
  assert.deepEqual([w.project.waiting(), w.project.claims()], [[], []]);
});

test("two sessions that keep the words of one message at once report no problem", async (t) => {
  const w = simulate(t);
  const { ledger } = w.openHome();
  const entry = ledger.entryOf("stored", w.project.dir, { id: "a.md", name: "a.md", headers: {} }, { delivery: "1" });
  mockFs(t, "openSync", (open, path, flags, ...more) => {
    if (flags === "wx" && path.includes("copies")) write(path, "words");
    return open(path, flags, ...more);
  });
  ledger.record([entry], () => Buffer.from("words"));
  assert.equal(readFileSync(ledger.copyOf({ ...entry, stored: entry }).path, "utf8"), "words");
});

test("deleting one waiting file takes it back, and show still has its words", needs("births"), async (t) => {
  const w = simulate(t);
  const [id] = [await send(w, "./project", "second thoughts"), await send(w, "./project", "this one stays")];
  rmSync(join(w.project.inbox, `${id}.md`));
  assert.deepEqual(await statesIn(w), ["gone", "waiting"]);
  assert.match((await w.cli(["show", id])).stdout, /gone.*second thoughts/s);
});

test(
  "after git clean the mail is held, the person is told once, and only a release writes it again",
  needs("git"),
  async (t) => {
    const w = await repository(t);
    const agent = await w.start();
    const id = await send(w, "./project", "Run the nightly job.", "--in", "2m");
    await nextFileTime(w);
    git(w.project.dir, "clean", "-xfd");
    await w.clock.advance(180_000);
    assert.deepEqual([await statesIn(w), existsSync(w.project.inbox), agent.runs], [["held"], false, []]);
    assert.equal(agent.notices.length, 1);
    assert.match(agent.notices[0], /its inbox was deleted/);
    const doctor = await w.cli(["doctor"]);
    assert.deepEqual([doctor.status, /its inbox was deleted.*pi-inbox release/s.test(doctor.stdout)], [1, true]);

    await agent.woken(() => w.cli(["release", id], { cwd: w.dir }));
    await agent.idle();
    assert.deepEqual([w.timesHeard("Run the nightly job."), await statesIn(w)], [1, ["stored"]]);
  },
);

test(
  "mail is held, and not gone, if its inbox is deleted and made anew while a session lists it",
  needs("git"),
  async (t) => {
    const w = await repository(t);
    await send(w, "./project", "Run the nightly job.");
    const home = w.openHome();
    const listed = (await w.settled(inspect(home, w.project.dir))).map((row) => row.listed);
    await nextFileTime(w);
    git(w.project.dir, "clean", "-xfd");
    await send(w, "./project", "This one is in the new inbox.");
    noteReturned(home, w.project.dir, listed);
    assert.deepEqual(await statesIn(w), ["held", "waiting"]);
  },
);

test("a question that git stashes and brings back is held meanwhile, and is then answered", needs("git"), async (t) => {
  const w = await repository(t);
  const agent = await w.start(undefined, { name: "api" });
  await agent.type();
  const asking = w.startCli(["ask", "api", "Which port?"], { cwd: w.newProject("asker").withInbox().dir });
  await w.until(() => w.project.waiting().length === 1);
  await nextFileTime(w);
  git(w.project.dir, "stash", "-a");
  await w.clock.advance(12_000);
  assert.deepEqual(await statesIn(w), ["held"]);
  git(w.project.dir, "stash", "pop");
  await agent.woken(() => agent.finish());
  await agent.finish("8080");
  assert.deepEqual([(await w.settled(asking)).stdout, await statesIn(w)], ["8080\n", ["finished"]]);
});

for (const command of [["ask"], ["send", "--wait"]]) {
  test(`${command.join(" ")} ends at once when its project is deleted, and the words stay`, async (t) => {
    const w = simulate(t);
    const tree = w.newProject("tree").withInbox();
    w.project.withInbox();
    const waiting = w.startCli([...command, tree.dir, "Build the form.", "--json"]);
    await w.until(() => tree.waiting().length === 1);
    rmSync(tree.dir, { recursive: true });
    const since = w.clock.now();
    const { status, stdout } = await w.settled(waiting);
    assert.deepEqual([status, w.clock.now() - since < 3000, existsSync(tree.dir)], [5, true, false]);
    const { state, text } = await w.json(["show", JSON.parse(stdout).id]);
    assert.deepEqual([state, text.includes("Build the form.")], ["gone", true]);
    assert.equal((await w.json(["top"])).traffic[0].state, "gone");
  });
}

/** Renames the project, has `log` report its mail as gone, and then gives the folder the path `to`. */
async function reportGoneAndMove(w, to = w.project.dir) {
  const away = join(w.dir, "away");
  renameSync(w.project.dir, away);
  assert.equal((await w.json(["log"], { cwd: w.dir })).at(-1).state, "gone");
  renameSync(away, to);
}

for (const name of ["project", "renamed"]) {
  test(`mail that was reported gone while its project was away is held in ${name}, until a release`, async (t) => {
    const w = simulate(t);
    const id = await send(w, "./project", "Build the form.");
    const cwd = join(w.dir, name);
    await reportGoneAndMove(w, cwd);
    const states = async (...args) => (await w.json(args, { cwd })).map(({ state }) => state);
    assert.deepEqual([await states("log"), await states("list")], [["held"], ["held"]]);
    assert.equal((await w.json(["top"], { cwd })).traffic[0].state, "held");
    assert.match((await w.cli(["doctor"], { cwd })).stdout, /reported gone.*pi-inbox release/s);
    const agent = await w.start(undefined, { project: w.newProject(name) });
    await agent.idle();
    assert.deepEqual([agent.runs, agent.notices.length], [[], 1]);
    assert.match(agent.notices[0], /reported gone/);

    await agent.woken(() => w.cli(["release", id], { cwd: w.dir }));
    await agent.idle();
    assert.deepEqual([w.timesHeard("Build the form."), await states("log")], [1, ["stored"]]);
  });
}

for (const [command, expected] of [
  ["show", /held: it was reported gone/],
  ["top", /"state": ?"held"/],
  ["release", /Released/],
  ["cancel", /"state": ?"cancelled"/],
]) {
  test(`${command} finds from another folder that a project which was away is back`, async (t) => {
    const w = simulate(t);
    const id = await send(w, "./project", "Build the form.");
    await reportGoneAndMove(w);
    const args = { top: ["--json"], cancel: [id, "--json"] }[command] ?? [id];
    assert.match((await w.cli([command, ...args], { cwd: w.dir })).stdout, expected);
  });
}

test("a busy session holds mail that was reported gone, although it never saw its project away", async (t) => {
  const w = simulate(t);
  const agent = await w.start();
  await agent.type();
  await send(w, "./project", "Build the form.");
  await w.until(() => agent.status === "📬 1 waiting");
  renameSync(w.project.dir, join(w.dir, "away"));
  // This clock lets no time pass for the session.
  const home = w.openHome(undefined, { ...w.clock, sleep: async () => {} });
  await settleMissing(home, w.project.dir, home.ledger.waitingIn(w.project.dir));
  renameSync(join(w.dir, "away"), w.project.dir);
  await agent.idle();
  assert.deepEqual([agent.heard, /reported gone/.test(agent.notices.join())], ["", true]);
});

test(
  "a file that was deleted singly is set aside on its return, also after its project was away",
  needs("births"),
  async (t) => {
    const w = simulate(t);
    const takeOut = (id) => renameSync(join(w.project.inbox, `${id}.md`), join(w.dir, id));
    const ids = [await send(w, "./project", "deleted before"), await send(w, "./project", "deleted after")];
    takeOut(ids[0]);
    assert.deepEqual(await statesIn(w), ["gone", "waiting"]);
    await reportGoneAndMove(w);
    assert.deepEqual(await statesIn(w), ["gone", "held"]);
    takeOut(ids[1]);
    assert.deepEqual(await statesIn(w), ["gone", "gone"]);
    for (const id of ids) renameSync(join(w.dir, id), join(w.project.inbox, `${id}.md`));
    const agent = await w.start();
    await agent.idle();
    assert.deepEqual([agent.heard, w.project.waiting(), await statesIn(w)], ["", [], ["gone", "gone"]]);
  },
);

test("mail that nobody has reported gone follows its renamed project, and a copy of a project takes none away", async (t) => {
  const w = simulate(t);
  await send(w, "./project", "Build the form.");
  const logIn = async (name) =>
    (await w.json(["log"], { cwd: join(w.dir, name) })).map(({ project, state }) => [basename(project), state]);
  cpSync(w.project.dir, join(w.dir, "copy"), { recursive: true });
  await w.cli(["list"], { cwd: join(w.dir, "copy") });
  assert.deepEqual(await logIn("project"), [["project", "waiting"]]);
  renameSync(w.project.dir, join(w.dir, "renamed"));
  assert.deepEqual(await logIn("renamed"), [["renamed", "waiting"]]);
  const agent = await w.start(undefined, { project: w.newProject("renamed") });
  await agent.idle();
  assert.deepEqual([w.timesHeard("Build the form."), await logIn("renamed")], [1, [["renamed", "stored"]]]);
});

for (const isReported of [true, false]) {
  test(`a claim that is committed after its project was renamed is not gone, with ${isReported ? "a" : "no"} log in between`, async (t) => {
    const w = simulate(t);
    const id = await send(w, "./project", "Build the form.");
    const reader = await w.start();
    reader.stores = false;
    const text = await reader.woken();
    await reader.kill();
    reader.writer.given(reader.transcript, text);
    if (isReported) await reportGoneAndMove(w, join(w.dir, "renamed"));
    else renameSync(w.project.dir, join(w.dir, "renamed"));
    await (await w.start(undefined, { project: w.newProject("renamed") })).idle();
    const states = (await w.json(["log"], { cwd: w.dir })).flatMap((mail) => (mail.id === id ? mail.state : []));
    assert.deepEqual([w.timesHeard("Build the form."), [...new Set(states)]], [1, ["stored"]]);
  });
}

test("dropped files are delivered exactly once although the ledger cannot be written or read", async (t) => {
  const w = simulate(t);
  write(w.openHome().stateDir, "a file where the folder should be");
  const agents = [await w.start(), await w.start()];
  for (const name of ["a.md", "b.md"]) {
    utimesSync(w.project.drop(name), new Date(Date.now() - 2000), new Date(Date.now() - 2000));
    await w.until(() => w.project.read().includes(name));
    for (const agent of agents) await agent.idle();
  }
  assert.deepEqual([w.timesHeard("text of a.md"), w.timesHeard("text of b.md")], [1, 1]);
  assert.match(agents[0].notices.join("\n"), /Cannot write/);
});

test("a damaged line of the journal is named, and hides no other message", async (t) => {
  const w = simulate(t);
  await send(w, "./project", "before the damage");
  const journal = join(w.openHome().stateDir, "journal.jsonl");
  write(journal, `${readFileSync(journal, "utf8")}\n{"version":1,"at":\0\0\0\n`);
  await send(w, "./project", "after the damage");
  const { stdout, stderr } = await w.cli(["log"]);
  assert.match(stdout, /before the damage.*after the damage/s);
  assert.match(stderr, /journal\.jsonl.*damaged|damaged.*journal\.jsonl/);
});

test("a message whose copy is missing is delivered from its file, and show says when both have gone", async (t) => {
  const w = simulate(t);
  const id = await send(w, "./project", "only in the inbox");
  const { ledger, stateDir } = w.openHome();
  rmSync(ledger.waitingCopy(w.project.dir, `${id}.md`).path);
  const agent = await w.start();
  await agent.woken();
  await agent.idle();
  assert.equal(w.timesHeard("only in the inbox"), 1);
  for (const dir of [join(stateDir, "copies"), w.project.archive]) rmSync(dir, { recursive: true, force: true });
  assert.match((await w.cli(["show", id])).stdout, /read.*Its text is not kept/s);
});

test("a message goes although its copy cannot be kept, and the sender is told why", async (t) => {
  const w = simulate(t);
  write(join(w.openHome().stateDir, "projects"), "a file where the folder should be");
  const { status, stderr } = await w.cli(["send", ".", "no room for a copy"]);
  assert.deepEqual([status, /Cannot keep a copy.*still goes/.test(stderr)], [0, true]);
  assert.match(await (await w.start()).woken(), /no room for a copy/);
});

test("mail with one key replaces only mail for the same addressee", async (t) => {
  const w = simulate(t);
  const agents = [await w.start(undefined, { name: "api" }), await w.start(undefined, { name: "web" })];
  for (const agent of agents) await agent.type();
  for (const [to, text] of [
    ["api", "old for api"],
    ["web", "only for web"],
    ["api", "new for api"],
  ])
    await send(w, to, text, "--key", "ci");
  for (const agent of agents) await agent.idle();
  assert.deepEqual(["old for api", "only for web", "new for api"].map(w.timesHeard), [0, 1, 1]);
});

test("mail to the person with one key shows once", async (t) => {
  const w = simulate(t);
  for (const subject of ["first", "second"]) await send(w, "user", "text", "-s", subject, "--key", "ci");
  assert.deepEqual(
    (await w.json(["top"])).forYou.map(({ subject }) => subject),
    ["second"],
  );
});

test("a script's question to the person that times out is cancelled, and says so", async (t) => {
  const w = simulate(t);
  const { status, stderr } = await w.cli(["ask", "user", "May I?", "--timeout", "2"]);
  assert.deepEqual([status, await statesIn(w)], [3, ["cancelled"]]);
  assert.match(stderr, /it was cancelled\. It no longer waits\./);
});

test("log --unanswered has only open questions, and doctor says when mail for later is due", async (t) => {
  const w = simulate(t);
  const agent = await w.start(undefined, { name: "api" });
  await agent.woken(() => w.cli(["ask", "api", "ended", "--timeout", "0"]));
  await agent.finish();
  await agent.woken(() => w.cli(["ask", "api", "open", "-s", "open", "--timeout", "0"]));
  assert.deepEqual(
    (await w.json(["log", "--unanswered"])).map(({ subject }) => subject),
    ["open"],
  );
  await send(w, "api", "later", "--in", "2h");
  const { stdout } = await w.cli(["doctor"]);
  assert.deepEqual([/is due at \d{4}-/.test(stdout), stdout.includes("will arrive when")], [true, false]);
});

test("a message from elsewhere is accepted once, however often it is brought", async (t) => {
  const w = simulate(t);
  const brought = { id: "20260101T000000Z-abcdefgh", headers: { from: "far" }, body: Buffer.from("brought twice") };
  const agent = await w.start();
  await agent.woken(() => assert.equal(accept(w.openHome(), w.project.dir, brought), true));
  await agent.idle();
  assert.equal(accept(w.openHome(), w.project.dir, brought), false);
  assert.deepEqual(w.project.waiting(), []);
  await agent.idle();
  assert.deepEqual([w.timesHeard("brought twice"), visibleIn(w.project.archive).length], [1, 1]);
});
