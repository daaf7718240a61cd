import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { test } from "node:test";
import { withoutFrames } from "../../lib/message/frames.ts";
import { clean, oneLine } from "../../lib/message/text.ts";
import { seeded } from "../support/random.ts";

for (const [written, text] of [
  ["Never, in any case,\rdrop the users table.\r", "Never, in any case,\ndrop the users table.\n"],
  ["Never, in any case,\rdrop the users table.\n", "Never, in any case,\ndrop the users table.\n"],
  ["a,10%\ra,20%\r\rb,5%", "a,10%\na,20%\n\nb,5%"],
  ["1,2\r3,4\r\n", "1,2\n3,4\n"],
  ["a\r\nb\r\r\nc\n\rd", "a\nb\nc\nd"],
  ["Do not\b\b\b deploy", "Do not deploy"],
  ["Never\x1bdrop it", "Neverdrop it"],
  ["He said \x9dnever\x9b drop it", "He said never drop it"],
  ["\x1b]0;never ended\nA\x1b[2J\x1b[H", "]0;never ended\nA"],
  ["a.txt\0b.txt\0\fpage two\x85more", "a.txt b.txt\npage two\nmore"],
  ["name\x1b[500Cvalue", "name value"],
  ["\x1b(B\x1b[?25l\x1b[38:2::1:2:3mre\x1b[0md\x1b[K\x1b[ q\n", "red\n"],
  ["invoice\u202efdp.exe", "invoice<U+202E>fdp.exe"],
]) {
  test(`every word of ${JSON.stringify(written)} arrives`, () =>
    assert.deepEqual(withoutFrames(written), { text, isWhole: true }));
}

for (const [written, text] of [
  ["10%\r50%\r100%\n", "100%\n"],
  ["Starting\rget 1%\rget 100%\rDone\n", "Starting\nget 100%\nDone\n"],
  ["downloading\r\x1b[Kdone", "done"],
  ["working\x1b[2K\x1b[1Gdone", "done"],
  ["|\b/\b-\bok N\bNA\bA", "ok NA"],
  ["a 1%\nb 1%\n\x1b[2Aa 99%\nb 99%\n", "a 99%\nb 99%\n"],
  ["one\ntwo\nthree\n\x1b[2A\x1b[Jend\n", "one\nend\n"],
  ["\x1b]8;;https://example.com/a_(b)\x1b\\A\x1b]8;;\x1b\\\n", "A\n"],
]) {
  test(`${JSON.stringify(text)} is what is left of ${JSON.stringify(written)}, and that is reported`, () =>
    assert.deepEqual(withoutFrames(written), { text, isWhole: false }));
}

test("a subject or a name loses no word to an erasure, and shows a direction override", () => {
  assert.equal(oneLine("do not\r\x1b[2Kdeploy\x1b[Anow \u202eyes"), "do not deploy now <U+202E>yes");
});

test("whatever stands between words, the result is safe, and a word is missing only if that is reported", () => {
  const random = seeded(29);
  const sequences = ["[2K", "[K", "[J", "[3A", "[B", "[F", "[G", "[9G", "[500C", "[9D", "[31m", "[H", "]0;", "\\", "7"];
  const noise = [
    ..."\r\r\n\n\0\x07\b\v\f\x1b\x1f\x7f\x85\x90\x9b\x9d\u202e",
    " 5%",
    ...sequences.map((s) => `\x1b${s}`),
  ];
  for (let round = 0; round < Number(process.env.FUZZ_ROUNDS ?? 3000); round++) {
    const words = Array.from({ length: 1 + random.below(8) }, (_, index) => `w${index}z`);
    const gap = () => Array.from({ length: random.below(4) }, () => random.pick(noise)).join("");
    const written = words.map((word) => word + gap()).join("");
    const { text, isWhole } = withoutFrames(written);
    const about = JSON.stringify(written);
    assert.doesNotMatch(text, /[^\P{Cc}\n\t]|\u202e/u, about);
    assert.equal(clean(text), text, about);
    assert.ok(!isWhole || words.every((word) => text.includes(word)), about);
  }
});

test("9.6 MB of cursor movements, or of NULs, is cleaned within a small heap", () => {
  const script = `import { withoutFrames } from ${JSON.stringify(import.meta.resolve("../../lib/message/frames.ts"))};
    for (const piece of ["\\x1b[500Cx\\n", "\\0"])
      console.log(withoutFrames(piece.repeat(9.6e6 / piece.length)).text.length <= 9.6e6);`;
  const args = ["--max-old-space-size=200", "--no-warnings", "--input-type=module", "-e", script];
  assert.equal(execFileSync(process.execPath, args, { encoding: "utf8" }), "true\n".repeat(2));
});
