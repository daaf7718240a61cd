// The addresses and options of a send, and what each does to its delivery.

import assert from "node:assert/strict";
import { existsSync, mkdirSync, statSync, utimesSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { visibleIn, write } from "../support/scratch.ts";
import { meetLongAgo, simulate } from "../support/simulated.ts";
import { simulatedPair, startNamed } from "../support/simulated-pair.ts";

test("mail for a name follows it into a new conversation and through a restart, and mail for an id does not", async (t) => {
  const { w, api, reviewer } = await simulatedPair(t);
  await reviewer.type();
  for (const to of ["reviewer", reviewer.id]) await w.cli(["send", to, `for ${to}`]);
  reviewer.id = "another-conversation";
  reviewer.isRunning = false;
  await reviewer.reopen();
  await reviewer.idle(10_000);
  assert.deepEqual(reviewer.heard.match(/^for .*/gm), ["for reviewer"]);
  assert.match(reviewer.notices.join(), /it is for \w{8}, which is not running here/);

  await reviewer.kill();
  const bystander = await startNamed(w, "bystander", api);
  assert.match((await w.cli(["send", "reviewer", "while away"])).stdout, /^Queued in api.*reviewer is not running now/);
  await bystander.idle();
  const next = await startNamed(w, "reviewer", api);
  await next.idle();
  assert.match(next.heard, /^while away$/m);
  assert.deepEqual([bystander.runs, api.waiting().length], [[], 1]);
});

test("from a subfolder, . and the commands find the project, by its session or by its inbox", async (t) => {
  const w = simulate(t);
  const cwd = join(w.project.dir, "src", "deep");
  mkdirSync(cwd, { recursive: true });
  const agent = await w.start();
  assert.equal((await w.cli(["send", ".", "first", "--wait"], { cwd })).status, 0);
  await agent.quit();
  await w.cli(["send", ".", "second"], { cwd });
  assert.deepEqual(
    (await w.json(["list"], { cwd })).map(({ state }) => state),
    ["waiting", "read"],
  );
  assert.equal(existsSync(join(cwd, ".claude-inbox")), false);
});

test("mail that is sent with --low says why it waits, and goes with the next batch", async (t) => {
  const w = simulate(t);
  const agent = await w.start();
  await w.cli(["send", ".", "--low", "by the way"]);
  await w.clock.advance(3000);
  assert.deepEqual([agent.runs, agent.status], [[], "📬 1 waiting"]);
  assert.match((await w.cli(["list"])).stdout, /priority is low/);
  const heard = await agent.woken(() => w.cli(["send", ".", "plain"]));
  assert.match(heard, /^by the way$.*^plain$/ms);
});

test("a key replaces waiting mail with that key and addressee, and the log says so", async (t) => {
  const w = simulate(t);
  meetLongAgo(w.openHome(), w.project);
  const agent = await startNamed(w, "api");
  await agent.type();
  const { id } = await w.json(["send", ".", "--key", "ci", "--from", "nightly", "run one"]);
  await w.cli(["send", "api", "--key", "ci", "addressed run"]);
  const later = new Date(statSync(join(w.project.inbox, w.project.waiting().at(-1))).mtimeMs + 1000);
  utimesSync(w.project.drop("ci.md", "---\nkey: ci\n---\nrun two"), later, later);
  await w.until(() => visibleIn(join(w.project.archive, ".discarded")).length > 0);
  await agent.idle(5000);
  assert.deepEqual(
    ["run one", "run two", "addressed run"].map((text) => w.timesHeard(text)),
    [0, 1, 1],
  );
  assert.match((await w.cli(["show", id])).stdout, /nightly → project · replaced.*run one/s);
});

test("idle sessions share a folder of tasks that each want a run of their own", async (t) => {
  const w = simulate(t);
  const agents = [await w.start(), await w.start(), await w.start()];
  await w.cli(["send", ".", "--alone", "task"]);
  for (let index = 1; index < 6; index++) w.drop(`${index}.md`, "---\nbatch: alone\n---\ntask");
  w.drop("plain.md");
  await w.until(() => agents.every(({ isRunning }) => isRunning));
  for (let round = 0; round < 3; round++) for (const agent of agents) await agent.idle(1000);
  assert.deepEqual(
    agents.flatMap(({ runs }) => runs).map((run) => run.join().match(/^\[inbox\]/gm).length),
    Array(7).fill(1),
  );
});

test("attachments are given by absolute path and size, and a missing one sends nothing", async (t) => {
  const w = simulate(t);
  write(join(w.project.dir, "a b.log"), "x".repeat(2048));
  write(join(w.dir, "shot.png"), "png");
  assert.match((await w.cli(["send", ".", "see", "--attach", "missing"])).stderr, /no file \S+missing to attach/);
  await w.cli(["send", ".", "see", "--attach", "a b.log", "--attach", "../shot.png"]);
  await (await w.start()).idle();
  const text = `see\n\nAttached: ${join(w.project.dir, "a b.log")} (2 KiB)\nAttached: ${join(w.dir, "shot.png")} (3 bytes)\n`;
  assert.deepEqual([w.timesHeard(text), w.timesHeard("[inbox]")], [1, 1]);
});

test("* reaches every other session once, and path#* those of one project", async (t) => {
  const { w, api, planner, reviewer } = await simulatedPair(t);
  assert.equal((await w.cli(["send", `${w.newProject("empty").dir}#*`, "x"])).status, 4);
  const third = await startNamed(w, "third", api);
  const allIdle = async () => {
    await w.clock.advance(2000);
    for (const agent of [planner, reviewer, third]) await agent.idle(2000);
  };
  const text = await planner.call({ action: "send", to: "*", message: "to all" });
  assert.deepEqual(text.match(/(?<=Queued for )\w+/g).sort(), ["reviewer", "third"]);
  await allIdle();
  assert.equal((await w.json(["send", "../api#*", "to api", "--wait"])).length, 2);
  await allIdle();
  assert.equal((await w.cli(["send", "*", "from a script", "--wait"])).status, 0);
  assert.deepEqual(
    ["\nto all", "\nto api", "\nfrom a script"].map((words) => w.timesHeard(words)),
    [2, 2, 3],
  );
  assert.equal((await w.cli(["ask", "*", "?"])).status, 4);
});

test("mail older than five minutes says its age", async (t) => {
  const w = simulate(t);
  meetLongAgo(w.openHome(), w.project);
  const earlier = new Date(Date.now() - 2.1 * 3_600_000);
  utimesSync(w.project.drop("old.md"), earlier, earlier);
  w.drop("new.md");
  const agent = await w.start();
  await agent.idle();
  assert.match(
    agent.heard,
    /text of old\.md\n\(Written 2h ago\.\)\n\n\[inbox\] new\.md\ntext of new\.md\n\n\[delivery/,
  );
});
