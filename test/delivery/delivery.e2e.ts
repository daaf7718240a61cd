import assert from "node:assert/strict";
import { mkdirSync, readdirSync, readFileSync, renameSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { callPrompt } from "../support/model.ts";
import { commitAll, git, write } from "../support/scratch.ts";
import { occurrences, until } from "../support/wait.ts";
import { PI, world } from "../support/world.ts";

/** So that only the watcher can explain a delivery. */
const NO_SWEEP = { settings: { sweepSeconds: 3600 } };

test("a file is delivered whether it came before pi started, while idle or while busy", async (t) => {
  const w = await world(t, NO_SWEEP);
  commitAll(w.project.dir);
  w.project.drop("before.md", "one\n");
  const pi = await w.pi();
  assert.match((await w.request("before.md")).last, /^\[inbox\] before\.md\none\n\n\[delivery \d+\]$/);
  await pi.idle();
  w.project.drop("idle.md");
  await w.request("idle.md");
  await pi.idle();
  await w.busy(pi);
  w.project.drop("busy.md");
  await until(() => pi.footer === "📬 1 waiting");
  assert.match(await pi.command("/inbox status"), /project\/\.claude-inbox\n.*busy\.md.*the agent is busy/s);
  assert.deepEqual(w.project.waiting(), ["busy.md"]);
  w.model.release();
  await w.flush();
  assert.deepEqual(w.project.read(), ["before.md", "busy.md", "idle.md"]);
  assert.deepEqual(
    w.project.read().map((name) => w.timesStored(`[inbox] ${name}`)),
    [1, 1, 1],
  );
  assert.equal(git(w.project.dir, "status", "--porcelain"), "");
  await until(() => pi.footer === undefined);
  assert.deepEqual(pi.errors, []);
});

test("with no inbox, pi is silent, creates nothing in the project, and adds at most 2,000 bytes to a request", async (t) => {
  const w = await world(t, { settings: { sweepSeconds: 0.1 } });
  const pi = await w.pi();
  await pi.prompt("hello");
  await pi.idle();
  await pi.quit();
  assert.deepEqual(
    pi.events.filter((event) => event.type.startsWith("extension_")),
    [],
  );
  assert.deepEqual([readdirSync(w.project.dir), pi.stderr], [[], ""]);
  await w.run([...PI, "-ne", "-p", "hello"]);
  const [ours, plain] = w.model.requests.map(({ raw }) => Buffer.byteLength(raw));
  assert.ok(ours > plain && ours - plain <= 2000, `${ours - plain} bytes`);
  assert.match(w.model.requests[0].raw, /is from the user, scripts or agents/);
});

test("pi -p and --mode json take nothing, add nothing and exit", async (t) => {
  const w = await world(t);
  w.project.drop("a.md");
  assert.deepEqual(await w.run([...PI, "-p", "hello"]), { status: 0, stdout: "ok\n", stderr: "" });
  const json = await w.run([...PI, "--mode", "json", "hello"]);
  assert.deepEqual([json.status, json.stderr], [0, ""]);
  assert.doesNotMatch(json.stdout, /a\.md|extension_/);
  await w.run([...PI, "-ne", "-p", "hello"]);
  assert.equal(w.model.requests[0].raw, w.model.requests[2].raw);
  assert.deepEqual(readdirSync(w.project.inbox), ["a.md"]);
  assert.ok(!readdirSync(w.agentDir).includes("inbox-monitor"));
});

test("an RPC pi that another pi started leaves its parent's mail alone", async (t) => {
  const w = await world(t);
  const pi = await w.pi();
  await pi.command("/inbox pause");
  w.project.drop("a.md");
  const nested = `(echo '{"type":"prompt","message":"nested"}'; until [ -e done ]; do sleep 0.05; done) | ${PI.join(" ")} --mode rpc`;
  const result = await pi.startCall("bash", { command: `${nested} > nested.out` });
  const request = await until(() => w.model.requests.find(({ last }) => last === "nested"));
  write(join(w.project.dir, "done"), "");
  assert.equal((await result()).isError, false);
  assert.deepEqual(request.tools, ["read", "bash", "edit", "write"]);
  assert.doesNotMatch(readFileSync(join(w.project.dir, "nested.out"), "utf8"), /extension_/);
  assert.deepEqual([w.project.waiting(), w.project.read()], [["a.md"], []]);
});

test("the watcher outlasts an inbox that is created later, deleted, recreated and flooded", async (t) => {
  const w = await world(t, NO_SWEEP);
  const pi = await w.pi();
  for (let round = 0; round < 8; round++) {
    await w.flush();
    await w.flush();
    if (round % 4 === 3) renameSync(w.project.inbox, join(w.home, `moved-${round}`));
    else await w.removeInbox(pi);
    if (round % 2) mkdirSync(w.project.inbox);
  }
  assert.equal(w.timesStored("[inbox]"), 16);

  await w.flush();
  // Suspended, pi gets every event in one turn of its loop.
  pi.process.kill("SIGSTOP");
  for (let index = 0; index < 500; index++) w.project.drop(`${index}.md`);
  pi.process.kill("SIGCONT");
  await until(() => w.project.read().length === 500);
  await w.flush();
  await w.flush();
  assert.equal(w.timesStored("[inbox]"), 16 + 503);
});

test("each of 200 files reaches exactly one of four sessions, or a competitor that only moves files", async (t) => {
  const w = await world(t);
  mkdirSync(w.project.archive, { recursive: true });
  const pis = await Promise.all([1, 2, 3, 4].map(() => w.pi()));
  const stolen = [];
  const names = Array.from({ length: 200 }, (_, index) => `m${index}.md`);
  for (const [index, name] of names.entries()) {
    w.project.drop(name);
    if (index % 5 > 0) continue;
    await new Promise((resolve) => setTimeout(resolve, index % 30));
    try {
      renameSync(join(w.project.inbox, name), join(w.project.archive, name));
      stolen.push(name);
    } catch {}
  }
  await until(() => w.project.read().length === 200 && w.project.claims().length === 0);
  const stored = w.stored();
  assert.deepEqual(
    names.map((name) => occurrences(stored, `[inbox] ${name}\n`)),
    names.map((name) => (stolen.includes(name) ? 0 : 1)),
  );
  assert.deepEqual(
    pis.flatMap((pi) => pi.notices),
    [],
  );
});

test("an urgent file arrives between tool calls and stays, while plain mail waits for the end", async (t) => {
  const w = await world(t);
  const pi = await w.pi();
  w.model.script = ({ last }) =>
    last.includes("[inbox] urgent") ? { calls: [["bash", { command: "true" }]] } : undefined;
  await pi.prompt(`HOLD\n${callPrompt(["bash", { command: "true" }])}`);
  await until(() => w.model.held.length === 1);
  w.project.drop("plain.md");
  w.project.drop("urgent.md", "---\nPriority: urgent\n---\nstop");
  await until(() => pi.footer === "📬 2 waiting");
  w.model.release();
  await w.request("plain.md");
  const [, second, third, fourth] = w.model.requests;
  assert.deepEqual(second.roles.slice(-2), ["tool", "user"]);
  assert.match(second.last, /^\[inbox\] urgent\.md\n---\nPriority: urgent\n---\nstop\n/);
  assert.deepEqual([third.role, third.text.includes("plain.md")], ["tool", false]);
  assert.deepEqual([occurrences(fourth.text, "urgent.md"), w.timesStored("urgent.md")], [1, 1]);
});

test("low mail starts no run of pi, and goes with the next typed prompt", async (t) => {
  const w = await world(t);
  const pi = await w.pi();
  w.project.drop("low.md", "---\npriority: low\n---\nby the way");
  await until(async () => /priority is low/.test(await pi.command("/inbox status")));
  await pi.prompt("typed");
  await until(() => w.project.read().length === 1);
  await pi.idle();
  assert.equal(w.model.requests.length, 1);
  assert.match(w.model.requests[0].text, /typed.*by the way/s);
});

test("under --no-session, the receipt comes from the entries in memory", async (t) => {
  const w = await world(t);
  await w.pi({ args: ["--no-session"] });
  w.project.drop("a.md");
  await w.flush();
  assert.deepEqual([w.project.read(), w.model.about("a.md").length], [["a.md"], 1]);
});

test("/reload keeps a pause until /inbox resume, and does not repeat the warning of a bad setting", async (t) => {
  const w = await world(t, { settings: { sweepSeconds: "fast", maxInlineByte: 5, midRun: false } });
  write(join(w.project.dir, "inbox-monitor.json"), "not read");
  const pi = await w.pi();
  await pi.notice(/maxInlineByte/);
  await pi.command("/inbox pause");
  w.project.drop("a.md");
  await pi.prompt("hello");
  await pi.idle();
  await pi.reload();
  await until(() => pi.footer === "📬 1 waiting · paused until /inbox resume");
  assert.deepEqual(w.project.waiting(), ["a.md"]);
  await pi.command("/inbox resume");
  await w.request("a.md");
  const warnings = pi.notices.filter((notice) => notice.startsWith("inbox:"));
  assert.equal(warnings.length, 2);
  assert.match(warnings[0], /"sweepSeconds" must be a number.*Using 15/);
  assert.match(warnings[1], /"maxInlineByte" is not a setting/);
});
