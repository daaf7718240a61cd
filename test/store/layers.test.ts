import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { ROOT } from "../support/world.ts";

const sources = readdirSync(join(ROOT, "lib"), { recursive: true }).filter((path) => path.endsWith(".ts"));
const matching = (pattern) => sources.filter((path) => pattern.test(readFileSync(join(ROOT, "lib", path), "utf8")));

test("the core names no agent", () => {
  assert.deepEqual(
    matching(/\b(pi|claude code|codex)\b/i).filter((path) => /^(delivery|message|mailbox)/.test(path)),
    [],
  );
});

test("only the code that obeys decide ends a claim", () => {
  assert.deepEqual(matching(/\.(commit|release)\(|claim\[action\]/), [join("delivery", "open-claims.ts")]);
});
