// A real pi, whose Orca changes or fails under it.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { inOrca, underBoth } from "../support/in-orca.ts";
import { PANE } from "../support/orca.ts";
import { until } from "../support/wait.ts";

const consumes = ({ args }) => args.includes("--retry-request");

async function asWorker(t, contract) {
  const context = await inOrca(t, contract);
  context.orca.bind(context.run, "another pane");
  return { ...context, dispatchId: context.orca.terminals.dispatch(PANE) };
}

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

underBoth(
  "after a restart with a new handle, each reply command that the model is shown works",
  async (t, contract) => {
    const { w, orca, run, start } = await inOrca(t, contract);
    // On a slow disk, mail is delivered while it is still being flushed.
    const slowDisk = w.patchFs("const { fsync } = fs; fs.fsync = (...args) => setTimeout(fsync, 300, ...args)");
    const pi = await start(slowDisk);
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

    // The released Orca shows a restart only by ending a wait.
    await until(() => run.waiter);
    orca.restart(PANE);
    const late = orca.send(run, { type: "question", subject: "later on" });
    await reply((await w.request("later on")).last, late.id);
    assert.deepEqual(
      orca.replies.map(({ id }) => id),
      [early.id, late.id],
    );
  },
);

test("the system prompt has the instructions only while Orca answers", async (t) => {
  const { w, orca, run, start } = await inOrca(t);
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

test("while Orca hangs, file mail goes on in silence, and pi can quit", async (t) => {
  const { w, orca } = await inOrca(t);
  orca.intercept = () => new Promise(() => {});
  const pi = await w.pi({ env: orca.env });
  await until(() => orca.calls.length === 1);
  await w.flush();
  assert.deepEqual(pi.notices, []);
  assert.doesNotMatch(w.model.requests[0].system, /orchestration check/);
  await pi.quit();
});
