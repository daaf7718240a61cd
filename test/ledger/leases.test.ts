import assert from "node:assert/strict";
import { readdirSync, readFileSync, rmSync, statSync, utimesSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { leasesDir } from "../../lib/ledger/leases.ts";
import { simulate } from "../support/simulated.ts";

test("between two beats, a lease is written only if it has gone or no longer holds", async (t) => {
  const w = simulate(t, { sweepSeconds: 15 });
  const dir = leasesDir(w.project.withInbox().dir);
  const agent = await w.start();
  const leasesAfter = async (event) => {
    await agent.tell(event);
    await w.clock.advance(200);
    return readdirSync(dir).map((file) => {
      const { mtimeMs, ctimeMs } = statSync(join(dir, file));
      return {
        name: JSON.parse(readFileSync(join(dir, file), "utf8")).name,
        mtimeMs,
        isValid: mtimeMs > ctimeMs + 1000,
      };
    });
  };
  const shownAfter = async (event) => (await leasesAfter(event)).map(({ name, isValid }) => [name, isValid]);
  const changed = { type: "changed" };
  assert.deepEqual(await leasesAfter(changed), await leasesAfter(changed));
  assert.deepEqual(await shownAfter({ type: "renamed", name: "api" }), [["api", true]]);
  // Git gives a file that it restores the present time.
  utimesSync(join(dir, readdirSync(dir)[0]), new Date(), new Date());
  assert.deepEqual(await shownAfter(changed), [["api", true]]);
  rmSync(dir, { recursive: true });
  assert.deepEqual(await shownAfter(changed), [["api", true]]);
});
