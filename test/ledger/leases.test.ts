import assert from "node:assert/strict";
import { readdirSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { leasesDir } from "../../lib/ledger/leases.ts";
import { simulate } from "../support/simulated.ts";

test("between two beats, a lease is written only if it has gone or no longer holds", async (t) => {
  const w = simulate(t, { sweepSeconds: 15 });
  const dir = leasesDir(w.project.withInbox().dir);
  const agent = await w.start();
  const endsAfter = async (event) => {
    await agent.tell(event);
    await w.clock.advance(500);
    return readdirSync(dir).map((name) => statSync(join(dir, name)).mtimeMs);
  };
  const first = await endsAfter({ type: "changed" });
  assert.deepEqual(await endsAfter({ type: "changed" }), first);
  const [renamed] = await endsAfter({ type: "renamed", name: "api" });
  assert.ok(renamed > first[0]);
  rmSync(dir, { recursive: true });
  assert.equal((await endsAfter({ type: "changed" })).length, 1);
});
