import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import { Ledger } from "../../lib/sources/orca/ledger.ts";
import { scratch, write } from "../support/scratch.ts";

test("a ledger in format 1 is read, and forgets only what Orca no longer replays", (t) => {
  const dir = scratch(t);
  const stored = join(dir, "orca", "stored", "37ddff8ee13f1e57");
  write(join(stored, "a.json"), '{"version":1,"runId":"run_1","messageIds":["acked"]}');
  write(join(stored, "b.json"), '{"version":1,"runId":"run_1","messageIds":["replayed"]}');
  const owner = '"owner":{"host":"h","pid":7,"started":"s"}';
  const claim = `{"version":1,"id":"1","at":5,${owner},"runId":"run_1","messageIds":["claimed"]}`;
  write(join(dir, "orca", "claims", "1", ".owner.json"), claim);

  const ledger = new Ledger(dir, () => {});
  const ids = () => [ledger.claimedIds(), ledger.storedIds("run_1")];
  assert.deepEqual(ids(), [new Set(["claimed"]), new Set(["acked", "replayed"])]);
  ledger.claims()[0].commit();
  ledger.forgetAllBut("run_1", ["replayed", "claimed", "new"]);
  assert.deepEqual(ids(), [new Set(), new Set(["replayed", "claimed"])]);
});
