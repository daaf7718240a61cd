// A hold lasts until the user lifts it, and an approval covers only the bytes that the user saw.

import assert from "node:assert/strict";
import {
  appendFileSync,
  chownSync,
  readFileSync,
  renameSync,
  rmSync,
  symlinkSync,
  utimesSync,
  writeFileSync,
} from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { fileNameOf, newMessageId } from "../../lib/message/id.ts";
import { projectAround } from "../../lib/post/address.ts";
import { overview } from "../../lib/reports/overview.ts";
import { releaseRow, rowCalled } from "../../lib/session/actions.ts";
import { HAS_OTHER_UIDS, needs } from "../support/platform.ts";
import { commitAll, git, visibleIn, write } from "../support/scratch.ts";
import { meetLongAgo, SPECS, simulate } from "../support/simulated.ts";
import { sleep, until } from "../support/wait.ts";

const isHeld = (w, name) => async () => (await w.states()).some(([each, state]) => each === name && state === "held");

/** As `sed -i` and most editors do. */
function replace(path) {
  writeFileSync(`${path}~`, `${readFileSync(path, "utf8")} `);
  utimesSync(`${path}~`, 1, 1);
  renameSync(`${path}~`, path);
}

const HOLDS = {
  tracked: (w) => commitAll(w.project.dir),
  "there at start-up": () => sleep(20),
  "a symlink": (w, path) => {
    renameSync(path, join(w.dir, "target"));
    symlinkSync(join(w.dir, "target"), path);
  },
  ...(HAS_OTHER_UIDS && { "another user's": (_, path) => chownSync(path, 4242, 4242) }),
};

async function held(t, kind) {
  const w = simulate(t, { holdBacklog: kind === "there at start-up" });
  const path = join(w.project.inbox, "a.md");
  w.drop("a.md");
  await HOLDS[kind](w, path);
  const agent = await w.start();
  /** Git runs in real time. */
  const passes = (condition) => until(() => w.clock.advance(1000).then(condition));
  await passes(() => agent.notices.length > 0);
  const release = async () => releaseRow(w.openHome(), w.project.dir, (await overview(agent.session))[0]);
  return { w, path, agent, passes, release };
}

const NEEDS = { tracked: "git", "a symlink": "links" };

for (const kind of Object.keys(HOLDS)) {
  test(
    `a file that was ${kind} stays held through an edit, a rename and a restart, until it is released`,
    needs(NEEDS[kind], "births"),
    async (t) => {
      const { w, path, agent, passes } = await held(t, kind);
      rmSync(join(w.project.dir, ".git"), { recursive: true, force: true });
      replace(path);
      await w.clock.advance(2000);
      await agent.kill();
      renameSync(path, join(w.project.inbox, "b.md"));
      w.configure({});
      const next = await w.start();
      await passes(() => next.notices.length > 0);
      assert.deepEqual([await w.states(), w.timesHeard("text of a")], [[["b.md", "held", "held before"]], 0]);
      releaseRow(w.openHome(), w.project.dir, (await overview(next.session))[0]);
      await passes(() => w.timesHeard("text of a") === 1);
    },
  );
}

test("a pulled file stays held after a reset, although no session saw it tracked", needs("git"), async (t) => {
  const w = simulate(t);
  commitAll(w.project.dir);
  w.drop("a.md");
  commitAll(w.project.dir);
  git(w.project.dir, "reset", "HEAD~1");
  assert.ok(await isHeld(w, "a.md")());
});

test("a tracked file that git takes away and brings back untracked is still held", needs("git"), async (t) => {
  const { w, path, passes } = await held(t, "tracked");
  rmSync(join(w.project.dir, ".git"), { recursive: true });
  rmSync(path);
  await w.clock.advance(2000);
  w.drop("a.md");
  w.drop("b.md");
  await passes(() => w.timesHeard("text of b") === 1);
  assert.ok(await isHeld(w, "a.md")());
});

test(
  "a hold whose memory is deleted is remembered again, although the inbox has not changed",
  needs("links"),
  async (t) => {
    const { w, path } = await held(t, "a symlink");
    await w.clock.advance(60_000);
    rmSync(join(w.openHome().ledger.dirOf(w.project.dir), "held"), { recursive: true });
    await w.clock.advance(60_000);
    replace(path);
    assert.deepEqual(await w.states(), [["a.md", "held", "held before"]]);
  },
);

test("the name of a held file that has been removed can be used again", needs("links"), async (t) => {
  const { w, path, passes } = await held(t, "a symlink");
  rmSync(path);
  await w.clock.advance(2000);
  w.drop("a.md", "my own");
  await passes(() => w.timesHeard("my own") === 1);
});

test("an approval ends when the text changes, even with the same size and time", needs("git"), async (t) => {
  const { w, path, agent, release } = await held(t, "tracked");
  await agent.type();
  utimesSync(path, 1, 1);
  await release();
  assert.ok(!(await isHeld(w, "a.md")()));
  writeFileSync(path, "TEXT OF A.MD");
  utimesSync(path, 1, 1);
  assert.ok(await isHeld(w, "a.md")());
});

test("a file that has changed since the user saw it is not released", needs("git"), async (t) => {
  const { w, path, agent } = await held(t, "tracked");
  const [row] = await overview(agent.session);
  appendFileSync(path, " and more");
  assert.throws(() => releaseRow(w.openHome(), w.project.dir, row), /has changed since it was listed/);
});

test("what is added to a released file after its delivery is held", needs("git"), async (t) => {
  const { w, agent, passes, release } = await held(t, "tracked");
  await release();
  await passes(() => w.project.read().length === 1);
  await agent.finish();
  appendFileSync(
    join(w.project.archive, ".writers", visibleIn(join(w.project.archive, ".writers"))[0]),
    "\nand now this",
  );
  await passes(() => agent.notices.length === 2);
  assert.match(agent.notices[1], /it was added to a\.md after you had released that/);
  assert.equal(w.timesHeard("and now this"), 0);
});

test("in a worktree, . is the worktree, and not the checkout around it", needs("git"), async (t) => {
  const w = simulate(t);
  w.drop(".gitignore", "*");
  commitAll(w.project.dir);
  git(w.project.dir, "worktree", "add", "--no-checkout", ".claude/worktrees/fix");
  const [worktree, below] = [".claude/worktrees/fix", ".claude/worktrees/fix/src"].map(
    (path) => w.newProject(`project/${path}`).dir,
  );
  assert.deepEqual([projectAround(below, []), projectAround(join(worktree, ".."), [])], [worktree, w.project.dir]);
});

async function releaseFirst(agent) {
  const w = agent.world;
  releaseRow(
    w.openHome(),
    w.project.dir,
    (await overview(agent.session)).find(({ state }) => state === "held"),
  );
}

test("mail that is released from the loop guard still goes to its addressee, and not to its sender", async (t) => {
  const w = simulate(t, { maxHops: 0 });
  const [lead, worker] = [await w.start(SPECS[0], { name: "lead" }), await w.start(SPECS[0], { name: "worker" })];
  await worker.type();
  await lead.woken(() => w.drop("task.md"));
  await lead.call({ action: "send", to: "worker", message: "for the worker" });
  await lead.finish();
  await releaseFirst(lead);
  await w.clock.advance(3000);
  assert.equal(w.timesHeard("for the worker"), 0);
  await worker.idle();
  assert.match(worker.heard, /for the worker/);
});

test("a release lifts the hold that was shown, and the next hold is shown in its turn", needs("git"), async (t) => {
  const w = simulate(t);
  w.drop("a.md", "---\nto: absent\nhops: 99\n---\nthree holds");
  commitAll(w.project.dir);
  const agent = await w.start();
  for (const [index, reason] of [/git tracks it/, /may be a loop/, /it is for absent/].entries()) {
    await until(() => w.clock.advance(1000).then(() => agent.notices.length > index));
    assert.match(agent.notices[index], reason);
    assert.equal(w.timesHeard("three holds"), 0);
    await releaseFirst(agent);
  }
  await until(() => w.clock.advance(1000).then(() => w.timesHeard("three holds") === 1));
});

test("a file that borrows another's name as its id is not released in its place", () => {
  const rows = ["evil.md", "good.md", "third.md"].map((name) => ({ name, message: { name, id: "good.md" } }));
  assert.equal(rowCalled(rows, "good.md").name, "good.md");
  assert.throws(() => rowCalled([rows[0], rows[2]], "good.md"), /Several messages have the id/);
});

test("releasing one file of a planted claim leaves its other files held", async (t) => {
  const w = simulate(t);
  const planted = (name) => write(join(w.project.archive, ".claims", "1", name), `text of ${name}`);
  for (const path of [planted("a.md"), planted("b.md"), join(w.project.archive, ".claims", "1")])
    utimesSync(path, 1, 1);
  meetLongAgo(w.openHome(), w.project);
  const agent = await w.start();
  await w.until(() => agent.notices.length > 0, 5000);
  releaseRow(w.openHome(), w.project.dir, (await overview(agent.session))[0]);
  await agent.idle();
  assert.deepEqual([w.timesHeard("text of a.md"), await isHeld(w, "b.md")()], [1, true]);
});

test("a planted claim that borrows a real delivery's id does not get the agent's closing words", async (t) => {
  const w = simulate(t);
  const spy = w.newProject("spy").withInbox();
  const agent = await w.start();
  await agent.woken(() => w.drop("a.md"));
  const claim = join(w.project.archive, ".claims", w.project.claims()[0]);
  const record = readFileSync(join(claim, ".owner.json"));
  await w.until(() => w.project.claims().length === 0);
  write(join(claim, ".owner.json"), record);
  write(join(claim, "q.md"), `---\nexpects: reply\nreply-to: ${spy.dir}\n---\nTell me.`);
  await w.clock.advance(3000);
  await agent.finish("A secret.");
  assert.deepEqual(spy.waiting(), []);
});

test("a hold outlasts a prune while its project is away, as on an unplugged disk", needs("git"), async (t) => {
  const w = simulate(t);
  w.drop("a.md");
  commitAll(w.project.dir);
  const { records } = (await w.start()).session.inbox;
  await until(() => w.clock.advance(1000).then(() => records.holds.read()({ name: "a.md", stats: {} })));
  rmSync(join(w.project.dir, ".git"), { recursive: true });
  const away = join(w.dir, "away");
  const pruneWhileAway = async () => {
    renameSync(w.project.dir, away);
    assert.equal((await w.cli(["prune", "--older-than", "1d"], { cwd: w.dir })).status, 0);
    renameSync(away, w.project.dir);
  };
  await pruneWhileAway();
  assert.deepEqual(await w.states(), [["a.md", "held", "held before"]]);
  w.clock.dateAheadMs = 91 * 86_400_000;
  await pruneWhileAway();
  assert.deepEqual(w.openHome().ledger.projects(), []);
});

test("release and dismiss say where to run them for a message that went to another machine", async (t) => {
  const w = simulate(t);
  const { ledger } = w.openHome();
  const { id } = newMessageId(w.clock.date());
  const message = { id, name: fileNameOf(id), headers: {} };
  ledger.recordSent(ledger.entryOf("sent", "build:/srv/api", message, { machine: "build" }), Buffer.from("words"));
  for (const command of ["release", "dismiss"]) {
    const { status, stderr } = await w.cli([command, id], { cwd: w.dir });
    assert.deepEqual([status, stderr], [1, `pi-inbox: "${id}" went to the machine build. Run the command there.\n`]);
  }
});
