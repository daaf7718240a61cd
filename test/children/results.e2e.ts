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

test("a result enters a busy parent's run, and not a second window on its session", async (t) => {
  const w = await world(t, { settings: { sweepSeconds: 0.1 } });
  const { pi, create } = await startParent(w);
  await create({ prompt: "HOLD" });
  await until(() => pi.footer === "📬 1 child working");
  const second = await w.pi({ args: ["--continue"] });
  await pi.startCall(...WAIT);
  await until(() => w.model.release() || pi.footer === "📬 1 waiting");
  // A reload makes the second window look at all of its mail.
  await second.reload();
  await second.idle();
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

test("a child's questions are answered by the inbox tool's reply, and by the parent's closing words", async (t) => {
  const w = await world(t);
  const { create } = await startParent(w);
  const asks = [{ calls: [ASK] }, { calls: [ASK] }];
  const answers = [{ calls: [["inbox", { action: "reply", message: "the left" }]] }, { text: "the right" }];
  w.model.script = (request) =>
    isChild(request) ? asks.shift() : /^\[session\] w .* asks\nWhich one\?/.test(request.last) && answers.shift();
  await create({ label: "w", prompt: "work" });
  await w.request("finished");
  const [first, second] = w.model.requests.filter((request) => isChild(request) && request.role === "tool");
  assert.equal(first.last, "the left");
  assert.match(second.last, /sent no reply.*\nthe right$/);
});
