import assert from "node:assert/strict";
import { renameSync, rmSync, utimesSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { watchInbox } from "../../lib/inbox/watch.ts";
import { fileNameOf, newMessageId } from "../../lib/message/id.ts";
import { mockFs } from "../support/mock-fs.ts";
import { seeded } from "../support/random.ts";
import { Project, scratch } from "../support/scratch.ts";
import { sleep, until } from "../support/wait.ts";

test("the watcher never goes deaf, however quickly the inbox is replaced", async (t) => {
  const random = seeded(1);
  const project = new Project(scratch(t));
  const stop = new AbortController();
  const [seen, failures] = [new Set(), []];
  await watchInbox(project.inbox, stop.signal, {
    changed: () => project.waiting().map((name) => seen.add(name)),
    failed: (cause) => failures.push(cause),
  });
  for (let round = 0; round < 100; round++) {
    for (const name of [`${round}-first`, `${round}-second`]) {
      project.drop(name);
      await until(() => seen.has(name));
    }
    if (random.chance(0.3)) renameSync(project.inbox, join(project.dir, `moved-${round}`));
    else rmSync(project.inbox, { recursive: true });
    if (random.chance(0.7)) await sleep(random.below(4));
  }
  stop.abort();
  assert.deepEqual([seen.size, failures], [200, []]);
});

for (const hasInbox of [true, false]) {
  test(`a watcher that misses its first moments, as on macOS, still sees ${hasInbox ? "a file" : "an inbox"} that came then`, async (t) => {
    const project = new Project(scratch(t));
    if (hasInbox) project.withInbox();
    mockFs(t, "watch", (watch, path, options) => watch(path, options, () => {}));
    const stop = new AbortController();
    t.after(() => stop.abort());
    const listings = [];
    await watchInbox(project.inbox, stop.signal, {
      changed: () => listings.push(project.waiting()),
      failed: assert.fail,
    });
    await until(() => listings.length > 0);
    project.drop("a.md");
    await until(() => listings.flat().includes("a.md"));
    assert.deepEqual(listings[0], []);
  });
}

test("an event asks for a listing when its file could be ready, and for none if the file has gone", async (t) => {
  const project = new Project(scratch(t)).withInbox();
  const changes = [];
  let raise = null;
  mockFs(t, "watch", (watch, path, options, listener) => {
    if (path.endsWith(".claude-inbox")) raise = listener;
    return watch(path, options, () => {});
  });
  const stop = new AbortController();
  t.after(() => stop.abort());
  await watchInbox(project.inbox, stop.signal, { changed: (afterMs) => changes.push(afterMs), failed: assert.fail });
  await until(() => raise);
  const changesAfter = (name) => {
    changes.length = 0;
    raise("rename", name);
    return [...changes];
  };
  const { id, sentAt: future } = newMessageId(Date.now() + 60_000);
  const posted = fileNameOf(id);
  for (const name of ["new.md", posted]) utimesSync(project.drop(name), future, future);
  utimesSync(project.drop("old.md"), 1, 1);
  assert.deepEqual(["new.md", "old.md", posted, "claimed.md"].map(changesAfter), [[10], [0], [0], []]);
});
