// What joins a real pi to Orca's terminal: its prompts, its tools, its screen and its end.
import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { inOrca, underBoth } from "../support/in-orca.ts";
import { callPrompt } from "../support/model.ts";
import { PANE } from "../support/orca.ts";
import { isRunning } from "../support/processes.ts";
import { until } from "../support/wait.ts";
import { PI } from "../support/world.ts";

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

test("outside Orca, headless or nested, Orca is neither called nor mentioned", async (t) => {
  const { w, orca } = await inOrca(t);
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

test("the person sees banners and no XML, idle or mid-run, and ids and JSON on the expand key", async (t) => {
  const { w, orca, run } = await inOrca(t, "released");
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
});

test("a clean quit acks what was stored", async (t) => {
  const { orca, run, start } = await inOrca(t);
  const pi = await start();
  const isAckingWait = ({ args }) => args.includes("--ack") && args.includes("--wait");
  orca.intercept = (call) => (isAckingWait(call) ? new Promise(() => {}) : undefined);
  orca.send(run, {});
  await until(() => orca.calls.some(isAckingWait));
  await pi.quit();
  assert.deepEqual(run.unread, []);
});

test("a worker is told from its first prompt to leave check alone, and a Run that its shell creates is found", async (t) => {
  const { w, orca, run } = await inOrca(t, "released");
  orca.bind(run, "another pane");
  orca.terminals.dispatch(PANE);
  const pi = await w.pi({ env: orca.env });
  await pi.prompt(`HOLD\n${callPrompt(["bash", { command: "true" }])}`);
  assert.match((await w.request("HOLD")).system, /Never run `orchestration check`/);
  orca.sendTo(PANE, { subject: "use tabs" });
  await until(() => pi.footer === "📬 1 waiting");
  w.model.release();
  assert.deepEqual((await w.request("use tabs")).roles.slice(-2), ["tool", "user"]);
  await pi.idle();
  await pi.call("bash", { command: `${orca.executable} orchestration run-create --objective x --json` });
  await until(() => [...orca.runs.values()].at(-1).waiter, 10_000);
});
