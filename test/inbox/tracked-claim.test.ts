import assert from "node:assert/strict";
import { test } from "node:test";
import { commitAll } from "../support/scratch.ts";
import { simulate } from "../support/simulated.ts";

test("a dead session's claim that git tracks is held, and not put back into the inbox", async (t) => {
  const w = simulate(t);
  const first = await w.start();
  first.stores = false;
  await first.woken(() => w.drop("planted.md"));
  await first.kill();
  commitAll(w.project.dir);
  const second = await w.start();
  await w.until(() => second.runs.length + second.notices.length > 0, 1000);
  assert.deepEqual([second.runs, w.project.claims().length], [[], 1]);
  assert.match(second.notices[0], /planted\.md: git tracks its claim/);
});
