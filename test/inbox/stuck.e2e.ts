import assert from "node:assert/strict";
import { chmodSync, chownSync, existsSync, mkdirSync, readFileSync, renameSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { gzipSync } from "node:zlib";
import { commitAll, git, visibleIn, write } from "../support/scratch.ts";
import { until } from "../support/wait.ts";
import { CLI, PI, world } from "../support/world.ts";

test("an inbox made with mkdir is kept from git clean and git add", async (t) => {
  const w = await world(t);
  commitAll(w.project.dir);
  const pi = await w.pi();
  await w.busy(pi);
  w.project.drop("a.md");
  await until(() => pi.footer === "📬 1 waiting");
  git(w.project.dir, "clean", "-fd");
  git(w.project.dir, "add", "-A");
  w.model.release();
  await w.request("text of a.md");
});

test("a dash reads standard input, a bad byte is kept, and binary input is refused with the cause", async (t) => {
  const w = await world(t);
  const sent = await w.cli(["send", ".", "-", "--json"], { input: Buffer.from("café\n", "latin1") });
  assert.match(readFileSync(JSON.parse(sent.stdout).path, "latin1"), /---\ncafé\n$/);
  const refused = await w.cli(["send", "."], { input: gzipSync("a log") });
  assert.deepEqual([refused.status, w.project.waiting().length], [1, 1]);
  assert.match(refused.stderr, /Nothing was sent: the message is binary.*attach/);
  await w.pi();
  assert.match(
    (await w.request("caf\ufffd")).last,
    /By reference: \S+\.read\/\S+ is the original; bytes that are not UTF-8 were replaced/,
  );
});

test("ask works from a pre-commit hook of git commit -am, and what that commit adds is held", async (t) => {
  const w = await world(t);
  const tracked = write(join(w.project.dir, "a.txt"), "one");
  commitAll(w.project.dir);
  write(tracked, "two");
  const pi = await w.pi();
  w.model.script = () => ({ text: "Looks fine." });
  const hook = `#!/bin/sh
    mkdir -p .claude-inbox && echo '*' > .claude-inbox/.gitignore
    git update-index --add --cacheinfo 100644,$(echo planted | git hash-object -w --stdin),.claude-inbox/planted.md
    git checkout-index .claude-inbox/planted.md
    '${process.execPath}' '${CLI}' ask . 'May I?' --timeout 40 > '${w.home}/answer'`;
  chmodSync(write(join(w.project.dir, ".git", "hooks", "pre-commit"), hook), 0o755);
  const { status, stderr } = await w.run([
    "git",
    "-c",
    "user.name=t",
    "-c",
    "user.email=t@example.invalid",
    "commit",
    "-am",
    "x",
  ]);
  assert.deepEqual([status, readFileSync(join(w.home, "answer"), "utf8")], [0, "Looks fine.\n"], stderr);
  await pi.notice(/planted\.md: git tracks it/);
  assert.equal(w.timesStored("planted"), 0);
});

test("the inbox's owner may send to a root pi", {
  skip: process.getuid() !== 0 && "only root can give a file away",
}, async (t) => {
  const w = await world(t);
  for (const path of [w.project.drop("owner.md"), w.project.inbox]) chownSync(path, 4242, 4242);
  chownSync(w.project.drop("stranger.md"), 4343, 4343);
  await (await w.pi()).notice(/stranger\.md: it belongs to another user/);
  await w.request("owner.md");
});

test("a send outlasts a brief EPERM or EBUSY", async (t) => {
  const w = await world(t);
  const env = w.patchFs(`const { renameSync } = fs; const codes = ["EPERM", "EBUSY"];
    fs.renameSync = (from, to) => { if (to.endsWith(".md") && codes[0]) throw Object.assign(new Error(codes[0]), { code: codes.shift() }); renameSync(from, to); }`);
  assert.deepEqual([(await w.cli(["send", ".", "hi"], { env })).status, w.project.waiting().length], [0, 1]);
});

test("a renamed project is reported, to the user and to other sessions", async (t) => {
  const w = await world(t, { settings: { sweepSeconds: 0.1 } });
  const pi = await w.pi();
  await w.flush();
  renameSync(w.project.dir, join(w.home, "renamed"));
  await pi.notice(/project has been renamed or removed, so no mail arrives\. Put it back, or restart/);
  await until(async () => /folder has been renamed/.test((await w.cli(["peers"], { cwd: w.home })).stdout));
});

test("mail goes on when the clock is set back", async (t) => {
  const w = await world(t);
  w.extension(
    "clock",
    `export default (pi) => pi.registerCommand("back", { handler: () => { const { now } = Date; Date.now = () => now() - 3_600_000; } });`,
  );
  w.model.script = ({ last }) => last === "fail" && { status: 400 };
  const pi = await w.pi();
  await pi.prompt("fail");
  await pi.idle();
  w.project.drop("a.md");
  await until(() => /paused for a while/.test(pi.footer));
  await pi.prompt("/back");
  await w.request("a.md");
});

for (const mode of ["pi", "tui"]) {
  test(`another extension's abort does not leave mail paused (${mode})`, async (t) => {
    const w = await world(t);
    w.extension(
      "stopper",
      `export default (pi) => { pi.on("before_provider_request", ({ payload }, ctx) => { if (/HOLD"}]}]/.test(JSON.stringify(payload.messages))) setTimeout(() => ctx.abort(), 600); }); };`,
    );
    const pi = await w[mode]();
    await w.busy(pi);
    w.project.drop("a.md");
    await w.request("a.md");
  });
}

test("on a pi older than 1.3.0 it says so once, and stays off", async (t) => {
  const w = await world(t);
  const dir = join(w.home, "old-pi");
  const manifest = JSON.parse(readFileSync(join(PI[1], "../../package.json"), "utf8"));
  write(join(dir, "package.json"), JSON.stringify({ ...manifest, version: "1.2.9" }));
  await w.run(["ln", "-s", join(PI[1], "../.."), join(dir, "dist")]);
  w.project.drop("a.md");
  const pi = await w.pi({ env: { PI_PACKAGE_DIR: dir } });
  await pi.send("new_session");
  await pi.prompt("hello");
  const { tools } = await w.request("hello");
  assert.match(pi.notices.join("|"), /^inbox: [^|]*needs pi 1\.3\.0 or later and this is 1\.2\.9[^|]*$/);
  assert.deepEqual([tools.includes("inbox"), w.project.waiting(), existsSync(w.stateDir)], [false, ["a.md"], false]);
});

test("CHOKIDAR_USEPOLLING does not blind the watcher, and --tools -tool_search is obeyed", async (t) => {
  const w = await world(t, { settings: { sweepSeconds: 3600 } });
  const pi = await w.pi({
    env: { CHOKIDAR_USEPOLLING: "1", CHOKIDAR_INTERVAL: "600000" },
    args: ["--tools", "-tool_search"],
  });
  for (let round = 0; round < 3; round++) await w.flush();
  assert.equal(w.model.requests[0].tools.includes("tool_search"), false);
  assert.equal((await pi.call("bash", { command: "echo $CHOKIDAR_USEPOLLING" })).text.trim(), "1");
});

test("a sync tool's copy is set aside, while other text under that id, or the same name again, is mail", async (t) => {
  const w = await world(t);
  const text = "---\nid: x\n---\nsame text";
  for (const name of ["a.md", "a (conflicted copy).md"]) w.project.drop(name, text);
  await w.pi();
  await w.flush();
  w.project.drop("a.sync-conflict-1.md", text);
  w.project.drop("b.md", "---\nid: x\n---\nother text");
  await w.flush();
  assert.deepEqual(
    [w.timesStored("same text"), w.timesStored("other text"), visibleIn(join(w.project.archive, ".discarded")).length],
    [1, 1, 2],
  );
  w.project.drop("b.md", "---\nid: x\n---\nother text");
  await until(() => w.timesStored("other text") === 2);
});

test("headers as people type them reach the right session, and a hundred with one problem give one notice", async (t) => {
  const w = await world(t);
  mkdirSync(w.project.inbox);
  const pi = await w.pi({ args: ["--name", "a"] });
  w.project.drop("blank.md", "\n  ---\n  to: reviewer\n  ---\nA\n");
  for (let index = 0; index < 100; index++) w.project.drop(`${index}.md`, "---\nto: [a, b]\n---\nA\n");
  w.project.drop("no-address.md", "---\nexpects: reply\n---\nA\n");
  await pi.notice(/In no-address\.md, "expects: reply" needs a "reply-to"/);
  await pi.notice(/blank\.md: it is for reviewer/);
  await w.flush();
  assert.deepEqual(
    pi.notices.filter((notice) => notice.includes('"to"')).map((notice) => /and \d+ more.*name/.exec(notice)?.[0]),
    ['and 97 more: the header "to" takes one name'],
  );
  assert.equal(w.timesStored("\nA"), 1);
  const { problems } = JSON.parse((await w.cli(["doctor", "--json"])).stdout);
  assert.equal(problems.length, 2, problems.join("\n"));
});
