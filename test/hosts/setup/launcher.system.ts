// Set-ups in a world that changes. The agents here are scripts that only say their version.
import assert from "node:assert/strict";
import { chmodSync, existsSync, mkdirSync, readFileSync, readlinkSync, symlinkSync, unlinkSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { jsonOf } from "../../support/pair.ts";
import { write } from "../../support/scratch.ts";
import { CLI, world } from "../../support/world.ts";

async function newUser(t, programs = {}) {
  const w = await world(t, { install: false });
  const bin = join(w.home, "bin");
  const script = (name, code) => chmodSync(write(join(bin, name), `#!/bin/sh\n${code}\n`), 0o755);
  for (const [name, version] of Object.entries(programs))
    script(name, `case $1 in --version) echo ${version};; mcp) echo [];; *) echo unknown option >&2; exit 1;; esac`);
  w.env.PATH = bin;
  return { w, script, launcher: join(w.home, ".pi-inbox/bin/pi-inbox") };
}

test("the command works from cron, after its Node has gone, and in a project whose node is 18", async (t) => {
  const { w, script, launcher } = await newUser(t);
  await w.cli(["setup", "pi"]);
  const version = (await w.cli(["--version"])).stdout;
  assert.equal((await w.run([launcher, "--version"], { env: { PATH: "" } })).stdout, version);
  script("node", '[ "$1" = -v ] && echo v18.20.4 || exit 9');
  unlinkSync(join(w.home, ".pi-inbox/node"));
  symlinkSync("/Cellar/node/22.1.0/bin/node", join(w.home, ".pi-inbox/node"));
  mkdirSync(join(w.home, ".nvm/versions/node/v22.19.0/bin"), { recursive: true });
  symlinkSync(process.execPath, join(w.home, ".nvm/versions/node/v22.19.0/bin/node"));
  assert.equal((await w.run([launcher, "--version"])).stdout, version);
  const old = write(join(w.home, "old.cjs"), "delete process.getBuiltinModule;");
  assert.equal((await w.run([process.execPath, "--require", old, CLI, "--version"])).stdout, version);
});

test("the command is linked where it outlasts nvm use", async (t) => {
  const { w, launcher } = await newUser(t);
  const nvm = join(w.home, ".nvm/versions/node/v22.19.0/bin");
  mkdirSync(nvm, { recursive: true });
  assert.match((await w.cli(["setup", "pi"], { env: { PATH: nvm } })).stdout, /Linked \S+v22\S+.*export PATH=/s);
  await w.cli(["setup", "pi"], { env: { PATH: `${nvm}:${w.env.PATH}` } });
  assert.equal(readlinkSync(join(w.home, "bin", "pi-inbox")), launcher);
});

test("setup lists what it finds, connects it all, and removes it all", async (t) => {
  const { w } = await newUser(t, { pi: "1.10.0", opencode: "1.19.5", copilot: "1.0.102" });
  const states = async () =>
    (await jsonOf(w.cli(["setup", "--json"]))).map(({ agent, isSetUp }) => `${agent} ${isSetUp}`);
  assert.deepEqual(await states(), ["pi false", "opencode false", "copilot false"]);
  assert.match((await w.cli(["setup", "--all"])).stdout, /^pi:.*^opencode:.*^copilot:.*experimental.*billed/ms);
  assert.deepEqual(
    [await states(), (await w.cli(["doctor"])).status],
    [["pi true", "opencode true", "copilot true"], 0],
  );
  await w.cli(["setup", "--all", "--remove"]);
  assert.deepEqual(await states(), ["pi false", "opencode false", "copilot false"]);
  assert.deepEqual([existsSync(join(w.home, ".pi-inbox")), existsSync(join(w.home, "bin/pi-inbox"))], [false, false]);
  assert.doesNotMatch(readFileSync(join(w.home, ".copilot/settings.json"), "utf8"), /EXTENSIONS/);
});

test("setup and doctor name a program that is too old, and a setting that switches us off", async (t) => {
  const { w } = await newUser(t, { claude: "2.1.283", codex: "0.177.3", opencode: "1.2.0" });
  write(join(w.home, ".codex/config.toml"), "[features]\nhooks = false\n");
  const managed = write(join(w.home, "managed.json"), '{"allowManagedHooksOnly":true}');
  const env = w.patchFs(`const { readFileSync } = fs;
    fs.readFileSync = (path, ...rest) => readFileSync(/managed-settings/.test(path) ? ${JSON.stringify(managed)} : path, ...rest)`);
  const { status, stderr } = await w.cli(["setup", "--all"], { env });
  assert.equal(status, 1);
  assert.match(
    stderr,
    /Claude Code 2\.1\.283.*2\.1\.337.*claude update.*allowManagedHooksOnly.*"hooks = false".*opencode upgrade/s,
  );
  assert.doesNotMatch(stderr, /unknown option/);
  assert.match((await w.cli(["doctor"])).stdout, /codex: "hooks = false".*opencode: This is opencode 1\.2\.0/s);
});

test("a Codex hook that does more than run us, and a hooks.json that is a link, are kept", async (t) => {
  const { w } = await newUser(t, { codex: "0.177.3" });
  const mine = { hooks: { Stop: [{ hooks: [{ type: "command", command: "notify-send done; pi-inbox hook" }] }] } };
  mkdirSync(join(w.home, ".codex"));
  symlinkSync(join(w.home, "dotfiles.json"), join(w.home, ".codex/hooks.json"));
  for (const hooks of [mine, { hooks: {} }]) {
    write(join(w.home, "dotfiles.json"), JSON.stringify(hooks));
    for (const flags of [[], ["--remove"]]) assert.equal((await w.cli(["setup", "codex", ...flags])).status, 0);
    assert.deepEqual(JSON.parse(readFileSync(join(w.home, ".codex/hooks.json"), "utf8")), hooks);
  }
});
