// The main job, on the oldest releases that we claim.
import assert from "node:assert/strict";
import { test } from "node:test";
import { AGENTS } from "../../lib/hosts/agents.ts";
import { isQuestion, reply } from "../support/pair.ts";
import { until } from "../support/wait.ts";
import { started } from "./members.ts";

test("the oldest pi and Claude Code wake for a file, leave mail waiting while busy, and answer each other", async (t) => {
  const { w, agents, terminal } = await started(t, "claude");
  const api = w.newProject("api");
  const pi = await w.pi({ project: api });
  for (const [project, kind] of [
    [w.project, "claude-code"],
    [api, "pi"],
  ]) {
    project.drop("first.md", `first for ${kind} HOLD`);
    await until(() => w.model.held.length === 1);
    project.drop("second.md", `second for ${kind}`);
    await until(async () => (await agents.peers()).some(({ busy }) => busy));
    assert.deepEqual(project.waiting(), ["second.md"]);
    w.model.release();
    await until(() => project.read().length === 2);
    assert.equal((await agents.idle(kind)).agentVersion, AGENTS.find(({ agent }) => agent === kind).oldest);
  }

  w.model.script = (request) => {
    if (request.last.endsWith("ask api")) return { calls: [["inbox", { action: "ask", to: "api", message: "?" }]] };
    return isQuestion(request) && reply(`<from ${request.agent}>`);
  };
  assert.match((await pi.call("inbox", { action: "ask", to: "claude", message: "?" })).text, /<from claude>/);
  await agents.idle("claude-code");
  await terminal.submit("ask api");
  assert.equal((await w.request("<from pi>")).role, "tool");
  await agents.assertStoredOnce(
    ...["pi", "claude-code"].flatMap((kind) => [`first for ${kind}`, `second for ${kind}`]),
    ...["<from claude>", "<from pi>"],
  );
});
