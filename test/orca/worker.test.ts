import assert from "node:assert/strict";
import { readdirSync, utimesSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { digest } from "../../lib/store/files.ts";
import { underBoth } from "../support/in-orca.ts";
import { write } from "../support/scratch.ts";
import { consumes, PANE, refuse, setUp as setUpTerminal } from "./terminal.ts";

function setUp(t, { contract = "August", isDispatched = true } = {}) {
  const world = setUpTerminal(t, contract);
  if (isDispatched) world.orca.terminals.dispatch(PANE);
  return world;
}

test("a worker has its mail within 4 s, consumes it only afterwards, and never waits", async (t) => {
  const world = setUp(t);
  const { orca, clock, stored, send, start } = world;
  const storedWhenConsumed = [];
  world.through = (args, pass) => {
    if (consumes(args)) storedWhenConsumed.push([...stored]);
    return pass();
  };
  const { warnings } = start();
  await clock.advance(1);
  send("one");
  await clock.advance(4000);
  assert.deepEqual([stored, storedWhenConsumed, orca.terminals.unread(), warnings], [["one"], [["one"]], [], []]);
});

test("the calls a minute are 15 for a worker, and 2 once it has long been idle or for a plain terminal", async (t) => {
  const { orca, clock, start, callsInAMinute } = setUp(t);
  let isBusy = true;
  const { terminal } = start({ isBusy: () => isBusy });
  await clock.advance(20 * 60_000 + 1000);
  assert.equal(await callsInAMinute(), 15);
  isBusy = false;
  await clock.advance(10 * 60_000);
  assert.equal(await callsInAMinute(), 2);
  terminal.prompted();
  await clock.advance(0);
  assert.equal(await callsInAMinute(), 15);
  orca.terminals.settle(PANE);
  await clock.advance(3 * 60_000);
  assert.equal(await callsInAMinute(), 2);
  orca.createRun(PANE);
  await clock.advance(60_000);
  assert.equal(await callsInAMinute(), 1);
});

underBoth("a plain terminal gets its mail, and finds a Dispatch at its prompt", async (t, contract) => {
  const { orca, clock, stored, send, start } = setUp(t, { contract, isDispatched: false });
  const { terminal } = start();
  await clock.advance(1);
  send("direct");
  await clock.advance(30_000);
  orca.terminals.dispatch(PANE);
  terminal.prompted();
  await clock.advance(1);
  send("dispatched");
  await clock.advance(4000);
  assert.deepEqual([stored, orca.pointers], [["direct", "dispatched"], 0]);
});

test("a worker that coordinates a Run gets both kinds, and mail sent just before worker_done still arrives", async (t) => {
  const { orca, clock, stored, send, start } = setUp(t);
  start();
  await clock.advance(1);
  const run = orca.createRun(PANE);
  orca.send(run, { subject: "from below" });
  send("from above");
  await clock.advance(5000);
  assert.deepEqual(stored.toSorted(), ["from above", "from below"]);
  send("last word");
  orca.terminals.settle(PANE);
  orca.bind(run, "another pane");
  await clock.advance(5000);
  assert.deepEqual([stored.slice(2), orca.terminals.unread(), run.unread], [["last word"], [], []]);
});

test("a mailbox that Orca will not consume is delivered once, in silence", async (t) => {
  const { clock, stored, calls, send, start } = setUp(t, { isDispatched: false });
  send("legacy", { run_id: "run_legacy_local" });
  const { warnings, terminal } = start();
  await clock.advance(5 * 60_000);
  assert.deepEqual([stored, calls.filter(consumes).length, warnings], [["legacy"], 1, []]);
  assert.match(terminal.instructions(), /Never run/);
});

test("if the request id is refused after the call went through, --all finds what it consumed, but no answer", async (t) => {
  const world = setUp(t);
  const { clock, stored, send, start } = world;
  send("old", { read: 1 });
  send("one");
  world.through = async (args, pass) => {
    if (!consumes(args)) return pass();
    send("two");
    send("Re: Question", { read: 1 });
    await pass();
    return refuse("operation_unknown");
  };
  start();
  await clock.advance(60_000);
  assert.deepEqual(stored, ["one", "two"]);
});

test("an Orca that gives workers Deliveries is acked", async (t) => {
  const world = setUp(t);
  const { orca, clock, stored, send, start } = world;
  world.through = async (args, pass) => {
    if (args.includes("--ack")) return pass(args.slice(0, 2));
    if (!consumes(args)) return pass();
    const { result } = await pass([...args.slice(0, 2), "--peek"]);
    return { ok: true, result: { ...result, deliveryId: "delivery_1" } };
  };
  send("one");
  const { warnings } = start();
  await clock.advance(10_000);
  assert.deepEqual([stored, orca.terminals.unread(), warnings], [["one"], [], []]);
});

test("a worker of the released Orca has its mail at once, and is never typed into", async (t) => {
  const { orca, clock, stored, send, start, callsInAMinute } = setUp(t, { contract: "released" });
  let isBusy = false;
  start({ isBusy: () => isBusy });
  await clock.advance(1);
  for (const subject of ["one", "two", "three", "four", "five"]) {
    isBusy = subject.startsWith("t");
    send(subject);
    await clock.advance(1);
  }
  assert.deepEqual([stored, orca.pointers], [["one", "two", "three", "four", "five"], 0]);
  assert.equal(await callsInAMinute(), 3);
});

test("a Dispatch that comes with no prompt is found, and then waited on", async (t) => {
  const { orca, clock, stored, send, start } = setUp(t, { contract: "released", isDispatched: false });
  start();
  await clock.advance(1);
  orca.terminals.dispatch(PANE);
  send("first");
  await clock.advance(30_000);
  send("second");
  await clock.advance(1);
  assert.deepEqual([stored, orca.pointers], [["first", "second"], 1]);
});

test("a worker whose wait is refused for want of a slot still has its mail within 5 s", async (t) => {
  const world = setUp(t, { contract: "released" });
  world.through = (args, pass) => (args.includes("--wait") ? refuse("runtime_busy") : pass());
  world.start();
  await world.clock.advance(60_000);
  world.send("one");
  await world.clock.advance(4000);
  assert.deepEqual(world.stored, ["one"]);
});

underBoth("a worker that has been replaced is told once, and serves its next Dispatch", async (t, contract) => {
  const { orca, clock, stored, calls, send, start } = setUp(t, { contract });
  orca.terminals.replace(PANE);
  if (contract === "August") send("last");
  const first = start();
  await clock.advance(10_000);
  const told = stored.splice(0).filter((subject) => subject !== "last");
  send("for its successor");
  first.terminal.prompted();
  await clock.advance(10_000);
  first.kill();
  const { terminal } = start();
  await clock.advance(10_000);
  calls.length = 0;
  await clock.advance(600_000);
  assert.deepEqual([told, stored, calls.filter(consumes)], [["This worker has been replaced"], [], []]);
  orca.terminals.dispatch(PANE);
  terminal.prompted();
  await clock.advance(1);
  send("new work");
  await clock.advance(4000);
  assert.deepEqual(stored, ["new work"]);
});

for (const code of ["stable_pane_required", "invalid_argument", "invented_later"]) {
  test(`a consuming call that is refused with ${code} is not repeated, and blocks no later one`, async (t) => {
    const world = setUp(t);
    const { orca, clock, stored, calls, send, start } = world;
    world.through = (args, pass) => (consumes(args) ? refuse(code) : pass());
    send("one");
    start();
    await clock.advance(600_000);
    assert.equal(calls.filter(consumes).length, 1);
    world.through = (_args, pass) => pass();
    send("two");
    await clock.advance(60_000);
    assert.deepEqual([stored, orca.terminals.unread()], [["one", "two"], []]);
  });
}

underBoth("mail that Orca can never mark as read does not come again after a long Dispatch", async (t, contract) => {
  const { orca, clock, stateDir, stored, send, start } = setUp(t, { contract, isDispatched: false });
  send("legacy", { run_id: "run_legacy_local" });
  const { terminal } = start();
  await clock.advance(1000);
  const ledger = join(stateDir, "orca", "stored");
  for (const name of readdirSync(ledger, { recursive: true })) utimesSync(join(ledger, name), 1, 1);
  orca.terminals.dispatch(PANE);
  terminal.prompted();
  for (let count = 0; count < 30; count++) {
    send("work");
    await clock.advance(5000);
  }
  orca.terminals.settle(PANE);
  terminal.prompted();
  await clock.advance(60_000);
  assert.deepEqual(stored, ["legacy", ...Array(30).fill("work")]);
});

test("a note to a plain terminal is not stored again when a Run takes it in", async (t) => {
  const world = setUp(t, { isDispatched: false });
  const { orca, clock, stored, send, start } = world;
  const run = orca.createRun("another pane");
  send("note", { run_id: run.id });
  world.through = (args, pass) => {
    if (consumes(args)) orca.bind(run, PANE);
    return pass();
  };
  start();
  await clock.advance(60_000);
  assert.deepEqual([stored, run.unread, !!run.waiter], [["note"], [], true]);
});

underBoth("a plain terminal gets the mail for the handle that a restart has given it", async (t, contract) => {
  const world = setUp(t, { contract, isDispatched: false });
  const { orca, clock, stored, send, start } = world;
  start();
  await clock.advance(1);
  world.through = () => refuse("runtime_unavailable");
  await clock.advance(30_000);
  orca.restart(PANE);
  world.through = (_args, pass) => pass();
  send("to the new handle");
  await clock.advance(60_000);
  assert.deepEqual([stored, orca.terminals.unread()], [["to the new handle"], []]);
});

test("the answer to an ask that timed out comes as mail, unless the worker resumes the ask", async (t) => {
  const { clock, stored, send, start, callsInAMinute } = setUp(t);
  const first = start();
  await clock.advance(1);
  const ask = "orca orchestration ask --question q --json";
  await first.terminal.ran(ask, '{"answer":"at once","messageId":"msg_a","timedOut":false}');
  for (const id of ["msg_b", "msg_c"]) await first.terminal.ran(ask, `{"messageId":"${id}","timedOut":true}`);
  assert.match(await first.terminal.ran(ask, "Command aborted", true), /will not come as mail/);
  first.terminal.running("orca orchestration ask --resume msg_c");
  first.kill();
  start();
  for (const thread_id of ["msg_a", "msg_b", "msg_c"]) send("Re: Question", { thread_id, read: 1 });
  await clock.advance(5000);
  assert.deepEqual([stored, await callsInAMinute()], [["Re: Question"], 15]);
});

test("the call that version 0.2 left open is repeated", async (t) => {
  const { orca, clock, stateDir, stored, send, start } = setUp(t);
  send("consumed unseen");
  await orca.call({ args: ["orchestration", "check", "--retry-request", "u"], pane: PANE });
  const memory = { version: 1, consumption: { requestId: "u", peeked: [] } };
  write(join(stateDir, "orca", "panes", digest(PANE), "pane.json"), JSON.stringify(memory));
  start();
  await clock.advance(1);
  assert.deepEqual(stored, ["consumed unseen"]);
});
