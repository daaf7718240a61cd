// What `doctor` learns only from a real pi or a real process.
import assert from "node:assert/strict";
import { chmodSync, mkdirSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { write } from "../support/scratch.ts";
import { until } from "../support/wait.ts";
import { CLI, world } from "../support/world.ts";

test("doctor finds a read-only inbox", async (t) => {
  const w = await world(t);
  mkdirSync(w.project.inbox, { mode: 0o555 });
  const asUser = process.getuid() === 0 ? ["setpriv", "--bounding-set=-dac_override"] : [];
  assert.match((await w.run([...asUser, process.execPath, CLI, "doctor"])).stdout, /is not writable.*chmod/);
  chmodSync(w.project.inbox, 0o755);
});

test("a pi that does not trust its project holds all mail, and doctor names that and a pi with no model", async (t) => {
  const w = await world(t);
  const doctor = async () => (await w.cli(["doctor"])).stdout;
  w.project.drop("a.md");
  const untrusted = await w.pi({ args: ["--no-approve"] });
  await untrusted.notice(/a\.md: pi does not trust this project/);
  assert.deepEqual([w.project.waiting(), w.project.claims(), w.model.requests], [["a.md"], [], []]);
  await until(async () => /not taking mail: pi does not trust this project; .*\/trust/.test(await doctor()));
  await untrusted.kill();
  write(join(w.agentDir, "models.json"), "{}");
  await w.pi();
  await until(async () => /no model is usable; try \/login/.test(await doctor()));
});
