// First-wins on Windows, where two renames of one file can both succeed. Wine hides that, so these tests model it.
import assert from "node:assert/strict";
import { once } from "node:events";
import { lstatSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { test } from "node:test";
import { discard } from "../../lib/inbox/archive.ts";
import { newDeliveryId } from "../../lib/store/claims.ts";
import { statOf } from "../../lib/store/door.ts";
import { digest } from "../../lib/store/files.ts";
import { thisProcess } from "../../lib/store/owner.ts";
import { flushed } from "../../lib/store/platform/flush.ts";
import { put } from "../../lib/store/put.ts";
import { Spool } from "../../lib/store/spool.ts";
import { mockFs, named } from "../support/mock-fs.ts";
import { idleProcess } from "../support/platform.ts";
import { Project, scratch, write } from "../support/scratch.ts";

const parcel = { key: "key", name: "a.md", bytes: Buffer.from("text"), mtime: new Date() };

function setUp(t) {
  const project = new Project(scratch(t)).withInbox();
  const spool = new Spool(project.inbox);
  const claim = () => {
    const stats = statOf(join(project.inbox, "a.md"));
    const record = { id: newDeliveryId(), at: Date.now(), owner: thisProcess() };
    return stats && spool.claim(record, [{ name: "a.md", stats }], () => {})?.claim;
  };
  return { project, spool, claim, cancel: () => discard(spool, "a.md") };
}

function unlessBusy(action) {
  try {
    return action();
  } catch (error) {
    assert.equal(error.code, "EBUSY");
  }
}

/**
 * The next rename of `a.md` works as on Windows: it opens the file, and then moves whatever it has opened, from wherever that
 * is by then. The rival runs in between. Returns a function that gives the rival's result.
 */
function raceNextRename(t, { dir }, rival) {
  const results = [];
  const restore = mockFs(t, "renameSync", (rename, from, to) => {
    if (basename(from) !== "a.md") return rename(from, to);
    const { ino } = lstatSync(from);
    const destination = named(to);
    restore();
    results.push(unlessBusy(rival));
    const paths = readdirSync(dir, { recursive: true }).map((name) => join(dir, name));
    rename(
      paths.find((path) => lstatSync(path).ino === ino),
      destination,
    );
  });
  return () => results[0];
}

for (const first of ["claim", "cancel"]) {
  for (const second of ["claim", "cancel"]) {
    test(`of a ${first} and a ${second} whose renames would both succeed, only one wins`, (t) => {
      const moves = setUp(t);
      moves.project.drop("a.md");
      const rivalsResult = raceNextRename(t, moves.project, moves[second]);
      assert.deepEqual([!!moves[first](), !!rivalsResult()], [true, false]);
    });
  }
}

test("a second bringer of a message cannot pull it back out of a claim", (t) => {
  const { project, spool, claim } = setUp(t);
  const rivalsClaim = raceNextRename(t, project, () => put(spool, parcel, Date.now()) && claim());
  put(spool, parcel, Date.now());
  assert.equal([rivalsClaim(), claim()].filter(Boolean).length, 1);
});

test("a token that a killed process has left holds nothing up, and is cleared", async (t) => {
  const { project, claim } = setUp(t);
  const child = idleProcess();
  const owner = { ...thisProcess(), pid: child.pid, started: "" };
  write(join(project.archive, `.turn-${digest("a.md")}-0`), JSON.stringify({ version: 1, owner }));
  project.drop("a.md");
  assert.equal(claim(), undefined);
  child.kill("SIGKILL");
  await once(child, "exit");
  assert.deepEqual(claim().names, ["a.md"]);
  assert.deepEqual(readdirSync(project.archive).sort(), [".claims", ".gitignore"]);
});

test("a message that a power loss has emptied is made whole when its sender comes again", async (t) => {
  const { project, spool } = setUp(t);
  put(spool, parcel, Date.now());
  await flushed();
  writeFileSync(join(project.inbox, "a.md"), "");
  put(spool, parcel, Date.now());
  assert.equal(readFileSync(join(project.inbox, "a.md"), "utf8"), "text");
});
