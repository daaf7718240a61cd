import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { test } from "node:test";
import { pathToFileURL } from "node:url";
import { jsonOf } from "../../support/pair.ts";
import { Project } from "../../support/scratch.ts";
import { until } from "../../support/wait.ts";
import { CLI, world } from "../../support/world.ts";

function connect(w, { args = [], cwd = w.project.dir, env } = {}) {
  const server = spawn(process.execPath, [CLI, "mcp", ...args], { cwd, env: { ...w.env, ...env } });
  w.beforeClose(() => server.kill());
  const answers = [];
  createInterface(server.stdout).on("line", (line) => answers.push(JSON.parse(line)));
  const write = (message) =>
    server.stdin.write(`${typeof message === "string" ? message : JSON.stringify({ jsonrpc: "2.0", ...message })}\n`);
  const send = (message) => {
    write(message);
    return until(() => answers.shift());
  };
  const call = async (input) =>
    (await send({ id: 1, method: "tools/call", params: { name: "inbox", arguments: input } })).result;
  return { server, answers, write, send, call };
}

test("it agrees on a version, and answers each bad request with an error and goes on", async (t) => {
  const { send, write, call } = connect(await world(t));
  const versionFor = async (protocolVersion) =>
    (await send({ id: 0, method: "initialize", params: { protocolVersion } })).result.protocolVersion;
  assert.deepEqual([await versionFor("2025-06-18"), await versionFor("1999")], ["2025-06-18", "2025-11-25"]);
  write({ method: "notifications/initialized" });
  for (const [request, code] of [
    ["{", -32700],
    ["null", -32600],
    ["[]", -32600],
    [{ id: {}, method: "ping" }, -32600],
    ["x".repeat(21 * 1024 * 1024), -32600],
    [{ id: 1, method: "prompts/list" }, -32601],
    [{ id: 1, method: "tools/call", params: null }, -32602],
    [{ id: 1, method: "ping", params: { _meta: { "io.modelcontextprotocol/protocolVersion": "2099-01-01" } } }, -32022],
  ]) {
    assert.equal((await send(request)).error.code, code);
  }
  assert.deepEqual(await call({ action: "send", to: 1 }), {
    content: [{ type: "text", text: '"to" must be a string.' }],
    isError: true,
  });
  const batch = [{ id: 1, method: "ping" }, { method: "notifications/initialized" }, { id: 2, method: "ping" }];
  const answers = await send(JSON.stringify(batch.map((request) => ({ jsonrpc: "2.0", ...request }))));
  assert.deepEqual(
    answers.map(({ id }) => id),
    [1, 2],
  );
  assert.deepEqual(await send({ id: "p", method: "ping" }), { jsonrpc: "2.0", id: "p", result: {} });
});

test("a client lists, sends, asks and replies", async (t) => {
  const w = await world(t);
  const { send, call } = connect(w);
  const textOf = async (input) => (await call(input)).content[0].text;
  await send({ id: 0, method: "initialize", params: { clientInfo: { name: "editor" } } });
  await w.pi({ args: ["--name", "api"] });
  assert.match(await textOf({ action: "list" }), /^api /m);
  await textOf({ action: "send", to: "api", message: "news" });
  assert.match((await w.request("news")).last, /^\[inbox\] agent editor #/);
  assert.match(await textOf({ action: "ask", to: "api", message: "?" }), /^ok$/m);
  const elsewhere = w.newProject("elsewhere");
  w.project.drop("q.md", `---\nreply-to: ${elsewhere.dir}\n---\nand?`);
  await until(() => w.project.read().length === 4);
  await textOf({ action: "reply", id: "q.md", message: "yes" });
  assert.equal(elsewhere.waiting().length, 1);
});

test("a cancelled call gets no answer, and the server ends with its input", async (t) => {
  const w = await world(t);
  const { server, answers, write, send } = connect(w);
  const params = { name: "inbox", arguments: { action: "ask", to: "user", message: "?" } };
  for (const id of [1, 2]) write({ id, method: "tools/call", params });
  await until(() => new Project(join(w.stateDir, "user")).waiting().length === 2);
  write({ method: "notifications/cancelled", params: { requestId: 1 } });
  assert.equal((await send({ id: 3, method: "ping" })).id, 3);
  server.stdin.end();
  await once(server, "close");
  assert.deepEqual(
    answers.map(({ id }) => id),
    [2],
  );
});

const read = async ({ call }, more) => (await call({ action: "read", ...more })).content[0].text;

test("a server that is started in the home folder serves the project that is named, or that the client has open", async (t) => {
  const w = await world(t);
  const [api, web] = [w.newProject("my api"), w.newProject("web")];
  for (const options of [{ args: ["my api"] }, { env: { WORKSPACE_FOLDER_PATHS: `${api.dir},${web.dir}` } }]) {
    api.drop("a.md");
    const client = connect(w, { cwd: w.home, ...options });
    await until(async () => /text of a\.md/.test(await read(client)));
    await until(() => api.claims().length === 0);
  }
  const client = connect(w, { cwd: w.home });
  await client.send({ id: 0, method: "initialize", params: { capabilities: { roots: {} } } });
  for (const [project, notice] of [
    [api, "initialized"],
    [web, "roots/list_changed"],
  ]) {
    project.drop("b.md");
    const { id, method } = await client.send({ method: `notifications/${notice}` });
    client.write({ id, result: { roots: [{ uri: pathToFileURL(project.dir).href }] } });
    assert.equal(method, "roots/list");
    await until(async () => /text of b\.md/.test(await read(client)));
  }
});

test("with no project it still sends and asks, and makes no inbox in the home folder", async (t) => {
  const w = await world(t);
  await w.pi({ args: ["--name", "api"] });
  const client = connect(w, { cwd: w.home });
  assert.match(await read(client), /No project is open.*pi-inbox mcp <project>/);
  assert.equal((await client.call({ action: "send", to: ".", message: "?" })).isError, true);
  assert.match((await client.call({ action: "ask", to: "api", message: "?" })).content[0].text, /^ok$/m);
  assert.equal(existsSync(join(w.home, ".claude-inbox")), false);
});

test("a waiting read only says that mail has come, so a client that has abandoned it loses nothing", async (t) => {
  const w = await world(t);
  const client = connect(w);
  await read(client);
  for (const text of ["first", "second"]) {
    const waiting = read(client, { timeoutSeconds: 40 });
    await until(async () => (await jsonOf(w.cli(["peers", "--json"])))[0].blocked === undefined);
    await w.cli(["send", ".", text]);
    assert.match(await waiting, /^Mail has come/);
    assert.match(await read(client, { timeoutSeconds: 40 }), new RegExp(`\n${text}\n`));
  }
});
