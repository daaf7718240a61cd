// Whatever is planted anywhere under an inbox, delivery and the commands read and change nothing outside the project.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import { syncBuiltinESMExports } from "node:module";
import { dirname, join, relative } from "node:path";
import { test } from "node:test";
import { Tray } from "../../lib/inbox/tray.ts";
import { Routes } from "../../lib/post/routes.ts";
import { entriesIn } from "../../lib/store/door.ts";
import { thisProcess } from "../../lib/store/owner.ts";
import { mockFs } from "../support/mock-fs.ts";
import { needs } from "../support/platform.ts";
import { seeded } from "../support/random.ts";
import { scratch, write } from "../support/scratch.ts";
import { meetLongAgo, SPECS, simulate } from "../support/simulated.ts";

const SECRET = "kept-outside";
const ID = "20260101T000000Z-00abcdef";
const CLAIM = ".read/.claims/123456789012";

/** An inbox that has something at each place that we use. `word` is in every file whose text could be shown. */
function filesOf(key, word) {
  const dead = { ...thisProcess(), started: "earlier" };
  return {
    "a.md": word,
    ".gitignore": "*\n",
    ".read/.gitignore": "*\n",
    ".read/old.md": `---\nreply-to: .\n---\n${word}`,
    ".read/.recent.json": JSON.stringify({ version: 1, names: ["old.md"] }),
    ".read/.discarded/dropped.md": word,
    ".read/.attached/file.txt": word,
    ".read/.peers/other.json": JSON.stringify({ version: 1, id: word, name: word, owner: { pid: 1 } }),
    [`.read/.out/${key}/${ID}.md`]: word,
    [`.read/.seen/${ID}/${ID}.md`]: word,
    [`${CLAIM}/.owner.json`]: JSON.stringify({ version: 2, id: "123456789012", at: 1, owner: dead, sessionName: word }),
    [`${CLAIM}/.taken`]: "",
    [`${CLAIM}/claimed.md`]: word,
    ".read/.writers/0123456789abcdef": word,
    ".read/.followed/record.json": "{}",
    ".read/.followed/record-0-0/.extent.json": JSON.stringify({ version: 1, size: 0, tail: "" }),
    ".read/.followed/record-0-0/late.md": word,
  };
}

function placesOf(key) {
  const withFolders = (path) => (path === "." ? [path] : [path, ...withFolders(dirname(path))]);
  return [...new Set(Object.keys(filesOf(key, "")).flatMap(withFolders))];
}

function fill(inbox, key, word) {
  for (const [path, text] of Object.entries(filesOf(key, word))) fs.utimesSync(write(join(inbox, path), text), 1, 1);
  const lease = new Date(Date.now() + 45_000);
  fs.utimesSync(join(inbox, ".read/.peers/other.json"), lease, lease);
  const { ino, birthtimeMs: born } = fs.statSync(join(inbox, ".read/old.md"));
  const files = [{ name: "old.md", ino, born, size: 0, tail: "" }];
  write(
    join(inbox, ".read/.followed/record.json"),
    JSON.stringify({ version: 2, id: "1", at: 1, owner: thisProcess(), files }),
  );
}

const PLANTS = {
  "a link": (path, twin) => fs.symlinkSync(twin, path),
  "a FIFO": (path) => execFileSync("mkfifo", [path]),
  "an oversized file": (path) => fs.truncateSync(write(path, ""), 2 ** 33),
};

const COMMAND_LINES = [
  ...["list", "peers", "log", "doctor", "top", "read"].map((name) => [name, "--json"]),
  ...["a.md", "old.md", "dropped.md", "claimed.md", ID].map((id) => ["show", id]),
  ["reply", "old.md", "text"],
  ["send", ".", "text", "--attach", import.meta.filename],
  ["ask", ".", "text", "--timeout", "0"],
  ["release", "a.md"],
  ["release", "--backlog"],
  ["cancel", "a.md"],
  ["prune", "--older-than", "0s"],
];

async function outputOf(w, line) {
  const { stdout, stderr } = await w.cli(line);
  assert.doesNotMatch(stderr, /Cannot read properties|is not a function|out of range|Invalid/);
  return stdout + stderr;
}

/** Reading a file or a folder moves its access time, once that has been set back. */
function stateOf(paths) {
  return paths.map((path) => {
    const { atimeMs, mtimeMs, ctimeMs, nlink } = fs.lstatSync(path, { throwIfNoEntry: false }) ?? {};
    return [path, atimeMs, mtimeMs, ctimeMs, nlink].join(" ");
  });
}

function enterScratchHome(t, w) {
  const [cwd, env] = [process.cwd(), process.env];
  process.env = { HOME: w.dir, PATH: "/usr/bin:/bin", PI_CODING_AGENT_DIR: join(w.dir, "agent") };
  process.chdir(w.project.dir);
  t.mock.method(console, "error", () => {});
  t.after(() => {
    process.env = env;
    process.chdir(cwd);
  });
}

for (const [index, place] of placesOf("<key>").entries()) {
  for (const [plant, make] of Object.entries(PLANTS)) {
    test(`${plant} at ${join(".claude-inbox", place)} leads nowhere`, needs("links"), async (t) => {
      const w = simulate(t);
      const home = w.newProject("home");
      const { key } = new Routes(w.openHome()).between(home.dir, w.project.dir);
      const outside = join(w.dir, "outside");
      fill(w.project.inbox, key, "inside");
      fill(outside, key, SECRET);
      meetLongAgo(w.openHome(), w.project);
      const path = join(w.project.inbox, place.replace("<key>", key));
      fs.rmSync(path, { recursive: true });
      make(path, join(outside, relative(w.project.inbox, path)));
      const watched = placesOf(key).map((each) => join(outside, each));
      for (const each of watched) fs.utimesSync(each, 1, fs.statSync(each).mtime);
      const before = stateOf(watched);

      enterScratchHome(t, w);
      const agents = [];
      const deliver = async () => {
        agents.push(await w.start(), await w.start(SPECS[0], { project: home }));
        await agents[0].idle(2000);
        return "";
      };
      const random = seeded(index);
      const steps = [deliver, ...COMMAND_LINES.map((line) => () => outputOf(w, line))];
      const seen = [];
      while (steps.length > 0) seen.push(await steps.splice(random.below(steps.length), 1)[0]());
      seen.push(...agents.flatMap(({ heard, notices }) => [heard, ...notices]));
      assert.doesNotMatch(seen.join("\n"), new RegExp(SECRET));
      assert.deepEqual(stateOf(watched), before);
    });
  }
}

test(
  "links among the steps of late bytes do not have an outside folder emptied into the inbox",
  needs("links"),
  async (t) => {
    const w = simulate(t);
    const outside = write(join(w.dir, "outside", "notes.md"), SECRET);
    const agent = await w.start();
    await agent.woken(() => w.drop("a.md"));
    await agent.finish();
    fs.symlinkSync(dirname(outside), join(w.project.archive, ".seen"));
    const [hidden] = fs.readdirSync(join(w.project.archive, ".writers"));
    fs.appendFileSync(join(w.project.archive, ".writers", hidden), "\nmore");
    await w.until(() => agent.notices.length > 0);
    assert.deepEqual([fs.readdirSync(dirname(outside)), w.timesHeard(SECRET)], [["notes.md"], 0]);
  },
);

test("a link that takes a folder's place just before a removal is not followed", needs("proc"), (t) => {
  const project = scratch(t);
  const tray = new Tray(project, "0".repeat(20));
  const [inside, outside] = [tray.dir, join(project, "outside")].map((dir) => write(join(dir, `${ID}.md`), "text"));
  const { unlinkSync } = fs;
  const swapping = t.mock.method(fs, "unlinkSync", (path) => {
    fs.renameSync(tray.dir, `${tray.dir}.moved`);
    fs.symlinkSync(dirname(outside), dirname(inside));
    unlinkSync(path);
  });
  syncBuiltinESMExports();
  tray.remove(ID);
  swapping.mock.restore();
  syncBuiltinESMExports();
  assert.deepEqual([fs.existsSync(outside), fs.readdirSync(`${tray.dir}.moved`)], [true, []]);
});

test("a crowded folder of an inbox is read only as far as the caller asks", (t) => {
  const dir = join(scratch(t), ".claude-inbox");
  for (let index = 0; index < 1500; index++) write(join(dir, `a-message-with-a-long-name-${index}.md`), "");
  const mend = mockFs(t, "readdirSync", () => assert.fail("The folder was read whole."));
  const names = entriesIn(dir, 10);
  mend();
  assert.equal(names.length, 10);
});
