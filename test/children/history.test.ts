import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { compressHistory, expandHistory, readHistory } from "../../lib/children/history.ts";
import { scratch, write } from "../support/scratch.ts";

function history(t, ...messages) {
  const dir = scratch(t);
  const lines = messages.map(
    ([role, content]) => `${JSON.stringify({ type: "message", message: { role, content } })}\n`,
  );
  write(join(dir, "s.jsonl"), `{"type":"session"}\n${lines.join("")}{"type":"mess`);
  return dir;
}

test("tailTurns counts prompts, and tool calls are named", async (t) => {
  const call = [{ type: "toolCall", name: "bash", arguments: { command: "ls" } }];
  const dir = history(t, ["system", "x"], ["user", "one"], ["assistant", "1"], ["user", "two"], ["assistant", call]);
  assert.deepEqual(await readHistory(dir, 1), {
    messages: [
      { role: "user", content: "two" },
      { role: "assistant", content: '[bash {"command":"ls"}]' },
    ],
    truncated: true,
  });
  const whole = await readHistory(dir, 2);
  assert.deepEqual([whole.messages.length, whole.truncated], [4, false]);
});

test("a long history is bounded and keeps its end, plain or archived, and is restored byte for byte", async (t) => {
  const dir = history(t, ...Array.from({ length: 3000 }, (_, index) => ["user", `${index} ${"é".repeat(1000)}`]));
  const original = readFileSync(join(dir, "s.jsonl"));
  const plain = await readHistory(dir);
  assert.deepEqual([plain.truncated, plain.messages.at(-1).content.slice(0, 4)], [true, "2999"]);
  assert.ok(JSON.stringify(plain).length < 25_000);
  await compressHistory(dir);
  assert.deepEqual([readdirSync(dir), await readHistory(dir)], [["s.jsonl.gz"], plain]);
  await expandHistory(dir);
  assert.deepEqual(readdirSync(dir), ["s.jsonl"]);
  assert.ok(readFileSync(join(dir, "s.jsonl")).equals(original));
});
