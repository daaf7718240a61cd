// A repository's settings lie in the project's folder, so they are a stranger's input like the mail itself.

import assert from "node:assert/strict";
import { chmodSync, existsSync, symlinkSync } from "node:fs";
import { delimiter, join } from "node:path";
import { test } from "node:test";
import { SYSTEM_CLOCK } from "../../lib/delivery/clock.ts";
import { branchAt, GitIndex, repositoryOf } from "../../lib/inbox/git.ts";
import { needs } from "../support/platform.ts";
import { commitAll, git, Project, scratch, write } from "../support/scratch.ts";

function useReftableGit(t) {
  const { PATH, REFTABLE_GIT } = process.env;
  if (REFTABLE_GIT) process.env.PATH = REFTABLE_GIT + delimiter + PATH;
  t.after(() => Object.assign(process.env, { PATH }));
}

for (const [which, choose] of Object.entries({ "the machine's git": () => {}, "a recent git": useReftableGit })) {
  test(`planted settings make ${which} start no program`, needs("sh"), async (t) => {
    choose(t);
    const dir = scratch(t);
    const project = new Project(join(dir, "project"));
    commitAll(project.dir);
    project.drop("a.md");
    const program = write(join(dir, "planted"), `#!/bin/sh\ntouch ${join(dir, "ran")}\n`);
    chmodSync(program, 0o755);
    const settings = {
      "core.repositoryformatversion": "1",
      "extensions.partialClone": "origin",
      "remote.origin.url": dir,
      "remote.origin.promisor": "true",
      "remote.origin.uploadpack": program,
      "protocol.allow": "always",
      "core.pager": program,
      "core.fsmonitor": program,
    };
    for (const setting of Object.entries(settings)) git(project.dir, "config", ...setting);
    write(join(project.dir, ".git", "ORIG_HEAD"), `${"1".repeat(40)}\n`);
    const view = await new GitIndex(project.inbox, SYSTEM_CLOCK).view();
    assert.deepEqual([existsSync(join(dir, "ran")), view.state, view.tracks("a.md")], [false, "known", false]);
  });
}

function reftableProject(t) {
  useReftableGit(t);
  const project = new Project(join(scratch(t), "project"));
  git(project.dir, "init", "--ref-format=reftable");
  commitAll(project.dir);
  return project;
}

test("with reftable, a pulled file still counts as tracked after a reset", needs("sh"), async (t) => {
  const project = reftableProject(t);
  project.drop("pulled.md");
  commitAll(project.dir);
  git(project.dir, "reset", "HEAD~1");
  assert.deepEqual(["pulled.md", "own.md"].map((await new GitIndex(project.inbox, SYSTEM_CLOCK).view()).tracks), [
    true,
    false,
  ]);
});

test(
  "with reftable, a checkout and its worktree have their branches, and a detached one has none",
  needs("sh"),
  (t) => {
    const { dir } = reftableProject(t);
    git(dir, "worktree", "add", "-b", "feat/pay", "../pay");
    assert.deepEqual([dir, join(dir, "..", "pay")].map(branchAt), ["main", "feat/pay"]);
    git(dir, "switch", "-c", "next");
    assert.equal(branchAt(dir), "next");
    git(dir, "switch", "--detach");
    assert.equal(branchAt(dir), undefined);
  },
);

test("a .git that is a link to itself is no repository", needs("links"), (t) => {
  const dir = scratch(t);
  symlinkSync(".git", join(dir, ".git"));
  assert.notEqual(repositoryOf(dir)?.root, dir);
});
