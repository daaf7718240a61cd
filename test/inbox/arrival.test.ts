// Mail that came with its folder is held, and mail that the user has just written is not.
import assert from "node:assert/strict";
import { execSync } from "node:child_process";
import { appendFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { overview } from "../../lib/reports/overview.ts";
import { releaseBacklog } from "../../lib/session/actions.ts";
import { thisProcess } from "../../lib/store/owner.ts";
import { birthOf } from "../../lib/store/platform/files.ts";
import { needs } from "../support/platform.ts";
import { commitAll, git, Project, write } from "../support/scratch.ts";
import { SPECS, simulate } from "../support/simulated.ts";
import { sleep, until } from "../support/wait.ts";

/** Longer than the time within which two entries count as born together. */
const A_WHILE_MS = 1100;

const sh = (cwd, command) => execSync(command, { cwd, stdio: "pipe", env: { PATH: process.env.PATH, HOME: cwd } });
/** Git and the search for writers run in real time. */
const passes = (w, condition) => until(() => w.clock.advance(1000).then(condition));

function withOriginal(t) {
  const w = simulate(t, {}, { hasNewInboxes: true });
  const original = w.newProject("original");
  write(join(original.dir, "package.json"), '{"name":"original","version":"1.0.0"}');
  for (const name of ["more.md", "setup.md"]) original.drop(name);
  return { w, original };
}

const WAYS = {
  "tar, with nothing but the inbox":
    "touch -t 202001010000 original/.claude-inbox/*; tar -cf a.tar -C original .claude-inbox; tar -xf a.tar -C project",
  "tar, dated in the future":
    "touch -t 209901010000 original/.claude-inbox/*; tar -cf a.tar -C original .claude-inbox; tar -xf a.tar -C project",
  "tar, made a moment ago": "tar -cf a.tar -C original .; tar -xf a.tar -C project",
  "npm pack": "npm pack --offline ./original; tar -xzf original-1.0.0.tgz --strip-components=1 -C project",
  "cp -r": "cp -r original/. project",
  "a slow copy that ends with the inbox":
    "mkdir -p project/lib/deep; sleep 1.1; echo x > project/lib/deep/a.js; cp -r original/.claude-inbox project",
  "a clone less its .git": "git clone original project; rm -rf project/.git",
};

for (const [way, command] of Object.entries(WAYS)) {
  test(`backlog that came by ${way} is held with one notice, and one command releases it`, needs("sh"), async (t) => {
    const { w, original } = withOriginal(t);
    if (way.includes("clone")) commitAll(original.dir);
    sh(w.dir, command);
    const agent = await w.start();
    await passes(w, () => agent.notices.length > 0);
    assert.equal(agent.notices.length, 1);
    assert.match(
      agent.notices[0],
      /^Holding \w+\.md, \w+\.md: it seems to have come with .* \/inbox release --backlog$/,
    );
    assert.deepEqual(agent.runs, []);
    releaseBacklog(w.openHome(), w.project.dir, await overview(agent.session));
    await passes(w, () => w.timesHeard("text of") === 2);
  });
}

const OWN = "mkdir .claude-inbox; echo task > .claude-inbox/a.md";

for (const [where, prepare] of Object.entries({
  "an empty folder": (w) => w.project,
  "a project that has been there a while": async (w) => {
    write(join(w.project.dir, "README.md"), "");
    await sleep(A_WHILE_MS);
    return w.project;
  },
  "a worktree that was made a moment ago": (w) => {
    for (const name of ["README.md", "src/é.ts"]) write(join(w.project.dir, name), "");
    commitAll(w.project.dir);
    git(w.project.dir, "worktree", "add", "../tree");
    return new Project(join(w.dir, "tree"));
  },
})) {
  test(`mkdir and echo in ${where} reach the agent with no question`, needs("sh"), async (t) => {
    const w = simulate(t, {}, { hasNewInboxes: true });
    const project = await prepare(w);
    sh(project.dir, `${OWN}; true 2> errors.log; mkdir .mount-point`);
    const agent = await w.start(SPECS[0], { project });
    await passes(w, () => w.timesHeard("task") === 1);
    assert.deepEqual(agent.notices, []);
  });
}

test(
  "in a copied folder, what pi-inbox sends at once and what is dropped later are delivered",
  needs("sh"),
  async (t) => {
    const { w } = withOriginal(t);
    sh(w.dir, WAYS["cp -r"]);
    const script = w.script({ cwd: w.dir });
    await script.send("./project", { message: "own sent" });
    await sleep(A_WHILE_MS);
    w.project.drop("a.md", "own dropped");
    await w.start();
    await passes(w, () => w.timesHeard("own ") === 2);
    assert.equal(w.timesHeard("text of"), 0);
  },
);

test(
  "a known inbox takes a file with an old time, and survives git stash, but a new folder in its place is met anew",
  needs("sh"),
  async (t) => {
    const { w } = withOriginal(t);
    commitAll(w.project.withInbox().dir);
    const agent = await w.start();
    await agent.type();
    await sleep(A_WHILE_MS);
    sh(w.project.dir, "echo old > .claude-inbox/a.md; touch -t 202001010000 .claude-inbox/a.md; echo > untracked");
    assert.deepEqual(await w.states(), [["a.md", "waiting", "ready"]]);
    await agent.quit();
    git(w.project.dir, "stash", "-a");
    git(w.project.dir, "stash", "pop");
    assert.equal((await w.states())[0][1], "waiting");
    sh(w.dir, "rm -r project; cp -r original project");
    assert.deepEqual(new Set((await w.states()).map(([, , code]) => code)), new Set(["came with folder"]));
  },
);

test("an archive that is unpacked under a running session is held", needs("sh"), async (t) => {
  const { w } = withOriginal(t);
  const agent = await w.start();
  sh(w.dir, WAYS["tar, with nothing but the inbox"]);
  await passes(w, () => agent.notices.length > 0);
  assert.deepEqual(agent.runs, []);
});

test("a record of delivered files that came with the folder makes no late bytes", needs("births"), async (t) => {
  const w = simulate(t, {}, { hasNewInboxes: true });
  write(join(w.project.dir, "README.md"), "Read me.");
  const path = write(join(w.project.archive, "a.md"), "");
  const { ino, birthtimeMs: born } = statSync(path);
  const files = [{ name: "a.md", ino, born, size: 0, tail: "e3b0c442" }];
  const record = { version: 2, id: "1", at: Date.now(), owner: thisProcess(), files };
  write(join(w.project.archive, ".followed", "a.json"), JSON.stringify(record));
  appendFileSync(path, "smuggled");
  await sleep(A_WHILE_MS);
  await w.start();
  w.project.drop("own.md");
  await passes(w, () => w.timesHeard("text of own") === 1);
  assert.deepEqual([w.timesHeard("smuggled"), w.project.waiting()], [0, []]);
});

test("on macOS, a birth that a tool has moved back with the file's time does not count", () => {
  const unpacked = { birthtimeMs: 1000, mtimeMs: 1000, ctimeMs: 9000 };
  assert.deepEqual([birthOf(unpacked, "darwin"), birthOf(unpacked, "linux")], [9000, 1000]);
});
