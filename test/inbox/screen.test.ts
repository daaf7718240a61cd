import assert from "node:assert/strict";
import { appendFileSync, symlinkSync, utimesSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { SYSTEM_CLOCK, steadyNow } from "../../lib/delivery/clock.ts";
import { GitIndex } from "../../lib/inbox/git.ts";
import { quietFor, screenOrigin, screenProgress } from "../../lib/inbox/screen.ts";
import { describeReason } from "../../lib/ledger/wording.ts";
import { fileNameOf, isPostedWhole, newMessageId } from "../../lib/message/id.ts";
import { statOf } from "../../lib/store/door.ts";
import { needs } from "../support/platform.ts";
import { commitAll, git, Project, scratch, write } from "../support/scratch.ts";

const around = { uid: 1000, git: { state: "known", tracks: () => false } };
const file = (stats) => ({ name: "a", stats: { isFile: () => true, uid: 1000, size: 1, mtimeMs: 0, ...stats } });

test("our files and root's pass, and another user's are held", () => {
  assert.deepEqual(
    [1000, 0, 1001].map((uid) => screenOrigin(file({ uid }), around)?.kind),
    [undefined, undefined, "hold"],
  );
});

test("a file waits longer when its writer would be hidden from us", () => {
  assert.equal(screenProgress(file(), 100, 1000), undefined);
  assert.equal(screenProgress(file({ uid: 0 }), 100, 1000).retryMs, 900);
});

test("a file dated in the future waits only a moment", (t) => {
  t.mock.method(performance, "now", () => 5000);
  const future = file({ mtimeMs: 9e12 });
  const futureSeen = (agoMs) =>
    screenProgress(future, quietFor({ ...future, seenAt: steadyNow() - agoMs }, SYSTEM_CLOCK), 1000);
  assert.equal(futureSeen(0).kind, "wait");
  assert.equal(futureSeen(100), undefined);
});

test("our sender's file needs no wait, unless it has been written to since", (t) => {
  const { id, sentAt } = newMessageId(Date.now());
  const name = fileNameOf(id);
  const path = write(join(scratch(t), name), "text");
  const verdict = () => {
    const stats = statOf(path);
    return screenProgress({ name, stats, isWhole: isPostedWhole(name, stats) }, 0, stats.uid)?.kind;
  };
  utimesSync(path, sentAt, sentAt);
  assert.equal(verdict(), undefined);
  appendFileSync(path, "more");
  utimesSync(path, sentAt, new Date(sentAt.getTime() + 4));
  assert.equal(verdict(), "wait");
});

test("git's view follows the index, from a subfolder and in a worktree", needs("git", "links"), async (t) => {
  const root = scratch(t);
  const project = new Project(join(root, "repo", "packages", "web"));
  project.drop("tracked é.md");
  commitAll(join(root, "repo"));
  project.drop("later.md");
  const index = new GitIndex(project.inbox, SYSTEM_CLOCK);
  const tracked = async (of) => ["tracked é.md", "later.md"].filter((await of.view()).tracks);
  assert.deepEqual(await tracked(index), ["tracked é.md"]);
  git(project.inbox, "add", "later.md");
  assert.deepEqual(await tracked(index), ["tracked é.md", "later.md"]);

  git(project.dir, "worktree", "add", join(root, "tree"));
  symlinkSync(join(root, "tree", "packages", "web"), join(root, "link"));
  const inWorktree = new GitIndex(join(root, "link", ".claude-inbox"), SYSTEM_CLOCK);
  assert.deepEqual(await tracked(inWorktree), ["tracked é.md"]);
  write(join(root, "repo", ".git", "worktrees", "tree", "index.lock"), "");
  assert.equal((await inWorktree.view()).state, "locked");
});

test("when git cannot answer, mail is held with git's complaint", needs("git"), async (t) => {
  const project = new Project(scratch(t));
  project.drop("a");
  commitAll(project.dir);
  write(join(project.dir, ".git", "index"), "damaged");
  const verdict = screenOrigin(file(), { ...around, git: await new GitIndex(project.inbox, SYSTEM_CLOCK).view() });
  assert.equal(verdict.kind, "hold");
  assert.match(describeReason(verdict.reason), /git could not say.*index/);
});

test("a repository cannot hide its files by dressing the inbox as a bare repository", needs("git"), async (t) => {
  const project = new Project(scratch(t));
  project.drop("planted.md");
  project.drop("HEAD", "ref: refs/heads/main\n");
  for (const name of ["objects/keep", "refs/keep"]) project.drop(name);
  commitAll(project.dir);
  assert.equal((await new GitIndex(project.inbox, SYSTEM_CLOCK).view()).tracks("planted.md"), true);
});

test("an inbox that is a repository of its own is asked too", needs("git"), async (t) => {
  const project = new Project(scratch(t));
  project.drop("planted.md");
  commitAll(project.inbox);
  assert.deepEqual(["planted.md", "real.md"].map((await new GitIndex(project.inbox, SYSTEM_CLOCK).view()).tracks), [
    true,
    false,
  ]);
});
