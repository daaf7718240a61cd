// Claude Code and Codex on the code paths of macOS. `npm run test:macos` hides /proc from every Node.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { started } from "../hosts/members.ts";
import { HAS_PROC } from "../support/platform.ts";
import { stateOf } from "../support/processes.ts";
import { write } from "../support/scratch.ts";
import { until } from "../support/wait.ts";
import { CLI, world } from "../support/world.ts";

for (const program of ["claude", "codex"]) {
  test(`without /proc, ${program} is set up, is woken by a file, and is removed again`, async (t) => {
    const { w, agents } = await started(t, program);
    w.project.drop("a.md");
    await agents.assertStoredOnce("text of a.md");
    assert.equal(HAS_PROC, false);
    assert.match(await agents.setUp(program, "--remove"), /Removed/);
  });
}

test("without /proc, a waiting ask starts no ps while nothing changes", async (t) => {
  const w = await world(t);
  await w.busy(await w.pi());
  const log = write(join(w.home, "log"), "");
  const env = w.patchFs(`
    const programs = require("node:child_process"), { spawnSync } = programs;
    const note = (text) => fs.appendFileSync(${JSON.stringify(log)}, text + " ");
    programs.spawnSync = (...args) => (note("ps"), spawnSync(...args));
    const kill = process.kill.bind(process);
    process.kill = (...args) => (note("look"), kill(...args));`);
  const asking = spawn(process.execPath, [CLI, "ask", ".", "?"], { cwd: w.project.dir, env: { ...w.env, ...env } });
  t.after(() => asking.kill());
  await until(() => w.project.waiting().length === 1);
  const notes = () => readFileSync(log, "utf8").split(" ");
  const from = notes().length;
  await until(() => notes().length > from + 60);
  assert.deepEqual([notes().includes("ps"), notes().slice(from).includes("ps")], [true, false]);
});

test("without /proc, doctor sees at once that an agent has been suspended", async (t) => {
  const w = await world(t);
  const pi = await w.pi();
  await w.flush();
  pi.process.kill("SIGSTOP");
  await until(() => stateOf(pi.process.pid).startsWith("T"));
  const { stdout } = await w.cli(["doctor"]);
  pi.process.kill("SIGCONT");
  assert.match(stdout, /suspended/);
});
