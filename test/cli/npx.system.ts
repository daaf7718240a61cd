// The one line of the README, and what the package holds.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { chmodSync, existsSync, mkdirSync, readFileSync, rmSync, symlinkSync } from "node:fs";
import { dirname, join } from "node:path";
import { test } from "node:test";
import { findProgram } from "../../lib/store/platform/programs.ts";
import { copySource, NPM_ENV } from "../support/package.ts";
import { commitAll, write } from "../support/scratch.ts";
import { PI, ROOT, world } from "../support/world.ts";

/** What the README's line gives to npx behind the source. */
const ARGUMENTS = /^npx <.*> (.*)$/m.exec(readFileSync(join(ROOT, "README.md"), "utf8"))[1].split(" ");

const pack = (dir, ...flags) => execFileSync("npm", ["pack", "--silent", ...flags], { cwd: dir, encoding: "utf8" });

/** Each makes the source available, and returns what npx is given. */
const SOURCES = {
  "a git URL": (dir) => {
    commitAll(dir);
    return `git+file://${dir}`;
  },
  "a tarball": (dir) => `file:${join(dir, pack(dir).trim())}`,
};

for (const [kind, publish] of Object.entries(SOURCES)) {
  test(`npx of ${kind} sets it up for good, and the same line upgrades it`, async (t) => {
    const w = await world(t, { install: false, settings: { sweepSeconds: 3600 } });
    const [bin, cache] = [join(w.home, ".local", "bin"), join(w.home, "npm-cache")];
    chmodSync(write(join(bin, "pi"), `#!/bin/sh\nexec ${PI.join(" ")} "$@"\n`), 0o755);
    // The downloads are shared with the user's cache, and npx's own folder is not.
    mkdirSync(cache);
    symlinkSync(join(NPM_ENV.npm_config_cache, "_cacache"), join(cache, "_cacache"));
    const PATH = [bin, dirname(findProgram("npx")), dirname(findProgram("git")), "/bin"].join(":");
    const env = { ...NPM_ENV, PATH, npm_config_cache: cache, npm_config_yes: "true" };
    const source = copySource(join(w.home, "source"));
    const install = async () => {
      const { status, stdout, stderr } = await w.run(["npx", publish(source), ...ARGUMENTS], { env });
      assert.equal(status, 0, stdout + stderr);
      return stdout;
    };
    assert.match(
      await install(),
      /Copied version .* to \S+\.pi-inbox\/package.*\n\nWhat is left to do:\n {2}pi: [^\n]*\n$/s,
    );
    const manifest = join(source, "package.json");
    write(manifest, readFileSync(manifest, "utf8").replace(/"version": "[^"]*"/, '"version": "9.9.9"'));
    assert.match(await install(), /Copied version 9\.9\.9/);
    for (const dir of [source, join(cache, "_npx")]) rmSync(dir, { recursive: true });

    const pi = await w.pi();
    for (const _ of [1, 2]) await w.flush().then(() => pi.idle());
    const run = async (...args) => (await w.run([join(bin, "pi-inbox"), ...args], { env: { PATH } })).stdout;
    assert.match(await run("doctor"), /9\.9\.9 in pi.*No problem found\./s);
    await run("setup", "--all", "--remove");
    assert.equal(existsSync(join(w.home, ".pi-inbox")), false);
  });
}

test("if the package cannot be copied out of npx's cache, no agent is pointed at the missing copy", async (t) => {
  const w = await world(t, { install: false });
  const bin = join(w.home, "bin");
  const programs = { npm: "echo the network is down >&2; exit 1", pi: "echo 1.10.0", copilot: "echo 1.0.102" };
  for (const [name, code] of Object.entries(programs)) chmodSync(write(join(bin, name), `#!/bin/sh\n${code}\n`), 0o755);
  const cached = copySource(join(w.home, "_npx", "package"));
  symlinkSync(join(ROOT, "node_modules"), join(w.home, "_npx", "node_modules"));
  const script = join(cached, "lib", "cli", "pi-inbox.mjs");
  const { status, stderr } = await w.cli(["setup", "--all"], { script, env: { PATH: bin } });
  assert.match(stderr, /No agent was set up.*the network is down/);
  assert.deepEqual([status, existsSync(join(w.home, ".copilot"))], [1, false]);
});

test("the package holds the code and its pages, and no tests or tools", () => {
  const [{ files }] = JSON.parse(pack(ROOT, "--dry-run", "--json"));
  const tracked = execFileSync("git", ["ls-files", "lib", "extensions"], { cwd: ROOT, encoding: "utf8" })
    .trim()
    .split("\n");
  assert.deepEqual(
    files.map(({ path }) => path).sort(),
    [...tracked, "LICENSE", "README.md", "STATUS.md", "package.json"].sort(),
  );
});

test("setup --all says so when it finds no agent, and doctor vouches for no version that it has not seen", async (t) => {
  const w = await world(t, { install: false });
  const bin = join(w.home, "bin");
  const env = { PATH: bin };
  assert.match((await w.cli(["setup", "--all"], { env })).stdout, /None of pi, claude.* is on the PATH/);
  const doctorWith = async (version) => {
    chmodSync(write(join(bin, "pi"), `#!/bin/sh\necho ${version}\n`), 0o755);
    await w.cli(["setup", "pi"], { env });
    const { status, stdout } = await w.cli(["doctor"], { env });
    return `${status} ${stdout}`;
  };
  assert.match(
    await doctorWith("1.99.0"),
    /^0 .*not yet been seen to start in pi 1\.99\.0.*not been seen to work in pi/s,
  );
  assert.match(await doctorWith("7.0.0"), /^1 .*This is pi 7\.0\.0, and we have tested only major version 1\./s);
});
