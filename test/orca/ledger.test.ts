import assert from "node:assert/strict";
import { utimesSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { OrcaLedger } from "../../lib/orca/ledger.ts";
import { scratch, write } from "../support/scratch.ts";

test("a ledger in format 1 is read, and forgets only old deliveries that cannot come again", (t) => {
  const dir = scratch(t);
  const stored = join(dir, "orca", "stored", "37ddff8ee13f1e57");
  write(join(stored, "a.json"), '{"version":1,"runId":"run_1","messageIds":["acked"]}');
  write(join(stored, "b.json"), '{"version":1,"runId":"run_1","messageIds":["replayed"]}');
  const owner = '"owner":{"host":"h","pid":7,"started":"s"}';
  const claim = `{"version":1,"id":"1","at":5,${owner},"runId":"run_1","messageIds":["claimed"]}`;
  write(join(dir, "orca", "claims", "1", ".owner.json"), claim);

  const ledger = new OrcaLedger(dir, () => {});
  const ids = () => [ledger.claimedIds(), ledger.storedIds("run_1")];
  assert.deepEqual(ids(), [new Set(["claimed"]), new Set(["acked", "replayed"])]);
  ledger.claims()[0].commit();
  const latest = Array.from({ length: 20 }, (_, index) => `m${index}`);
  for (const id of latest) {
    const path = write(join(stored, `${id}.json`), `{"version":1,"runId":"run_1","messageIds":["${id}"]}`);
    utimesSync(path, 2 ** 31, 2 ** 31);
  }
  ledger.forgetOld("run_1", ["replayed", "claimed", "new"]);
  assert.deepEqual(ids(), [new Set(), new Set(["replayed", "claimed", ...latest])]);
});
