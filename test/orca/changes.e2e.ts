// A worker's mail, and a coordinator whose Run or app changes under it.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { inOrca, underBoth } from "../support/in-orca.ts";
import { callPrompt } from "../support/model.ts";
import { PANE } from "../support/orca.ts";
import { until } from "../support/wait.ts";

const consumes = ({ args }) => args.includes("--retry-request");

async function asWorker(t, contract) {
  const context = await inOrca(t, contract);
  context.orca.bind(context.run, "another pane");
  return { ...context, dispatchId: context.orca.terminals.dispatch(PANE) };
}

underBoth(
  "a worker gets its mail idle and mid-run, and is told from its first prompt to leave check alone",
  async (t, contract) => {
    const { w, orca, dispatchId } = await asWorker(t, contract);
    const pi = await w.pi({ env: orca.env });
    await pi.prompt(`HOLD\n${callPrompt(["bash", { command: "true" }])}`);
    assert.match((await w.request("HOLD")).system, /Never run `orchestration check`/);
    orca.sendTo(PANE, { subject: "use tabs", priority: "urgent" });
    await until(() => pi.footer === "📬 1 waiting");
    const [status, source] =
      contract === "August"
        ? ["Dispatch ctx_1, looking every 4 s", `dispatch:${dispatchId}`]
        : ["no Run, waiting for mail", "terminal"];
    assert.match(await pi.command("/inbox status"), new RegExp(`Orca: ${status} · 1 message waiting`));
    w.model.release();
    const { roles, last } = await w.request("use tabs");
    assert.deepEqual(roles.slice(-2), ["tool", "user"]);
    assert.match(last, new RegExp(`source="${source}".*priority="urgent"`, "s"));
    await pi.idle();
    orca.sendTo(PANE, { subject: "now spaces" });
    await until(() => w.timesStored("now spaces") === 1 && orca.terminals.unread().length === 0);
    assert.deepEqual([w.timesStored("use tabs"), pi.notices.length], [1, 1]);
  },
);

test("the answer to an ask that has timed out arrives", async (t) => {
  const { w, orca } = await asWorker(t);
  const pi = await w.pi({ env: orca.env });
  const { text } = await pi.call("bash", { command: `${orca.executable} orchestration ask --question push? --json` });
  orca.sendTo(PANE, { subject: "Re: Question", body: "Yes, push.", thread_id: /msg_\d+/.exec(text)[0], read: 1 });
  await w.request("Yes, push.");
  await w.flush();
  assert.equal(w.timesStored("Yes, push."), 1);
});

test("after an answer that is not JSON, the model may run check again, and the user hears of it once", async (t) => {
  const { w, orca, run, start } = await inOrca(t, "released");
  orca.intercept = async (call) =>
    consumes(call) ? orca.call(call).then(() => ({ ok: true, raw: "1 new: hi" })) : undefined;
  const pi = await start();
  orca.send(run, {});
  const { last, system } = await w.request("no longer pushed");
  assert.equal(readFileSync(/for you: (\S+)/.exec(last)[1], "utf8"), "1 new: hi");
  assert.doesNotMatch(system, /Never run/);
  await pi.idle();
  await pi.send("new_session");
  await w.flush();
  assert.equal(orca.calls.filter(consumes).length, 1);
  assert.deepEqual(
    pi.notices.map((notice) => notice.slice(0, 39)),
    ["inbox: Orca 1.4.999 answered in a shape"],
  );
});

test("mail that a worker's check consumed unseen survives kill -9", async (t) => {
  const { w, orca } = await asWorker(t);
  orca.sendTo(PANE, { subject: "seen" });
  orca.intercept = async (call) => {
    if (call !== orca.calls.find(consumes)) return undefined;
    orca.sendTo(PANE, { subject: "surprise" });
    const reply = await orca.call(call);
    await pi.kill();
    return reply;
  };
  const pi = w.spawnPi({ env: orca.env });
  await pi.exited;
  await w.pi({ env: orca.env });
  await w.request("surprise");
  await w.flush();
  assert.deepEqual([w.timesStored(">seen<"), w.timesStored("surprise")], [1, 1]);
});

underBoth(
  "after a restart with a new handle, each reply command that the model is shown works",
  async (t, contract) => {
    const { w, orca, run, start } = await inOrca(t, contract);
    const pi = await start();
    const reply = (text, id) => {
      const [, command] = /To reply: `(.*?) --id/.exec(text);
      return pi.call("bash", { command: `${command} --id ${id} --body yes` });
    };
    const early = orca.send(run, { type: "question", subject: "early" });
    const { system } = await w.request("early");
    await until(() => run.waiter);
    orca.restart(PANE);
    await reply(system, early.id);
    await reply(w.model.requests.at(-1).last, early.id);

    orca.restart(PANE);
    const late = orca.send(run, { type: "question", subject: "later on" });
    await reply((await w.request("later on")).last, late.id);
    assert.deepEqual(
      orca.replies.map(({ id }) => id),
      [early.id, late.id],
    );
  },
);

test("held mail is not delivered once another terminal has the Run, and the user is told what was left", async (t) => {
  const { w, orca, run, start } = await inOrca(t);
  const pi = await start();
  await pi.command("/inbox pause");
  orca.send(run, { subject: "not ours" });
  await until(() => run.open);
  for (const type of ["status", "heartbeat", "status"]) orca.send(run, { type });
  await until(() => /3 waiting/.test(pi.footer));
  assert.match(await pi.command("/inbox status"), /holding a Delivery · 3 messages waiting/);
  orca.bind(run, "another pane");
  await pi.command("/inbox resume");
  await pi.notice(new RegExp(`no longer Run ${run.id}\\. It left 3 messages unread there`));
  await w.flush();
  assert.deepEqual([w.timesStored("not ours"), pi.footer], [0, undefined]);
});

test("while paused, it follows the terminal to a new Run", async (t) => {
  const { orca, run, start } = await inOrca(t);
  const pi = await start();
  await pi.command("/inbox pause");
  orca.send(run, {});
  await until(() => run.open);
  const next = orca.createRun(PANE);
  await until(() => next.waiter);
  await pi.notice(/instead of Run .* It left 1 message unread/);
});

underBoth("after a reset it leaves the old Run, although its wait is not woken", async (t, contract) => {
  const { orca, run, start } = await inOrca(t, contract);
  const pi = await start();
  orca.reset();
  await pi.call("bash", { command: "true orchestration reset --all" });
  await pi.notice(/coordinates no Run/);
  await until(() => !run.waiter);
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

underBoth("a wait is back as soon as Orca is, and with it the instructions", async (t, contract) => {
  const { w, orca, run, start } = await inOrca(t, contract);
  const pi = await start();
  orca.intercept = () => ({ ok: false, error: { code: "runtime_unavailable", message: "down" } });
  run.waiter({ connectionLost: true });
  await pi.notice(/runtime_unavailable/);
  await pi.prompt("while down");
  assert.doesNotMatch((await w.request("while down")).raw, /Never run/);
  orca.intercept = () => undefined;
  await until(async () => run.waiter && !/not answering/.test(await pi.command("/inbox status")));
  await pi.prompt("back again");
  assert.match((await w.request("back again")).raw, /Never run/);
});
