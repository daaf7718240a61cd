import assert from "node:assert/strict";
import childProcess from "node:child_process";
import { once } from "node:events";
import { syncBuiltinESMExports } from "node:module";
import { createInterface } from "node:readline";
import { test } from "node:test";
import { lifeOf, processOf, thisProcess } from "../../lib/store/owner.ts";
import { statusesOf } from "../../lib/store/platform/processes.ts";
import { idleProcess, needs } from "../support/platform.ts";

async function kill(child) {
  child.kill("SIGKILL");
  await once(child, "exit");
}

test("an owner is alive while it is suspended", needs("signals"), async () => {
  const child = idleProcess();
  const owner = processOf(child.pid);
  child.kill("SIGSTOP");
  assert.equal(lifeOf(owner), "alive");
  await kill(child);
});

test("an agent's process is dead once it has ended, and also when another process has got its pid", async () => {
  const [first, second] = [idleProcess(), idleProcess()];
  const owner = processOf(first.pid);
  assert.equal(lifeOf(owner), "alive");
  await kill(first);
  assert.deepEqual(
    [lifeOf(owner), lifeOf({ ...owner, pid: second.pid, started: `${owner.started}0` })],
    ["dead", "dead"],
  );
  await kill(second);
});

test("one of our own processes is dead once it has been killed, though another process has got its pid", async () => {
  const module = JSON.stringify(import.meta.resolve("../../lib/store/owner.ts"));
  const code = `import(${module}).then((m) => console.log(JSON.stringify(m.thisProcess()))); process.stdin.resume()`;
  const child = childProcess.spawn(process.execPath, ["-e", code]);
  const owner = JSON.parse(await once(createInterface(child.stdout), "line"));
  assert.equal(lifeOf(owner), "alive");
  await kill(child);
  assert.equal(
    lifeOf({ ...owner, pid: process.pid, started: owner.started.replace(/(?<=:\d\d) \d{4}$/, " 1999") }),
    "dead",
  );
});

test("an owner on another host cannot be judged", () => {
  assert.equal(lifeOf({ ...thisProcess(), host: "elsewhere" }), "unknown");
});

test("without /proc, ps is asked once about a process that runs on, and again about a newcomer", needs("sh"), (t) => {
  const child = idleProcess();
  t.after(() => kill(child));
  const { mock } = t.mock.method(childProcess, "spawnSync");
  syncBuiltinESMExports();
  const startOf = (started) => statusesOf([{ pid: child.pid, started }], false).get(child.pid).started;
  const started = startOf(undefined);
  assert.match(started, /^\w{3} \w{3} \d+ [\d:]{8} \d{4}$/);
  for (let round = 0; round < 50; round++) startOf(started);
  assert.equal(mock.callCount(), 1);
  startOf("another start");
  assert.equal(mock.callCount(), 2);
  mock.restore();
  syncBuiltinESMExports();
});
