// Results are true and arrive once, and a parent and its user can steer a child.
import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import { callPrompt } from "../support/model.ts";
import { startParent } from "../support/parent.ts";
import { isRunning } from "../support/processes.ts";
import { write } from "../support/scratch.ts";
import { until } from "../support/wait.ts";
import { world } from "../support/world.ts";

const isChild = ({ tools }) => !tools.includes("tool_search");
const WAIT = ["bash", { command: "until [ -e go ]; do sleep 0.05; done" }];
const go = (w) => write(join(w.project.dir, "go"), "");
const ASK = ["inbox", { action: "ask", to: "parent", message: "Which one?" }];

/** The child's model gives these replies in turn. */
async function resultOf(t, replies, { extension, piSettings } = {}) {
  const w = await world(t, { piSettings });
  const { create, status } = await startParent(w);
  if (extension) w.extension("meddles", extension);
  w.model.script = (request) => isChild(request) && request.tools.length > 0 && replies.shift();
  const sessionId = await create({ label: "w", prompt: "work" });
  const { last } = await w.request("[session]");
  assert.deepEqual([await status(sessionId), w.timesStored("[session]")], ["idle", 1]);
  return /\) (.*)\n\(\d+ s · .* tokens · \$0\.00\)/s.exec(last)[1];
}

test("a run that the token limit ends was cut off", async (t) => {
  assert.match(
    await resultOf(t, [
      { text: "half", finish: "length" },
      { text: "half", finish: "length" },
    ]),
    /^was cut off\nhalf\n\n.*token limit/,
  );
});

test("a verdict beside the last tool call stands when the final message is empty", async (t) => {
  const calls = [["bash", { command: "true" }]];
  assert.equal(
    await resultOf(t, [{ text: "looking", calls }, { text: "LGTM", calls }, { text: "" }]),
    "finished\nLGTM",
  );
});

test("a failure that pi retries is no failure", async (t) => {
  const piSettings = { retry: { enabled: true, baseDelayMs: 10 } };
  assert.equal(await resultOf(t, [{ status: 503 }, { text: "done" }], { piSettings }), "finished\ndone");
});

test("a child that an extension stops, compacts and prompts on has finished, once", async (t) => {
  const extension = `export default (pi) => { let isDone = false; pi.on("turn_end", (_, ctx) => {
    const goOn = () => pi.sendUserMessage("go on");
    if (!isDone) ctx.compact({ onComplete: goOn, onError: goOn });
    isDone = true;
  }); };`;
  const replies = [{ calls: [["bash", { command: "true" }]] }, { text: "done" }, { text: "done" }];
  assert.equal(await resultOf(t, replies, { extension }), "finished\ndone");
});

test("a child that an extension stops for good was stopped", async (t) => {
  const extension = `export default (pi) => { pi.on("tool_execution_start", (_, ctx) => ctx.abort()); };`;
  assert.equal(await resultOf(t, [{ text: "starting", calls: [WAIT] }], { extension }), "was stopped\nstarting");
});

test("the death of an idle child, and a result that was read and archived, are no news", async (t) => {
  const w = await world(t, { settings: { midRun: false } });
  const { pi, create, status, processes } = await startParent(w);
  const idle = await create({});
  process.kill(processes()[0], "SIGTERM");
  await until(async () => (await status(idle)) === "stopped");

  const sessionId = await create({ prompt: "HOLD" });
  const steps = [WAIT, ["read_session_history", { sessionId }], ["archive_session", { sessionId }]];
  w.model.script = (request) => !isChild(request) && steps.length > 0 && { calls: [steps.shift()] };
  await pi.prompt("clean up");
  await until(() => w.model.release() || pi.footer === "📬 1 waiting");
  go(w);
  await w.request('"archived":true');
  await w.flush();
  assert.equal(w.timesStored("[session]"), 0);
});

test("a result enters a busy parent's run, and not a second window on its session", async (t) => {
  const w = await world(t, { settings: { sweepSeconds: 0.1 } });
  const { pi, create } = await startParent(w);
  await create({ prompt: "HOLD" });
  await until(() => pi.footer === "📬 1 child working");
  await w.pi({ args: ["--continue"] });
  await pi.startCall(...WAIT);
  await until(() => w.model.release() || pi.footer === "📬 1 waiting");
  await w.flush();
  go(w);
  assert.deepEqual((await w.request("[session]")).roles.slice(-2), ["tool", "user"]);
});

test("a label names a child, its status says what it is doing, and an urgent prompt enters its run", async (t) => {
  const w = await world(t);
  const { tool, create } = await startParent(w);
  await create({ label: "Tests", prompt: callPrompt(WAIT) });
  await until(async () => /^bash until/.test((await tool("get_session_status", { sessionId: "tests" })).doing));
  await tool("send_to_session", { sessionId: "tests", prompt: "only unit tests", urgent: true });
  go(w);
  const request = await until(() => w.model.requests.find(({ last }) => last === "only unit tests"));
  assert.deepEqual(request.roles.slice(-2), ["tool", "user"]);
  assert.match((await w.request("[session]")).last, /finished\nok\n\(/);
  const second = await create({ label: "tests" });
  assert.match((await tool("abort_session", { sessionId: "tests" })).error, new RegExp(`Several.*s-\\w+ .*${second}`));
});

for (const [name, answer, expected] of [
  ["a reply", () => ({ calls: [["inbox", { action: "reply", message: "the left" }]] }), /^the left$/],
  ["send_to_session", () => ({ calls: [["send_to_session", { sessionId: "w", prompt: "the left" }]] }), /^the left$/],
  ["the parent's closing words", () => ({ text: "the left" }), /sent no reply.*\nthe left$/],
]) {
  test(`a child's question is answered by ${name}`, async (t) => {
    const w = await world(t);
    const { create } = await startParent(w);
    w.model.script = ({ last }) => /^\[session\] w .* asks\nWhich one\?/.test(last) && answer();
    await create({ label: "w", prompt: callPrompt(ASK) });
    assert.match(
      (await until(() => w.model.requests.find((request) => isChild(request) && request.role === "tool"))).last,
      expected,
    );
    await w.request("finished");
  });
}

test("a parent and child that only chatter stop at maxHops", async (t) => {
  const w = await world(t, { settings: { maxHops: 6 } });
  const { pi, create } = await startParent(w);
  w.model.script = ({ last }) =>
    last.startsWith("[session]") && { calls: [["send_to_session", { sessionId: "w", prompt: "thanks" }]] };
  await create({ label: "w", prompt: "hello" });
  await until(() => w.timesStored("passed 6 hops") === 1);
  await pi.idle();
  assert.equal(w.timesStored("[session]"), 4);
});

test("the user reads, messages, aborts and archives a child without the model", async (t) => {
  const w = await world(t);
  const { pi, create, processes } = await startParent(w);
  await create({ label: "my tests", prompt: callPrompt(WAIT) });
  await until(async () => /^active · my tests.*bash until/.test(await pi.command("/sessions")));
  assert.match(await pi.command("/sessions read my tests"), /› CALL.*\[bash/s);
  assert.match(await pi.command("/sessions archive my tests"), /is active\. You can: read, message, abort\./);
  assert.equal(await pi.command("/sessions abort my tests"), "Aborted my tests.");
  assert.equal(await pi.command('/sessions message "my tests" try again'), "Sent to my tests.");
  await w.request("finished");
  const [pid] = processes();
  assert.deepEqual([await pi.command("/sessions archive my tests"), isRunning(pid)], ["Archived my tests.", false]);
});

test("under taiji a folder is made absolute and a history is capped, and the app's own tools come first", async (t) => {
  const w = await world(t, { settings: { sessionHost: "taiji" } });
  const { pi, tool } = await startParent(w);
  pi.onDialog = ({ options, timeout }) => ({ value: JSON.stringify({ ...JSON.parse(options[0]), timeout }) });
  const { params, timeout } = await tool("create_managed_session", { cwd: "sub" });
  assert.deepEqual([params.cwd, timeout], [join(w.project.dir, "sub"), 60_000]);
  pi.onDialog = () => ({
    value: JSON.stringify({ messages: Array(100).fill({ role: "assistant", content: "x".repeat(5000) }) }),
  });
  const history = await tool("read_session_history", { sessionId: "x" });
  assert.ok(history.truncated && JSON.stringify(history).length < 25_000);

  w.extension(
    "taiji",
    `export default (pi) => pi.registerTool({ name: "list_my_sessions", label: "l", description: "d", parameters: { type: "object", properties: {} }, execute: async () => ({ content: [{ type: "text", text: "the app's" }] }) });`,
  );
  const other = await w.pi();
  assert.deepEqual([(await other.call("list_my_sessions", {})).text, other.errors], ["the app's", []]);
});
