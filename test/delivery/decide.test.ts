import assert from "node:assert/strict";
import { test } from "node:test";
import { decide } from "../../lib/delivery/decide.ts";

const INPUTS = {
  isTrusted: { trusted: true, planted: false },
  receipt: { found: "found", absent: "absent", unreadable: "unreadable" },
  isReleasedByUser: { asked: true, unasked: false },
  owner: { self: "self", alive: "alive", dead: "dead", unknown: "unknown" },
  stage: { sent: "sent", taken: "taken", answered: "answered", dropped: "dropped" },
  isOverdue: { old: true, young: false },
  isRepeated: { third: true, early: false },
};

// Each combination of the inputs matches exactly one row.
const TABLE = `
  record   receipt            user     owner      stage                age    attempt  decision
  trusted  found              *        *          *                    *      *        commit
  trusted  absent|unreadable  asked    *          *                    *      *        release
  planted  *                  asked    *          *                    *      *        release
  planted  *                  unasked  *          *                    young  *        keep
  planted  *                  unasked  *          *                    old    *        hold:untrusted
  trusted  absent|unreadable  unasked  unknown    *                    young  *        keep
  trusted  absent|unreadable  unasked  unknown    *                    old    *        hold:elsewhere
  trusted  absent|unreadable  unasked  alive      sent|taken|answered  *      *        keep
  trusted  absent             unasked  alive      dropped              *      early    release
  trusted  absent             unasked  alive      dropped              *      third    hold:repeated
  trusted  unreadable         unasked  alive      dropped              *      *        hold:unreadable
  trusted  unreadable         unasked  self|dead  *                    *      *        hold:unreadable
  trusted  absent             unasked  dead       answered             *      *        hold:unmarked
  trusted  absent             unasked  dead       sent|taken|dropped   *      early    release
  trusted  absent             unasked  dead       sent|taken|dropped   *      third    hold:repeated
  trusted  absent             unasked  self       dropped              *      early    release
  trusted  absent             unasked  self       dropped              *      third    hold:repeated
  trusted  absent             unasked  self       answered             *      *        hold:unmarked
  trusted  absent             unasked  self       taken                *      *        keep
  trusted  absent             unasked  self       sent                 young  *        keep
  trusted  absent             unasked  self       sent                 old    *        hold:overdue`;

test("decide follows the table for every one of its 768 inputs", () => {
  const rows = TABLE.trim()
    .split("\n")
    .slice(1)
    .map((line) => line.trim().split(/ +/));
  const combinations = Object.values(INPUTS).reduce(
    (all, values) => all.flatMap((words) => Object.keys(values).map((word) => [...words, word])),
    [[]],
  );
  assert.equal(combinations.length, 768);
  for (const words of combinations) {
    const matching = rows.filter((row) =>
      words.every((word, column) => row[column] === "*" || row[column].split("|").includes(word)),
    );
    const facts = Object.fromEntries(
      Object.entries(INPUTS).map(([name, values], column) => [name, values[words[column]]]),
    );
    assert.deepEqual(
      [Object.values(decide(facts)).join(":")],
      matching.map((row) => row.at(-1)),
      words.join(" "),
    );
  }
});
