import assert from "node:assert/strict";
import { test } from "node:test";
import { OrcaRuntime } from "../support/orca-runtime.ts";
import { recordings } from "./recordings.ts";

/** A reply with its ids and texts taken out. */
function outline({ ok, error, result }) {
  if (!ok) return error.code;
  if ("run" in result) return { bound: result.run !== null };
  const { runId, mutation, messages, ...rest } = result;
  const fields = Object.entries(rest).map(([key, value]) => [key, /^(delivery|ctx)_/.exec(value)?.[1] ?? value]);
  return { ...Object.fromEntries(fields), messages: messages.map((message) => Object.keys(message)) };
}

async function like(name, pending) {
  const reply = await pending;
  assert.deepEqual(outline(reply), outline(recordings.get(name)), name);
  return reply.result;
}

function standIn() {
  const orca = new OrcaRuntime();
  return { orca, call: (pane, ...args) => orca.call({ args: ["orchestration", ...args, "--json"], pane }) };
}

test("the stand-in answers a worker as the real Orca did", async () => {
  const { orca, call } = standIn();
  const check = (...args) => call("W", "check", ...args);
  await like("peek-before-dispatch", check("--peek"));
  const first = orca.terminals.dispatch("W");
  await like("worker-run-current", call("W", "run-current"));
  await like("worker-peek-empty", check("--peek"));
  for (const subject of ["one", "two"]) orca.sendTo("W", { subject });
  await like("worker-peek", check("--peek"));
  orca.sendTo("W", { subject: "three" });
  await like("worker-check", check("--retry-request", "a"));
  await like("worker-check-again", check());
  orca.sendTo("W", { subject: "four" });
  await like("worker-check-replayed", check("--retry-request", "a"));
  assert.equal((await like("worker-all", check("--all"))).messages[0].subject, "four");
  await like("worker-check-with-run", check("--run", orca.createRun("C").id, "--peek"));
  orca.terminals.settle("W");
  await like("peek-after-done", check("--peek"));
  await like("replay-after-done", check("--retry-request", "a"));
  await like("dispatch-address-peek", check("--terminal", `dispatch:${first}`, "--peek"));
  orca.sendTo("W", {});
  await like("direct-peek", check("--peek"));
  await like("direct-check", check("--retry-request", "b"));
  orca.sendTo("W", { run_id: "run_legacy_local" });
  await like("direct-check-legacy", check());
  orca.terminals.dispatch("W");
  orca.sendTo("W", {});
  const run = orca.createRun("W");
  await like("worker-with-own-run-peek", check("--peek"));
  const { id } = orca.send(run, { type: "question" });
  orca.restart("W");
  await like("remint-reply-stale-handle", call("W", "reply", "--id", id, "--body", "yes"));
});

test("the stand-in answers a coordinator as the real Orca did", async () => {
  const { orca, call } = standIn();
  const keepAlive = setInterval(() => {}, 1000);
  try {
    await like("run-current-none", call("A", "run-current"));
    await like("run-current-unknown-terminal", call(undefined, "run-current"));
    await like("unknown-subcommand", call("A", "run-nope"));
    let run = orca.createRun("A");
    const check = (...args) => call("A", "check", "--run", run.id, ...args);
    const wait = (...args) => check("--wait", "--timeout-ms", "1", ...args);
    const longWait = (...args) => check("--wait", ...args);
    await like("run-current-bound", call("A", "run-current"));
    await like("check-unknown-flag", check("--nope"));
    await like("check-timeout-zero", check("--wait", "--timeout-ms", "0"));
    await like("check-run-not-found", call("A", "check", "--run", "run_0"));
    await like("check-someone-elses-run", call("B", "check", "--run", run.id));
    await like("wait-timeout", wait());
    await like("check-empty-no-wait", check());

    const woken = longWait();
    orca.send(run, {});
    const first = await like("wait-worker-done", woken);
    const { id: messageId } = orca.send(run, {});
    assert.equal((await like("replay-unacked", wait())).deliveryId, first.deliveryId);
    await like("peek-behind-unacked", check("--peek"));
    const second = await like("ack-and-wait-next-batch", wait("--ack", first.deliveryId));
    await like("ack-already-acked-while-newer-outstanding", wait("--ack", first.deliveryId));
    await like("ack-unknown", wait("--ack", "delivery_0"));
    await like("ack-message-id", wait("--ack", messageId));
    await like("ack-and-wait-timeout", wait("--ack", second.deliveryId));
    await like("ack-already-acked", wait("--ack", second.deliveryId));

    for (let count = 0; count < 51; count++) orca.send(run, {});
    const full = (await wait()).result;
    assert.equal(full.count, 50);
    const remainder = await like("batch-limit-remainder", wait("--ack", full.deliveryId));

    const cancelled = longWait("--ack", remainder.deliveryId);
    await like("waiter-exists", wait());
    await like("waiter-exists-with-ack", wait("--ack", remainder.deliveryId));
    orca.bind(run, "A");
    await cancelled;
    const cancelledAgain = longWait();
    orca.bind(run, "A");
    await like("wait-cancelled-by-own-run-use", cancelledAgain);
    const fenced = longWait();
    orca.bind(run, "B");
    await like("wait-fenced-by-takeover", fenced);
    await like("run-current-after-takeover", call("A", "run-current"));

    orca.bind(run, "A");
    orca.send(run, {});
    const before = await like("batch-before-rebind", wait());
    orca.bind(run, "B");
    orca.bind(run, "A");
    await like("ack-fenced-delivery", wait("--ack", before.deliveryId));
    const after = await like("batch-after-rebind", wait());
    assert.deepEqual([after.messages, after.deliveryId === before.deliveryId], [before.messages, false]);
    const fencedWithAck = longWait("--ack", after.deliveryId);
    run = orca.createRun("A");
    await like("wait-fenced-with-ack", fencedWithAck);
    await like("ack-from-other-run", wait("--ack", after.deliveryId));
  } finally {
    clearInterval(keepAlive);
  }
});
