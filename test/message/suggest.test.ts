import assert from "node:assert/strict";
import { test } from "node:test";
import { suggest } from "../../lib/message/text.ts";

test("a suggestion is the nearest choice, as one word of a command, and a short one must be nearer", () => {
  const choices = ["worker-12", "Worker-1", "fix login", "db"];
  assert.deepEqual(
    ["wroker-1", "fix logn", "ui", "planner"].map((typed) => suggest(typed, choices)),
    [" Did you mean Worker-1?", " Did you mean 'fix login'?", "", ""],
  );
});
