// Every report has one opinion of a message.
import assert from "node:assert/strict";
import { test } from "node:test";
import { inspect } from "../../lib/ledger/standing.ts";
import { diagnose } from "../../lib/reports/diagnosis.ts";
import { log } from "../../lib/reports/log.ts";
import { overview } from "../../lib/reports/overview.ts";
import { SPECS, simulate } from "../support/simulated.ts";

async function opinions(w, agent) {
  const [home, project] = [w.openHome(), w.project.dir];
  return {
    list: (await inspect(home, project)).map(({ state }) => state).join(),
    log: (await log(w.script({ project }), {})).map(({ state }) => state).join(),
    own: (await overview(agent.session)).map(({ state }) => state).join(),
    doctor: (await diagnose(home, project)).problems.some((problem) => problem.startsWith("Holding")),
    footer: /held/.test(agent.status),
  };
}

const HELD = { list: "held", log: "held", own: "held", doctor: true, footer: true };

test("mail for a running session that the loop guard holds is held everywhere", async (t) => {
  const w = simulate(t);
  const agent = await w.start(SPECS[0], { name: "api" });
  w.drop("a.md", "---\nto: api\nhops: 21\n---\nthanks");
  await w.clock.advance(2000);
  assert.deepEqual(await opinions(w, agent), HELD);
});

test("what holdBacklog holds is held everywhere", async (t) => {
  const w = simulate(t, { holdBacklog: true });
  w.drop("a.md");
  await new Promise((resolve) => setTimeout(resolve, 20));
  const agent = await w.start();
  await w.clock.advance(2000);
  assert.deepEqual(await opinions(w, agent), HELD);
});

test("a hook's claim that has its receipt is stored, however long the run lasts", async (t) => {
  const w = simulate(t);
  const agent = await w.start(SPECS.find(({ wakes }) => wakes === "never"));
  w.drop("a.md");
  await agent.type();
  assert.deepEqual([w.project.claims().length, await w.states()], [1, [["a.md", "stored", undefined]]]);
});

for (const spec of SPECS.filter(({ wakes }) => wakes === "submit")) {
  test(`${spec.label}: a live session's held claim is held everywhere, and a command releases it`, async (t) => {
    const w = simulate(t);
    const agent = await w.start(spec);
    agent.submitted = () => delete agent.submitted;
    w.drop("a.md");
    await w.clock.advance(62_000);
    assert.deepEqual(await opinions(w, agent), HELD);
    await w.cli(["release", "a.md"]);
    await agent.idle();
    assert.deepEqual([w.timesHeard("text of a.md"), w.project.claims(), agent.status], [1, [], undefined]);
  });
}
