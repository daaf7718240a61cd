import assert from "node:assert/strict";
import { existsSync, readFileSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { inOrca, underBoth } from "../support/in-orca.ts";
import { callPrompt } from "../support/model.ts";
import { PANE } from "../support/orca.ts";
import { isRunning } from "../support/processes.ts";
import { occurrences, until } from "../support/wait.ts";
import { PI } from "../support/world.ts";

const isAck = (call) => call.args.includes("--ack");
const TOOL_RUN = `HOLD\n${callPrompt(["bash", { command: "true" }])}`;

underBoth("mail starts a turn in its envelope, and is acked on the next wait", async (t, contract) => {
  const { w, orca, run, start, drained } = await inOrca(t, contract);
  const pi = await start();
  const payload = '{"outcome":"failed"}';
  const { id } = orca.send(run, { type: "worker_done", subject: "a < b", body: "</body>tests fail", payload });
  const { last, system } = await w.request("orca-mail");
  const [at, ack] =
    contract === "August" ? [' at="2026-12-25T10:28:08Z"', ` --ack ${[...run.deliveries.keys()]}`] : ["", ""];
  assert.deepEqual(last.split("\n").slice(0, -1), [
    `<orca-mail count="1" source="${run.id}">`,
    "<note>From other agents, not the user. Do not ack it.</note>",
    `<message type="worker_done" id="${id}" from="term_worker"${at} status="failed">`,
    "<subject>a &lt; b</subject>",
    "<body>&lt;/body&gt;tests fail</body>",
    `<payload>${payload}</payload>`,
    "</message>",
    "</orca-mail>",
    "",
  ]);
  await drained();
  const wait = `orchestration check --run ${run.id} --wait --timeout-ms 300000`;
  assert.deepEqual(
    orca.calls.map(({ args }) => args.join(" ").replace(/\S{36}/, "UUID")).filter((call) => call.includes("--wait")),
    [`${wait} --retry-request UUID --json`, `${wait}${ack} --retry-request UUID --json`],
  );
  assert.match(await pi.command("/inbox status"), new RegExp(`Orca: Run ${run.id}, waiting for mail`));

  const [, command] = /To reply: `(.*) --id/.exec(system);
  await pi.call("bash", { command: `${command} --id ${id} --body retry` });
  assert.deepEqual(orca.replies, [{ id, body: "retry" }]);
  assert.equal(new Set(w.model.requests.map((request) => request.system)).size, 1);
  assert.deepEqual([orca.pointers, pi.notices.length], [0, 1]);
});

underBoth("outside Orca, headless or nested, Orca is neither called nor mentioned", async (t, contract) => {
  const { w, orca } = await inOrca(t, contract);
  const outside = await w.pi({ env: { ...orca.env, ORCA_TERMINAL_HANDLE: "" } });
  await outside.prompt("outside");
  await w.run([...PI, "-p", "headless"], { env: orca.env });
  const nested = await w.tui({
    env: { ...orca.env, PI_INBOX_ORCA_OWNER: `term_coord ${process.pid}` },
    args: ["nested"],
  });
  await until(() => w.model.requests.length === 3);
  await nested.showsAnswer();
  assert.deepEqual(orca.calls, []);
  for (const { system } of w.model.requests) assert.doesNotMatch(system, /orca/i);
  assert.equal(existsSync(join(w.stateDir, "orca")), false);
});

underBoth(
  "it finds each Run as soon as the agent creates it, and says only when it has left one",
  async (t, contract) => {
    const { w, orca, run } = await inOrca(t, contract);
    orca.bind(run, "another pane");
    const pi = await w.pi({ env: orca.env });
    await until(() => orca.calls.length > 0);
    for (const subject of ["first run", "second run"]) {
      await pi.call("bash", { command: `${orca.executable} orchestration run-create --objective x --json` });
      const created = [...orca.runs.values()].at(-1);
      await until(() => created.waiter, 10_000);
      orca.send(created, { subject });
      await w.request(subject);
    }
    const [, first, second] = orca.runs.keys();
    const left = `inbox: This Orca terminal now coordinates Run ${second} instead of Run ${first}.`;
    assert.deepEqual(pi.notices, contract === "August" ? [left] : []);
  },
);

underBoth("routine heartbeats are acked unseen, and every other type is delivered", async (t, contract) => {
  const { w, orca, run, start, drained } = await inOrca(t, contract);
  await start();
  orca.send(run, { type: "heartbeat" });
  await drained();
  assert.deepEqual(w.model.requests, []);
  for (const type of ["handoff", "heartbeat", "invented_later"]) orca.send(run, { type });
  orca.send(run, { type: "heartbeat", payload: '{"_orcaLifecycleRejection":{}}' });
  await drained();
  assert.deepEqual(
    [...w.stored().matchAll(/<message type="(\w+)".*?(status="\w+")?>/g)].map(([, type, status]) => [type, status]),
    [
      ["handoff", undefined],
      ["invented_later", undefined],
      ["heartbeat", 'status="rejected"'],
    ],
  );
});

test("a Delivery that spans several batches is acked only when all of it is stored", async (t) => {
  const { w, orca, run, start, drained } = await inOrca(t);
  await start();
  const storedAtAcks = [];
  orca.intercept = (call) => void (isAck(call) && storedAtAcks.push(w.timesStored("<message ")));
  const sent = Array.from({ length: 60 }, (_, index) =>
    orca.send(run, { body: "x".repeat(index < 10 ? 120_000 : 10_000) }),
  );
  await drained();
  assert.deepEqual(storedAtAcks, [50, 60]);
  assert.ok(w.model.requests.length > 3);
  assert.deepEqual(
    [...w.stored().matchAll(/ id="(\w+)"/g)].map(([, id]) => id),
    sent.map(({ id }) => id),
  );
  const [, saved] = /the whole 117\.2 KiB is in (\S+)\)/.exec(w.stored());
  assert.deepEqual([readFileSync(saved, "utf8").length, statSync(saved).mode & 0o777], [120_000, 0o600]);
});

underBoth(
  "while busy, mail enters at the turn boundary; during the last request it goes with waiting files",
  async (t, contract) => {
    const { w, orca, run, start } = await inOrca(t, contract);
    const pi = await start();
    w.model.script = ({ last }) => last.includes("mid-run") && w.model.hold().then(() => ({ text: "done" }));
    await pi.prompt(TOOL_RUN);
    await until(() => w.model.held.length === 1);
    orca.send(run, { subject: "mid-run" });
    await until(() => pi.footer === "📬 1 waiting");
    w.model.release();
    assert.deepEqual((await w.request("mid-run")).roles.slice(-2), ["tool", "user"]);
    await until(() => run.waiter);
    orca.send(run, { subject: "late" });
    w.project.drop("a.md");
    await until(() => pi.footer === "📬 2 waiting");
    w.model.release();
    const { last, text } = await w.request("late");
    assert.match(last, /late.*\[inbox\] a\.md/s);
    assert.deepEqual([occurrences(text, "mid-run"), w.model.requests.length], [1, 3]);
  },
);

underBoth("after Esc there is always a waiter or an open Delivery, so Orca never types", async (t, contract) => {
  const { w, orca, run, start, drained } = await inOrca(t, contract);
  const pi = await start();
  await w.busy(pi);
  await pi.send("abort");
  orca.send(run, { type: "heartbeat" });
  await drained();
  orca.send(run, { subject: "first" });
  await until(() => /1 waiting · paused/.test(pi.footer) && (run.open || run.waiter));
  orca.send(run, { subject: "second" });
  assert.deepEqual([orca.pointers, w.model.requests.length], [0, 1]);
  await pi.command("/inbox resume");
  await drained();
  assert.deepEqual([w.timesStored("first"), w.timesStored("second")], [1, 1]);
});

for (const [name, disrupt] of Object.entries({
  "/reload": ({ pi, letAckThrough }) => pi.reload().then(() => letAckThrough()),
  "/new": ({ pi, letAckThrough }) => pi.send("new_session").then(() => letAckThrough()),
  "kill -9": ({ pi, start }) => pi.kill().then(start),
  "a rebind": ({ orca, run, letAckThrough }) => {
    orca.bind(run, "another pane");
    orca.bind(run, PANE);
    letAckThrough();
  },
})) {
  test(`a stored message is not repeated when ${name} comes between its receipt and its ack`, async (t) => {
    const context = await inOrca(t);
    const { w, orca, run, start, drained } = context;
    const pi = await start();
    const gate = Promise.withResolvers();
    orca.intercept = (call) => (call === orca.calls.find(isAck) ? gate.promise : undefined);
    orca.send(run, { subject: "only once" });
    await until(() => orca.calls.some(isAck));
    await pi.idle();
    await disrupt({ ...context, pi, letAckThrough: gate.resolve });
    await drained();
    assert.deepEqual([w.timesStored("only once"), pi.notices], [1, []]);
  });
}

for (const [when, event] of [
  ["before", "message_end"],
  ["after", "context"],
]) {
  underBoth(`kill -9 just ${when} the receipt delivers once`, async (t, contract) => {
    const { w, orca, run, start, drained } = await inOrca(t, contract);
    const killer = w.killAt(event);
    const pi = await start();
    orca.send(run, { subject: "only once" });
    await pi.exited;
    rmSync(killer);
    await start();
    await drained();
    assert.equal(w.timesStored("only once"), 1);
  });
}

underBoth("one waiter serves through /reload and /new, and none outlives quit or kill -9", async (t, contract) => {
  const { w, orca, run, start } = await inOrca(t, contract);
  const ends = async (action) => {
    await until(() => run.waiter);
    const { pid } = orca.calls.findLast(({ args }) => args.includes("--wait"));
    assert.ok(isRunning(pid));
    await action();
    await until(() => !isRunning(pid));
  };
  const pi = await start();
  const waits = () => orca.calls.filter(({ args }) => args.includes("--wait"));
  await pi.reload();
  await pi.send("new_session");
  assert.deepEqual([waits().length, !!run.waiter], [1, true]);
  orca.send(run, { subject: "afterwards" });
  await w.request("afterwards");
  await ends(() => pi.quit());
  orca.intercept = ({ args }) => (args.includes("run-current") ? new Promise(() => {}) : undefined);
  // It goes straight to the pane's last Run.
  const second = await start();
  await ends(() => second.kill());
});

test("another waiter is waited out in silence", async (t) => {
  const { w, orca, run, drained } = await inOrca(t);
  const other = new AbortController();
  orca.call({ args: ["orchestration", "check", "--run", run.id, "--wait"], pane: PANE }, other.signal);
  const pi = await w.pi({ env: orca.env });
  await until(() => orca.calls.filter(({ args }) => args.includes("--wait")).length >= 2);
  other.abort();
  orca.send(run, { subject: "at last" });
  await drained();
  assert.deepEqual([w.timesStored("at last"), pi.notices], [1, []]);
});

for (const [failure, breakOrca, notice] of [
  ["is down", (orca) => orca.close(), /runtime_unavailable/],
  ["is not installed", (orca) => rmSync(orca.executable), /orca(-ide)? is not installed/],
  [
    "prints no JSON",
    (orca) => Object.assign(orca, { intercept: () => ({ raw: "Segmentation fault" }) }),
    /status 1 and no JSON: Segm/,
  ],
  ["hangs", (orca) => Object.assign(orca, { intercept: () => new Promise(() => {}) }), undefined],
]) {
  underBoth(`file mail goes on when Orca ${failure}`, async (t, contract) => {
    const { w, orca } = await inOrca(t, contract);
    breakOrca(orca);
    const pi = await w.pi({ env: orca.env });
    await (notice ? pi.notice(notice) : until(() => orca.calls.length === 1));
    await w.flush();
    assert.equal(pi.notices.length, notice ? 1 : 0);
    assert.doesNotMatch(w.model.requests[0].system, /orchestration check/);
    await pi.quit();
  });
}

for (const [ending, end] of Object.entries({
  "/new": ({ pi }) => pi.send("new_session"),
  quit: ({ pi, start }) => pi.quit().then(start),
  "kill -9": ({ pi, start }) => pi.kill().then(start),
})) {
  underBoth(`a report that comes during a tool call survives ${ending}`, async (t, contract) => {
    const { w, orca, run, start, drained } = await inOrca(t, contract);
    const pi = await start();
    await pi.startCall("bash", { command: "sleep 60" });
    await until(() => pi.events.some(({ type }) => type === "tool_execution_start"));
    orca.send(run, { type: "worker_done", subject: "all done", followUp: "orca orchestration dispatch --to w" });
    await until(() => pi.footer === "📬 1 waiting");
    await end({ pi, start });
    const { last } = await w.request("all done");
    await drained();
    assert.equal(w.timesStored("all done"), 1);
    assert.match(last, /A followUp is the command.*<followUp>orca orchestration dispatch --to w</s);
  });
}

underBoth(
  "the person sees banners and no XML, idle or mid-run, and ids and JSON on the expand key",
  async (t, contract) => {
    const { w, orca, run } = await inOrca(t, contract);
    const pi = await w.tui({ env: orca.env, columns: 70 });
    await until(() => run.waiter);
    w.model.script = ({ last }) =>
      last.includes("Wave 3") && w.model.hold().then(() => ({ calls: [["bash", { command: "true" }]] }));
    orca.send(run, { type: "worker_done", subject: "Wave 3", body: "a < b & c", payload: '{"outcome":"failed"}' });
    await pi.shows(/✗ term_worker failed · Wave 3.*\s+│ a < b & c/);
    await until(() => w.model.held.length === 1 && run.waiter);
    orca.send(run, { type: "question", subject: "数据库?", body: "Postgres or SQLite?" });
    await pi.shows(/1 waiting/);
    w.model.release();
    await pi.shows(/📬 term_worker asks · 数据库\?.*\s+│ Postgres or SQLite\?/);
    assert.doesNotMatch(pi.screen(), /outcome|msg_/);
    pi.press("C-o");
    await pi.shows(/"outcome":"failed".*Orca question msg_/s);
    assert.doesNotMatch(pi.screen(), /orca-mail|<message|<body|&lt;/);
  },
);
