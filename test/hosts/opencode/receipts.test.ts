import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import { receipts } from "../../../lib/hosts/opencode/receipts.ts";
import { scratch } from "../../support/scratch.ts";
import { given, inDatabase, said, transcriptAt, writePart } from "./transcript.ts";

const MAIL = "hello\n\n[delivery 12]";

for (const [name, strike, expected] of [
  ["a user's text", (path) => given(path, MAIL), "found"],
  ["a tool's result", (path) => writePart(path, "assistant", { type: "tool", state: { output: MAIL } }), "found"],
  ["a tool's input", (path) => writePart(path, "assistant", { type: "tool", state: { input: MAIL } }), "passed"],
  ["the model's quote", (path) => said(path, MAIL), "passed"],
  ["an unknown kind of part", (path) => writePart(path, "user", { type: "note", text: MAIL }), /unknown kind, "note"/],
  [
    "a table that has gone",
    (path) => inDatabase(path, (database) => database.exec("DROP TABLE part")),
    /no such table/,
  ],
]) {
  test(`opencode's receipt, with ${name}`, (t) => {
    const path = transcriptAt(join(scratch(t), "opencode.db"));
    const check = receipts.check({ id: "12", transcript: receipts.placeIn(path) });
    assert.equal(check(), "absent");
    strike(path);
    if (expected instanceof RegExp) assert.throws(check, expected);
    else assert.equal(check(), expected);
  });
}
