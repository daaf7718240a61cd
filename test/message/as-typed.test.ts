import assert from "node:assert/strict";
import { test } from "node:test";
import { isMessageName } from "../../lib/inbox/folder.ts";
import { formatHeaders, parseHeaders } from "../../lib/message/headers.ts";
import { seeded } from "../support/random.ts";

for (const [text, headers] of [
  ["\n---\nto: reviewer\n---\nA", { to: "reviewer" }],
  ["    ---\n    to: reviewer\n      subject: hi\n    ---\nA", { to: "reviewer", subject: "hi" }],
  ["-----\n\tTo :reviewer\n—\nA", { to: "reviewer" }],
  ["---\nto = “reviewer”\n...\nA", { to: "reviewer" }],
  ["---\nto: [reviewer]\n---\nA", { to: "reviewer" }],
  ['---\nto: "a, b"\n---\nA', { to: "a, b" }],
  ["---\npriority: High # now\n---\nA", { priority: "urgent" }],
  [
    "---\nExpects: answer\nReply_To: x\ninReplyTo: y\n---\nA",
    { expects: "reply", "reply-to": "x", "in-reply-to": "y" },
  ],
  ['---\nsubject: "a" or "b"\n---\nA', { subject: '"a" or "b"' }],
  ["---\ntitle: x\ndate: 2026\nauthor:\n  to: nested\n---\nA", {}],
]) {
  test(`${JSON.stringify(text)} is read cleanly`, () => assert.deepEqual(parseHeaders(text), { headers, body: "A" }));
}

for (const [text, problem, isMisaddressed] of [
  ["---\nto: [a, b]\n---\nA", /"to" takes one name/, true],
  ["---\nto:\n  - a\n  - b\n---\nA", /"to" takes one name/, true],
  ["---\nto: \n---\nA", /"to" takes one name/, true],
  ["---\nrecipient: a\n---\nA", /"recipient" is not a header; write "to"/, true],
  ["---\nto: a\nA", /between two lines of "---"/, true],
  ["---\\nto: a\\n---\\nA", /between two lines/, true],
  ["--\nto: a\n--\nA", /between two lines/, true],
  ["to: a\n\nA", /between two lines/, false],
  ["---\nto: a\nto: b\n---\nA", /"to" is repeated/, false],
  ["---\npriorty: urgent\n---\nA", /write "priority"/, false],
  ["---\nurgent: true\n---\nA", /write "priority"/, false],
  ["---\npriority: 1\n---\nA", /takes urgent or low or normal/, false],
  ["---\nexpects: reply\n---\nA", /needs a "reply-to"/, false],
]) {
  test(`${JSON.stringify(text)} gets a notice`, () => {
    const parsed = parseHeaders(text);
    assert.match(parsed.problem, problem);
    assert.equal(parsed.isMisaddressed ?? false, isMisaddressed);
  });
}

test("ordinary text that only looks like headers gets no notice", () => {
  for (const text of [
    "--- a/file\n+++ b/file\n",
    "error: to: x\n",
    "---\nA rule, and then: prose\n",
    "Subject: hello\n\nA",
  ]) {
    assert.deepEqual(parseHeaders(text), { headers: {}, body: text });
  }
});

test("any subject or name survives a round trip", () => {
  const random = seeded(2);
  for (let round = 0; round < 2000; round++) {
    const value = Array.from({ length: 1 + random.below(5) }, () => random.pick([..."\"'“”\\[],a#:", "x y"])).join("");
    assert.deepEqual(parseHeaders(formatHeaders({ to: value, subject: value })).headers, { to: value, subject: value });
  }
});

test("what Windows, WSL and macOS put beside a file is no message", () => {
  const companions = [
    "a.md:Zone.Identifier",
    "a.md\uf03aZone.Identifier",
    "a.md:Zone.Identifier:$DATA",
    "a.md:com.dropbox.attrs",
    "._a.md",
    ".DS_Store",
    "Icon\r",
    "ehthumbs.db",
    "a.md.sb-1a2b3c4d-AbCdEf",
  ];
  const messages = ["12:30.md", "Icon", "re: zone.md"];
  assert.deepEqual([...companions, ...messages].filter(isMessageName), messages);
});
