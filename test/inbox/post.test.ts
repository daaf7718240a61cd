import assert from "node:assert/strict";
import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, symlinkSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { test } from "node:test";
import { setImmediate } from "node:timers/promises";
import { openHome } from "../../lib/ledger/home.ts";
import { scriptOutbox } from "../../lib/post/script-sender.ts";
import { mockFs, systemError } from "../support/mock-fs.ts";
import { needs } from "../support/platform.ts";
import { commitAll, git, Project, scratch } from "../support/scratch.ts";
import { until } from "../support/wait.ts";

async function post(project, { subject }, message) {
  const home = openHome([], assert.fail, join(project, "..", `${basename(project)}-agent`));
  return scriptOutbox(home, { cwd: project, name: "ci" })
    .send(project, { subject, message })
    .then(([sent]) => sent)
    .finally(() => rmSync(dirname(home.stateDir), { recursive: true, force: true }));
}

test(
  "a posted message stays out of git status, and a .gitignore of the user's is kept, even an empty one",
  needs("git"),
  async (t) => {
    const [fresh, own] = [new Project(scratch(t)), new Project(scratch(t))];
    commitAll(fresh.dir);
    const { id, path } = await post(fresh.dir, { subject: "hi" }, "text");
    assert.equal(readFileSync(path, "utf8"), `---\nid: ${id}\nfrom: ci\nsender: script\nsubject: hi\n---\ntext`);
    assert.equal(git(fresh.dir, "status", "--porcelain"), "");
    const rules = own.drop(".gitignore", "");
    await post(own.dir, {}, "text");
    assert.equal(readFileSync(rules, "utf8"), "");
  },
);

test("an empty or oversized message is refused before anything is created", async (t) => {
  const project = new Project(scratch(t));
  await assert.rejects(() => post(project.dir, {}, " \n"), /empty/);
  await assert.rejects(() => post(project.dir, {}, "é".repeat(5 * 1024 * 1024 + 1)), /limit of 10 MiB/);
  await assert.rejects(() => post(project.dir, { subject: "x".repeat(501) }, "text"), /limit of 500/);
  assert.equal(existsSync(project.inbox), false);
});

test("nothing is written through an inbox that is a symlink", needs("links"), async (t) => {
  const project = new Project(scratch(t));
  mkdirSync(join(project.dir, "elsewhere"));
  symlinkSync("elsewhere", project.inbox);
  await assert.rejects(() => post(project.dir, {}, "text"), /Nothing was sent.*symlink/);
  assert.deepEqual(readdirSync(project.inbox), []);
});

test("a send that fails halfway leaves no partial file", async (t) => {
  const project = new Project(scratch(t));
  mockFs(t, "futimesSync", () => assert.fail("ENOSPC: no space left on device"));
  await assert.rejects(() => post(project.dir, {}, "text"), /Nothing was sent.*ENOSPC/);
  assert.deepEqual(readdirSync(project.inbox), [".gitignore"]);
});

test(
  "a message can be delivered while it is being flushed, and its send returns only afterwards",
  needs("flushes"),
  async (t) => {
    const project = new Project(scratch(t));
    const flush = Promise.withResolvers();
    mockFs(t, "fsync", (fsync, fd, done) => flush.promise.then(() => fsync(fd, done)));
    const sending = post(project.dir, {}, "text");
    await until(() => project.waiting().length === 1);
    assert.equal(await Promise.race([sending, setImmediate("still waiting")]), "still waiting");
    flush.resolve();
    assert.equal(basename((await sending).path), project.waiting()[0]);
  },
);

test("a send whose flush fails does not claim that nothing was sent", needs("flushes"), async (t) => {
  const project = new Project(scratch(t));
  mockFs(t, "fsync", (_, _fd, done) => done(systemError("EIO", "i/o error")));
  await assert.rejects(() => post(project.dir, {}, "text"), /It may have arrived.*EIO/);
});

test("a message is flushed only once it has its real name", needs("flushes"), async (t) => {
  const project = new Project(scratch(t));
  const flushedAs = [];
  mockFs(t, "fsync", (fsync, fd, done) => flushedAs.push(...project.waiting()) + fsync(fd, done));
  const { path } = await post(project.dir, {}, "text");
  assert.deepEqual(flushedAs, [basename(path)]);
});
