import assert from "node:assert/strict";
import { test } from "node:test";
import { isMessageName } from "../../lib/inbox/folder.ts";
import { formatHeaders, parseHeaders } from "../../lib/message/headers.ts";
import { parseMessage } from "../../lib/message/message.ts";
import { oneLine } from "../../lib/message/text.ts";
import { seeded } from "../support/random.ts";

function partsOf(text) {
  const { headers, body } = parseHeaders(text);
  return { headers, body };
}

test("keys are case-insensitive, values may be quoted, and other keys are passed over", () => {
  const text = '--- \nTitle: x\nPRIORITY : Urgent\nTo: "reviewer"\nto: second\ntags:\n  - to: nested\n---\nbody';
  assert.deepEqual(partsOf(text), { headers: { priority: "urgent", to: "reviewer" }, body: "body" });
});

test("front matter must start the file and be closed", () => {
  for (const text of ["hello\n---\nto: x\n---\n", "---\nto: x\nno end", "--- a/file\nto: x\n---\n"]) {
    assert.deepEqual(partsOf(text), { headers: {}, body: text });
  }
});

test("a hop count that is no count is zero", () => {
  assert.deepEqual(
    ["3", "-5", "many", undefined].map((hops) => parseMessage("a", formatHeaders({ hops })).hops),
    [3, 0, 0, 0],
  );
});

test("no subject, name or body can add a header", () => {
  const random = seeded(1);
  const pieces = ["\n", "\r", "\r\n", "\u2028", "\x85", "---", "to: x", "priority: urgent", " ", "\x1b[0m", "文"];
  const text = () => `a${Array.from({ length: 8 }, () => random.pick(pieces)).join("")}`;
  for (let round = 0; round < 500; round++) {
    const body = `---\nto: x\n---\n${text()}\n`;
    const parsed = parseHeaders(formatHeaders({ from: text(), subject: text() }) + body);
    assert.deepEqual([Object.keys(parsed.headers), parsed.body], [["from", "subject"], body]);
  }
});

test("temporary files are no messages, and their look-alikes are", () => {
  const temporary = ["a.md~", "#a.md#", "~$a.docx", "a.swp", "a.TMP", "a.crdownload", "a.part", "4913", "Thumbs.db"];
  const messages = ["tmp", "part", "a.tmp.md", "#42 fixed", "download", "a~1.md", "49130"];
  assert.deepEqual([...temporary, ".a", "a.md.tmp.12.345", ...messages].filter(isMessageName), messages);
});

test("headers below a title are reported, and hold the mail if they name an addressee", () => {
  const read = (text) => [parseHeaders(text).problem?.slice(-22), parseHeaders(text).isMisaddressed];
  assert.deepEqual(
    [
      "# Review\n\n---\nto: reviewer\n---\nPlease look.",
      "Note\n---\npriority: urgent\n---\nStop.",
      "Title\n---\nA heading, as Markdown has it.\n---\n",
      "One\ntwo\nthree\nAn example:\n---\nto: reviewer\n---\n",
    ].map(read),
    [
      ["text stands above them", true],
      ["text stands above them", false],
      [undefined, undefined],
      [undefined, undefined],
    ],
  );
});

test("whatever a file starts with, the parser keeps its body, and gives only values that survive being written again", () => {
  const random = seeded(29);
  const pieces = [
    "---\n",
    "---\n",
    "\n",
    "\n",
    "—",
    "...",
    " ",
    "\t",
    ": ",
    "=",
    "'",
    '"',
    "[",
    "]",
    "|",
    "\\n",
    "a",
    "é",
  ];
  const fields = [
    "to: ",
    "from: ",
    "priority: urgent",
    "expires: 1h",
    "hops: 1",
    "subject: ",
    "__proto__: ",
    "constructor: ",
  ];
  for (let round = 0; round < Number(process.env.FUZZ_ROUNDS ?? 3000); round++) {
    const parts = Array.from({ length: random.below(14) }, () => random.pick(random.chance(0.3) ? fields : pieces));
    const text = `${random.chance(0.7) ? "---\n" : ""}${parts.join("")}${random.chance(0.7) ? "\n---\n" : "\n"}last words`;
    const { headers, body } = parseHeaders(text);
    assert.ok(text.endsWith(body) && body.endsWith("last words"), JSON.stringify(text));
    const again = parseHeaders(formatHeaders(headers)).headers;
    const written = Object.entries(headers).flatMap(([key, value]) => (oneLine(value) ? [[key, oneLine(value)]] : []));
    assert.deepEqual(again, Object.fromEntries(written), JSON.stringify(text));
  }
});
