import assert from "node:assert/strict";
import { test } from "node:test";
import { isQuestion, pair, reply } from "../support/pair.ts";
import { until } from "../support/wait.ts";
import { CLI } from "../support/world.ts";

const ASK = ["inbox", { action: "ask", to: "reviewer", message: "task" }];
const isPlanner = ({ cwd }) => cwd.endsWith("/project");

test("a planner that only talks hands out 60 tasks to a worker that works", async (t) => {
  const { w, planner } = await pair(t);
  let tasks = 0;
  w.model.keepRequests = false;
  w.model.script = (request) => {
    if (isPlanner(request)) return tasks++ < 60 ? { calls: [ASK] } : { text: "all done" };
    if (isQuestion(request)) return { calls: [["bash", { command: "echo worked" }]] };
    return request.last.startsWith("worked") && reply("task done");
  };
  await planner.prompt("go");
  for (let done = 0; done <= 60; done++) await until(() => tasks > done);
  assert.deepEqual([w.timesStored("task done"), planner.notices], [60, []]);
});

for (const [how, answer] of [
  ["a reply", reply("an answer")],
  ["prose", { text: "an answer" }],
]) {
  test(`an agent that asks again after each answer in ${how} is stopped, and /inbox release lets it go on`, async (t) => {
    const { w, api, planner, reviewer } = await pair(t, { settings: { maxHops: 6 } });
    w.model.script = (request) => (isPlanner(request) ? { calls: [ASK] } : isQuestion(request) && answer);
    await planner.prompt("go");
    await reviewer.notice(/maxHops/);
    await planner.idle();
    assert.deepEqual([w.timesStored("an answer"), api.waiting().length], [4, 1]);
    await reviewer.command(`/inbox release ${api.waiting()[0]}`);
    await until(() => w.timesStored("an answer") > 6);
  });
}

test("chatter through the shell, or by urgent mail, is stopped too", async (t) => {
  const { w, planner, reviewer } = await pair(t, { settings: { maxHops: 3 } });
  w.model.script = (request) => {
    const command = `'${process.execPath}' ${CLI} send ${isPlanner(request) ? "reviewer" : "planner"} --urgent thanks`;
    return request.role === "user" && { calls: [["bash", { command }]] };
  };
  await planner.prompt("go");
  await until(() => [planner, reviewer].some((pi) => /maxHops/.test(pi.notices.join())));
  assert.equal(w.timesStored("\nthanks"), 4);
});
