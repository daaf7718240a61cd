// The rules between a parent and its children, whatever program a child is.
import assert from "node:assert/strict";
import { basename } from "node:path";
import { test } from "node:test";
import { answerChild, endQuestions } from "../../lib/children/questions.ts";
import { needs } from "../support/platform.ts";
import { isRunning } from "../support/processes.ts";
import { simulate } from "../support/simulated.ts";
import { passes } from "../support/simulated-extras.ts";
import { until } from "../support/wait.ts";
import { simulateParent } from "./parent.ts";

test("a child that exits at once fails its creation, and leaves nothing", needs("sh"), async (t) => {
  const command = ["sh", "-c", "echo cannot start today >&2; exit 7"];
  const { agent, call } = await simulateParent(t, simulate(t), (dir) => ({ command, cwd: "/", dir }));
  await assert.rejects(call("create", { prompt: "x" }), /did not start\. Its.*status 7.*cannot start today/s);
  await agent.idle();
  assert.deepEqual([await call("list"), agent.runs], [{ sessions: [] }, []]);
});

test("an unknown id, a path and another parent's id are refused", async (t) => {
  const w = simulate(t);
  const [mine, theirs] = [await simulateParent(t, w), await simulateParent(t, w)];
  const foreign = await theirs.create({});
  for (const sessionId of [foreign, "s-00000000", `../${basename(theirs.pool.sidecars.dir)}/${foreign}`]) {
    for (const action of ["send", "history", "status", "abort", "archive", "delete"])
      await assert.rejects(mine.call(action, { sessionId, prompt: "b" }), /You have no child session/, action);
  }
  assert.deepEqual([await mine.call("list"), await theirs.status(foreign)], [{ sessions: [] }, "idle"]);
});

test("a label that two children have names neither", async (t) => {
  const { call, create } = await simulateParent(t, simulate(t));
  const [first, second] = [await create({ label: "Tests" }), await create({ label: "tests" })];
  await assert.rejects(call("abort", { sessionId: "tests" }), new RegExp(`Several.*${first} .*${second}`));
});

test("at the limit an idle child's process makes room, and a working one's does not", async (t) => {
  const { pool, call, create } = await simulateParent(t, simulate(t, { maxChildren: 1 }));
  const { pid } = pool.get(await create({})).process;
  await create({ prompt: "HOLD" });
  await assert.rejects(create({}), /limit \(maxChildren\)/);
  const { sessions } = await call("list");
  assert.deepEqual([sessions.map(({ status }) => status), isRunning(pid)], [["stopped", "active"], false]);
});

test("ten children that finish close together cost one run of their parent", needs("signals"), async (t) => {
  const w = simulate(t, { maxChildren: 10 });
  const { agent, create, release } = await simulateParent(t, w);
  for (const id of await Promise.all(Array.from({ length: 10 }, () => create({ prompt: "HOLD" })))) {
    await release(id);
    await w.clock.advance(100);
  }
  await agent.idle();
  assert.deepEqual([w.timesHeard("[session]"), agent.runs.length], [10, 1]);
});

test(
  "the death of an idle child, and a result that was read and archived, are no news",
  needs("signals"),
  async (t) => {
    const w = simulate(t, { midRun: false });
    const { agent, pool, call, create, status, release } = await simulateParent(t, w);
    const idle = await create({});
    process.kill(pool.get(idle).process.pid, "SIGTERM");
    await until(async () => (await status(idle)) === "stopped");

    await agent.type();
    const sessionId = await create({ prompt: "HOLD" });
    await release(sessionId);
    await w.until(() => agent.status === "📬 1 waiting");
    await agent.useTool();
    await call("history", { sessionId });
    assert.deepEqual(await call("archive", { sessionId }), { archived: true, sessionId });
    await agent.idle();
    assert.equal(agent.heard, "");
  },
);

for (const [way, answer, expected] of [
  [
    "a reply",
    ({ agent: { session }, sessions }) =>
      answerChild(sessions, session.outbox, { action: "reply", message: "the left" }, session.signal),
    /\nsaid the left\n/,
  ],
  ["a prompt", ({ call }) => call("send", { sessionId: "w", prompt: "the left" }), /\nsaid the left\n/],
  ["the parent's closing words", ({ sessions }) => endQuestions(sessions, "the left"), /sent no reply.*\nthe left\n/],
]) {
  test(`a child's question is answered by ${way}`, async (t) => {
    const w = simulate(t);
    const parent = await simulateParent(t, w);
    const { agent } = parent;
    await parent.create({ label: "w", prompt: "ASK" });
    await passes(w, () => agent.isRunning);
    assert.match(agent.heard, /^\[session\] w .* asks\nWhich one\?/);
    await agent.finish();
    await answer(parent);
    await passes(w, () => agent.heard.includes("finished"));
    assert.match(agent.runs.at(-1)[0], expected);
  });
}

test("a parent that ended while its child worked is told which prompts the child never ran", async (t) => {
  const w = simulate(t);
  const { agent, pool, call, create } = await simulateParent(t, w);
  const sessionId = await create({ prompt: "an earlier task" });
  await passes(w, () => agent.isRunning);
  await agent.finish();
  for (const prompt of ["HOLD", "QUEUE the tests", "QUEUE the docs"]) await call("send", { sessionId, prompt });
  await until(() => pool.get(sessionId).doing === "hold");
  await pool.close();
  await passes(w, () => agent.heard.includes("was interrupted"));
  assert.deepEqual(agent.runs.at(-1)[0].match(/^- .*/gm), ["- QUEUE the tests", "- QUEUE the docs"]);
});

test("a parent and child that only chatter stop at maxHops", async (t) => {
  const w = simulate(t, { maxHops: 6 });
  const { agent, call, create } = await simulateParent(t, w);
  await create({ label: "w", prompt: "hello" });
  const chatter = async () => {
    for (let round = 0; round < 10; round++) {
      await passes(w, () => agent.isRunning);
      await call("send", { sessionId: "w", prompt: "thanks" });
      await agent.finish();
    }
  };
  await assert.rejects(chatter, /passed 6 hops/);
  assert.equal(w.timesHeard("[session]"), 4);
});
