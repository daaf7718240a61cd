import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import { withAgents } from "../support/agents.ts";
import { callPrompt } from "../support/model.ts";
import { sleep, until } from "../support/wait.ts";
import { CLI } from "../support/world.ts";

const OTHERS = ["claude", "codex", "opencode", "copilot"];

async function allFive(t, projectOf) {
  const { w, agents } = await withAgents(t);
  await agents.setUp("--all");
  agents.allowCodexTool();
  const pi = await w.pi();
  for (const program of OTHERS) await agents[program]({ project: w.newProject(projectOf(program)) });
  await until(async () => (await agents.peers()).length === 5);
  return { w, agents, pi };
}

test("all five share one inbox of 200 files", async (t) => {
  const { w, agents } = await allFive(t, () => "project");
  const heard = new Set();
  // Each holds its first batch until the others have had one.
  w.model.script = async ({ agent }) => {
    heard.add(agent);
    await until(() => heard.size === 5, 120_000);
  };
  const texts = Array.from({ length: 200 }, (_, index) => `<message ${index}>`);
  for (const [index, text] of texts.entries()) {
    if (index % 30 === 0) await until(() => heard.size >= index / 30 || w.project.waiting().length === 0);
    w.project.drop(`${index}.md`, text);
    await sleep(10);
  }
  await agents.assertStoredOnce(...texts);
  assert.deepEqual([heard.size, w.project.read().length], [5, 200]);
});

test("a question passes through all five, and is answered back", async (t) => {
  const { w, pi } = await allFive(t, (program) => (program === "codex" ? "api" : "web"));
  const call = (input) => ({ calls: [["inbox", input]] });
  w.model.script = ({ agent, last }) => {
    const to = OTHERS[OTHERS.indexOf(agent) + 1];
    const [answer] = /^8080.*/m.exec(last) ?? [];
    if (agent === "pi") return undefined;
    if (answer) return call({ action: "reply", message: `${answer} ${agent}` });
    if (!/^Which port\?$/m.test(last)) return undefined;
    return call(to ? { action: "ask", to, message: "Which port?" } : { action: "reply", message: "8080" });
  };
  const { text } = await pi.call("inbox", { action: "ask", to: "claude", message: "Which port?" });
  assert.match(text, /^8080 opencode codex claude$/m);
});

test("Claude Code and codex exec use pi-inbox mcp as plain MCP clients", async (t) => {
  const { w, agents } = await withAgents(t);
  await w.pi({ project: w.newProject("api"), args: ["--name", "api"] });
  w.model.script = ({ agent, last }) =>
    agent === "pi" && { text: `${/^\[inbox\] agent (.*) asks #/m.exec(last)[1]} was heard` };
  const prompt = callPrompt(["inbox", { action: "ask", to: "api", message: "?" }]);
  const config = JSON.stringify({ mcpServers: { mail: { command: "node", args: [CLI, "mcp"], alwaysLoad: true } } });
  await w.run([join(agents.bin, "claude"), "--mcp-config", config, "--allowedTools=mcp__mail__inbox", "-p", prompt]);
  await agents.setUp("codex");
  agents.allowCodexTool();
  await w.run([join(agents.bin, "codex"), "exec", "--skip-git-repo-check", prompt]);
  assert.deepEqual(
    w.model.about("was heard").map(({ agent, role }) => [agent, role]),
    [
      ["claude", "tool"],
      ["codex", "tool"],
    ],
  );
  await until(() => agents.ourProcesses().length === 0);
});
