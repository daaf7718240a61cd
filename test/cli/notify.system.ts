import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { isRunning } from "../support/processes.ts";
import { until } from "../support/wait.ts";
import { world } from "../support/world.ts";

test("a notify command that hangs is killed by the sender, although no session runs", async (t) => {
  const w = await world(t);
  const path = join(w.home, "pid");
  w.configure({ notify: ["sh", "-c", 'sleep 600 & echo $! > "$0"; wait', path] });
  const { status, stdout, stderr } = await w.cli(["send", "user", "Backup failed."]);
  assert.deepEqual([status, stdout.startsWith("Queued for the user.")], [0, true]);
  assert.match(stderr, /The notify command failed \(it was killed after 10 s\)/);
  await until(() => !isRunning(Number(readFileSync(path, "utf8"))));
});
