import assert from "node:assert/strict";
import { lstatSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { gzipSync } from "node:zlib";
import { readContent, readMessage } from "../../lib/inbox/content.ts";
import { scratch, write } from "../support/scratch.ts";

function read(t, bytes, inlineBytes = 4096) {
  const path = write(join(scratch(t), "a"), bytes);
  const file = { name: "a", stats: lstatSync(path) };
  return { ...readContent(path, file, inlineBytes), headers: readMessage(path, file)?.headers };
}

test("a BOM, colour codes and control characters go, and line ends become \\n", (t) => {
  const { text, headers } = read(
    t,
    "\ufeff---\r\nTo: me\r\n---\r\n\x1b[31mred\x1b[0m\x1b]0;title\x07\x9b\x00\r\n\tcafé 👩‍💻",
  );
  assert.deepEqual([text, headers], ["---\nTo: me\n---\nred\n\tcafé 👩‍💻", { to: "me" }]);
});

test("the inline limit is exact", (t) => {
  assert.equal(read(t, "x".repeat(4096)).cause, undefined);
  assert.match(read(t, "x".repeat(4097)).cause, /over the inline limit of 4 KiB/);
});

test("the start and end of a long text are cut between characters", (t) => {
  assert.match(read(t, `a${"😀".repeat(5000)}z`).text, /^a😀+\n\[…\]\n😀+z$/u);
});

test("binary and UTF-16, short or long, are described and not guessed at", (t) => {
  const utf16 = [`\ufeff${"hi".repeat(9000)}`, "\ufeff你好", "no mark"].map((text) => Buffer.from(text, "utf16le"));
  for (const bytes of [gzipSync("a log"), ...utf16]) {
    const { text, cause } = read(t, bytes);
    assert.equal(text, "");
    assert.match(cause, /(binary|UTF-16), not UTF-8/);
  }
});

test("a bad byte is replaced, with a line that says so, and U+FFFD in valid text is text", (t) => {
  const { text, cause } = read(t, Buffer.from("café failed", "latin1"));
  assert.equal(text, "caf\ufffd failed");
  assert.match(cause, /were replaced/);
  assert.equal(read(t, "a \ufffd b").cause, undefined);
  assert.match(read(t, `a \ufffd b${" and on".repeat(2000)}`).text, /^a \ufffd b and on/);
});

test("white space alone counts as empty", (t) => {
  assert.equal(read(t, "\ufeff \r\n").headers, undefined);
});

test("headers and a table whose lines end in carriage returns are read as with line feeds", (t) => {
  const text = "---\nto: reviewer\n---\nname,share\n\na,10%\na,20%\n";
  assert.deepEqual(read(t, text.replaceAll("\n", "\r")), { text, cause: undefined, headers: { to: "reviewer" } });
});

test("where frames are left out, the reader is referred to the original", (t) => {
  const { text, cause } = read(t, "get 1%\rget 100%\n");
  assert.equal(text, "get 100%\n");
  assert.match(cause, /the original; text .* was left out/);
});

test("a cursor movement in the body cannot overwrite the headers", (t) => {
  const { text, headers } = read(t, "---\nto: reviewer\n---\n\x1b[2Ato: other\n");
  assert.deepEqual([text, headers], ["---\nto: reviewer\n---\nto: other\n", { to: "reviewer" }]);
});
