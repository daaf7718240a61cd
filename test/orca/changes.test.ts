// A session goes on when its Run or its Orca changes under it.
import assert from "node:assert/strict";
import { chmodSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { orcaClient } from "../../lib/orca/client.ts";
import { underBoth } from "../support/in-orca.ts";
import { needs } from "../support/platform.ts";
import { write } from "../support/scratch.ts";
import { flush } from "../support/simulated-extras.ts";
import { until } from "../support/wait.ts";
import { simulateInOrca } from "./in-session.ts";
import { PANE, refuse } from "./terminal.ts";

underBoth(
  "it finds each Run as soon as the agent creates it, and says only when it has left one",
  async (t, contract) => {
    const { w, orca, run, start } = simulateInOrca(t, contract);
    orca.bind(run, "another pane");
    const agent = await start();
    for (const subject of ["first run", "second run"]) {
      const created = orca.createRun(PANE);
      await agent.terminal.ran("orca orchestration run-create --objective x --json", "");
      await w.clock.advance(1000);
      assert.ok(created.waiter);
      orca.send(created, { subject });
      await agent.idle();
      assert.equal(w.timesHeard(subject), 1);
    }
    const [, first, second] = orca.runs.keys();
    const left = `This Orca terminal now coordinates Run ${second} instead of Run ${first}.`;
    assert.deepEqual(agent.notices, contract === "August" ? [left] : []);
  },
);

test("held mail is not delivered once another terminal has the Run, and the user is told what was left", async (t) => {
  const { w, orca, run, start } = simulateInOrca(t);
  const agent = await start();
  const { pause } = agent.session.queue;
  pause.pause();
  orca.send(run, { subject: "not ours" });
  await w.until(() => run.open);
  for (const type of ["status", "heartbeat", "status"]) orca.send(run, { type });
  await w.until(() => /3 waiting/.test(agent.status));
  assert.match(agent.terminal.status(), /holding a Delivery · 3 messages waiting/);
  orca.bind(run, "another pane");
  pause.resume();
  await flush(agent);
  assert.match(agent.notices.join(), new RegExp(`no longer Run ${run.id}\\. It left 3 messages unread there`));
  await agent.idle();
  assert.deepEqual([w.timesHeard("not ours"), agent.status], [0, undefined]);
});

test("while paused, it follows the terminal to a new Run", async (t) => {
  const { w, orca, run, start } = simulateInOrca(t);
  const agent = await start();
  agent.session.queue.pause.pause();
  orca.send(run, {});
  await w.until(() => run.open);
  const next = orca.createRun(PANE);
  await w.clock.advance(20_000);
  assert.ok(next.waiter);
  assert.match(agent.notices.join(), /instead of Run .* It left 1 message unread/);
});

underBoth("after a reset it leaves the old Run, although its wait is not woken", async (t, contract) => {
  const { w, orca, run, start } = simulateInOrca(t, contract);
  const agent = await start();
  assert.ok(run.waiter);
  orca.reset();
  await agent.terminal.ran("orca orchestration reset --all", "");
  await w.clock.advance(1000);
  assert.match(agent.notices.join(), /coordinates no Run/);
  assert.ok(!run.waiter);
});

test("another waiter is waited out in silence", async (t) => {
  const { w, orca, run, start, drain } = simulateInOrca(t);
  const other = new AbortController();
  orca.call({ args: ["orchestration", "check", "--run", run.id, "--wait"], pane: PANE }, other.signal);
  const agent = await start();
  await w.until(() => orca.calls.filter(({ args }) => args.includes("--wait")).length >= 2);
  other.abort();
  await w.clock.advance(0);
  orca.send(run, { subject: "at last" });
  await drain(agent);
  assert.deepEqual([w.timesHeard("at last"), agent.notices], [1, []]);
});

underBoth("a wait is back as soon as Orca is, and with it the instructions", async (t, contract) => {
  const { w, orca, run, start } = simulateInOrca(t, contract);
  const { terminal, notices } = await start();
  orca.intercept = () => refuse("runtime_unavailable");
  run.waiter({ connectionLost: true });
  await w.clock.advance(3000);
  assert.match(notices.join(), /runtime_unavailable/);
  assert.equal(terminal.instructions(), undefined);
  orca.intercept = () => undefined;
  await w.clock.advance(3000);
  assert.ok(run.waiter);
  assert.doesNotMatch(terminal.status(), /not answering/);
  assert.match(terminal.instructions(), /Never run/);
});

function crashing(path) {
  chmodSync(write(path, "#!/bin/sh\necho Segmentation fault; exit 1\n"), 0o755);
  return path;
}

for (const [failure, callOf, notice] of [
  ["is down", () => async () => ({ ok: false, code: "runtime_unavailable", message: "down" }), /runtime_unavailable/],
  ["is not installed", (path) => orcaClient(path), /orca is not installed/],
  ["prints no JSON", (path) => orcaClient(crashing(path)), /status 1 and no JSON: Segm/],
]) {
  test(`file mail goes on when Orca ${failure}, and the user is told once`, needs("sh"), async (t) => {
    const { w, start } = simulateInOrca(t);
    const agent = await start({ call: callOf(join(w.dir, "orca")) });
    await until(() => agent.notices.length > 0);
    w.drop("a.md");
    await agent.idle();
    assert.deepEqual(
      [w.timesHeard("text of a.md"), agent.notices.length, agent.terminal.instructions()],
      [1, 1, undefined],
    );
    assert.match(agent.notices[0], notice);
  });
}
