import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import { claudeCode } from "../../lib/transcripts/claude-code.ts";
import { inLines } from "../../lib/transcripts/receipt.ts";
import { appendLine, scratch } from "../support/scratch.ts";

for (const [parentUuid, verdict] of [
  ["mail", "found"],
  ["an earlier entry", "passed"],
]) {
  test(`mail that goes with a prompt has no receipt until Claude Code's model speaks, and is then ${verdict}`, (t) => {
    const path = join(scratch(t), "session.jsonl");
    const attachment = { type: "hook_additional_context", hookEvent: "UserPromptSubmit", content: ["[delivery 42]"] };
    appendLine(path, { type: "attachment", uuid: "mail", attachment });
    const check = inLines(claudeCode).check({ id: "42", transcript: { path, offset: 0 } });
    assert.equal(check(false), "absent");
    appendLine(path, { type: "assistant", uuid: "answer", parentUuid });
    assert.equal(check(false), verdict);
  });
}
