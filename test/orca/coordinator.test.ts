import assert from "node:assert/strict";
import { test } from "node:test";
import { parseReply } from "../../lib/orca/reply.ts";
import { FakeClock } from "../support/fake-pi.ts";
import { scratch } from "../support/scratch.ts";
import { printed } from "./recordings.ts";
import { startTerminal } from "./terminal.ts";

const replyOf = (name) => parseReply(printed(name)) ?? { ok: false, code: name, message: "scripted" };

/** Answers each call from `script`, and then for ever with `repeat` or not at all. Logs "seconds command ack?". */
async function play(t, script, ms, repeat) {
  const clock = new FakeClock();
  const start = clock.now();
  const calls = [];
  const call = ([group, ...args], _deadline, signal) => {
    if (group !== "orchestration" || args.includes("--peek")) return Promise.resolve(replyOf("peek-before-dispatch"));
    calls.push(`${(clock.now() - start) / 1000} ${args[0]}${args.includes("--ack") ? " ack" : ""}`);
    const next = script.shift() ?? repeat?.(args[0]);
    if (next) return Promise.resolve(replyOf(next));
    return new Promise((resolve) => signal.addEventListener("abort", () => resolve(replyOf("failed"))));
  };
  const { terminal, warnings } = startTerminal({ stateDir: scratch(t), clock, call });
  await clock.advance(ms);
  return { calls, warnings, terminal, clock };
}

// What follows each result of a wait that carried an ack.
for (const [result, expected, warned] of [
  ["waiter-exists", ["1 check ack"], 0],
  ["waiter-exists-with-ack", ["1 check"], 0],
  ["wait-fenced-with-ack", ["0 run-current", "0 check"], 0],
  ["wait-cancelled-by-own-run-use", ["0 check"], 0],
  ["ack-fenced-delivery", ["0 run-current", "0 check"], 0],
  ["ack-unknown", ["0 check"], 0],
  ["check-run-not-found", ["0 run-current", "0 check"], 0],
  ["runtime-dead-check", ["1 check ack", "2 run-current"], 1],
  ["runtime-busy", ["1 check ack"], 0],
  ["runtime_timeout", ["1 check ack", "2 run-current"], 1],
  ["failed", ["1 check ack", "2 run-current"], 1],
  ["remint-check-no-pane-key", ["30 check ack", "31 run-current"], 0],
  ["run-current-unknown-terminal", ["30 check ack", "31 run-current"], 0],
  ["check-legacy-read-only", ["30 check ack", "31 run-current"], 0],
  ["check-unknown-flag", ["30 check ack", "31 run-current"], 1],
  ["orchestration_migration_required", ["30 check ack", "31 run-current"], 1],
]) {
  test(`after ${result}: ${expected.join(", ")}`, async (t) => {
    const bound = (command) => command === "run-current" && "run-current-bound";
    const { calls, warnings } = await play(t, ["run-current-bound", "wait-worker-done", result], 59_000, bound);
    assert.deepEqual(calls, ["0 run-current", "0 check", "0 check ack", ...expected]);
    assert.equal(warnings.length, warned);
  });
}

test("with no Run, it asks again at once when told to, in silence", async (t) => {
  const { calls, warnings, terminal, clock } = await play(t, [], 70_000, () => "run-current-none");
  await terminal.ran("orca orchestration run-create", "");
  await clock.advance(0);
  assert.deepEqual([calls, warnings], [["0 run-current", "70 run-current"], []]);
});

test("with no Run, a lasting failure is retried every 15 s, with one notice a minute and no instructions", async (t) => {
  const { calls, warnings, terminal } = await play(t, [], 179_000, () => "runtime-dead-check");
  assert.deepEqual([calls.length, warnings.length, terminal.instructions()], [12, 3, undefined]);
});

test("a version mismatch is told once", async (t) => {
  assert.equal((await play(t, [], 600_000, () => "unknown-subcommand")).warnings.length, 1);
});

for (const result of ["ack-fenced-delivery", "wait-timeout", "check-empty-no-wait", "replay-unacked"]) {
  test(`the loop does not spin when every wait returns ${result} at once`, async (t) => {
    const { calls } = await play(t, [], 60_000, (command) => (command === "check" ? result : "run-current-bound"));
    assert.ok(calls.length <= 20, `${calls.length} calls in a minute`);
  });
}
