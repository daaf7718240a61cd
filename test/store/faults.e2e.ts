// Faults that need a process of their own: file modes that bind root, and disks that are really full.
import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { chmodSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { Project } from "../support/scratch.ts";
import { until } from "../support/wait.ts";
import { world } from "../support/world.ts";

async function assertArrivesOnce(w, pi, project = w.project) {
  await until(() => project.read().includes("a.md"));
  await w.flush(project);
  assert.equal(w.timesStored("text of a.md"), 1);
  const warnings = pi.notices.filter((notice) => notice.startsWith("inbox:"));
  assert.equal(warnings.length, 1, warnings.join("\n"));
}

test("a read-only inbox is reported once, and its mail arrives when it is writable", async (t) => {
  const w = await world(t);
  w.project.drop("a.md");
  chmodSync(w.project.inbox, 0o555);
  // Root ignores file modes unless it gives up that right.
  const pi = await w.pi({ wrapper: process.getuid() === 0 ? ["setpriv", "--bounding-set=-dac_override"] : [] });
  await pi.notice(/Cannot claim a\.md in \S+ \(EACCES: permission denied\)\. Mail stays there/);
  assert.deepEqual(w.model.requests, []);
  chmodSync(w.project.inbox, 0o755);
  await assertArrivesOnce(w, pi);
});

const skip = spawnSync("unshare", ["-rm", "true"]).status !== 0 && "a small disk needs unshare and user namespaces";

/** Starts pi with a 256 KiB file system at `dir`, which only it can see, and returns the way in from outside. */
async function onSmallDisk(w, dir) {
  mkdirSync(dir, { recursive: true });
  const pi = await w.pi({
    wrapper: ["unshare", "-rm", "sh", "-c", 'mount -t tmpfs -o size=256k tmpfs "$0" && exec "$@"', dir],
  });
  const inside = (path) => `/proc/${pi.process.pid}/root${path}`;
  const filler = inside(join(dir, ".filler"));
  const fill = () => assert.throws(() => writeFileSync(filler, Buffer.alloc(300_000)), { code: "ENOSPC" });
  return { pi, inside, fill, free: () => rmSync(filler) };
}

test("when the inbox's disk is full, mail stays and arrives once there is room", { skip }, async (t) => {
  const w = await world(t);
  const { pi, inside, fill, free } = await onSmallDisk(w, w.project.inbox);
  const project = new Project(inside(w.project.dir));
  await pi.command("/inbox pause");
  project.drop("a.md");
  fill();
  await pi.command("/inbox resume");
  await pi.notice(/Cannot claim a\.md .*ENOSPC: no space left on device/);
  assert.deepEqual([project.waiting(), w.model.requests], [["a.md"], []]);
  free();
  await assertArrivesOnce(w, pi, project);
  assert.equal(readFileSync(join(project.archive, ".gitignore"), "utf8"), "*\n");
});

test("when the session's disk is full, the batch is released and arrives once there is room", { skip }, async (t) => {
  const w = await world(t);
  const { pi, fill, free } = await onSmallDisk(w, join(w.agentDir, "sessions"));
  await pi.prompt("creates the session file");
  await pi.idle();
  fill();
  w.project.drop("a.md", `text of a.md ${"too long for the file's last block ".repeat(200)}`);
  await until(() => /1 waiting · paused for a while after a failed run/.test(pi.footer));
  assert.deepEqual(w.project.waiting(), ["a.md"]);
  free();
  await w.request("text of a.md");
  await w.flush();
  assert.deepEqual([w.project.read(), w.model.about("text of a.md").length], [["a.md"], 1]);
});
