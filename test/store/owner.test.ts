import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { test } from "node:test";
import { lifeOf, processOf, statusesOf, thisProcess } from "../../lib/store/owner.ts";

test("an owner is alive while it is suspended, and gone once it has died", async () => {
  const child = spawn("sleep", ["60"]);
  const owner = processOf(child.pid);
  child.kill("SIGSTOP");
  assert.equal(lifeOf(owner), "alive");
  child.kill("SIGKILL");
  await once(child, "exit");
  assert.equal(lifeOf(owner), "dead");
});

test("a reused pid is not the owner, and another host's cannot be judged", () => {
  assert.equal(lifeOf({ ...thisProcess(), started: "earlier" }), "dead");
  assert.equal(lifeOf({ ...thisProcess(), host: "elsewhere" }), "unknown");
});

test("without /proc, ps gives the start time", () => {
  assert.match(
    statusesOf([process.ppid, process.pid], false).get(process.pid).started,
    /^\w{3} \w{3} \d+ [\d:]{8} \d{4}$/,
  );
});
