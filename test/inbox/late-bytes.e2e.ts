import assert from "node:assert/strict";
import {
  appendFileSync,
  closeSync,
  openSync,
  readdirSync,
  readFileSync,
  utimesSync,
  writeFileSync,
  writeSync,
} from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { write } from "../support/scratch.ts";
import { until } from "../support/wait.ts";
import { world } from "../support/world.ts";

/** Turns the search for open writers off. */
const BLIND =
  'const { readdirSync } = fs; fs.readdirSync = (path, ...rest) => (path === "/proc" ? [] : readdirSync(path, ...rest))';
const skip = process.platform !== "linux" && "the search is turned off by hiding /proc";

/** Drops `A` through a descriptor that stays open, and waits until a blind pi has archived it. */
async function deliveredWhileOpen(t, patch = "") {
  const w = await world(t, { settings: { sweepSeconds: 3600 } });
  const pi = await w.pi({ env: w.patchFs(`${BLIND}; ${patch}`) });
  const fd = openSync(w.project.drop("f", ""), "a");
  t.after(() => closeSync(fd));
  writeSync(fd, "line-A\n");
  await until(() => w.project.read().includes("f") && w.project.claims().length === 0);
  return { w, pi, fd };
}

async function assertEachOnce(w, ...lines) {
  await until(() => lines.every((line) => w.timesStored(line) > 0));
  await w.flush();
  assert.deepEqual(
    lines.map((line) => w.timesStored(line)),
    lines.map(() => 1),
  );
}

test("bytes written after the claim arrive once, each time, as a continuation", { skip }, async (t) => {
  const { w, fd } = await deliveredWhileOpen(t);
  writeSync(fd, "line-B\n");
  assert.match((await w.request("line-B")).last, /^\[inbox\] f \(continued\)\nline-B\n\n\[delivery/);
  writeSync(fd, "---\nto: nobody\n---\nline-C\n");
  await assertEachOnce(w, "line-A", "line-B", "f (continued)\n---\nto: nobody\n---\nline-C");
});

test("late bytes that come while nobody runs go to one of the next sessions", { skip }, async (t) => {
  const { w, pi, fd } = await deliveredWhileOpen(t);
  await pi.kill();
  writeSync(fd, "line-B\n");
  await Promise.all([1, 2, 3].map(() => w.pi({ env: w.patchFs(BLIND) })));
  await assertEachOnce(w, "line-A", "line-B");
});

for (const [when, pattern] of [
  ["before its step is won", /-draft-[\w-]+$/],
  ["before it reaches the inbox", /-0-0\/.*\.md$/],
]) {
  test(`a continuation survives kill -9 ${when}`, { skip }, async (t) => {
    const die = `const { renameSync } = fs; fs.renameSync = (from, to) => (${pattern}.test(named(from)) ? process.kill(process.pid, "SIGKILL") : renameSync(from, to))`;
    const { w, pi, fd } = await deliveredWhileOpen(t, die);
    writeSync(fd, "line-B\n");
    await pi.exited;
    await w.pi({ env: w.patchFs(BLIND) });
    await assertEachOnce(w, "line-A", "line-B");
  });
}

test("appends that race with the claim, and writes through a hard link, all arrive once", async (t) => {
  const w = await world(t, { settings: { sweepSeconds: 3600 } });
  await w.pi();
  await w.flush();
  const pauses = [0, 5, 8, 10, 11, 12, 14, 17, 20, 30];
  const races = pauses.map((ms) => `echo A${ms}. >f${ms}; sleep ${ms / 1000}; (sleep 0.2; echo B${ms}.) >>f${ms}`);
  const linked = "touch ../o; ln ../o linked; { echo link-A; sleep 1; echo link-B; } >../o";
  await w.run(["sh", "-c", [...races, linked].join("\n")], { cwd: w.project.inbox });
  await assertEachOnce(w, ...pauses.flatMap((ms) => [`A${ms}.`, `B${ms}.`]), "link-A", "link-B");
  writeFileSync(join(w.project.dir, "o"), "rewritten from its start\n");
  await assertEachOnce(w, "rewritten from its start", "link-A");
});

test("a file that is delivered again is continued only once", { skip }, async (t) => {
  const { w, pi, fd } = await deliveredWhileOpen(t);
  await pi.command("/inbox again f");
  await until(() => w.timesStored("line-A") === 2 && w.project.claims().length === 0);
  writeSync(fd, "line-B\n");
  await assertEachOnce(w, "line-B");
});

test("a file is followed for an hour after its last write, and bytes from before then are never dropped", async (t) => {
  const w = await world(t);
  const first = await w.pi();
  for (const name of ["quiet", "grown"]) w.project.drop(name);
  await until(() => w.project.read().length === 2 && w.project.claims().length === 0);
  await first.kill();
  const followed = join(w.project.archive, ".followed");
  appendFileSync(join(w.project.archive, "grown"), "line-B\n");
  for (const path of readdirSync(followed).map((name) => join(followed, name))) {
    utimesSync(write(path, readFileSync(path, "utf8").replace(/"at":\d+/, '"at":1')), 1, 1);
  }
  for (const name of ["quiet", "grown"]) utimesSync(join(w.project.archive, name), 1, 1);
  const old = readdirSync(followed);
  const second = await w.pi();
  await w.request("line-B");
  await until(() => w.project.read().length === 3 && w.project.claims().length === 0);
  await second.kill();
  await w.pi();
  await until(() => !readdirSync(followed).some((name) => old.includes(name)));
  await assertEachOnce(w, "line-B", "text of quiet", "text of grown");
});

test("a file that a background process holds open shows who, and goes after a quiet time or when asked for", async (t) => {
  const w = await world(t);
  const pi = await w.pi();
  await w.flush();
  const { stdout } = await w.run(
    ["sh", "-c", "for name in a b; do (echo text-$name; sleep 600 2>&1 3>&- & echo $! >&3) 3>&1 >$name.md; done"],
    { cwd: w.project.inbox },
  );
  const pids = stdout.trim().split("\n").map(Number);
  t.after(() => pids.map((pid) => process.kill(pid)));
  await until(async () =>
    new RegExp(`a\\.md.*open for writing, by sleep \\(pid ${pids[0]}\\)`).test(await pi.command("/inbox status")),
  );
  assert.match((await w.cli(["doctor"])).stdout, /a\.md: it is still open for writing, by sleep.*\/inbox deliver/);
  await pi.command("/inbox deliver a.md");
  await w.request("text-a");
  const halfAMinuteAgo = new Date(Date.now() - 31_000);
  utimesSync(join(w.project.inbox, "b.md"), halfAMinuteAgo, halfAMinuteAgo);
  await assertEachOnce(w, "text-a", "text-b");
});
