// The Windows builds of Claude Code and Codex. They are driven as an editor would, since Wine has no terminal for them.
import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { jsonOf } from "../support/pair.ts";
import { write } from "../support/scratch.ts";
import { windowsUser } from "../support/windows.ts";

test("Claude Code is woken by a file, and its hooks need no sh", async (t) => {
  const { w, agents, start } = await windowsUser(t);
  await agents.setUp("claude");
  const format = ["--input-format", "stream-json", "--output-format", "stream-json", "--include-hook-events"];
  const claude = start("claude", [...format, "--verbose"], { CLAUDE_CODE_ENTRYPOINT: "claude-desktop" });
  claude.write({ type: "control_request", request_id: "1", request: { subtype: "initialize" } });
  w.project.drop("a.md");
  assert.ok((await w.request("text of a.md")).tools.includes("mcp__pi-inbox__inbox"));
  const hook = await claude.says(({ subtype, hook_event }) => subtype === "hook_response" && hook_event === "Stop");
  assert.deepEqual([hook.exit_code, hook.stderr], [0, ""]);
  await agents.assertStoredOnce("text of a.md");
});

test("Codex, as npm installs it, is woken by a file, and doctor finds its set-up sound", async (t) => {
  const { w, agents, start } = await windowsUser(t);
  write(join(agents.codexDir, "installation_id"), randomUUID());
  await agents.setUp("codex");
  const codex = start("codex", ["app-server"]);
  const call = async (method, params) => {
    const id = randomUUID();
    codex.write({ id, method, params });
    const { result, error } = await codex.says((said) => said.id === id);
    assert.equal(error, undefined);
    return result;
  };
  await call("initialize", { clientInfo: { name: "editor", version: "1" } });
  codex.write({ method: "initialized" });
  const [{ hooks }] = (await call("hooks/list", { cwds: [w.project.dir] })).data;
  const value = Object.fromEntries(hooks.map(({ key, currentHash }) => [key, { trusted_hash: currentHash }]));
  await call("config/batchWrite", {
    edits: [{ keyPath: "hooks.state", value, mergeStrategy: "upsert" }],
    reloadUserConfig: true,
  });
  const { thread } = await call("thread/start", { cwd: w.project.dir });
  await call("turn/start", { threadId: thread.id, input: [{ type: "text", text: "hello" }] });
  await codex.says(({ method }) => method === "turn/completed");
  await agents.idle("codex");

  w.project.drop("a.md");
  await w.request("text of a.md");
  await agents.assertStoredOnce("text of a.md");
  assert.match(readFileSync(join(agents.codexDir, "config.toml"), "utf8"), /hooks\.state\.'/);
  assert.deepEqual((await jsonOf(w.cli(["doctor", "--json"]))).problems, []);
});
