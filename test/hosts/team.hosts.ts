// The README's walk-through, as it is written, on the real agents.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { withAgents } from "../support/agents.ts";
import { jsonOf } from "../support/pair.ts";
import { commitAll, write } from "../support/scratch.ts";
import { until } from "../support/wait.ts";
import { ROOT } from "../support/world.ts";

const [SECTION] = /^## A team in worktrees$.*?^## /ms.exec(readFileSync(join(ROOT, "README.md"), "utf8"));
const [ADD_WORKTREES, PROMPT, CLEAN_UP] = Array.from(SECTION.matchAll(/^```\w+\n([^`]*)```/gm), ([, code]) =>
  code.trim(),
);
const TASKS = {
  "feat/pay": "Build the payment form.",
  "feat/api": "Move the orders table.",
  "feat/ui": "Restyle the cart.",
};

const call = (...inputs) => ({ calls: inputs.map((input) => ["inbox", input]) });

/** Claude Code sends a note on the way, Codex asks the person, and opencode works until it is killed. */
function scriptOf(model) {
  const handOut = Object.entries(TASKS).map(([to, message]) => ({ action: "ask", to, message, timeoutSeconds: 0 }));
  const scripts = {
    pi: ({ last }) => last === PROMPT && call(...handOut),
    claude: ({ last, role }) =>
      last.includes(TASKS["feat/pay"])
        ? call({ action: "send", to: "lead", message: "Heads-up: going ahead." })
        : role === "tool" && { text: "The form has three fields." },
    codex: ({ last }) =>
      last.includes(TASKS["feat/api"])
        ? call({ action: "ask", to: "user", message: "May I drop the old table?" })
        : last.includes("Drop it.") && { text: "The table has moved." },
    opencode: ({ last }) => last.includes(TASKS["feat/ui"]) && model.hold(),
  };
  return (request) => scripts[request.agent](request);
}

test("a pi lead learns the true ending of three tasks in three worktrees, and the story outlasts them", async (t) => {
  const { w, agents } = await withAgents(t);
  const sh = async (code) => {
    const { status, stdout, stderr } = await w.run(["sh", "-ec", code]);
    assert.equal(status, 0, stderr);
    return stdout;
  };
  write(join(w.project.dir, "README.md"), "A shop.");
  commitAll(w.project.dir);
  await sh(ADD_WORKTREES);
  await agents.setUp("--all");
  agents.allowCodexTool();
  await agents.claude({ project: w.newProject("shop-pay") });
  await agents.codex({ project: w.newProject("shop-api") });
  await agents.opencode({ project: w.newProject("shop-ui") });
  const lead = await w.pi({ args: ["--name", "lead"] });
  await until(async () => (await agents.peers()).length === 4);
  w.model.script = scriptOf(w.model);
  await lead.prompt(PROMPT);

  const question = await until(async () => (await jsonOf(w.cli(["top", "--json"]))).forYou[0]);
  await w.cli(["reply", question.id, "Drop it."]);
  await until(() => w.model.held.length === 1 && w.newProject("shop-ui").read().length === 1);
  process.kill(agents.running("opencode", () => true).owner.pid, "SIGKILL");

  const news = ["Heads-up: going ahead.", "The form has three fields.", "The table has moved.", "before it answered"];
  await until(() => news.every((text) => w.timesStored(text) > 0));
  await w.flush();
  assert.deepEqual(
    news.map((text) => w.timesStored(text)),
    [1, 1, 1, 1],
  );
  assert.match(w.stored(), /agent shop-ui failed #\w+ "Restyle the cart\."/);

  agents.closeTerminals();
  assert.match(
    await sh(CLEAN_UP),
    /lead asks shop-pay +finished.*lead asks shop-api +finished.*lead asks shop-ui +failed/s,
  );
  const tasks = (await jsonOf(w.cli(["log", "--json"]))).filter(({ from }) => from === "lead");
  const stories = await Promise.all(tasks.map(async ({ id }) => (await w.cli(["show", id])).stdout));
  assert.match(stories[0], /Build the payment form.*Heads-up: going ahead.*The form has three fields/s);
  assert.match(stories[1], /Move the orders table.*May I drop the old table.*Drop it.*The table has moved/s);
  assert.match(stories[2], /Restyle the cart.*before it answered/s);
});
