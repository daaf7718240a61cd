import assert from "node:assert/strict";
import { renameSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { receipts } from "../../../lib/hosts/opencode/receipts.ts";
import { scratch, write } from "../../support/scratch.ts";
import { given, inDatabase, said, transcriptAt, writePart } from "./transcript.ts";
import * as version2 from "./transcript-2.ts";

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

const toolPart = (state) => ({ type: "tool", state });
const result = toolPart({ content: [{ type: "text", text: MAIL }] });
const inTurn = (part) => (path) => version2.writeMessage(path, "assistant", { content: [part] });

for (const [name, strike, expected] of [
  ["a user's text", (path) => version2.given(path, MAIL), "found"],
  ["a synthetic message", (path) => version2.writeMessage(path, "synthetic", { text: MAIL }), "found"],
  ["a tool's result", inTurn(result), "found"],
  ["a tool's result in the table of parts", (path) => version2.writePart(path, result), "found"],
  ["a tool's input", inTurn(toolPart({ input: { message: MAIL } })), "passed"],
  ["the model's quote", (path) => version2.said(path, MAIL), "passed"],
  ["an unknown kind of message", (path) => version2.writeMessage(path, "note", { text: MAIL }), /unknown kind, "note"/],
]) {
  test(`opencode 2's receipt, with ${name}`, (t) => {
    const path = version2.transcriptAt(join(scratch(t), "opencode.db"));
    const check = receipts.check({ id: "12", transcript: receipts.placeIn(path) });
    assert.equal(check(), "absent");
    strike(path);
    if (expected instanceof RegExp) assert.throws(check, expected);
    else assert.equal(check(), expected);
  });
}

test("mail in opencode 2's own queue has no receipt, and is not taken to be lost", (t) => {
  const path = version2.transcriptAt(join(scratch(t), "opencode.db"));
  const check = receipts.check({ id: "12", transcript: receipts.placeIn(path) });
  version2.enqueue(path, MAIL);
  version2.said(path, "The run goes on.");
  assert.equal(check(false), "absent");
  assert.throws(() => check(true), /waits in opencode's own queue/);
  version2.given(path, MAIL);
  assert.equal(check(true), "found");
});

test("a channel's database has the receipt, and a damaged one matters only while no other has the conversation", (t) => {
  const dir = scratch(t);
  const check = receipts.check({ id: "12", transcript: receipts.placeIn(transcriptAt(join(dir, "opencode.db"))) });
  write(join(dir, "opencode-dev.db"), "This is no database, but it is long enough to be read as one.");
  assert.throws(check, /not a database/);
  given(transcriptAt(join(dir, "backup.db")), MAIL);
  assert.throws(check, /not a database/);
  renameSync(join(dir, "backup.db"), join(dir, "opencode-stable.db"));
  assert.equal(check(), "found");
});
