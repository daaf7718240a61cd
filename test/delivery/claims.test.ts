// What becomes of a batch that is claimed and not yet stored, when things change around it.

import assert from "node:assert/strict";
import { readFileSync, renameSync, rmSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { inspect } from "../../lib/ledger/standing.ts";
import { ACTIONS, perform } from "../../lib/session/actions.ts";
import { failListing, systemError } from "../support/mock-fs.ts";
import { needs } from "../support/platform.ts";
import { commitAll, git, write } from "../support/scratch.ts";
import { simulate } from "../support/simulated.ts";
import { reload } from "../support/simulated-pair.ts";
import { until } from "../support/wait.ts";

/** The agent has been handed a.md, and takes it only at `letThrough`, as pi does behind a slow `input` handler. */
async function withBatchInFlight(t, prepare = () => {}) {
  const w = simulate(t);
  const agent = await w.start();
  await prepare(w, agent);
  const handed = [];
  agent.submitted = (text) => handed.push(text);
  w.drop("a.md", "first");
  await w.until(() => handed.length > 0);
  const letThrough = () => {
    delete agent.submitted;
    for (const text of handed) agent.submitted(text);
  };
  return { w, agent, letThrough };
}

async function assertStoredOnce(w, agent) {
  await until(() => agent.idle(1000).then(() => w.project.claims().length === 0 && w.project.read().length > 0));
  await agent.idle(5000);
  assert.deepEqual([w.timesHeard("[inbox] a.md\nfirst"), w.project.claims()], [1, []]);
  assert.ok(w.project.read().includes("a.md"));
}

for (const [name, away, back] of [
  [
    "git stash -a and pop",
    ({ project }) => git(project.dir, "stash", "-a"),
    ({ project }) => git(project.dir, "stash", "pop"),
  ],
  [
    "renaming the project and back",
    (w) => renameSync(w.project.dir, join(w.dir, "away")),
    (w) => renameSync(join(w.dir, "away"), w.project.dir),
  ],
]) {
  test(`${name} during a delivery doubles nothing`, needs("git"), async (t) => {
    const { w, agent, letThrough } = await withBatchInFlight(t, ({ project }) => commitAll(project.dir));
    away(w);
    letThrough();
    await agent.idle();
    back(w);
    await assertStoredOnce(w, agent);
  });
}

test("claims that cannot be listed just after a reload are still taken to be in flight", async (t) => {
  const { w, agent, letThrough } = await withBatchInFlight(t);
  const mend = failListing(t, (path) => path.endsWith(".claims"), systemError("EMFILE", "too many open files"));
  await reload(agent);
  await w.until(() => /EMFILE/.test(agent.notices));
  mend();
  await w.clock.advance(5000);
  letThrough();
  await assertStoredOnce(w, agent);
});

test("the user's release puts a batch back although its receipt cannot be checked", async (t) => {
  const { w, agent } = await withBatchInFlight(t, (_, first) => first.type().then(() => first.finish()));
  rmSync(agent.transcript);
  await w.until(() => /a\.md: its receipt cannot be checked/.test(agent.notices));
  delete agent.submitted;
  const [row] = await w.settled(inspect(agent.session.home, w.project.dir));
  const release = ACTIONS.find(({ verb }) => verb === "release");
  assert.equal(perform(release, agent.session, row), "Released a.md.");
  await assertStoredOnce(w, agent);
});

test("a dead owner's claim whose transcript has an unknown format is held", async (t) => {
  const { w, agent } = await withBatchInFlight(t);
  await agent.kill();
  const path = join(w.project.archive, ".claims", w.project.claims()[0], ".owner.json");
  write(path, readFileSync(path, "utf8").replace('"format":"pi"', '"format":"later"'));
  const next = await w.start();
  await next.idle();
  assert.match(next.notices.join(), /a\.md: .*does not know the transcript format "later"/);
  assert.equal(w.timesHeard("a.md"), 0);
});

test(
  "a suspended owner keeps its claim, and a running neighbour recovers it when the owner dies",
  needs("signals"),
  async (t) => {
    const { w, agent } = await withBatchInFlight(t);
    agent.process.kill("SIGSTOP");
    agent.session.queue.stop();
    const neighbour = await w.start();
    w.drop("other.md");
    await neighbour.idle(5000);
    assert.deepEqual([w.project.read(), w.project.claims().length, w.timesHeard("a.md")], [["other.md"], 1, 0]);
    await agent.kill();
    await assertStoredOnce(w, neighbour);
  },
);

test("one name used three times, once while the first is claimed, gives three messages and three files", async (t) => {
  const { w, agent, letThrough } = await withBatchInFlight(t);
  w.drop("a.md", "second");
  await w.clock.advance(2000);
  letThrough();
  await agent.idle();
  w.drop("a.md", "third");
  await agent.idle();
  const texts = ["first", "second", "third"];
  assert.deepEqual(agent.heard.match(/(?<=^\[inbox\] a\.md\n).*/gm), texts);
  assert.deepEqual(
    w.project
      .read()
      .map((name) => readFileSync(join(w.project.archive, name), "utf8"))
      .sort(),
    texts,
  );
});
