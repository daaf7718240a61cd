// A script that only says its version stands in for opencode here. The host tests upgrade the real one.
import assert from "node:assert/strict";
import { chmodSync, existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { write } from "../../support/scratch.ts";
import { world } from "../../support/world.ts";

async function newUser(t) {
  const w = await world(t, { install: false });
  w.env.PATH = join(w.home, "bin");
  const install = (version) => chmodSync(write(join(w.env.PATH, "opencode"), `#!/bin/sh\necho ${version}\n`), 0o755);
  const config = (name) => join(w.home, ".config", "opencode", name);
  const setUp = async (...flags) => (await w.cli(["setup", "opencode", ...flags])).stdout;
  return { w, install, config, setUp, plugins: () => readdirSync(config("plugins"), { recursive: true }).sort() };
}

test("setup follows opencode from one major version to the other and back, and keeps the user's own settings", async (t) => {
  const { w, install, config, setUp, plugins } = await newUser(t);
  const own = '{\n  // Mine.\n  "plugin": ["mine"]\n}\n';
  write(config("tui.json"), own);
  install("1.19.5");
  await setUp();
  install("opencode v2.2.5");
  assert.match(await setUp("--dry-run"), /Would write .*tui\.js.*Would remove .*pi-inbox\.js/s);
  assert.deepEqual(plugins(), ["pi-inbox.js"]);
  await setUp();
  assert.deepEqual(plugins(), ["pi-inbox", "pi-inbox/server.js", "pi-inbox/tui.js"]);
  // opencode 2 takes over the user's settings only if it finds no cli.json.
  assert.deepEqual([readFileSync(config("tui.json"), "utf8"), existsSync(config("cli.json"))], [own, false]);

  install("1.19.5");
  assert.match((await w.cli(["doctor"])).stdout, /opencode 1\.19\.5.*Run pi-inbox setup opencode/s);
  await setUp();
  assert.deepEqual(plugins(), ["pi-inbox.js"]);
  install("opencode v2.2.5");
  await setUp("--remove");
  assert.deepEqual([plugins(), readFileSync(config("tui.json"), "utf8")], [[], own]);
});

test("setup names an opencode 2 that is too old, and a setting that turns the mailbox off", async (t) => {
  const { w, install, config } = await newUser(t);
  install("opencode v2.1.2");
  write(config("cli.json"), '{ "plugins": ["-pi-inbox"] }');
  const { status, stderr } = await w.cli(["setup", "opencode"]);
  assert.equal(status, 1);
  assert.match(stderr, /needs 2\.2\.5 or later.*cli\.json turns the mailbox off/s);
});
