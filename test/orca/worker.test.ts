import assert from "node:assert/strict";
import { test } from "node:test";
import { parseReply } from "../../lib/sources/orca/reply.ts";
import { FakeClock } from "../support/fake-pi.ts";
import { OrcaRuntime } from "../support/orca-runtime.ts";
import { seeded } from "../support/random.ts";
import { scratch } from "../support/scratch.ts";
import { PANE, startTerminal } from "./terminal.ts";

const consumes = (args) => args[1] === "check" && !args.some((arg) => ["--peek", "--all", "--run"].includes(arg));
const refuse = (code) => ({ ok: false, error: { code, message: "scripted" } });

function setUp(t, { isDispatched = true } = {}) {
  const [orca, clock, stateDir, stored, calls] = [new OrcaRuntime(), new FakeClock(), scratch(t), [], []];
  const world = {
    ...{ orca, clock, stored, calls },
    /** Stands between us and the runtime. */
    through: (_args, pass) => pass(),
    send: (subject, more) => orca.sendTo(PANE, { subject, ...more }),
    start: (options) => startTerminal({ stateDir, clock, call, stored, ...options }),
    callsInAMinute: async () => {
      calls.length = 0;
      await clock.advance(60_000);
      return calls.length;
    },
  };
  const call = async (args, _deadline, signal) => {
    calls.push(args);
    const pass = (given = args) => orca.call({ args: given, pane: PANE }, signal);
    return parseReply(JSON.stringify(await world.through(args, pass)));
  };
  if (isDispatched) orca.terminals.dispatch(PANE);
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

test("a plain terminal gets its mail at the slow probe, and finds a Dispatch at its prompt", async (t) => {
  const { orca, clock, stored, send, start } = setUp(t, { isDispatched: false });
  const { terminal } = start();
  await clock.advance(1);
  send("direct");
  await clock.advance(30_000);
  orca.terminals.dispatch(PANE);
  terminal.prompted();
  await clock.advance(1);
  send("dispatched");
  await clock.advance(4000);
  assert.deepEqual(stored, ["direct", "dispatched"]);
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

test("an Orca that gives workers Deliveries, and takes no request id, is acked", async (t) => {
  const world = setUp(t);
  const { orca, clock, stored, send, start } = world;
  world.through = async (args, pass) => {
    if (args.includes("--retry-request")) return refuse("invalid_argument");
    if (args.includes("--ack")) return pass(args.slice(0, 2));
    if (!consumes(args)) return pass();
    const { result } = await pass([...args, "--peek"]);
    return { ok: true, result: { ...result, deliveryId: "delivery_1" } };
  };
  send("one");
  const { warnings } = start();
  await clock.advance(10_000);
  assert.deepEqual([stored, orca.terminals.unread(), warnings], [["one"], [], []]);
});

for (const seed of [1, 2, 3]) {
  test(`death or an outage around any call loses and doubles nothing (seed ${seed})`, async (t) => {
    const world = setUp(t);
    const { orca, clock, stored, send, start } = world;
    const random = seeded(seed);
    const sent = [];
    let current = start();
    const disturb = () => {
      if (sent.length >= 60) return false;
      if (random.chance(0.4)) send(sent[sent.push(`m${sent.length}`) - 1]);
      if (!random.chance(0.2)) return false;
      if (random.chance(0.3)) return true;
      current.kill();
      clock.after(1, () => (current = start()));
      return true;
    };
    world.through = async (_args, pass) => {
      await undefined;
      if (disturb()) return refuse("runtime_unavailable");
      const reply = await pass();
      return disturb() ? refuse("runtime_unavailable") : reply;
    };
    while (sent.length < 60) await clock.advance(60_000);
    await clock.advance(60_000);
    assert.deepEqual([stored.toSorted(), orca.terminals.unread()], [sent.toSorted(), []]);
  });
}
