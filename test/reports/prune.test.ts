import assert from "node:assert/strict";
import { appendFileSync, readdirSync, readFileSync, rmSync, statSync, utimesSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { leasesDir } from "../../lib/ledger/leases.ts";
import { Routes } from "../../lib/post/routes.ts";
import { DAY_MS } from "../../lib/store/records.ts";
import { needs } from "../support/platform.ts";
import { visibleIn, write } from "../support/scratch.ts";
import { SPECS, simulate } from "../support/simulated.ts";

/** The files of the agent dir that have this text in them. */
function mentioning(w, text) {
  const { stateDir } = w.openHome();
  return readdirSync(stateDir, { recursive: true }).filter((name) => {
    const path = join(stateDir, name);
    return statSync(path).isFile() && readFileSync(path, "utf8").includes(text);
  });
}

async function pruneAfter(w, days, olderThan = "1d") {
  w.clock.time += days * DAY_MS;
  const { status, stderr } = await w.cli(["prune", "--older-than", olderThan]);
  assert.deepEqual([status, stderr], [0, ""]);
}

test("prune clears the copies and the entries of old mail, whether it was sent or dropped", async (t) => {
  const w = simulate(t);
  const agent = await w.start();
  await w.cli(["send", ".", "sent words"]);
  w.drop("dropped.md", "dropped words");
  await agent.idle();
  await agent.quit();
  const copies = () => ["sent words", "dropped words"].map((text) => mentioning(w, text).length);
  await pruneAfter(w, 0);
  assert.deepEqual([copies(), (await w.json(["log"])).length], [[1, 1], 2]);
  await pruneAfter(w, 2);
  assert.deepEqual([copies(), await w.json(["log"])], [[0, 0], []]);
});

test("prune keeps mail that waits, with its entry and the sender's words, however old it is", async (t) => {
  const w = simulate(t);
  await w.cli(["send", ".", "old words"]);
  await pruneAfter(w, 200);
  assert.deepEqual(mentioning(w, '"event":"sent"'), ["journal.jsonl"]);
  write(join(w.project.inbox, w.project.waiting()[0]), w.textsIn(w.project)[0].replace("old words", "changed words"));
  await (await w.start()).idle();
  assert.equal(w.timesHeard("old words"), 1);
});

test("prune keeps mail whose inbox was deleted, so that it can still be released", needs("births"), async (t) => {
  const w = simulate(t);
  const { id } = await w.json(["send", ".", "old words"]);
  rmSync(w.project.inbox, { recursive: true });
  await pruneAfter(w, 200);
  assert.equal((await w.cli(["release", id])).status, 0);
  assert.match(w.textsIn(w.project).join(), /old words/);
});

test("prune clears every record of a project that has gone, and none of one that stays", needs("births"), async (t) => {
  const w = simulate(t);
  const [gone, kept] = ["gone", "kept"].map((name) => w.newProject(name));
  for (const project of [gone, kept]) {
    const agent = await w.start(SPECS[0], { project, name: "worker" });
    w.drop("dropped.md", "read words", project);
    await agent.idle();
    await agent.call({ action: "send", to: w.project.dir, message: "a note" });
    await agent.quit();
    await w.cli(["send", project.dir, "unread words"]);
  }
  for (const name of w.project.waiting()) await w.cli(["cancel", name]);
  const kinds = ({ dir }) => [...new Set(mentioning(w, dir).map((path) => path.split("/")[0]))].sort();
  const all = ["copies", "journal.jsonl", "names", "projects", "routes"];
  assert.deepEqual([kinds(gone), kinds(kept)], [all, all]);

  rmSync(gone.dir, { recursive: true });
  await pruneAfter(w, 0);
  assert.deepEqual([kinds(gone), kinds(kept)], [["copies", "journal.jsonl"], all]);
  assert.equal((await w.json(["log"])).findLast(({ project }) => project === gone.dir).state, "gone");
  await pruneAfter(w, 2);
  assert.deepEqual([kinds(gone), mentioning(w, "unread words").length], [[], 1]);
});

test("prune clears the routes to a machine that nobody uses any more, with their tickets and counts", async (t) => {
  const w = simulate(t);
  const home = w.openHome();
  const routes = new Routes(home);
  const route = routes.between(w.project.dir, "/srv/api", "build");
  routes.save(route, { entry: { id: "question" } });
  routes.countReply(route, "question", 10);
  const folders = () => visibleIn(join(home.stateDir, "routes")).length;
  await pruneAfter(w, 0);
  assert.equal(folders(), 3);
  await pruneAfter(w, 8);
  assert.equal(folders(), 1);
  await pruneAfter(w, 90);
  assert.equal(folders(), 0);
});

test("prune clears the leases that a container has left, in every project that it knows", async (t) => {
  const w = simulate(t);
  const projects = [w.project, w.newProject("api")];
  const leaseEnd = new Date(Date.now() + 30_000);
  for (const { dir } of projects) {
    await w.cli(["send", dir, "hello"]);
    utimesSync(write(join(leasesDir(dir), "container-1.json"), "{}"), leaseEnd, leaseEnd);
  }
  const leases = () => projects.map(({ dir }) => visibleIn(leasesDir(dir)).length);
  await pruneAfter(w, 0);
  assert.deepEqual(leases(), [1, 1]);
  await pruneAfter(w, 2);
  assert.deepEqual(leases(), [0, 0]);
});

test("prune drops a damaged line of the journal, and leaves the line of a later release as it is", async (t) => {
  const w = simulate(t);
  await w.cli(["send", ".", "hello"]);
  const { ledger } = w.openHome(() => {});
  const later = '{"version":2,"what":"is not known yet"}\n';
  appendFileSync(ledger.journal.path, `${later}{"version":1,"at":\n`);
  await w.settled(ledger.prune(0));
  assert.deepEqual(
    readFileSync(ledger.journal.path, "utf8")
      .split(/(?<=\n)/)
      .slice(1),
    [later],
  );
  assert.equal((await w.json(["log"])).length, 1);
});
