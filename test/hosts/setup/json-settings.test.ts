import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { readSettings, settingsEdit } from "../../../lib/hosts/setup/json-settings.ts";
import { scratch, write } from "../../support/scratch.ts";

test("an edit keeps comments and every other value, and is undone", (t) => {
  const path = join(scratch(t), "tui.json");
  for (const text of [
    '{ // "plugin": [\n  "plugin": [["a", {"plugin": []}], /* b */ "http://c",],\n}',
    '{"plugin": []}',
    '\uFEFF{"theme": "plugin", "keys": {"plugin": 1}}',
    "// nothing yet\n",
  ]) {
    const { plugin = [], ...others } = readSettings(write(path, text));
    settingsEdit(path, ["plugin"], { add: "ours" }).make();
    settingsEdit(path, ["flags", "on"], { set: true }).make();
    assert.deepEqual(readSettings(path), { ...others, plugin: ["ours", ...plugin], flags: { on: true } });
    settingsEdit(path, ["plugin"], { remove: "ours" }).make();
    settingsEdit(path, ["flags", "on"], { set: undefined }).make();
    assert.deepEqual(readSettings(path), { ...others, plugin, flags: {} });
    for (const comment of text.match(/(?<!:)\/[/*].{4}/g) ?? [])
      assert.ok(readFileSync(path, "utf8").includes(comment));
  }
});

test("a file of another shape is left alone, with the cause", (t) => {
  for (const text of ['{"plugin": "a"}', '{"plugin": [', "[]"]) {
    const path = write(join(scratch(t), "tui.json"), text);
    assert.throws(() => settingsEdit(path, ["plugin"], { add: "ours" }).make(), /tui\.json cannot be read/);
    assert.equal(readFileSync(path, "utf8"), text);
  }
});
