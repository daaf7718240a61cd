// What each command accepts, prints and exits with.
import assert from "node:assert/strict";
import fs, { existsSync, readFileSync, utimesSync } from "node:fs";
import { syncBuiltinESMExports } from "node:module";
import { join } from "node:path";
import { test } from "node:test";
import { gzipSync } from "node:zlib";
import { COMMANDS } from "../../lib/cli/commands.ts";
import { SPECS, simulate } from "../support/simulated.ts";

test("send takes text or standard input, and --wait returns when it has been read", async (t) => {
  const w = simulate(t);
  const queued = await w.json(["send", ".", "--subject", "CI", "--urgent"], { input: "from\nstdin\n" });
  assert.deepEqual([queued.state, queued.running], ["queued", false]);
  assert.match(readFileSync(queued.path, "utf8"), /priority: urgent\nsubject: CI\n---\nfrom\nstdin\n$/);
  const late = await w.cli(["send", ".", "--wait", "--timeout", "0.1", "--", "-dash", "words"]);
  assert.deepEqual([late.status, late.stdout], [3, ""]);
  assert.match(late.stderr, /not been read: nobody is running/);

  const web = await w.start(SPECS[0], { name: "web" });
  await web.idle();
  assert.equal((await w.json(["send", "web", "hello", "--wait"], { cwd: w.dir })).state, "read");
  assert.deepEqual(["from\nstdin", "-dash words", "\nhello"].map(w.timesHeard), [1, 1, 1]);
  assert.deepEqual(
    (await w.json(["peers"])).map(({ name, project }) => [name, project]),
    [["web", w.project.dir]],
  );
});

test("a dash reads standard input, a bad byte is kept, and binary input is refused with the cause", async (t) => {
  const w = simulate(t);
  const sent = await w.json(["send", ".", "-"], { input: Buffer.from("café\n", "latin1") });
  assert.match(readFileSync(sent.path, "latin1"), /---\ncafé\n$/);
  const refused = await w.cli(["send", "."], { input: gzipSync("a log") });
  assert.deepEqual([refused.status, w.project.waiting().length], [1, 1]);
  assert.match(refused.stderr, /Nothing was sent: the message is binary.*attach/);
  const agent = await w.start();
  await agent.idle();
  assert.match(
    agent.heard,
    /caf\ufffd.*By reference: \S+\.read[\\/]\S+ is the original; bytes that are not UTF-8 were replaced/s,
  );
});

test("ask prints the answer as it was written, and no session in the folder takes it first", async (t) => {
  const w = simulate(t);
  const answer = `[inbox] looks like a frame\n${"long ".repeat(20_000)}end`;
  const expert = await w.start(SPECS[0], { name: "expert" });
  await w.start(SPECS[0], { name: "bystander" });
  for (const cwd of [w.dir, w.project.dir]) {
    const asked = w.startCli(["ask", "expert", "How?"], { cwd });
    await expert.woken();
    await expert.call({ action: "reply", message: answer });
    await expert.finish();
    assert.deepEqual(await w.settled(asked), { status: 0, stdout: `${answer}\n`, stderr: "" });
  }
  await expert.idle();
  assert.deepEqual([w.timesHeard("looks like a frame"), w.project.read().length], [0, 4]);
  assert.equal(existsSync(join(w.dir, ".claude-inbox")), false);
});

test("bad input gets its documented exit code, names the cause and creates nothing", async (t) => {
  const w = simulate(t);
  for (const [args, status, message, input] of [
    [["--urgent"], 2, /command is missing/],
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
  assert.match((await w.json(["send", "nobody", "hi"])).error, /nobody/);
  assert.equal(existsSync(w.project.inbox), false);
});

test("prune deletes only old mail that was read or discarded", async (t) => {
  const w = simulate(t);
  const old = [
    "waiting.md",
    ".read/old.md",
    ".read/.discarded/old.md",
    ".read/.claims/1/claimed.md",
    ".read/.gitignore",
  ];
  for (const name of old) utimesSync(w.project.drop(name), 1, 1);
  w.project.drop(".read/new.md");
  assert.deepEqual(await w.json(["prune", "--older-than", "30d"]), { deleted: 2 });
  assert.deepEqual(
    old.map((name) => existsSync(join(w.project.inbox, name))),
    [true, false, false, true, true],
  );
  assert.deepEqual(w.project.read(), ["new.md"]);
});

test("--in, --at and --expires write their headers, and a bad time sends nothing", async (t) => {
  const w = simulate(t);
  const send = (...flags) => w.cli(["send", ".", "x", ...flags]);
  for (const flags of [
    ["--in", "soon"],
    ["--at", "2001-01-01"],
    ["--at", "25:00"],
    ["--in", "1m", "--at", "09:00"],
    ["--expires", "1"],
  ])
    assert.equal((await send(...flags)).status, 2, flags.join(" "));
  assert.deepEqual(w.project.waiting(), []);
  const [, id] = /It goes in 10 min 0 s, unless (\w+) is cancelled/.exec(
    (await send("--in", "10m", "--expires", "1h")).stdout,
  );
  const [from, to] = (await w.cli(["show", id, "--json"])).stdout
    .match(/(?<=(not-before|expires): )[^\\]+/g)
    .map(Date.parse);
  assert.equal(to - from, 3_600_000);
  assert.equal((await w.cli(["cancel", id])).status, 0);
  assert.match((await send("--at", "00:00")).stdout, /It goes in/);
});

test("each command has its own help with an example, and a mistyped command or target suggests the nearest", async (t) => {
  const w = simulate(t);
  for (const name of COMMANDS.keys()) {
    const { status, stdout } = await w.cli([name, "--help"]);
    assert.deepEqual([status, new RegExp(`^pi-inbox ${name}.*\nExample:\n  \\S`, "s").test(stdout)], [0, true], name);
  }
  await w.start(SPECS[0], { name: "reviewer" });
  assert.match((await w.cli(["lst"])).stderr, /Did you mean list\?/);
  assert.match((await w.cli(["send", "reveiwer", "x"])).stderr, /Did you mean reviewer\?/);
});

test("a send outlasts a brief EPERM or EBUSY", async (t) => {
  const w = simulate(t);
  const [{ renameSync }, codes] = [fs, ["EPERM", "EBUSY"]];
  t.mock.method(fs, "renameSync", (from, to) => {
    if (to.endsWith(".md") && codes[0]) throw Object.assign(new Error(codes[0]), { code: codes.shift() });
    renameSync(from, to);
  });
  syncBuiltinESMExports();
  t.after(() => {
    t.mock.restoreAll();
    syncBuiltinESMExports();
  });
  assert.deepEqual([(await w.cli(["send", ".", "hi"])).status, w.project.waiting().length, codes], [0, 1, []]);
});
