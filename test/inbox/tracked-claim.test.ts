import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import { SYSTEM_CLOCK } from "../../lib/delivery/clock.ts";
import { GitIndex } from "../../lib/inbox/git.ts";
import { needs } from "../support/platform.ts";
import { commitAll, git, Project, scratch, write } from "../support/scratch.ts";
import { simulate } from "../support/simulated.ts";

test("a dead session's claim that git tracks is held, and not put back into the inbox", needs("git"), async (t) => {
  const w = simulate(t);
  const first = await w.start();
  first.stores = false;
  await first.woken(() => w.drop("planted.md"));
  await first.kill();
  commitAll(w.project.dir);
  const second = await w.start();
  await w.until(() => second.runs.length + second.notices.length > 0, 1000);
  assert.deepEqual([second.runs, w.project.claims().length], [[], 1]);
  assert.match(second.notices[0], /planted\.md: git tracks its claim/);
});

for (const [spelling, committed, asked] of [
  ["in another case", ".claude-inbox/.READ/.Claims/1/task.md", join(".read", ".claims", "1", "task.md")],
  ["by the inbox's short name on NTFS", "CLAUDE~1/task.md", "task.md"],
]) {
  test(`a file that git tracks ${spelling} counts as tracked`, needs("git"), async (t) => {
    const project = new Project(scratch(t)).withInbox();
    git(project.dir, "init");
    const blob = git(project.dir, "hash-object", "-w", write(join(project.dir, "blob"), "text")).trim();
    git(project.dir, "update-index", "--add", "--cacheinfo", `100644,${blob},${committed}`);
    const { tracks } = await new GitIndex(project.inbox, SYSTEM_CLOCK).view();
    assert.deepEqual([tracks(asked), tracks("other.md")], [true, false]);
  });
}
