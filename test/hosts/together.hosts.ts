import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import { withAgents } from "../support/agents.ts";
import { callPrompt } from "../support/model.ts";
import { sleep, until } from "../support/wait.ts";
import { CLI } from "../support/world.ts";

async function allThree(t, projects = {}) {
  const { w, agents } = await withAgents(t);
  for (const program of ["claude", "codex"]) await agents.setUp(program);
  agents.allowCodexTool();
  const at = (program) => ({ project: w.newProject(projects[program] ?? "project") });
  const [pi] = await Promise.all([w.pi(), agents.claude(at("claude")), agents.codex(at("codex"))]);
  await agents.idle("claude-code");
  return { w, agents, pi };
}

test("pi, Claude Code and Codex share one inbox of 200 files", async (t) => {
  const { w, agents } = await allThree(t);
  const heard = new Set();
  // Each holds its first batch until the others have had one.
  w.model.script = async ({ agent }) => {
    heard.add(agent);
    await until(() => heard.size === 3);
  };
  const texts = Array.from({ length: 200 }, (_, index) => `<message ${index}>`);
  for (const [index, text] of texts.entries()) {
    if (index % 50 === 0) await until(() => heard.size >= index / 50 || w.project.waiting().length === 0);
    w.project.drop(`${index}.md`, text);
    await sleep(10);
  }
  await agents.assertStoredOnce(...texts);
  assert.deepEqual([heard.size, w.project.read().length], [3, 200]);
});

test("a question passes from pi to Claude Code to Codex, and is answered back", async (t) => {
  const { w, pi } = await allThree(t, { claude: "web", codex: "api" });
  const call = (input) => ({ calls: [["inbox", input]] });
  w.model.script = ({ agent, last }) => {
    if (agent === "codex" && last.includes("Which port?")) return call({ action: "reply", message: "8080" });
    if (agent === "claude" && last.includes("Which URL?"))
      return call({ action: "ask", to: "api", message: "Which port?" });
    const port = agent === "claude" && /^(\d{4})$/m.exec(last)?.[1];
    return port && call({ action: "reply", message: `localhost:${port}` });
  };
  assert.match((await pi.call("inbox", { action: "ask", to: "web", message: "Which URL?" })).text, /^localhost:8080$/m);
  const { text } = await pi.call("inbox", { action: "list" });
  assert.ok(/web.* · claude-code/.test(text) && /api · codex/.test(text), text);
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
