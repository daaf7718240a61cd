// What an asker is told when its question gets no reply, or has to wait for one.
import assert from "node:assert/strict";
import { test } from "node:test";
import { SPECS, simulate } from "../support/simulated.ts";
import { simulatedPair, startAsk, startNamed } from "../support/simulated-pair.ts";

test("an answer in prose reaches the asker once, marked as such", async (t) => {
  const { w, planner, reviewer } = await simulatedPair(t);
  const result = startAsk(planner, "reviewer", { message: "Which?" });
  await reviewer.woken();
  await reviewer.finish("It has three fields.");
  assert.match(
    await result(),
    /^\[inbox\] agent reviewer finished #\w{8} "Which\?": it sent no reply.*\nIt has three fields\.\n\n\[delivery/,
  );
  await planner.idle();
  assert.equal(w.timesHeard("reviewer finished #"), 1);
  assert.match((await w.cli(["list", "planner"])).stdout, /reviewer +outcome: finished · It has three fields\./);
});

test("pi-inbox ask prints an answer in prose, and its JSON says that the run finished", async (t) => {
  const { w, planner, reviewer } = await simulatedPair(t);
  const ask = async (...flags) => {
    const asking = w.startCli(["ask", "reviewer", "Which?", ...flags]);
    await reviewer.woken();
    await reviewer.finish("It has three fields.");
    return w.settled(asking);
  };
  assert.deepEqual(await ask(), { status: 0, stdout: "It has three fields.\n", stderr: "" });
  assert.equal(JSON.parse((await ask("--json")).stdout).outcome, "finished");
  await planner.idle();
  assert.equal(planner.heard, "");
});

for (const spec of SPECS) {
  test(`${spec.label}: what the agent says to its user is not passed on, and it is asked for its result`, async (t) => {
    const w = simulate(t);
    const agent = await w.start(spec, { name: "api" });
    let asking = null;
    await agent.woken(async () => {
      asking = w.startCli(["ask", ".", "?"]);
      await w.until(() => w.project.waiting().length + w.project.claims().length > 0);
    });
    await agent.tell({ type: "model spoke" });
    await agent.tell({ type: "typed" });
    await agent.finish("a secret");
    await w.until(() => agent.isRunning && /Say how it has ended/.test(agent.runs.at(-1)));
    await agent.finish("the result");
    assert.deepEqual(await w.settled(asking), { status: 0, stdout: "the result\n", stderr: "" });
  });
}

for (const [how, end, cause] of [
  ["dies", (agent) => agent.kill(), /reviewer died before it answered.*no longer waits/],
  ["quits", (agent) => agent.quit(), /session ended.*no longer waits/],
]) {
  test(`a waiting ask ends when its receiver ${how}, and not again when that conversation is resumed`, async (t) => {
    const { w, api, planner, reviewer } = await simulatedPair(t);
    const result = startAsk(planner, "reviewer");
    await reviewer.woken();
    await reviewer.tell({ type: "model spoke" });
    await end(reviewer);
    const text = await result();
    assert.match(text, /reviewer failed #/);
    assert.match(text, cause);
    await w.start(SPECS[0], { id: reviewer.id, name: "reviewer", project: api });
    await planner.idle(10_000);
    assert.equal(w.timesHeard("[inbox] agent reviewer"), 1);
  });
}

test("a question whose receiver stayed away is still answered by the next session of that name", async (t) => {
  const { w, api, planner, reviewer } = await simulatedPair(t);
  await reviewer.type();
  assert.match(
    await startAsk(planner, "reviewer", { timeoutSeconds: 0 })(),
    /^Queued for reviewer.*The answer will come as mail/,
  );
  await reviewer.kill();
  assert.match(
    await planner.woken(() => planner.finish()),
    /reviewer failed #.*reviewer has quit or died\. The question still waits/s,
  );
  await planner.finish();
  const next = await startNamed(w, "reviewer", api);
  await w.until(() => next.isRunning);
  assert.match(await planner.woken(() => next.call({ action: "reply", message: "after all" })), /^after all$/m);
});

test("a waiting ask outlasts a quick restart of its receiver", async (t) => {
  const { w, api, planner, reviewer } = await simulatedPair(t);
  const spare = await startNamed(w, "spare", api);
  await reviewer.type();
  const result = startAsk(planner, "reviewer");
  await w.until(() => api.waiting().length === 1);
  await reviewer.kill();
  await w.clock.advance(2000);
  await spare.woken(() => spare.tell({ type: "renamed", name: "reviewer" }));
  await spare.call({ action: "reply", message: "after all" });
  assert.match(await result(), /^after all$/m);
});

test("urgent mail for the asker ends its wait, and enters the run", async (t) => {
  const { w, planner, reviewer } = await simulatedPair(t);
  const result = startAsk(planner, "reviewer");
  await reviewer.woken();
  w.drop("stop.md", "---\npriority: urgent\n---\nstop");
  assert.match(await result(), /urgent mail for you is about to arrive/);
  await planner.useTool("inbox");
  assert.deepEqual([planner.runs.length, w.timesHeard("[inbox] stop.md")], [1, 1]);
});

for (const [how, answer, title] of [
  ["reply", (agent) => agent.call({ action: "reply", message: `from ${agent.name}` }), "answers"],
  ["answer in prose", (agent) => agent.finish(`from ${agent.name}`), "finished"],
]) {
  test(`two agents that ask each other and ${how} do not block, and both get their answers`, async (t) => {
    const { w, planner, reviewer } = await simulatedPair(t);
    await reviewer.type();
    const agents = [planner, reviewer];
    const results = [startAsk(planner, "reviewer"), startAsk(reviewer, "planner")];
    assert.match(await results[0](), /a question for you is about to arrive/);
    await w.clock.advance(1000);
    await planner.woken(() => planner.finish());
    await answer(planner);
    if (planner.isRunning) await planner.finish();
    await results[1]();
    await reviewer.woken(() => reviewer.finish());
    await answer(reviewer);
    for (const agent of [...agents, ...agents]) {
      await w.clock.advance(5000);
      if (agent.isRunning) await agent.finish(`from ${agent.name}`);
    }
    assert.match(planner.heard, /^from reviewer$/m);
    assert.match(reviewer.heard, /^from planner$/m);
    assert.equal(w.timesHeard(` ${title} #`), 2);
  });
}

test("after a failed run the agent is asked to go on, with one line, and the asker gets its answer", async (t) => {
  const { w, reviewer } = await simulatedPair(t);
  const asking = w.startCli(["ask", "reviewer", "the question"]);
  await reviewer.woken();
  assert.match(
    await reviewer.woken(() => reviewer.finish("", { ending: "error" })),
    /^\[session\] The last request failed\. Go on with the mail above\.\n\n\[delivery \d+\]$/,
  );
  await reviewer.finish("recovered");
  assert.deepEqual([(await w.settled(asking)).stdout, w.timesHeard("the question")], ["recovered\n", 1]);
});

test("a typed prompt's failure is not retried, and mail that waited behind it goes after a pause", async (t) => {
  const { w, planner } = await simulatedPair(t);
  for (const name of ["a.md", "b.md"]) w.drop(name);
  await planner.finish("", { ending: "error" });
  await w.clock.advance(2000);
  assert.match(planner.status, /2 waiting · paused for a while after a failed run/);
  await planner.idle(60_000);
  assert.deepEqual(
    ["Go on with", "text of a.md", "text of b.md"].map((text) => w.timesHeard(text)),
    [0, 1, 1],
  );
});
