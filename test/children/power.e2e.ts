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

test("an unknown model, thinking level, tool, folder or child is refused, and starts nothing", async (t) => {
  const w = await world(t);
  const { tool, processes } = await startParent(w, { args: ["--exclude-tools", "write"] });
  for (const [args, choices] of [
    [{ model: "big" }, /scripted\/m/],
    [{ thinking: "hard" }, /off, minimal/],
    [{ tools: ["write"] }, /read, bash, edit, inbox\./],
  ]) {
    assert.match((await tool("create_managed_session", args)).hint, choices);
  }
  assert.match((await tool("create_managed_session", { cwd: "missing" })).error, /There is no folder/);
  for (const name of ["get_session_status", "delete_session"]) {
    const { error, sessionId } = await tool(name, { sessionId: "s-00000000" });
    assert.deepEqual([/You have no child session/.test(error), sessionId], [true, "s-00000000"]);
  }
  assert.deepEqual([processes(), await tool("list_my_sessions")], [[], { sessions: [] }]);
  assert.equal((await tool("create_managed_session", { model: "m", thinking: "off" })).modelId, "scripted/m");
});
