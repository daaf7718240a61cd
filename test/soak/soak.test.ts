import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import { scratch, write } from "../support/scratch.ts";
import { audit } from "./auditor.ts";
import { soak } from "./soak.ts";

test("a short soak loses, doubles, cuts and leaves behind nothing", async () => {
  const { findings } = await soak({ seed: 1, messages: 300, disruptions: 14 });
  assert.deepEqual(findings, { lost: [], doubled: [], cutShort: [], claims: [], processes: [] });
});

test("the auditor catches a build that never sees its receipts", async () => {
  const { findings } = await soak({ seed: 1, messages: 100, disruptions: 4, sabotage: "never sees a receipt" });
  assert.ok(findings.doubled.length > 0);
});

test("the auditor tells lost, doubled and cut mail from mail that arrived", (t) => {
  const dir = scratch(t);
  const sent = new Map([0, 1, 2, 3].map((number) => [number, `BEGIN ${number} text END`]));
  const said = (role, content) => JSON.stringify({ type: "message", message: { role, content } });
  write(
    join(dir, "s.jsonl"),
    [said("user", `${sent.get(0)} ${sent.get(1)} BEGIN 2 te`), said("assistant", sent.get(3))].join("\n"),
  );
  const hookOutputs = [JSON.stringify({ hookSpecificOutput: { additionalContext: sent.get(1) } })];
  const claim = write(join(dir, "claims", "1"), "");
  assert.deepEqual(audit({ sent, sessionsDir: dir, hookOutputs, claimDirs: [join(dir, "claims")] }), {
    lost: [3],
    doubled: [1],
    cutShort: [2],
    claims: [claim],
  });
});
