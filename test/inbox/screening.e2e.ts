import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import {
  appendFileSync,
  chownSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  rmSync,
  statSync,
  symlinkSync,
  truncateSync,
  utimesSync,
  writeFileSync,
} from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { thisProcess } from "../../lib/store/owner.ts";
import { commitAll, git, write } from "../support/scratch.ts";
import { until } from "../support/wait.ts";
import { world } from "../support/world.ts";

test("any name is delivered with its text cleaned, and dot-files, folders and temporary files are ignored", async (t) => {
  const w = await world(t);
  const odd = ["-rf", "no extension", "日本語 🎉.txt", "$(touch x);'\".md", `${"n".repeat(252)}.md`, "photo.png"];
  for (const name of odd) w.project.drop(name);
  w.project.drop("two\nlines\x1b[31m.md", "\ufeff/new\r\n\x1b[32mgreen\x1b[0m\x07\r\n");
  for (const name of [".hidden", "folder/inner.md", "a.md~", "b.crdownload"]) w.project.drop(name, "ignored");
  const pi = await w.pi();
  await w.flush();
  assert.deepEqual(
    odd.map((name) => w.timesStored(`[inbox] ${name}\ntext of ${name}\n`)),
    [1, 1, 1, 1, 1, 1],
  );
  assert.equal(w.timesStored("[inbox] two lines.md\n/new\ngreen\n\n"), 1);
  assert.equal(w.timesStored("ignored"), 0);
  assert.deepEqual(w.project.waiting(), ["a.md~", "b.crdownload", "folder"]);
  assert.deepEqual(pi.notices, []);
});

const skip = process.platform !== "linux" && "other systems refuse such a name";

test("a file whose name is not UTF-8 is reported", { skip }, async (t) => {
  const w = await world(t);
  mkdirSync(w.project.inbox);
  writeFileSync(Buffer.from(`${w.project.inbox}/caf\xe9.md`, "latin1"), "its name is Latin-1");
  const pi = await w.pi();
  await w.flush();
  assert.match(pi.notices.join("|"), /^inbox: The name of .*caf\ufffd\.md is not UTF-8\. Rename it\.$/);
});

test("binary, long and huge files go by reference to a path that holds them", async (t) => {
  const w = await world(t);
  write(join(w.project.archive, "long.log"), "an older namesake");
  w.project.drop("binary.bin", Buffer.from([0xff, 0xfe, 0, 1]));
  w.project.drop("long.log", `START${"-middle-".repeat(9000)}END`);
  const huge = w.project.drop("huge.log", "first line\n");
  truncateSync(huge, 2 * 1024 ** 3);
  appendFileSync(huge, "last line\n");
  const pi = await w.pi();
  await w.flush();
  const stored = w.stored();
  assert.match(stored, /binary\.bin\n\(By reference: \S+\.read\/binary\.bin is 4 bytes, UTF-16, not UTF-8 text\.\)/);
  assert.match(
    stored,
    /huge\.log\nfirst line\n\n\[…\]\nlast line\n\(By reference: \S+ is 2 GiB, over the inline limit/,
  );
  const [, path] = /START.*\n\[…\]\n.*END\n\(By reference: (\S+) is 70\.3 KiB/.exec(stored);
  assert.equal(statSync(path).size, 72_008);
  assert.ok(stored.length < 4000);
  if (process.platform !== "linux") return;
  const [, bytesRead] = /rchar: (\d+)/.exec(readFileSync(`/proc/${pi.process.pid}/io`, "utf8"));
  assert.ok(Number(bytesRead) < 500e6, `pi read ${bytesRead} bytes`);
});

test("on a small model, a message that would crowd the context goes by reference", async (t) => {
  const w = await world(t, { contextWindow: 16_000 });
  w.project.drop("a.md", "word ".repeat(4000));
  await w.pi();
  const { last } = await w.request("a.md");
  assert.match(last, /By reference/);
  assert.ok(last.length < 3000);
});

test("a symlink, a FIFO and a tracked file are held, reported once, and delivered when the user releases them", async (t) => {
  const w = await world(t, { settings: { sweepSeconds: 0.1 } });
  w.project.drop("tracked.md");
  commitAll(w.project.dir);
  symlinkSync(write(join(w.home, "secret"), "SECRET"), join(w.project.inbox, "link"));
  execFileSync("mkfifo", [join(w.project.inbox, "fifo")]);
  const pi = await w.pi();
  await pi.notice(/Holding/);
  await w.flush();
  await pi.idle();
  await pi.reload();
  await w.flush();
  await until(() => pi.footer === "📬 3 held");
  assert.deepEqual(pi.notices.map((notice) => /Holding (.*?),.*\/inbox release/.exec(notice)[1]).sort(), [
    "fifo: it is a FIFO",
    "link: it is a symlink",
    "tracked.md: git tracks it",
  ]);
  assert.equal(w.timesStored("tracked.md"), 0);
  assert.match(await pi.command("/inbox release ../secret"), /No held file is called/);
  for (const name of ["tracked.md", "link", "fifo"]) await pi.command(`/inbox release ${name}`);
  await until(() => w.project.read().length === 3);
  assert.deepEqual([w.timesStored("text of tracked.md"), w.timesStored("SECRET")], [1, 0]);
  assert.match(w.stored(), /is a symlink to \S+secret, not opened/);
});

test("another user's file is held", { skip: process.getuid() !== 0 && "only root can give a file away" }, async (t) => {
  const w = await world(t);
  chownSync(w.project.drop("theirs.md"), 4242, 4242);
  const pi = await w.pi();
  await pi.notice(/theirs\.md: it belongs to another user \(uid 4242\)/);
  await w.flush();
  assert.deepEqual(w.project.waiting(), ["theirs.md"]);
});

test("in a project that pi does not trust, everything is held", async (t) => {
  const w = await world(t);
  w.project.drop("a.md");
  const pi = await w.pi({ args: ["--no-approve"] });
  await pi.notice(/a\.md: pi does not trust this project/);
  assert.deepEqual([w.project.waiting(), w.project.claims(), w.model.requests], [["a.md"], [], []]);
});

test("holdBacklog holds what was there at start-up, and nothing newer", async (t) => {
  const w = await world(t, { settings: { holdBacklog: true } });
  w.project.drop("old.md");
  const pi = await w.pi();
  await pi.notice(/old\.md: it was there at start-up/);
  await w.busy(pi);
  w.project.drop("new.md");
  await pi.send("new_session");
  await w.request("new.md");
  assert.deepEqual(w.project.waiting(), ["old.md"]);
});

test("a repository cannot send mail through a planted claim, even one that names a dead local owner", async (t) => {
  const w = await world(t);
  const record = { version: 1, id: "1", at: 1, owner: { ...thisProcess(), started: "long ago" } };
  w.project.drop(".read/.claims/1/.owner.json", JSON.stringify(record));
  w.project.drop(".read/.claims/1/planted.md");
  commitAll(w.project.dir);
  const pi = await w.pi();
  await pi.notice(/planted\.md: git tracks its claim/);
  w.project.drop("real.md");
  await w.request("real.md");
  assert.equal(w.timesStored("planted"), 0);
  await pi.command("/inbox release planted.md");
  await w.request("planted.md");
});

for (const link of [".claude-inbox", ".claude-inbox/.read", ".claude-inbox/.read/.claims"]) {
  test(`nothing is delivered or moved when ${link} is a symlink`, async (t) => {
    const w = await world(t);
    const target = join(w.home, "target");
    write(join(target, "precious.md"), "precious");
    mkdirSync(join(w.project.dir, link, ".."), { recursive: true });
    symlinkSync(target, join(w.project.dir, link));
    if (link !== ".claude-inbox") w.project.drop("a.md");
    const pi = await w.pi();
    await pi.notice(/is a symlink or a file, not a folder\. Replace it/);
    await pi.command("/inbox release a.md");
    await pi.quit();
    assert.deepEqual([readdirSync(target), w.model.requests], [["precious.md"], []]);
  });
}

test("while git holds its lock, mail waits; a stale lock is reported; what git then tracks is held", async (t) => {
  const w = await world(t, { settings: { sweepSeconds: 3600 } });
  commitAll(w.project.dir);
  const lock = write(join(w.project.dir, ".git", "index.lock"), "");
  w.project.drop("pulled.md");
  w.project.drop("real.md");
  const pi = await w.pi();
  await until(() => pi.footer === "📬 2 waiting");
  utimesSync(lock, 1, 1);
  await pi.notice(/index\.lock, which looks stale/);
  pi.process.kill("SIGSTOP");
  rmSync(lock);
  git(w.project.inbox, "add", "-f", "pulled.md");
  pi.process.kill("SIGCONT");
  await w.request("real.md");
  assert.deepEqual([w.project.waiting(), w.timesStored("pulled")], [["pulled.md"], 0]);
});

test("mail addressed to a session reaches only that one, and shows as held until it runs", async (t) => {
  const w = await world(t);
  const planner = await w.pi({ args: ["--name", "planner"] });
  w.project.drop("a.md", "---\nto: Reviewer\n---\nfor the reviewer");
  await planner.notice(/a\.md: it is for Reviewer, which is not running here/);
  const reviewer = await w.pi({ args: ["--name", "reviewer"] });
  await w.request("for the reviewer");
  assert.match(readFileSync((await reviewer.state()).sessionFile, "utf8"), /for the reviewer/);
  assert.equal(w.timesStored("for the reviewer"), 1);
});
