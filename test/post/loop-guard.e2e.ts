import assert from "node:assert/strict";
import { test } from "node:test";
import { isQuestion, pair, reply } from "../support/pair.ts";
import { until } from "../support/wait.ts";
import { CLI } from "../support/world.ts";

const ASK = ["inbox", { action: "ask", to: "reviewer", message: "task" }];
const isPlanner = ({ cwd }) => cwd.endsWith("/project");

test("pi's run is ended when it asks again after each answer, and /inbox release lets it go on", async (t) => {
  const { w, api, planner, reviewer } = await pair(t, { settings: { maxHops: 2 } });
  w.model.script = (request) => (isPlanner(request) ? { calls: [ASK] } : isQuestion(request) && reply("an answer"));
  await planner.prompt("go");
  await reviewer.notice(/maxHops/);
  await planner.idle();
  assert.deepEqual([w.timesStored("an answer"), api.waiting().length], [2, 1]);
  await reviewer.command(`/inbox release ${api.waiting()[0]}`);
  await until(() => w.timesStored("an answer") > 3);
});

test("chatter through pi's shell, or by urgent mail, is stopped too", async (t) => {
  const { w, planner, reviewer } = await pair(t, { settings: { maxHops: 3 } });
  w.model.script = (request) => {
    const command = `'${process.execPath}' ${CLI} send ${isPlanner(request) ? "reviewer" : "planner"} --urgent thanks`;
    return request.role === "user" && { calls: [["bash", { command }]] };
  };
  await planner.prompt("go");
  await until(() => [planner, reviewer].some((pi) => /maxHops/.test(pi.notices.join())));
  assert.equal(w.timesStored("\nthanks"), 4);
});
