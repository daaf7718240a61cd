// Which files of an inbox reach the agent, and in what form.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import {
  appendFileSync,
  chownSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  renameSync,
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
import { HAS_OTHER_UIDS, needs } from "../support/platform.ts";
import { commitAll, git, visibleIn, write } from "../support/scratch.ts";
import { SPECS, simulate } from "../support/simulated.ts";
import { act, flush, passes } from "../support/simulated-extras.ts";

const notices = (agent, pattern) => passes(agent.world, () => agent.notices.some((notice) => pattern.test(notice)));
const hears = (agent, text) => passes(agent.world, () => agent.heard.includes(text));
const AS_ROOT = { skip: !HAS_OTHER_UIDS && "only root can give a file away" };

test(
  "any name is delivered with its text cleaned, and dot-files, folders and temporary files are ignored",
  needs("names"),
  async (t) => {
    const w = simulate(t);
    const odd = ["-rf", "no extension", "日本語 🎉.txt", "$(touch x);'\".md", `${"n".repeat(252)}.md`, "photo.png"];
    for (const name of odd) w.drop(name);
    w.drop("two\nlines\x1b[31m.md", "\ufeff/new\r\n\x1b[32mgreen\x1b[0m\x07\r\n");
    for (const name of [".hidden", "folder/inner.md", "a.md~", "b.crdownload"]) w.drop(name, "ignored");
    const agent = await w.start();
    await flush(agent);
    assert.deepEqual(
      odd.map((name) => w.timesHeard(`[inbox] ${name}\ntext of ${name}\n`)),
      [1, 1, 1, 1, 1, 1],
    );
    assert.equal(w.timesHeard("[inbox] two lines.md\n/new\ngreen\n\n"), 1);
    assert.equal(w.timesHeard("ignored"), 0);
    assert.deepEqual(w.project.waiting(), ["a.md~", "b.crdownload", "folder"]);
    assert.deepEqual(agent.notices, []);
  },
);

test("a file whose name is not UTF-8 is reported", {
  skip: process.platform !== "linux" && "other systems refuse such a name",
}, async (t) => {
  const w = simulate(t);
  writeFileSync(Buffer.from(`${w.project.withInbox().inbox}/caf\xe9.md`, "latin1"), "its name is Latin-1");
  const agent = await w.start();
  await flush(agent);
  assert.match(agent.notices.join("|"), /^The name of .*caf\ufffd\.md is not UTF-8\. Rename it\.$/);
});

test("binary, long and huge files go by reference to a path that holds them", async (t) => {
  const w = simulate(t);
  const bytesRead = () =>
    process.platform === "linux" ? Number(/rchar: (\d+)/.exec(readFileSync("/proc/self/io", "utf8"))[1]) : 0;
  const before = bytesRead();
  write(join(w.project.archive, "long.log"), "an older namesake");
  w.drop("binary.bin", Buffer.from([0xff, 0xfe, 0, 1]));
  w.drop("long.log", `START${"-middle-".repeat(9000)}END`);
  const huge = w.project.drop("huge.log", "first line\n");
  truncateSync(huge, 2 * 1024 ** 3);
  appendFileSync(huge, "last line\n");
  const agent = await w.start();
  await hears(agent, "huge.log");
  await flush(agent);
  const { heard } = agent;
  assert.match(heard, /binary\.bin\n\(By reference: \S+\.read[\\/]binary\.bin is 4 bytes, UTF-16, not UTF-8 text\.\)/);
  assert.match(heard, /huge\.log\nfirst line\n\n\[…\]\nlast line\n\(By reference: \S+ is 2 GiB, over the inline limit/);
  const [, path] = /START.*\n\[…\]\n.*END\n\(By reference: (\S+) is 70\.3 KiB/.exec(heard);
  assert.equal(statSync(path).size, 72_008);
  assert.ok(heard.length < 4000);
  assert.ok(bytesRead() - before < 500e6, `${bytesRead() - before} bytes were read`);
});

test(
  "a symlink, a FIFO and a tracked file are held, reported once, and delivered when the user releases them",
  needs("git", "links"),
  async (t) => {
    const w = simulate(t);
    w.drop("tracked.md");
    commitAll(w.project.dir);
    symlinkSync(write(join(w.dir, "secret"), "SECRET"), join(w.project.inbox, "link"));
    execFileSync("mkfifo", [join(w.project.inbox, "fifo")]);
    const agent = await w.start();
    await notices(agent, /Holding/);
    await flush(agent);
    await agent.tell({ type: "closed", isReload: true });
    await agent.open();
    await flush(agent);
    await passes(w, () => agent.status === "📬 3 held");
    assert.deepEqual(agent.notices.map((notice) => /Holding (.*?),.*\/inbox release/.exec(notice)[1]).sort(), [
      "fifo: it is a FIFO",
      "link: it is a symlink",
      "tracked.md: git tracks it",
    ]);
    assert.equal(w.timesHeard("tracked.md"), 0);
    for (const name of ["tracked.md", "link", "fifo"]) await act(agent, "release", name);
    await flush(agent);
    assert.deepEqual([w.project.waiting(), w.timesHeard("text of tracked.md"), w.timesHeard("SECRET")], [[], 1, 0]);
    assert.match(agent.heard, /is a symlink to \S+secret, not opened/);
  },
);

test("another user's file is held, unless that user owns the inbox", AS_ROOT, async (t) => {
  const w = simulate(t);
  for (const name of ["owner.md", "stranger.md"]) w.drop(name);
  for (const path of [join(w.project.inbox, "owner.md"), w.project.inbox]) chownSync(path, 4242, 4242);
  chownSync(join(w.project.inbox, "stranger.md"), 4343, 4343);
  const agent = await w.start();
  await notices(agent, /stranger\.md: it belongs to another user \(uid 4343\)/);
  await flush(agent);
  assert.deepEqual([w.project.waiting(), w.timesHeard("text of owner.md")], [["stranger.md"], 1]);
});

test(
  "a repository cannot send mail through a planted claim, even one that names a dead local owner",
  needs("git"),
  async (t) => {
    const w = simulate(t);
    const record = { version: 1, id: "1", at: 1, owner: { ...thisProcess(), started: "long ago" } };
    w.drop(".read/.claims/1/.owner.json", JSON.stringify(record));
    w.drop(".read/.claims/1/planted.md");
    commitAll(w.project.dir);
    const agent = await w.start();
    await notices(agent, /planted\.md: git tracks its claim/);
    await flush(agent);
    assert.equal(w.timesHeard("planted"), 0);
    await act(agent, "release", "planted.md");
    await hears(agent, "[inbox] planted.md");
  },
);

for (const link of [".claude-inbox", ".claude-inbox/.read", ".claude-inbox/.read/.claims"]) {
  test(`nothing is delivered or moved when ${link} is a symlink`, needs("links"), async (t) => {
    const w = simulate(t);
    const target = join(w.dir, "target");
    write(join(target, "precious.md"), "precious");
    mkdirSync(join(w.project.dir, link, ".."), { recursive: true });
    symlinkSync(target, join(w.project.dir, link));
    if (link !== ".claude-inbox") w.drop("a.md");
    const agent = await w.start();
    await notices(agent, /is a symlink or a file, not a folder\. Replace it/);
    assert.equal((await w.cli(["release", "a.md"])).status, 1);
    await w.clock.advance(3000);
    await agent.quit();
    assert.deepEqual([readdirSync(target), agent.runs], [["precious.md"], []]);
  });
}

test(
  "while git holds its lock, mail waits; a stale lock is reported; what git then tracks is held",
  needs("git"),
  async (t) => {
    const w = simulate(t, { sweepSeconds: 3600 });
    commitAll(w.project.dir);
    const lock = write(join(w.project.dir, ".git", "index.lock"), "");
    w.drop("pulled.md");
    w.drop("real.md");
    const agent = await w.start();
    await passes(w, () => agent.status === "📬 2 waiting");
    utimesSync(lock, 1, 1);
    await notices(agent, /index\.lock, which looks stale/);
    rmSync(lock);
    git(w.project.inbox, "add", "-f", "pulled.md");
    await hears(agent, "real.md");
    assert.deepEqual([w.project.waiting(), w.timesHeard("pulled")], [["pulled.md"], 0]);
  },
);

test("an inbox made with mkdir is kept from git clean and git add", needs("git"), async (t) => {
  const w = simulate(t);
  commitAll(w.project.dir);
  const agent = await w.start();
  await agent.type();
  w.drop("a.md");
  await passes(w, () => agent.status === "📬 1 waiting");
  git(w.project.dir, "clean", "-fd");
  git(w.project.dir, "add", "-A");
  await flush(agent);
  assert.equal(w.timesHeard("text of a.md"), 1);
});

test("mail addressed to a session reaches only that one, and shows as held until it runs", async (t) => {
  const w = simulate(t);
  const planner = await w.start(SPECS[0], { name: "planner" });
  w.drop("a.md", "---\nto: Reviewer\n---\nfor the reviewer");
  await notices(planner, /a\.md: it is for Reviewer, which is not running here/);
  const reviewer = await w.start(SPECS[0], { name: "reviewer" });
  await hears(reviewer, "for the reviewer");
  await reviewer.idle();
  assert.equal(w.timesHeard("for the reviewer"), 1);
});

test("a renamed project is reported, to the user and to other sessions", async (t) => {
  const w = simulate(t);
  const agent = await w.start();
  await flush(agent);
  renameSync(w.project.dir, join(w.dir, "renamed"));
  await notices(agent, /project has been renamed or removed, so no mail arrives\. Put it back, or restart/);
  assert.match((await w.cli(["peers"], { cwd: w.dir })).stdout, /folder has been renamed/);
});

test("a sync tool's copy is set aside, while other text under that id, or the same name again, is mail", async (t) => {
  const w = simulate(t);
  const text = "---\nid: x\n---\nsame text";
  for (const name of ["a.md", "a (conflicted copy).md"]) w.drop(name, text);
  const agent = await w.start();
  await flush(agent);
  w.drop("a.sync-conflict-1.md", text);
  w.drop("b.md", "---\nid: x\n---\nother text");
  await flush(agent);
  assert.deepEqual(
    [w.timesHeard("same text"), w.timesHeard("other text"), visibleIn(join(w.project.archive, ".discarded")).length],
    [1, 1, 2],
  );
  w.drop("b.md", "---\nid: x\n---\nother text");
  await flush(agent);
  assert.equal(w.timesHeard("other text"), 2);
});

test("headers as people type them reach the right session, and a hundred with one problem give one notice", async (t) => {
  const w = simulate(t);
  w.drop("blank.md", "\n  ---\n  to: reviewer\n  ---\nA\n");
  for (let index = 0; index < 100; index++) w.drop(`${index}.md`, "---\nto: [a, b]\n---\nA\n");
  w.drop("no-address.md", "---\nexpects: reply\n---\nA\n");
  const agent = await w.start(SPECS[0], { name: "a" });
  await notices(agent, /In no-address\.md, "expects: reply" needs a "reply-to"/);
  await notices(agent, /blank\.md: it is for reviewer/);
  await flush(agent);
  assert.deepEqual(
    agent.notices.filter((notice) => notice.includes('"to"')).map((notice) => /and \d+ more.*name/.exec(notice)?.[0]),
    ['and 97 more: the header "to" takes one name'],
  );
  assert.equal(w.timesHeard("\nA"), 1);
  const { problems } = await w.json(["doctor"]);
  assert.equal(problems.length, 2, problems.join("\n"));
});
