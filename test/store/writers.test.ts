import assert from "node:assert/strict";
import { closeSync, openSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { statOf } from "../../lib/store/door.ts";
import { askLsof, askProc, writersOf } from "../../lib/store/platform/writers.ts";
import { needs } from "../support/platform.ts";
import { scratch, write } from "../support/scratch.ts";

for (const [way, ask, options] of [
  ["/proc", askProc, needs("proc")],
  ["lsof", askLsof, needs("sh")],
]) {
  test(`${way} finds writers, and neither readers nor namesakes`, options, async (t) => {
    const dir = scratch(t);
    const names = ["-written 日本.md", "appended", "read", "closed"];
    const files = names.map((name) => ({ name, path: join(dir, name), stats: statOf(write(join(dir, name), "x")) }));
    const fds = ["r+", "a", "r"].map((flags, index) => openSync(join(dir, names[index]), flags));
    fds.push(openSync(write(join(dir, "elsewhere", "closed"), "x"), "a"));
    const open = await ask(files);
    assert.deepEqual([...open.keys()].map((file) => file.name).sort(), names.slice(0, 2));
    assert.match([...open.values()][0], new RegExp(`^\\S+ \\(pid ${process.pid}\\)$`));
    for (const fd of fds) closeSync(fd);
    assert.deepEqual(await ask(files), new Map());
  });
}

test("a quick search stops at its limit, and a full one does not", needs("proc"), async (t) => {
  const path = write(join(scratch(t), "a.md"), "x");
  const files = [{ name: "a.md", stats: statOf(path) }];
  const fd = openSync(path, "a");
  assert.deepEqual([(await askProc(files, 1)).size, (await askProc(files)).size], [0, 1]);
  closeSync(fd);
});

test("a writer is found on this platform, until it has closed the file", async (t) => {
  const path = write(join(scratch(t), "a.md"), "x");
  const files = [{ name: "a.md", path, stats: statOf(path) }];
  const fd = openSync(path, "a");
  assert.equal((await writersOf(files)).size, 1);
  closeSync(fd);
  assert.equal((await writersOf(files)).size, 0);
});
