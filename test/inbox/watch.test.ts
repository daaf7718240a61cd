import assert from "node:assert/strict";
import { renameSync, rmSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { watchInbox } from "../../lib/inbox/watch.ts";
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
