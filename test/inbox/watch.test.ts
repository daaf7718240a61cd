import assert from "node:assert/strict";
import { renameSync, rmSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { watchInbox } from "../../lib/inbox/watch.ts";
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
