// Some agents write their transcript a moment after the event that it records.

import assert from "node:assert/strict";
import { test } from "node:test";
import { SPECS, simulate } from "../support/simulated.ts";

for (const spec of SPECS.filter(({ lagMs, wakes }) => lagMs && wakes !== "never")) {
  test(`${spec.label}: a run that ends before its transcript shows the question still answers it, once`, async (t) => {
    const w = simulate(t);
    const agent = await w.start(spec, { name: "api" });
    agent.lagMs = spec.lagMs / 2;
    const asking = w.startCli(["ask", "api", "Which port?"]);
    await w.until(() => agent.runs.length > 0, 10);
    await agent.finish("8080");
    assert.equal((await w.settled(asking)).stdout, "8080\n");
    await agent.idle();
    assert.deepEqual([w.timesHeard("Which port?"), agent.notices], [1, []]);
  });
}
