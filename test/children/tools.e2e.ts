import assert from "node:assert/strict";
import { readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { PANE, startOrca } from "../support/orca.ts";
import { startParent } from "../support/parent.ts";
import { until } from "../support/wait.ts";
import { ROOT, world } from "../support/world.ts";

const TOOLS = {
  create_managed_session: ["create", { label: "a", prompt: "b" }],
  send_to_session: ["send", { sessionId: "x", prompt: "b" }],
  read_session_history: ["history", { sessionId: "x", tailTurns: 2 }],
  list_my_sessions: ["list", {}],
  get_session_status: ["status", { sessionId: "x" }],
  abort_session: ["abort", { sessionId: "x" }],
  archive_session: ["archive", { sessionId: "x" }],
  delete_session: ["delete", { sessionId: "x" }],
};

const echo = ({ last }) => last.startsWith("say ") && { text: `said ${last.slice(4)}` };

test("the tools cost at most 2,000 bytes until one search loads all eight", async (t) => {
  const w = await world(t);
  const [plainPi, pi] = await Promise.all([w.pi({ args: ["-ne"] }), w.pi()]);
  for (const each of [plainPi, pi]) await each.prompt("hello");
  await until(() => w.model.requests.length === 2);
  const [plain, ours] = w.model.requests.map(({ raw }) => Buffer.byteLength(raw)).sort((a, b) => a - b);
  assert.ok(ours - plain <= 2000, `${ours - plain} bytes`);
  await pi.idle();
  await pi.call("tool_search", { query: "child session" });
  assert.deepEqual(
    w.model.requests
      .at(-1)
      .tools.filter((name) => name in TOOLS)
      .sort(),
    Object.keys(TOOLS).sort(),
  );
});

test("a child works, reports by itself, takes more work, and is listed with its history", async (t) => {
  const w = await world(t);
  w.model.script = echo;
  const api = w.newProject("api");
  const { pi, tool } = await startParent(w);
  const created = await tool("create_managed_session", {
    cwd: "../api",
    label: "--approve\nme",
    prompt: "say one\u2028",
  });
  const { sessionId } = created;
  assert.deepEqual(created, { sessionId, status: "created", modelId: "scripted/m" });
  assert.match(
    (await w.request("said one")).last,
    new RegExp(`^\\[session\\] --approve me \\(${sessionId}\\) finished\nsaid one`),
  );
  assert.deepEqual(await tool("send_to_session", { sessionId, prompt: "say two" }), { queued: true });
  await w.request("finished\nsaid two");

  const { seconds, ...status } = await tool("get_session_status", { sessionId });
  assert.deepEqual(
    [status, typeof seconds],
    [{ status: "idle", modelId: "scripted/m", tokens: 202, cost: 0 }, "number"],
  );
  const parentAgentSessionId = (await pi.state()).sessionId;
  assert.deepEqual((await tool("list_my_sessions")).sessions, [
    { id: sessionId, label: "--approve me", cwd: api.dir, status: "idle", spawnSource: "agent", parentAgentSessionId },
  ]);
  assert.deepEqual(await tool("read_session_history", { sessionId, tailTurns: 1 }), {
    messages: [
      { role: "user", content: "say two" },
      { role: "assistant", content: "said two" },
    ],
    truncated: true,
  });
  assert.deepEqual([w.timesStored("[session]"), statSync(w.stateDir).mode & 0o777], [2, 0o700]);
});

test("a busy child takes a prompt next, and an abort stops it and keeps the session", async (t) => {
  const w = await world(t);
  w.model.script = echo;
  const { tool, create, status } = await startParent(w);
  const sessionId = await create({ prompt: "HOLD" });
  await tool("send_to_session", { sessionId, prompt: "say queued" });
  assert.equal(await status(sessionId), "active");
  assert.match((await tool("archive_session", { sessionId })).error, /is running/);
  await until(() => w.model.held.length === 1);
  w.model.release();
  await w.request("finished\nok\n\nsaid queued");

  for (const prompt of ["HOLD", "say never"]) await tool("send_to_session", { sessionId, prompt });
  assert.deepEqual(await tool("abort_session", { sessionId }), { success: true, droppedPrompts: ["say never"] });
  assert.equal(await status(sessionId), "idle");
  await tool("send_to_session", { sessionId, prompt: "say again" });
  await w.request("finished\nsaid again");
  assert.deepEqual([w.timesStored("[session]"), w.timesStored("said never")], [2, 0]);
});

test("an archived child is compressed, and the user can read its summary and restore it", async (t) => {
  const w = await world(t);
  w.model.script = echo;
  const { pi, tool, create, status, history, processes } = await startParent(w);
  const sessionId = await create({ label: "worker", prompt: "say one" });
  await w.request("said one");
  assert.deepEqual(await tool("archive_session", { sessionId }), { archived: true, sessionId });
  const files = readdirSync(join(w.stateDir, "sessions"), { recursive: true }).filter((name) =>
    name.includes(".jsonl"),
  );
  assert.deepEqual([files.map((name) => name.endsWith(".gz")), processes()], [[true], []]);
  assert.deepEqual(await history(sessionId), ["say one", "said one"]);
  assert.match((await tool("send_to_session", { sessionId, prompt: "x" })).hint, /\/sessions/);
  assert.match(await pi.command("/sessions"), new RegExp(`^archived · worker · ${sessionId}`));
  assert.match(
    await pi.command(`/sessions summary ${sessionId}`),
    /1 prompt\.\nLast prompt: say one\nLast answer: said one/,
  );
  await pi.command(`/sessions restore ${sessionId}`);
  assert.equal(await status(sessionId), "stopped");
  await tool("send_to_session", { sessionId, prompt: "say two" });
  await w.request("said two");
  assert.deepEqual(await history(sessionId), ["say one", "said one", "say two", "said two"]);
});

test("delete needs the user's yes, then ends the process and moves everything to the trash", async (t) => {
  const w = await world(t);
  const { pi, tool, create, processes } = await startParent(w);
  const sessionId = await create({ prompt: "hello" });
  await w.request("finished");
  pi.onDialog = () => ({ confirmed: false });
  assert.match((await tool("delete_session", { sessionId })).error, /nothing was deleted/);
  const unanswered = Promise.withResolvers();
  pi.onDialog = unanswered.resolve;
  const result = await pi.startCall("delete_session", { sessionId });
  assert.ok((await unanswered.promise).timeout > 0);
  await pi.send("abort");
  assert.deepEqual([(await result()).isError, processes().length], [true, 1]);

  pi.onDialog = () => ({ confirmed: true });
  const { trash, ...deleted } = await tool("delete_session", { sessionId });
  assert.deepEqual(
    [deleted, processes(), await tool("list_my_sessions")],
    [{ deleted: true, sessionId }, [], { sessions: [] }],
  );
  assert.deepEqual(
    readdirSync(trash)
      .map((name) => name.split(".").at(-1))
      .sort(),
    ["json", "jsonl", "md"],
  );
});

test("a child takes no inbox or Orca mail and cannot create children", async (t) => {
  const w = await world(t);
  const orca = await startOrca(w.home);
  t.after(() => orca.close());
  const run = orca.createRun(PANE);
  const api = w.newProject("api");
  api.drop("a.md");
  const { create } = await startParent(w, { env: orca.env });
  await until(() => run.waiter);
  await create({ cwd: api.dir, prompt: "child's work" });
  await w.request("finished");
  const { tools, system } = w.model.requests.find(({ cwd }) => cwd === api.dir);
  assert.deepEqual(
    [tools, readdirSync(api.inbox), orca.calls.filter(({ args }) => args.includes("run-current")).length],
    [["read", "bash", "edit", "write", "inbox"], ["a.md"], 1],
  );
  assert.doesNotMatch(system, /orca|child session/i);
});

test("with sessionHost taiji, each tool goes over the select channel with a time-out, unless the app has its own", async (t) => {
  const w = await world(t, { settings: { sessionHost: "taiji" } });
  const { pi, tool, processes } = await startParent(w);
  const answerWith = (answer) => {
    pi.onDialog = (dialog) => (dialog.method === "confirm" ? { confirmed: true } : answer(dialog));
  };
  answerWith(({ title, options, timeout }) => ({ value: JSON.stringify({ title, options, limited: timeout > 0 }) }));
  for (const [name, [action, params]] of Object.entries(TOOLS)) {
    const options = [JSON.stringify({ action, params })];
    assert.deepEqual(await tool(name, params), { title: "\x00TAIJI_SESSION_MANAGER", options, limited: true });
  }
  for (const [answer, expected] of [
    [{ value: '{"error":"no such session","hint":"list"}' }, /^{"error":"no such session","hint":"list"}$/],
    [{ value: "oops" }, /not a JSON object: oops/],
    [{ cancelled: true }, /taiji did not answer/],
  ]) {
    answerWith(() => answer);
    const { text, isError } = await pi.call("list_my_sessions", {});
    assert.match(text, expected);
    assert.equal(isError, true);
  }
  assert.deepEqual(processes(), []);

  w.extension(
    "taiji",
    `export default (pi) => pi.registerTool({ name: "list_my_sessions", label: "l", description: "d", parameters: { type: "object", properties: {} }, execute: async () => ({ content: [{ type: "text", text: "the app's" }] }) });`,
  );
  const other = await w.pi();
  assert.deepEqual([(await other.call("list_my_sessions", {})).text, other.errors], ["the app's", []]);
});

test("where pi has no search tool, the session tools are declared outright", async (t) => {
  const w = await world(t);
  const pi = await w.pi({ args: ["--no-extensions", "--extension", ROOT] });
  assert.equal((await pi.call("list_my_sessions", {})).text, '{"sessions":[]}');
});
