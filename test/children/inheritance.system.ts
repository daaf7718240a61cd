// A real child follows what its parent's extensions and options have changed.
import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import { callPrompt } from "../support/model.ts";
import { startParent } from "../support/parent.ts";
import { write } from "../support/scratch.ts";
import { until } from "../support/wait.ts";
import { world } from "../support/world.ts";

const childRequest = (w, prompt) => until(() => w.model.requests.find(({ last }) => last === prompt));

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
