// A container shares a project with us, and has a ledger and a clock of its own.

import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import { openHome } from "../../lib/ledger/home.ts";
import { SPECS, simulate } from "../support/simulated.ts";

/** Starts an agent that has another agent dir, and whose date is `aheadMs` from the file system's. */
async function startElsewhere(w, aheadMs = 0) {
  const ours = w.openHome;
  w.openHome = (report, clock) =>
    openHome(SPECS, report, join(w.dir, "other side"), { ...clock, date: () => Date.now() + aheadMs });
  const agent = await w.start(SPECS[0], { name: "boxed" });
  w.openHome = ours;
  await w.clock.advance(200);
  return agent;
}

for (const [how, aheadMs] of [
  ["behind", -180_000],
  ["ahead", 180_000],
]) {
  test(`a container whose clock is three minutes ${how} is listed`, async (t) => {
    const w = simulate(t);
    w.project.withInbox();
    await startElsewhere(w, aheadMs);
    assert.deepEqual(
      (await w.json(["peers"])).map(({ name }) => name),
      ["boxed"],
    );
  });
}

test("the question of a container that has died ends within 45 seconds, in one sentence", async (t) => {
  const w = simulate(t, { sweepSeconds: 15 });
  w.project.withInbox();
  const agent = await startElsewhere(w);
  // Its process is in another namespace, so only its lease says that it lives.
  agent.window.session.self.owner = { ...agent.owner, host: "another host" };
  await agent.tell({ type: "renamed", name: "api" });
  await w.clock.advance(200);
  const asking = w.startCli(["ask", "api", "Which port?"]);
  await agent.woken();
  await w.clock.advance(200);
  await agent.kill();
  const since = w.clock.now();
  await w.until(async () => (await Promise.race([asking, "waiting"])) !== "waiting", 500);
  const { status, stderr } = await asking;
  assert.deepEqual([status, w.clock.now() - since <= 45_000], [5, true]);
  assert.match(stderr, /api has stopped, or can no longer be seen\. It had read the question/);
});
