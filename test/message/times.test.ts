import assert from "node:assert/strict";
import { test } from "node:test";
import { dateOf, durationOf } from "../../lib/message/text.ts";

test("a time can have several units", () => {
  assert.deepEqual(
    ["1h30m", "1h 30m", "1.5h", "1d2h3m4s"].map((text) => durationOf(text) / 60_000),
    [90, 90, 90, 1563 + 4 / 60],
  );
  assert.equal(durationOf("30", "s"), 30_000);
  for (const text of ["", "30", "1h30", "h", "1hour", "-1h", "1..5h"]) assert.equal(durationOf(text), undefined, text);
});

test("a day that the calendar does not have is no date", () => {
  for (const text of ["2027-02-31", "2027-02-29T09:00", "2027-04-31 09:00", "2027-13-01", "2027-01-01T25:00"])
    assert.equal(dateOf(text), undefined, text);
  assert.equal(dateOf("2028-02-29T09:00Z"), Date.UTC(2028, 1, 29, 9));
});
