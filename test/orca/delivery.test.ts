// Orca's mail is stored in a session once, and acked only then.
import assert from "node:assert/strict";
import { readFileSync, statSync } from "node:fs";
import { test } from "node:test";
import { underBoth } from "../support/in-orca.ts";
import { IS_WINDOWS } from "../support/platform.ts";
import { occurrences } from "../support/wait.ts";
import { simulateInOrca } from "./in-session.ts";
import { consumes, PANE } from "./terminal.ts";

const isAck = ({ args }) => args.includes("--ack");

underBoth("routine heartbeats are acked unseen, and every other type is delivered", async (t, contract) => {
  const { orca, run, start, drain } = simulateInOrca(t, contract);
  const agent = await start();
  orca.send(run, { type: "heartbeat" });
  await drain(agent);
  assert.deepEqual(agent.runs, []);
  for (const type of ["handoff", "heartbeat", "invented_later"]) orca.send(run, { type });
  orca.send(run, { type: "heartbeat", payload: '{"_orcaLifecycleRejection":{}}' });
  await drain(agent);
  assert.deepEqual(
    [...agent.heard.matchAll(/<message type="(\w+)".*?(status="\w+")?>/g)].map(([, type, status]) => [type, status]),
    [
      ["handoff", undefined],
      ["invented_later", undefined],
      ["heartbeat", 'status="rejected"'],
    ],
  );
});

test("a Delivery that spans several batches is acked only when all of it is stored", async (t) => {
  const { w, orca, run, start, drain } = simulateInOrca(t);
  const agent = await start();
  const storedAtAcks = [];
  orca.intercept = (call) => void (isAck(call) && storedAtAcks.push(w.timesHeard("<message ")));
  const sent = Array.from({ length: 60 }, (_, index) =>
    orca.send(run, { body: "x".repeat(index < 10 ? 120_000 : 10_000) }),
  );
  await drain(agent);
  assert.deepEqual(storedAtAcks, [50, 60]);
  assert.ok(agent.runs.length > 3);
  assert.deepEqual(
    [...agent.heard.matchAll(/ id="(\w+)"/g)].map(([, id]) => id),
    sent.map(({ id }) => id),
  );
  const [, saved] = /the whole 117\.2 KiB is in (\S+)\)/.exec(agent.heard);
  assert.deepEqual(
    [readFileSync(saved, "utf8").length, statSync(saved).mode & 0o777],
    [120_000, IS_WINDOWS ? 0o666 : 0o600],
  );
});

underBoth(
  "while busy, mail enters after a tool; after the last tool it goes with waiting files",
  async (t, contract) => {
    const { w, orca, run, start } = simulateInOrca(t, contract);
    const agent = await start();
    await agent.type();
    orca.send(run, { subject: "mid-run" });
    await w.until(() => agent.status === "📬 1 waiting");
    await agent.useTool();
    assert.match(agent.runs[0].join(), /mid-run/);
    await w.until(() => run.waiter);
    orca.send(run, { subject: "late" });
    w.drop("a.md");
    await w.until(() => agent.status === "📬 2 waiting");
    await agent.idle();
    assert.match(agent.runs[1][0], /late.*\[inbox\] a\.md/s);
    assert.deepEqual([w.timesHeard("mid-run"), agent.runs.length], [1, 2]);
  },
);

underBoth("a worker gets its mail mid-run and idle, and its status says how it looks for more", async (t, contract) => {
  const { w, orca, run, start } = simulateInOrca(t, contract);
  orca.bind(run, "another pane");
  const dispatchId = orca.terminals.dispatch(PANE);
  const agent = await start();
  await agent.type();
  assert.match(agent.terminal.instructions(), /Never run `orchestration check`/);
  orca.sendTo(PANE, { subject: "use tabs", priority: "urgent" });
  await w.until(() => agent.status === "📬 1 waiting");
  const [status, source] =
    contract === "August"
      ? ["Dispatch ctx_1, looking every 4 s", `dispatch:${dispatchId}`]
      : ["no Run, waiting for mail", "terminal"];
  assert.equal(agent.terminal.status(), `Orca: ${status} · 1 message waiting`);
  await agent.useTool();
  assert.match(agent.runs[0].join(), new RegExp(`source="${source}".*priority="urgent"`, "s"));
  await agent.finish();
  orca.sendTo(PANE, { subject: "now spaces" });
  await agent.idle(10_000);
  assert.deepEqual(
    [w.timesHeard("use tabs"), w.timesHeard("now spaces"), orca.terminals.unread(), agent.notices],
    [1, 1, [], []],
  );
});

underBoth("after Esc there is always a waiter or an open Delivery, so Orca never types", async (t, contract) => {
  const { w, orca, run, start, drain } = simulateInOrca(t, contract);
  const agent = await start();
  await agent.type();
  await agent.finish("", { ending: "aborted" });
  orca.send(run, { type: "heartbeat" });
  await drain(agent);
  orca.send(run, { subject: "first" });
  await w.until(() => /1 waiting · paused/.test(agent.status) && (run.open || run.waiter));
  orca.send(run, { subject: "second" });
  await w.clock.advance(5000);
  assert.deepEqual([orca.pointers, agent.heard], [0, ""]);
  agent.session.queue.pause.resume();
  await drain(agent);
  assert.deepEqual(["first", "second"].map(w.timesHeard), [1, 1]);
});

for (const [name, disrupt] of Object.entries({
  "a reload": ({ agent }) => agent.reload(),
  "a new conversation": ({ agent }) => agent.startAfresh(),
  "a death": ({ agent, start }) => agent.kill().then(start),
  "a rebind": ({ orca, run }) => {
    orca.bind(run, "another pane");
    orca.bind(run, PANE);
  },
})) {
  test(`a stored message is not repeated when ${name} comes between its receipt and its ack`, async (t) => {
    const { w, orca, run, start, drain } = simulateInOrca(t);
    const agent = await start();
    const gate = Promise.withResolvers();
    orca.intercept = (call) => (call === orca.calls.find(isAck) ? gate.promise : undefined);
    orca.send(run, { subject: "only once" });
    await w.until(() => orca.calls.some(isAck));
    await agent.finish();
    const next = (await disrupt({ agent, orca, run, start })) ?? agent;
    gate.resolve();
    await drain(next);
    assert.deepEqual([w.timesHeard("only once"), agent.notices], [1, []]);
  });
}

for (const [when, isStored] of [
  ["before", false],
  ["after", true],
]) {
  underBoth(`a death just ${when} the receipt delivers once`, async (t, contract) => {
    const { w, orca, run, start, drain } = simulateInOrca(t, contract);
    const agent = await start();
    const death = Promise.withResolvers();
    agent.stores = isStored;
    agent.beforeMail = () => queueMicrotask(() => death.resolve(agent.kill()));
    orca.send(run, { subject: "only once" });
    await w.settled(death.promise);
    const next = await start();
    await drain(next);
    assert.equal(occurrences(next.heard, "only once"), isStored ? 0 : 1);
  });
}

test("mail that a worker's check consumed unseen survives a death", async (t) => {
  const { w, orca, run, start } = simulateInOrca(t);
  orca.bind(run, "another pane");
  orca.terminals.dispatch(PANE);
  const agent = await start();
  const death = Promise.withResolvers();
  orca.intercept = async (call) => {
    if (call !== orca.calls.find(({ args }) => consumes(args))) return undefined;
    orca.sendTo(PANE, { subject: "surprise" });
    const reply = await orca.call(call);
    death.resolve(agent.kill());
    return reply;
  };
  orca.sendTo(PANE, { subject: "seen" });
  await w.settled(death.promise);
  await (await start()).idle(10_000);
  assert.deepEqual([">seen<", "surprise"].map(w.timesHeard), [1, 1]);
});

for (const [ending, end] of Object.entries({
  "a new conversation": ({ agent }) => agent.startAfresh(),
  quit: ({ agent, start }) => agent.quit().then(start),
  "a death": ({ agent, start }) => agent.kill().then(start),
})) {
  underBoth(`a report that comes during a tool call survives ${ending}`, async (t, contract) => {
    const { w, orca, run, start, drain } = simulateInOrca(t, contract);
    const agent = await start();
    await agent.type();
    await agent.tell({ type: "tool started", name: "bash" });
    orca.send(run, { type: "worker_done", subject: "all done", followUp: "orca orchestration dispatch --to w" });
    await w.until(() => agent.status === "📬 1 waiting");
    const next = (await end({ agent, start })) ?? agent;
    await drain(next);
    assert.equal(w.timesHeard("all done"), 1);
    assert.match(next.heard, /A followUp is the command.*<followUp>orca orchestration dispatch --to w</s);
  });
}
