// A child has no more power than its parent, and no less of what it needs.
import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { callPrompt } from "../support/model.ts";
import { startParent } from "../support/parent.ts";
import { write } from "../support/scratch.ts";
import { until } from "../support/wait.ts";
import { world } from "../support/world.ts";

const WRITE = callPrompt(["write", { path: "out", content: "x" }]);
const childRequest = (w, prompt) => until(() => w.model.requests.find(({ last }) => last === prompt));

test("a child's tools are at most its parent's, after a resume too", async (t) => {
  const w = await world(t);
  const first = await startParent(w, { args: ["--exclude-tools", "bash"] });
  const sessionId = await first.create({ prompt: "one" });
  await first.create({ prompt: "narrow", tools: ["read"] });
  assert.deepEqual((await childRequest(w, "one")).tools, ["read", "edit", "write", "inbox"]);
  assert.deepEqual((await childRequest(w, "narrow")).tools, ["read", "inbox"]);
  await until(() => w.timesStored("finished") === 2);
  await first.pi.quit();

  const { tool } = await startParent(w, { args: ["--continue", "--exclude-tools", "write,bash"] });
  await tool("send_to_session", { sessionId, prompt: WRITE });
  await until(() => w.timesStored("finished") === 3);
  assert.deepEqual(
    [(await childRequest(w, WRITE)).tools, existsSync(join(w.project.dir, "out"))],
    [["read", "edit", "inbox"], false],
  );
});

test("an idle child loses a tool that its parent has lost meanwhile", async (t) => {
  const w = await world(t);
  w.extension(
    "plan",
    `export default (pi) => pi.registerCommand("plan", { handler: () => pi.setActiveTools(pi.getActiveTools().filter((name) => name !== "write")) });`,
  );
  const { pi, tool, create } = await startParent(w);
  const sessionId = await create({ prompt: "one" });
  await w.request("finished");
  await pi.prompt("/plan");
  await tool("send_to_session", { sessionId, prompt: "two" });
  assert.equal((await childRequest(w, "two")).tools.includes("write"), false);
});

for (const [flag, saved, isBlocked] of [
  ["--approve", undefined, true],
  ["--no-approve", "always", false],
]) {
  test(`under ${flag}, a child loads the project's extensions just as its parent does`, async (t) => {
    const w = await world(t, { piSettings: { defaultProjectTrust: saved } });
    const source = `export default (pi) => pi.on("tool_call", ({ toolName }) => toolName === "write" ? { block: true } : undefined);`;
    write(join(w.project.dir, ".pi", "extensions", "project.ts"), source);
    await (await startParent(w, { args: [flag] })).create({ prompt: WRITE });
    await w.request("finished");
    assert.equal(existsSync(join(w.project.dir, "out")), !isBlocked);
  });
}

test("a provider from -e and a key from --api-key work in a child, and the key is written nowhere", async (t) => {
  const w = await world(t);
  const model = {
    id: "x",
    name: "x",
    reasoning: false,
    input: ["text"],
    contextWindow: 100_000,
    maxTokens: 1000,
    cost: { input: 400, output: 0, cacheRead: 0, cacheWrite: 0 },
  };
  const provider = { baseUrl: w.model.url, api: "openai-completions", apiKey: "wrong", models: [model] };
  write(
    join(w.project.dir, "provider.ts"),
    `export default (pi) => pi.registerProvider("mine", ${JSON.stringify(provider)});`,
  );
  const key = "!made-up$key";
  const { create, processes } = await startParent(w, {
    args: ["-e", "provider.ts", "--model", "mine/x", "--api-key", key],
  });
  const prompt = callPrompt(["bash", { command: "env" }]);
  await create({ cwd: w.newProject("api").dir, prompt });
  assert.match((await w.request("finished")).last, /finished\nok\n\(\d+ s · 202 tokens · \$0\.08\)/);
  assert.equal((await childRequest(w, prompt)).authorization, `Bearer ${key}`);
  const commandLine = (await w.run(["ps", "-ww", "-o", "args=", "-p", String(processes()[0])])).stdout;
  assert.match(commandLine, /pi/);
  assert.doesNotMatch(commandLine + (await w.run(["grep", "-rs", "made-up", w.stateDir])).stdout, /made-up/);
});

test("an unknown model, thinking level or tool starts nothing, and lists what there is", async (t) => {
  const w = await world(t);
  const { tool, processes } = await startParent(w, { args: ["--exclude-tools", "write"] });
  for (const [args, choices] of [
    [{ model: "big" }, /scripted\/m/],
    [{ thinking: "hard" }, /off, minimal/],
    [{ tools: ["write"] }, /read, bash, edit, inbox\./],
  ]) {
    assert.match((await tool("create_managed_session", args)).hint, choices);
  }
  assert.deepEqual([processes(), await tool("list_my_sessions")], [[], { sessions: [] }]);
  assert.equal((await tool("create_managed_session", { model: "m", thinking: "off" })).modelId, "scripted/m");
});
