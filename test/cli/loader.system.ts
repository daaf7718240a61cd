import assert from "node:assert/strict";
import {
  chownSync,
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  rmSync,
  statSync,
  symlinkSync,
  truncateSync,
  utimesSync,
  writeFileSync,
} from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { copySource } from "../support/package.ts";
import { HAS_OTHER_UIDS } from "../support/platform.ts";
import { write } from "../support/scratch.ts";
import { ROOT, world } from "../support/world.ts";

/** A copy with a cache of its own. `peers` says whether tsx was loaded into the command. */
async function installed(t) {
  const w = await world(t);
  const dir = copySource(join(w.home, "a $& copy"));
  mkdirSync(join(dir, "node_modules"));
  for (const name of ["tsx", "chokidar"])
    symlinkSync(join(ROOT, "node_modules", name), join(dir, "node_modules", name));
  const peers = async (node = process.env.SYSTEM_NODE ?? process.execPath) => {
    const line = [node, join(dir, "lib", "cli", "pi-inbox.mjs"), "peers"];
    const { stdout, stderr } = await w.run(line, { env: { NODE_DEBUG: "esm" } });
    return [stdout, /tsx\/dist/.test(stderr)];
  };
  return { w, dir, peers, cache: join(dir, "node_modules", ".cache", "pi-inbox") };
}

const NOBODY = "No session is running.\n";

for (const node of new Set([process.env.SYSTEM_NODE ?? process.execPath, process.execPath])) {
  test(`commands that start at once share one compiled copy, and load no loader (${node})`, async (t) => {
    const { peers, cache } = await installed(t);
    assert.deepEqual(await Promise.all([node, node, node].map(peers)), Array(3).fill([NOBODY, false]));
    assert.equal(readdirSync(cache).length, 1);
  });
}

test("an upgrade is seen although it keeps a file's size and mtime, and old versions go in time", async (t) => {
  const { dir, peers, cache } = await installed(t);
  const path = join(dir, "lib", "cli", "peers.ts");
  await peers();
  const [first] = readdirSync(cache);
  mkdirSync(join(cache, "older"));
  for (const [days, name] of [first, "older"].entries()) {
    utimesSync(join(cache, name), 0, Date.now() / 1000 - (30 + days) * 86_400);
  }
  const { atime, mtime } = statSync(path);
  writeFileSync(path, readFileSync(path, "utf8").replace("No session is", "NO SESSION IS"));
  utimesSync(path, atime, mtime);
  assert.deepEqual(await peers(), ["NO SESSION IS running.\n", false]);
  assert.deepEqual([readdirSync(cache).length, readdirSync(cache).includes(first)], [2, true]);
});

test("a cache that has been deleted or cut short is compiled again", async (t) => {
  const { peers, cache } = await installed(t);
  await peers();
  for (const damage of [rmSync, (path) => truncateSync(path, 1000)]) {
    damage(join(cache, readdirSync(cache)[0]));
    assert.deepEqual(await peers(), [NOBODY, false]);
  }
});

test("a running process can still load its other modules after an upgrade has removed its cache", async (t) => {
  const { w, dir, cache } = await installed(t);
  const program = `import { rmSync } from "node:fs";
    import { load } from "./lib/loader/load.mjs";
    const { main } = await load("cli/main.ts");
    rmSync(process.argv[2], { recursive: true });
    await main(["peers"]);`;
  const { stdout } = await w.run([process.execPath, write(join(dir, "program.mjs"), program), cache]);
  assert.equal(stdout, NOBODY);
});

test("where the package's cache cannot be made it uses the user's, and with neither it runs from the sources", async (t) => {
  const { w, dir, peers } = await installed(t);
  write(join(dir, "node_modules", ".cache"), "");
  assert.deepEqual(await peers(), [NOBODY, false]);
  w.env.XDG_CACHE_HOME = write(join(w.home, "a file"), "");
  assert.deepEqual(await peers(), [NOBODY, true]);
});

test("a copy without tsx runs from the sources, and does not try to compile them", async (t) => {
  const { dir, peers, cache } = await installed(t);
  rmSync(join(dir, "node_modules", "tsx"));
  const [stdout] = await peers(process.execPath);
  assert.deepEqual([stdout, existsSync(cache)], [NOBODY, false]);
});

test("root leaves nothing in another user's package", { skip: !HAS_OTHER_UIDS && "needs root" }, async (t) => {
  const { dir, peers, cache } = await installed(t);
  chownSync(join(dir, "node_modules"), 1000, 1000);
  assert.deepEqual([await peers(), existsSync(cache)], [[NOBODY, false], false]);
});
