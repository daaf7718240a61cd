import assert from "node:assert/strict";
import { appendFileSync, cpSync, readFileSync, renameSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { inOrca } from "../support/in-orca.ts";
import { PANE, startOrca } from "../support/orca.ts";
import { copySource } from "../support/package.ts";
import { isQuestion, jsonOf, reply } from "../support/pair.ts";
import { startParent } from "../support/parent.ts";
import { digestOf, restoreHome, unpackRelease } from "../support/released.ts";
import { visibleIn, write } from "../support/scratch.ts";
import { occurrences, sleep, until } from "../support/wait.ts";
import { ROOT, world } from "../support/world.ts";

function upgrade(w, installed) {
  rmSync(join(installed, "lib"), { recursive: true });
  cpSync(copySource(join(w.home, "new")), installed, { recursive: true });
}

test("the first release's claims are committed or released by their receipts, and its waiting mail arrives", async (t) => {
  const w = await world(t);
  restoreHome(w.home);
  const projects = ["receipt", "no-receipt"].map((name) => w.newProject(name));
  // Their transcripts are in an unusual folder, which is read only once a session of this release has used it too.
  assert.match((await w.cli(["list", projects[1].dir])).stdout, /^held .*no-receipt\.md/);
  for (const [index, project] of projects.entries()) {
    await w.pi({ project, args: ["--session", join(w.home, `new-${index}.jsonl`)] });
    await w.flush(project);
  }
  const heard = [0, 1].map((index) => readFileSync(join(w.home, `new-${index}.jsonl`), "utf8")).join("");
  assert.deepEqual(
    ["text of receipt.md", "text of no-receipt.md", "sent by the old command"].map((text) => occurrences(heard, text)),
    [0, 1, 1],
  );
  assert.deepEqual(
    projects.map((project) => project.read().length),
    [2, 1],
  );
  assert.equal(JSON.parse((await w.cli(["peers", "--json"])).stdout).length, 2);
});

test("the first release's children, Orca ledger and read questions open whole", async (t) => {
  const w = await world(t);
  restoreHome(w.home);
  const orca = await startOrca(w.home);
  t.after(() => orca.close());
  const run = orca.createRun(PANE);
  orca.send(run, { id: "msg_stored", subject: "stored before" });
  const sessionFile = join(w.home, "parent.jsonl");
  const { pi, tool, history } = await startParent(w, { args: ["--session", sessionFile], env: orca.env });
  await w.request("was interrupted");
  await until(() => run.unread.length === 0);
  assert.equal(occurrences(readFileSync(sessionFile, "utf8"), "stored before"), 1);

  const { sessions } = await tool("list_my_sessions");
  assert.deepEqual(
    sessions.map(({ label, status }) => `${label}: ${status}`),
    ["archived: archived", "cut short: stopped"],
  );
  assert.deepEqual(await history(sessions[0].id), ["first task", "ok"]);
  await tool("send_to_session", { sessionId: sessions[1].id, prompt: "go on" });
  await w.request(`(${sessions[1].id}) finished`);
  assert.match((await pi.call("inbox", { action: "reply", id: "old-question", message: "late" })).text, /^Queued/);
});

/** Records that name a file by its inode and times are made to name the restored copy, as the release would have. */
function rebind({ project, stateDir }, format) {
  const rewrite = (path, change) => write(path, JSON.stringify(change(JSON.parse(readFileSync(path, "utf8")))));
  const filesIn = (dir) => visibleIn(dir).flatMap((name) => (name.endsWith(".json") ? join(dir, name) : []));
  const identify = (file) => {
    const { ino, birthtimeMs: born } = statSync(join(project.archive, file.name));
    return { ...file, ino, born, inode: file.inode && String(ino) };
  };
  for (const path of filesIn(join(project.archive, ".followed")))
    rewrite(path, (record) => ({ ...record, at: Date.now(), files: record.files.map(identify) }));
  for (const path of filesIn(join(stateDir, "names"))) rewrite(path, (record) => ({ ...record, at: Date.now() }));
  const { dev, ino, birthtimeMs, size, mtimeMs } = statSync(join(project.inbox, "approved.md"));
  const name = digestOf([dev, ino, ...(format === 2 ? [birthtimeMs] : []), size, mtimeMs, "approved.md"].join());
  renameSync(filesIn(join(stateDir, "released"))[0], join(stateDir, "released", `${name}.json`));
}

for (const [commit, format] of [
  ["03746e7", 2],
  ["8b0f3e2", 3],
]) {
  test(`${commit}'s journal, followed files, names, approvals and claims open whole`, async (t) => {
    const w = await world(t);
    restoreHome(w.home, format);
    rebind(w, format);
    const [question] = JSON.parse((await w.cli(["log", "--json"])).stdout);
    assert.deepEqual([question.subject, question.state, question.replies.length], ["Old question", "finished", 1]);
    assert.match(
      (await w.cli(["send", "reviewer", "by its name"], { cwd: w.home })).stdout,
      /waits until a session of that name/,
    );
    assert.equal((await w.cli(["reply", "old-note", "a late answer"])).status, 0);
    // These releases kept the writer's own inode under its name in the archive.
    appendFileSync(join(w.project.archive, "log.md"), "third line\n");

    await w.pi({ args: ["--name", "reviewer"] });
    await w.request("third line");
    for (const project of ["receipt", "no-receipt"].map((name) => w.newProject(name)))
      await w.pi({ project }).then(() => w.flush(project));
    const once = [
      "log.md (continued)\nthird line",
      "\nlet through",
      "by the old command",
      "by its name",
      "of receipt.md",
      "of no-receipt.md",
    ];
    assert.deepEqual(
      [...once, "first line", "second line", "not let through"].map((text) => w.timesStored(text)),
      [...once.map(() => 1), 0, 0, 0],
    );
  });
}

test("8b0f3e2's history keeps its states and its words, and its memory of a hold outlasts the repository", async (t) => {
  const w = await world(t);
  restoreHome(w.home, 3);
  const log = await jsonOf(w.cli(["log", "--json"]));
  const stateOf = (words) => log.find(({ subject, gist, name }) => [subject, gist, name].includes(words))?.state;
  assert.deepEqual(
    ["Old question", "Answered question", "Open question", "Old notice", "note.md", "held.md"].map(stateOf),
    ["finished", "answered", "waiting", "waiting", "stored", "held"],
  );
  assert.equal(log.filter(({ state }) => state === "cancelled").length, 1);
  assert.match((await w.cli(["show", log[0].id])).stdout, /Is it safe\?.*\bok\b/s);

  const cloned = w.newProject("cloned");
  await w.pi({ project: cloned });
  await w.flush(cloned);
  assert.deepEqual([cloned.waiting(), w.timesStored("text of tracked.md")], [["tracked.md"], 0]);
});

test("answers to 8b0f3e2's scripts reach the session in whose shell they asked, as does a reply in its tray", async (t) => {
  const w = await world(t);
  restoreHome(w.home, 3);
  w.model.script = (request) => isQuestion(request) && reply("host db1");
  const web = w.newProject("web");
  await w.pi({ project: web, args: ["--session", join(w.home, "planner.jsonl")] });
  await w.pi({ project: w.newProject("later") });
  const answers = ["\nport 8080", "\nreply from the tray", "\nhost db1"];
  for (const text of answers) await w.request(text);
  await w.flush(web);
  const heard = readFileSync(join(w.home, "planner.jsonl"), "utf8");
  assert.deepEqual(
    answers.map((text) => occurrences(heard, JSON.stringify(text).slice(1, -1))),
    [1, 1, 1],
  );
});

test("mail that 8b0f3e2 left for the person is still shown", async (t) => {
  const w = await world(t);
  restoreHome(w.home, 3);
  const forYou = async () => (await jsonOf(w.cli(["top", "--json"]))).forYou;
  const [{ id, subject }] = await forYou();
  assert.equal(subject, "Old notice");
  assert.match((await w.cli(["show", id])).stdout, /for the person/);
});

test("8b0f3e2's children, their unread results, its Orca ledger and its consumed Orca mail open whole", async (t) => {
  const w = await world(t);
  restoreHome(w.home, 3);
  const orca = await startOrca(w.home, "released");
  t.after(() => orca.close());
  const run = orca.createRun(PANE);
  orca.send(run, { id: "msg_stored", subject: "stored before" });
  const [project, sessionFile] = [w.newProject("coordinator"), join(w.home, "parent.jsonl")];
  const { tool, history } = await startParent(w, { project, args: ["--session", sessionFile], env: orca.env });
  const once = ["stored before", "consumed before", "archived (s-", "unreported (s-", "was interrupted"];
  const timesHeard = () => once.map((text) => occurrences(readFileSync(sessionFile, "utf8"), text));
  await until(() => run.unread.length === 0 && !timesHeard().includes(0));
  await w.flush(project);
  assert.deepEqual(timesHeard(), [1, 1, 1, 1, 1]);

  const { sessions } = await tool("list_my_sessions");
  assert.deepEqual(
    sessions.map(({ label, status }) => `${label}: ${status}`),
    ["archived: archived", "cut short: stopped", "unreported: stopped"],
  );
  assert.deepEqual(await history(sessions[0].id), ["first task", "ok"]);
  await tool("send_to_session", { sessionId: sessions[2].id, prompt: "go on" });
  await until(() => timesHeard()[3] === 2);
});

for (const how of ["/reload", "a restart"]) {
  test(`mail that waits in an inbox which 8b0f3e2 has used is not held after an upgrade by ${how}`, async (t) => {
    const w = await world(t, { install: false });
    const installed = unpackRelease(join(w.agentDir, "extensions", "pi-inbox-monitor"), "8b0f3e2");
    // A project's first files are often made in the same moment as its inbox.
    write(join(w.project.withInbox().dir, "README.md"), "A project.\n");
    const pi = await w.pi();
    await w.flush();
    await sleep(1500);
    await pi.command("/inbox pause");
    w.project.drop("dropped.md");
    await w.cli(["send", ".", "text of the command"], { script: join(installed, "lib/cli/pi-inbox.mjs") });
    await until(() => /2 waiting/.test(pi.footer));

    if (how !== "/reload") await pi.quit();
    upgrade(w, installed);
    if (how === "/reload") await pi.reload().then(() => pi.command("/inbox resume"));
    else await w.pi();
    await w.flush();
    assert.deepEqual(
      ["dropped.md", "the command"].map((name) => w.timesStored(`text of ${name}`)),
      [1, 1],
    );
  });
}

test("a coordinator of 8b0f3e2 hands its wait over at /reload", async (t) => {
  const { w, orca, run, start, drained } = await inOrca(t, "released", { install: false });
  const installed = unpackRelease(join(w.agentDir, "extensions", "pi-inbox-monitor"), "8b0f3e2");
  const pi = await start();
  upgrade(w, installed);
  await pi.reload();
  orca.send(run, { subject: "after the upgrade" });
  await w.request("after the upgrade");
  await drained();
  assert.deepEqual([w.timesStored("after the upgrade"), orca.pointers, orca.waits.size], [1, 0, 1]);
});

test("an upgrade from 8b0f3e2 by copy and /reload, paused, with mail waiting and a child working, loses and doubles nothing", async (t) => {
  const w = await world(t, { install: false });
  const installed = unpackRelease(join(w.agentDir, "extensions", "pi-inbox-monitor"), "8b0f3e2");
  const { pi, create, status, tool } = await startParent(w);
  const sessionId = await create({ prompt: "HOLD" });
  await until(() => w.model.held.length === 1);
  await pi.command("/inbox pause");
  w.project.drop("a.md");

  upgrade(w, installed);
  await pi.reload();
  assert.match(await pi.command("/inbox log"), /a\.md.*waiting/);
  assert.equal(await status(sessionId), "active");
  w.model.release();
  await until(() => /2 waiting.*paused until \/inbox resume/.test(pi.footer));
  await pi.command("/inbox resume");
  await w.request("finished");
  await tool("send_to_session", { sessionId, prompt: "more" });
  await until(() => w.timesStored("[session]") === 2);
  await w.flush();
  assert.deepEqual([w.timesStored("text of a.md"), w.timesStored("[session]"), pi.errors], [1, 2, []]);
});

test("8b0f3e2 and this release share an inbox, see each other, and answer each other", async (t) => {
  const w = await world(t, { install: false });
  const release = unpackRelease(join(w.home, "release"), "8b0f3e2");
  const [old, current] = await Promise.all(
    Object.entries({ old: release, current: ROOT }).map(([name, path]) => w.pi({ args: ["-e", path, "--name", name] })),
  );
  const oldCli = (...args) => w.run([process.execPath, join(release, "lib/cli/pi-inbox.mjs"), ...args]);
  for (const { stdout } of [await oldCli("peers", "--json"), await w.cli(["peers", "--json"])]) {
    assert.deepEqual(
      JSON.parse(stdout)
        .map(({ name }) => name)
        .sort(),
      ["current", "old"],
    );
  }
  w.model.script = ({ role, last }) =>
    role === "user" && last.includes("(To answer") && { calls: [["inbox", { action: "reply", message: "42" }]] };
  assert.match(
    (await old.call("inbox", { action: "ask", to: "current", message: "?" })).text,
    /current answers .*\n42\n/,
  );
  assert.match((await current.call("inbox", { action: "ask", to: "old", message: "?" })).text, /old answers .*\n42\n/);
  assert.deepEqual(
    [(await oldCli("ask", "current", "?")).stdout, (await w.cli(["ask", "old", "?"])).stdout],
    ["42\n", "42\n"],
  );

  const names = Array.from({ length: 40 }, (_, index) => `m${index}.md`);
  for (const name of names) w.project.drop(name);
  await until(() => names.every((name) => w.project.read().includes(name)));
  assert.deepEqual(
    names.filter((name) => w.timesStored(`[inbox] ${name}\n`) !== 1),
    [],
  );
});
