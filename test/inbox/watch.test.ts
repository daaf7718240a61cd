import assert from "node:assert/strict";
import { realpathSync, renameSync, rmSync, utimesSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { watchInbox } from "../../lib/inbox/watch.ts";
import { fileNameOf, newMessageId } from "../../lib/message/id.ts";
import { mockFs, systemError } from "../support/mock-fs.ts";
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

/** Watches a new inbox with watchers that report only what the test tells them to. */
async function watchedByHand(t) {
  const project = new Project(scratch(t)).withInbox();
  const [watchers, changes] = [[], []];
  mockFs(t, "watch", (watch, path, options, listener) => {
    const watcher = watch(path, options, () => {});
    if (realpathSync(path) === project.inbox) watchers.push(Object.assign(watcher, { listener }));
    return watcher;
  });
  const stop = new AbortController();
  t.after(() => stop.abort());
  await watchInbox(project.inbox, stop.signal, { changed: (afterMs) => changes.push(afterMs), failed: assert.fail });
  await until(() => watchers.length > 0);
  const changesAfter = (name) => {
    changes.length = 0;
    watchers.at(-1).listener("rename", name);
    return [...changes];
  };
  return { project, watchers, changesAfter };
}

test("an event asks for a listing when its file could be ready, and for none if the file has gone", async (t) => {
  const { project, changesAfter } = await watchedByHand(t);
  const posted = fileNameOf(newMessageId(Date.now()).id);
  const future = new Date(Date.now() + 60_000);
  for (const name of ["dropped.md", posted]) utimesSync(project.drop(name), future, future);
  assert.deepEqual(["dropped.md", posted, "claimed.md"].map(changesAfter), [[10], [0], []]);
});

test("a watcher that breaks, as on Windows when its folder is removed, is replaced without a warning", async (t) => {
  const { watchers } = await watchedByHand(t);
  watchers[0].emit("error", systemError("EPERM", "operation not permitted"));
  await until(() => watchers.length > 1);
  assert.equal(watchers.length, 2);
});
