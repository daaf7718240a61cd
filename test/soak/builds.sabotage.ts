import assert from "node:assert/strict";
import { test } from "node:test";
import { SABOTAGE } from "./builds.ts";
import { soak } from "./soak.ts";

// A fault that only another agent shows is left to `npm run soak`.
for (const [sabotage, { finding, shownBy, contract }] of Object.entries(SABOTAGE).filter(([, { agents }]) => !agents)) {
  test(`the auditor catches a build that has this fault: ${sabotage}`, async () => {
    // One kill may not show it: another session can commit the claim while its owner is still dying.
    const { findings } = await soak({ seed: 1, messages: 300, disruptions: 6, only: shownBy, sabotage, contract });
    assert.ok(findings[finding].length > 0, `nothing was ${finding}`);
  });
}
