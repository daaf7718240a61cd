// Late bytes, when a real process is killed or a real writer races with the claim.
import assert from "node:assert/strict";
import { closeSync, openSync, writeFileSync, writeSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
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

for (const [when, pattern] of [
  ["before its step is won", /\.seen\/draft-[\w-]+$/],
  ["before it reaches the inbox", /\.seen\/\w+\/.*\.md$/],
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
