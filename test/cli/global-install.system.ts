// `npm install -g` gives a command that needs no pi.
import assert from "node:assert/strict";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { makeRepository, makeTarball, NPM_ENV } from "../support/package.ts";
import { ROOT, world } from "../support/world.ts";

for (const [source, spec] of [
  ["the tarball", (dir) => makeTarball(dir)],
  ["a git URL", (dir) => `git+file://${makeRepository(join(dir, "repo"))}`],
]) {
  test(`npm install -g of ${source} gives a pi-inbox that runs with no pi`, async (t) => {
    const w = await world(t, { install: false });
    const prefix = join(w.home, "global");
    const env = { ...NPM_ENV, PATH: `${join(process.env.SYSTEM_NODE ?? process.execPath, "..")}:${w.env.PATH}` };
    const installed = await w.run(["npm", "install", "-g", "--prefix", prefix, spec(w.home)], { env });
    assert.equal(installed.status, 0, installed.stderr);
    assert.equal(existsSync(join(prefix, "lib/node_modules/pi-inbox-monitor/node_modules/@earendil-works")), false);
    const run = async (...args) => (await w.run([join(prefix, "bin", "pi-inbox"), ...args], { env })).stdout;
    assert.equal(await run("--version"), `${JSON.parse(readFileSync(join(ROOT, "package.json"), "utf8")).version}\n`);
    assert.match(await run("--help"), /Exit codes: 0 done/);
    assert.match(await run("send", ".", "hello"), /^Queued in/);
    assert.match(await run("list"), /^waiting/);
  });
}
