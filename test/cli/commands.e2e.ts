import assert from "node:assert/strict";
import { existsSync, readFileSync, utimesSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { jsonOf } from "../support/pair.ts";
import { commitAll } from "../support/scratch.ts";
import { until } from "../support/wait.ts";
import { CLI, world } from "../support/world.ts";

const answering =
  (message) =>
  ({ role, last }) =>
    role === "user" && last.includes("(To answer") && { calls: [["inbox", { action: "reply", message }]] };

test("send takes text or standard input, and --wait returns when it has been read", async (t) => {
  const w = await world(t);
  const queued = await jsonOf(
    w.cli(["send", ".", "--json", "--subject", "CI", "--urgent"], { input: "from\nstdin\n" }),
  );
  assert.deepEqual([queued.state, queued.running], ["queued", false]);
  assert.match(readFileSync(queued.path, "utf8"), /priority: urgent\nsubject: CI\n---\nfrom\nstdin\n$/);
  const late = await w.cli(["send", ".", "--wait", "--timeout", "0.1", "--", "-dash", "words"]);
  assert.deepEqual([late.status, late.stdout], [3, ""]);
  assert.match(late.stderr, /not been read: nobody is running/);

  await w.pi({ args: ["--name", "web"] });
  assert.equal((await jsonOf(w.cli(["send", "web", "hello", "--wait", "--json"], { cwd: w.home }))).state, "read");
  assert.deepEqual(
    ["from\nstdin", "-dash words", "\nhello"].map((text) => w.timesStored(text)),
    [1, 1, 1],
  );
  assert.deepEqual(
    (await jsonOf(w.cli(["peers", "--json"]))).map(({ name, project }) => [name, project]),
    [["web", w.project.dir]],
  );
});

test("ask prints the answer as it was written, and no pi in the folder takes it first", async (t) => {
  const w = await world(t);
  const answer = `[inbox] looks like a frame\n${"long ".repeat(20_000)}end`;
  w.model.script = answering(answer);
  await Promise.all(["expert", "bystander"].map((name) => w.pi({ args: ["--name", name] })));
  for (const cwd of [w.home, w.project.dir]) {
    assert.deepEqual(await w.cli(["ask", "expert", "How?"], { cwd }), { status: 0, stdout: `${answer}\n`, stderr: "" });
  }
  await w.flush();
  assert.deepEqual([w.timesStored("looks like a frame"), w.project.read().length], [0, 4]);
  assert.equal(existsSync(join(w.home, ".claude-inbox")), false);
});

test("pi-inbox in the agent's shell carries the run's hop count", async (t) => {
  const w = await world(t);
  const other = w.newProject("other");
  await w.pi();
  w.project.drop(
    "a.md",
    `---\nhops: 7\n---\nCALL ${JSON.stringify([["bash", { command: `node ${CLI} send ../other hi` }]])}`,
  );
  assert.match(readFileSync(join(other.inbox, await until(() => other.waiting()[0])), "utf8"), /hops: 8/);
});

test("bad input gets its documented exit code, names the cause and creates nothing", async (t) => {
  const w = await world(t);
  for (const [args, status, message, input] of [
    [[], 2, /command is missing/],
    [["frobnicate"], 2, /no command "frobnicate"/],
    [["send", ".", "hi", "--nope"], 2, /--nope/],
    [["send"], 2, /target is missing/],
    [["peers", "--urgent"], 2, /does not take --urgent/],
    [["ask", ".", "hi", "--timeout", "soon"], 2, /--timeout takes a time/],
    [["prune", "--older-than", "30"], 2, /--older-than takes a time/],
    [["send", "nobody", "hi"], 4, /No running session or project is called "nobody"/],
    [["send", "."], 1, /empty/],
    [["send", "."], 1, /limit of 10 MiB/, "x".repeat(10 * 1024 * 1024 + 1)],
    [["list", "missing"], 1, /no folder/],
    [["reply", "../x", "hi"], 1, /no message/],
  ]) {
    const result = await w.cli(args, { input });
    assert.deepEqual([result.status, result.stdout], [status, ""], args.join(" "));
    assert.match(result.stderr, message);
  }
  assert.match((await jsonOf(w.cli(["send", "nobody", "hi", "--json"]))).error, /nobody/);
  assert.equal(existsSync(w.project.inbox), false);
});

test("list and doctor say why mail is not arriving, and move nothing", async (t) => {
  const w = await world(t);
  assert.match((await w.cli(["doctor"])).stdout, /There is no \S+\.claude-inbox.*No session with this extension/s);
  w.project.drop("tracked.md");
  commitAll(w.project.dir);
  w.project.drop("empty.md", "");
  w.project.drop("ready.md", "---\nfrom: ci\n---\nx");
  const rows = await jsonOf(w.cli(["list", "--json"]));
  assert.deepEqual(rows.map(({ state, name, from }) => [state, name, from]).sort(), [
    ["held", "tracked.md", undefined],
    ["waiting", "empty.md", undefined],
    ["waiting", "ready.md", "ci"],
  ]);
  assert.equal(w.project.waiting().length, 3);

  const pi = await w.pi();
  await w.request("ready.md");
  await pi.command("/inbox pause");
  await until(() => /paused/.test(pi.footer));
  const sick = await w.cli(["doctor", w.project.dir], { cwd: w.home });
  assert.equal(sick.status, 1);
  assert.match(sick.stdout, /paused until.*tracked\.md: git tracks it.*empty\.md.*it is empty/s);
  for (const command of ["discard tracked.md", "discard empty.md", "resume"]) await pi.command(`/inbox ${command}`);
  await until(async () => (await w.cli(["doctor"])).status === 0);
  assert.match((await w.cli(["list"])).stdout, /^read +\d+s ago +ci +x +ready\.md\n$/);
});

test("prune deletes only old mail that was read or discarded", async (t) => {
  const w = await world(t);
  const old = [
    "waiting.md",
    ".read/old.md",
    ".read/.discarded/old.md",
    ".read/.claims/1/claimed.md",
    ".read/.gitignore",
  ];
  for (const name of old) utimesSync(w.project.drop(name), 1, 1);
  w.project.drop(".read/new.md");
  assert.deepEqual(await jsonOf(w.cli(["prune", "--older-than", "30d", "--json"])), { deleted: 2 });
  assert.deepEqual(
    old.map((name) => existsSync(join(w.project.inbox, name))),
    [true, false, false, true, true],
  );
  assert.deepEqual(w.project.read(), ["new.md"]);
});
