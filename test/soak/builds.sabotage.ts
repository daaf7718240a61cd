import assert from "node:assert/strict";
import { test } from "node:test";
import { SABOTAGE, soakOf } from "./builds.ts";
import { soak } from "./soak.ts";

// A fault that only another agent shows is left to `npm run soak`.
for (const [sabotage, { finding }] of Object.entries(SABOTAGE).filter(([, { agents }]) => !agents)) {
  test(`the auditor catches a build that has this fault: ${sabotage}`, async () => {
    const { findings } = await soak({ seed: 1, ...soakOf(sabotage) });
    assert.ok(findings[finding].length > 0, `nothing was ${finding}`);
  });
}
