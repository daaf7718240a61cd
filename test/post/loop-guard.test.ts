// Which exchanges the loop guard stops, and which it lets run.
import assert from "node:assert/strict";
import { test } from "node:test";
import { simulatedPair, startAsk } from "../support/simulated-pair.ts";

test("a planner that only talks hands out 60 tasks to a worker that works", async (t) => {
  const { w, planner, reviewer } = await simulatedPair(t);
  for (let task = 0; task < 60; task++) {
    const result = startAsk(planner, "reviewer");
    await reviewer.woken();
    await reviewer.useTool();
    await reviewer.call({ action: "reply", message: "task done" });
    await reviewer.finish();
    await result();
  }
  assert.deepEqual([w.timesHeard("task done"), planner.notices, reviewer.notices], [60, [], []]);
});

for (const [how, answer] of [
  ["a reply", (agent) => agent.call({ action: "reply", message: "an answer" }).then(() => agent.finish())],
  ["prose", (agent) => agent.finish("an answer")],
]) {
  test(`an agent that asks again after each answer in ${how} is stopped, and a release lets it go on`, async (t) => {
    const { w, api, planner, reviewer } = await simulatedPair(t, { maxHops: 6 });
    const exchange = async () => {
      const result = startAsk(planner, "reviewer");
      await reviewer.woken();
      await answer(reviewer);
      assert.match(await result(), /^an answer$/m);
    };
    for (let round = 0; round < 4; round++) await exchange();
    assert.match(await startAsk(planner, "reviewer")(), /^Held/);
    await planner.idle();
    assert.match(reviewer.notices.join(), /maxHops/);
    assert.deepEqual([w.timesHeard("an answer"), api.waiting().length], [4, 1]);

    await reviewer.woken(() => w.cli(["release", api.waiting()[0]], { cwd: api.dir }));
    await planner.woken(() => answer(reviewer));
    for (let round = 0; round < 2; round++) await exchange();
    assert.equal(w.timesHeard("an answer"), 7);
  });
}

test("two agents that thank each other for ever are stopped, and a typed prompt resets the count", async (t) => {
  const { w, api, planner, reviewer } = await simulatedPair(t);
  await planner.call({ action: "send", to: "reviewer", message: "thanks" });
  await planner.finish();
  for (let turn = 0; turn < 21; turn++) {
    const agent = turn % 2 ? planner : reviewer;
    await w.until(() => agent.isRunning);
    await agent.call({ action: "reply", message: "thanks" });
    await agent.finish();
  }
  await w.clock.advance(3000);
  assert.match(planner.notices.join(), /more than 20 times \(maxHops\)/);
  assert.match(w.textsIn(w.project).join(), /hops: 21/);
  assert.deepEqual(
    [w.timesHeard("\nthanks"), planner.notices.length, reviewer.notices, api.waiting()],
    [21, 1, [], []],
  );
  await planner.type();
  await reviewer.type();
  await planner.call({ action: "send", to: "reviewer", message: "new topic" });
  assert.doesNotMatch(w.textsIn(api).join(), /^hops: [1-9]/m);
  assert.match(await reviewer.woken(() => reviewer.finish()), /^new topic$/m);
});
