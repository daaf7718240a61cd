import assert from "node:assert/strict";
import { test } from "node:test";
import { Table } from "../../lib/cli/table.ts";
import { cut, widthOf, wrapped } from "../../lib/cli/width.ts";

test("a text is as wide as the cells that a terminal gives it", () => {
  const widths = {
    データー: 8,
    ｶﾀｶﾅ: 4,
    审查员: 6,
    한글: 4,
    "、。・「": 8,
    "🔍": 2,
    "👩🏽‍💻": 2,
    "❤️": 2,
    "🇯🇵": 2,
    naïve: 5,
  };
  for (const [text, width] of Object.entries(widths))
    for (const form of ["NFC", "NFD"]) assert.deepEqual([text, widthOf(text.normalize(form))], [text, width]);
});

test("wrapping keeps every character, parts none from its marks, and makes no line too wide", () => {
  const pieces = [
    "ー",
    "データ",
    "한".normalize("NFD"),
    "e\u0301",
    "👩‍💻",
    "🇯🇵",
    "word",
    " ",
    "\n",
    "\t",
    "x".repeat(30),
  ];
  let seed = 1;
  const pick = () => {
    seed = (seed * 48_271) % 2_147_483_647;
    return pieces[seed % pieces.length];
  };
  for (let round = 0; round < 300; round++) {
    const [text, width] = [Array.from({ length: 60 }, pick).join(""), 8 + (round % 40)];
    const lines = [...wrapped(text, width)];
    assert.equal(lines.join("").replace(/\s/g, ""), text.replace(/\s/g, ""));
    assert.deepEqual(
      lines.filter((line) => widthOf(line) > width || /^(\p{M}|\u200d|\u1161|💻|🇵)/u.test(line)),
      [],
    );
  }
});

test("a cut text fits, and says that it was cut", () => {
  assert.deepEqual([cut("データベース", 6), cut("データ", 6), cut("abc", 1)], ["デー…", "データ", "…"]);
});

test("columns line up in any script, when rows are wrapped and when they are cut", () => {
  const rows = ["サーバー", "cafe\u0301", "한글", "🔍 x"].map((name) => [name, "|", "the end"]);
  for (const lines of [new Table().format(rows).split("\n"), new Table().fit(rows, 40, 0)])
    assert.deepEqual(
      lines.map((line) => widthOf(line.split("|")[0])),
      [10, 10, 10, 10],
    );
});
