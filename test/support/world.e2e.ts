import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { test } from "node:test";
import { isRunning } from "./processes.ts";
import { newWorld } from "./world.ts";

test("a test's home is removed although an orphan still writes to it", { skip: !existsSync("/proc") }, async () => {
  const w = await newWorld();
  const writer = 'for n in $(seq 3000); do mkdir -p "$HOME/out/$n"; sleep 0.01; done';
  const { stdout } = await w.run(["sh", "-c", `(${writer}) >/dev/null 2>&1 & echo $!`]);
  await w.close();
  assert.deepEqual([isRunning(Number(stdout)), existsSync(w.home)], [false, false]);
});
