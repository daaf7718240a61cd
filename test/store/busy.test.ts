// Files that a virus scanner or a reader has open. On Windows the files are really opened, and elsewhere its errors are imitated.
import assert from "node:assert/strict";
import { closeSync, openSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { O_EXCLUSIVE } from "../../lib/store/platform/files.ts";
import { mockFs, named, systemError } from "../support/mock-fs.ts";
import { IS_WINDOWS } from "../support/platform.ts";
import { visibleIn } from "../support/scratch.ts";
import { simulate } from "../support/simulated.ts";

/** Keeps a file open as a scanner or as a reader does, and returns the function that closes it. */
function holdOpen(t, path, { isShared }) {
  if (IS_WINDOWS) return closeSync.bind(undefined, openSync(path, isShared ? "r" : O_EXCLUSIVE));
  return mockFs(t, isShared ? "renameSync" : "openSync", (real, ...args) => {
    if (named(args[isShared ? 1 : 0]) === path) throw systemError(isShared ? "EPERM" : "EBUSY", "the file is open");
    return real(...args);
  });
}

test("a waiting file that is locked for 4 s is not reported as held, and arrives once", async (t) => {
  const w = simulate(t);
  w.drop("a.md");
  const close = holdOpen(t, join(w.project.inbox, "a.md"), { isShared: false });
  const agent = await w.start();
  await agent.idle(4000);
  assert.deepEqual(await w.states(), [["a.md", "waiting", "open"]]);
  close();
  await agent.idle(3000);
  assert.deepEqual([w.timesHeard("text of a.md"), agent.notices], [1, []]);
});

test("a session whose record a reader has open is shown as working once the reader has closed it", async (t) => {
  const w = simulate(t, { sweepSeconds: 600 });
  const agent = await w.start();
  await agent.idle(1000);
  const { dir } = w.openHome().records("peers");
  const close = holdOpen(t, join(dir, visibleIn(dir)[0]), { isShared: true });
  await agent.type();
  await w.clock.advance(1000);
  close();
  await w.clock.advance(2000);
  assert.deepEqual([w.peer().state, agent.notices], ["working", []]);
});

test("prune waits for a reader that has the journal open", async (t) => {
  const w = simulate(t);
  await w.cli(["send", ".", "hello"]);
  w.clock.after(500, holdOpen(t, w.openHome().ledger.journal.path, { isShared: true }));
  const { status, stderr } = await w.cli(["prune", "--older-than", "30d"]);
  assert.deepEqual([status, stderr, (await w.json(["log"])).length], [0, "", 1]);
});

test("a send whose new file a scanner holds for a moment arrives, and is recorded once", async (t) => {
  const w = simulate(t);
  const restores = ["renameSync", "unlinkSync"].map((name) =>
    mockFs(t, name, (real, path, ...more) => {
      if (path.endsWith(".md.tmp")) throw systemError("EBUSY", "the file is open");
      return real(path, ...more);
    }),
  );
  for (const restore of restores) w.clock.after(500, restore);
  const { status } = await w.cli(["send", ".", "hello"]);
  assert.deepEqual([status, w.project.waiting().length, w.openHome().ledger.journal.since(0).length], [0, 1, 1]);
});
