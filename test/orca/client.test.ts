import assert from "node:assert/strict";
import { chmodSync, existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { orcaClient } from "../../lib/orca/client.ts";
import { orcaExecutable, ownsOrcaTerminal } from "../../lib/orca/detect.ts";
import { needs } from "../support/platform.ts";
import { isRunning } from "../support/processes.ts";
import { scratch, write } from "../support/scratch.ts";
import { until } from "../support/wait.ts";

function script(dir, body) {
  chmodSync(write(join(dir, "cli"), `#!/bin/sh\n${body}\n`), 0o755);
  return join(dir, "cli");
}

/** The client's handles do not keep Node alive, so a wait for its result has to. */
async function call(executable, deadlineMs = 60_000, signal = new AbortController().signal) {
  const replies = [];
  orcaClient(executable)(["run-current"], deadlineMs, signal).then((reply) => replies.push(reply));
  return until(() => replies[0]);
}

test("a missing executable, output that is not JSON and a hang each name their cause", needs("sh"), async (t) => {
  const dir = scratch(t);
  assert.match((await call(join(dir, "missing"))).message, /missing is not installed/);
  assert.match(
    (await call(script(dir, "echo launcher broke >&2; exit 3"))).message,
    /status 3 and no JSON: launcher broke/,
  );
  assert.match((await call(script(dir, "sleep 60"), 50)).message, /no answer in 0\.05 s/);
});

test("stopping a call ends the waiter behind a wrapper too", needs("sh"), async (t) => {
  const dir = scratch(t);
  const pidFile = join(dir, "pid");
  const stop = new AbortController();
  const reply = call(script(dir, `sleep 60 & echo $! > ${pidFile}; wait`), 60_000, stop.signal);
  const waiter = await until(() => existsSync(pidFile) && Number(readFileSync(pidFile, "utf8")));
  stop.abort();
  assert.equal((await reply).ok, false);
  await until(() => !isRunning(waiter));
});

test("the executable is never a bare orca on Linux", needs("sh"), (t) => {
  const dir = scratch(t);
  const [other, shim, relay] = ["usr/bin", "linux-orca-cli-shim", ".orca-relay/bin"].map((name) => join(dir, name));
  for (const folder of [other, shim, relay]) write(join(folder, "orca"), "");
  assert.equal(orcaExecutable({ PATH: other }, "linux"), "orca-ide");
  assert.equal(orcaExecutable({ PATH: `${other}:${shim}` }, "linux"), join(shim, "orca"));
  assert.equal(orcaExecutable({ PATH: `${other}:${relay}` }, "linux"), join(relay, "orca"));
  assert.equal(orcaExecutable({ PATH: shim, ORCA_DEV_REPO_ROOT: "/src" }, "linux"), "orca-dev");
  assert.equal(orcaExecutable({ PATH: shim, ORCA_CLI_COMMAND: "orca-ide" }, "linux"), "orca-ide");
  assert.deepEqual(
    ["darwin", "win32"].map((platform) => orcaExecutable({}, platform)),
    ["orca", "orca.exe"],
  );
});

test("the first pi in a terminal owns it, whatever an outer terminal left in the environment", () => {
  const env = { ORCA_TERMINAL_HANDLE: "term_a" };
  assert.deepEqual([ownsOrcaTerminal({}, 1), ownsOrcaTerminal(env, 1), ownsOrcaTerminal(env, 2)], [false, true, false]);
  assert.equal(ownsOrcaTerminal({ ...env, ORCA_TERMINAL_HANDLE: "term_b" }, 2), true);
});
