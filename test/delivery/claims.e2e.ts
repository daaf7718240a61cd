import assert from "node:assert/strict";
import { readFileSync, renameSync, rmSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { commitAll, git, write } from "../support/scratch.ts";
import { until } from "../support/wait.ts";
import { world } from "../support/world.ts";

/** Starts a pi whose first batch, a.md, stays in another extension's `input` handler until `letThrough`. */
async function withBatchInFlight(t, prepare = () => undefined) {
  const w = await world(t, { settings: { sweepSeconds: 0.1 } });
  const letThrough = w.gateInput();
  commitAll(w.project.dir);
  const pi = await w.pi({ env: prepare(w) });
  w.project.drop("a.md");
  await until(() => w.project.claims().length === 1 && w.project.waiting().length === 0);
  return { w, pi, letThrough };
}

async function assertStoredOnce(w) {
  await until(() => w.project.read().includes("a.md"));
  await w.flush();
  assert.equal(w.timesStored("text of a.md"), 1);
}

test("a claim is in format 2, and names the agent's process and transcript", async (t) => {
  const { w, pi } = await withBatchInFlight(t);
  const record = JSON.parse(
    readFileSync(join(w.project.archive, ".claims", w.project.claims()[0], ".owner.json"), "utf8"),
  );
  const transcript = { format: "pi", path: (await pi.state()).sessionFile, offset: 0 };
  assert.deepEqual([record.version, record.owner.pid, record.transcript], [2, pi.process.pid, transcript]);
});

for (const [name, away, back] of [
  [
    "git stash -a and pop",
    ({ project }) => git(project.dir, "stash", "-a"),
    ({ project }) => git(project.dir, "stash", "pop"),
  ],
  [
    "renaming the project and back",
    (w) => renameSync(w.project.dir, join(w.home, "away")),
    (w) => renameSync(join(w.home, "away"), w.project.dir),
  ],
]) {
  test(`${name} during a delivery doubles nothing`, async (t) => {
    const { w, pi, letThrough } = await withBatchInFlight(t);
    away(w);
    letThrough();
    await w.request("a.md");
    await pi.idle();
    back(w);
    await assertStoredOnce(w);
  });
}

test("claims that cannot be listed just after /reload are still taken to be in flight", async (t) => {
  const { w, pi, letThrough } = await withBatchInFlight(t, (w) =>
    w.patchFs(`const { opendirSync } = fs;
      fs.opendirSync = (path, ...rest) => {
        if (!named(path).endsWith(".claims")) return opendirSync(path, ...rest);
        if (fs.existsSync(${JSON.stringify(join(w.home, "failing"))})) throw Object.assign(new Error("EMFILE: too many open files"), { code: "EMFILE" });
        fs.appendFileSync(${JSON.stringify(join(w.home, "sweeps"))}, "x");
        return opendirSync(path, ...rest);
      }`),
  );
  const flag = write(join(w.home, "failing"), "");
  await pi.reload();
  await pi.notice(/EMFILE/);
  const sweeps = write(join(w.home, "sweeps"), "");
  rmSync(flag);
  await until(() => readFileSync(sweeps).length > 3);
  letThrough();
  await assertStoredOnce(w);
});

test("/inbox release puts a batch back although its receipt cannot be checked", async (t) => {
  const w = await world(t);
  w.extension(
    "swallow",
    `export default (pi) => { let count = 0; pi.on("input", () => (++count === 2 ? { action: "handled" } : undefined)); };`,
  );
  const pi = await w.pi();
  await pi.prompt("creates the session file");
  await pi.idle();
  w.project.drop("a.md");
  await until(() => w.project.claims().length === 1 && w.project.waiting().length === 0);
  rmSync((await pi.state()).sessionFile);
  await pi.notice(/a\.md: its receipt cannot be checked/);
  assert.match(await pi.command("/inbox release a.md"), /Released a\.md/);
  await w.request("text of a.md");
});

test("a dead owner's claim whose transcript has an unknown format is held", async (t) => {
  const { w, pi, letThrough } = await withBatchInFlight(t);
  await pi.kill();
  const path = join(w.project.archive, ".claims", w.project.claims()[0], ".owner.json");
  write(path, readFileSync(path, "utf8").replace('"format":"pi"', '"format":"later"'));
  letThrough();
  await (await w.pi()).notice(/a\.md: .*does not know the transcript format "later"/);
  assert.equal(w.timesStored("a.md"), 0);
});
