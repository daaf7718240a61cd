import assert from "node:assert/strict";
import { appendFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { pi } from "../../lib/hosts/pi/spec.ts";
import { scratch, write } from "../support/scratch.ts";

const id = "123456789012";
const content = `[inbox] a\n\n[delivery ${id}]`;
const check = (path, offset = 0) => {
  const look = pi.receipts.check({ id, transcript: { format: "pi", path, offset } });
  return () => look(false) === "found";
};
const line = (entry) => `${JSON.stringify(entry)}\n`;
const message = (role) => line({ type: "message", message: { role, content } });

for (const [what, text, expected] of [
  ["a user message", message("user"), true],
  ["a tool result", message("toolResult"), true],
  ["a mid-run entry", line({ type: "custom_message", content }), true],
  ["the model's echo", message("assistant"), false],
  ["another extension's private copy", line({ type: "custom", data: content }), false],
  ["a line cut short", message("user").slice(0, -3), false],
  ["a listing that names the claim", line({ type: "message", message: { role: "toolResult", content: id } }), false],
]) {
  test(`${what} is ${expected ? "a" : "no"} receipt`, (t) => {
    const sessionFile = write(join(scratch(t), "s.jsonl"), text);
    assert.equal(check(sessionFile)(), expected);
  });
}

test("only bytes after the offset count, and a line may arrive in pieces", (t) => {
  const sessionFile = write(join(scratch(t), "s.jsonl"), message("user"));
  const stored = check(sessionFile, message("user").length);
  appendFileSync(sessionFile, message("user").slice(0, -10));
  assert.equal(stored(), false);
  appendFileSync(sessionFile, message("user").slice(-10));
  assert.equal(stored(), true);
});

test("a session file that was never created has no receipt, and one that was removed cannot be judged", (t) => {
  const sessionFile = join(scratch(t), "missing.jsonl");
  assert.equal(check(sessionFile)(), false);
  assert.throws(check(sessionFile, 10), /removed or cut short/);
});
