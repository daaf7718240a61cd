import assert from "node:assert/strict";
import { test } from "node:test";
import { summariseRun } from "../../lib/children/run-summary.ts";

const user = (content) => ({ message: { role: "user", content } });
const reply = (stopReason, content = "", more = {}) => ({
  message: { role: "assistant", stopReason, content, ...more },
});
const failure = reply("error", "partial", { errorMessage: "boom" });

for (const [name, entries, given, outcome, text] of [
  [
    "each prompt has its own ending",
    [user("a"), failure, user("b"), reply("stop", "B")],
    ["a", "b"],
    "failed, then finished",
    '"a" failed:\nboom\n\n"b" finished:\nB',
  ],
  [
    "an extension's prompt after a failure carries it on",
    [user("a"), failure, user("retry"), reply("stop", "A")],
    ["a"],
    "finished",
    "A",
  ],
  [
    "a prompt that was rewritten is still the parent's",
    [user("x"), reply("stop", "A"), user("y"), reply("length")],
    ["a", "b"],
    "finished, then was cut off",
    '"x" finished:\nA\n\n"y" was cut off:\n(It reached the model\'s token limit.)',
  ],
  ["a tool can end the run", [user("a"), reply("toolUse", "A")], ["a"], "finished", "A"],
  [
    "a cut reply that was tried again does not stand",
    [user("a"), reply("length", "half"), reply("stop", "A")],
    ["a"],
    "finished",
    "A",
  ],
  [
    "a reply that was withdrawn does not stand",
    [
      user("a"),
      { id: "1", ...reply("stop", "no") },
      { type: "context_edit", targetId: "1", replacement: null },
      reply("stop", "A"),
    ],
    ["a"],
    "finished",
    "A",
  ],
  ["a prompt with no reply was stopped", [user("a")], ["a"], "was stopped", ""],
]) {
  test(name, () => {
    const stretch = summariseRun(
      entries.map((entry) => JSON.stringify(entry)),
      given,
    );
    assert.deepEqual([stretch.outcome, stretch.text], [outcome, text]);
  });
}

test("compaction and other usage count toward the cost", () => {
  const usage = { totalTokens: 10, cost: { total: 0.5 } };
  const lines = [reply("stop", "", { usage }), { type: "compaction", usage }, { type: "usage", usage }].map((entry) =>
    JSON.stringify(entry),
  );
  assert.deepEqual(summariseRun([...lines, "{"], []).spent, { ms: 0, tokens: 30, cost: 1.5 });
});
