import assert from "node:assert/strict";
import { test } from "node:test";
import { Poller } from "../../lib/sources/orca/poller.ts";
import { parseReply } from "../../lib/sources/orca/reply.ts";
import { FakeClock } from "../support/fake-pi.ts";
import { printed } from "./recordings.ts";

const replyOf = (name) => parseReply(printed(name)) ?? { ok: false, code: name, message: "scripted" };

/** Answers each call from `script`, and then for ever with `repeat` or not at all. Logs "seconds command ack?". */
async function play(script, ms, repeat) {
  const clock = new FakeClock();
  const start = clock.now();
  const [calls, warnings] = [[], []];
  const call = (args, _deadline, signal) => {
    calls.push(`${(clock.now() - start) / 1000} ${args[0]}${args.includes("--ack") ? " ack" : ""}`);
    const next = script.shift() ?? repeat?.(args[0]);
    if (next) return Promise.resolve(replyOf(next));
    return new Promise((resolve) => signal.addEventListener("abort", () => resolve(replyOf("failed"))));
  };
  const poller = new Poller(call, clock, { hold: async () => {}, warn: (problem) => warnings.push(problem) });
  void poller.run(new AbortController().signal);
  await clock.advance(ms);
  return { calls, warnings, poller, clock };
}

// What follows each result of a wait that carried an ack.
for (const [result, expected, warned] of [
  ["waiter-exists", ["0.5 check ack"], 0],
  ["waiter-exists-with-ack", ["0.5 check"], 0],
  ["wait-fenced-with-ack", ["0.5 run-current", "0.5 check"], 0],
  ["wait-cancelled-by-own-run-use", ["0.5 run-current", "0.5 check"], 0],
  ["ack-fenced-delivery", ["0.5 run-current", "0.5 check"], 0],
  ["ack-unknown", ["0.5 check"], 0],
  ["check-run-not-found", ["0.5 run-current", "0.5 check"], 0],
  ["runtime-dead-check", ["15 check ack"], 1],
  ["runtime-busy", ["15 check ack"], 0],
  ["runtime_timeout", ["15 check ack"], 1],
  ["failed", ["15 check ack"], 1],
  ["remint-check-no-pane-key", ["30 run-current", "30 check ack"], 0],
  ["run-current-unknown-terminal", ["30 run-current", "30 check ack"], 0],
  ["check-legacy-read-only", ["30 run-current", "30 check ack"], 0],
  ["check-unknown-flag", ["30 run-current", "30 check ack"], 1],
  ["orchestration_migration_required", ["30 run-current", "30 check ack"], 1],
]) {
  test(`after ${result}: ${expected.join(", ")}`, async () => {
    const bound = (command) => command === "run-current" && "run-current-bound";
    const { calls, warnings } = await play(["run-current-bound", "wait-worker-done", result], 100_000, bound);
    assert.deepEqual(calls, ["0 run-current", "0 check", "0 check ack", ...expected]);
    assert.equal(warnings.length, warned);
  });
}

test("with no Run, it probes every 30 s in silence, and at once when told to", async () => {
  const { calls, warnings, poller, clock } = await play([], 70_000, () => "run-current-none");
  poller.probeNow();
  await clock.advance(0);
  assert.deepEqual(calls, ["0 run-current", "30 run-current", "60 run-current", "70 run-current"]);
  assert.deepEqual(warnings, []);
});

test("a lasting failure is retried every 15 s, with one notice a minute", async () => {
  const { calls, warnings } = await play([], 179_000, () => "runtime-dead-check");
  assert.deepEqual([calls.length, warnings.length], [12, 3]);
});

test("a version mismatch is told once", async () => {
  assert.equal((await play([], 600_000, () => "unknown-subcommand")).warnings.length, 1);
});

for (const result of [
  "waiter-exists-with-ack",
  "ack-fenced-delivery",
  "wait-timeout",
  "check-empty-no-wait",
  "replay-unacked",
]) {
  test(`the loop does not spin when every wait returns ${result} at once`, async () => {
    const { calls } = await play([], 60_000, (command) => (command === "check" ? result : "run-current-bound"));
    assert.ok(calls.length <= 18, `${calls.length} calls in a minute`);
  });
}
