import assert from "node:assert/strict";
import { existsSync, mkdirSync, utimesSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { jsonOf, pair, sessionOf } from "../support/pair.ts";
import { visibleIn, write } from "../support/scratch.ts";
import { until } from "../support/wait.ts";
import { world } from "../support/world.ts";

test("mail for a name follows it through /new and a restart, and mail for an id does not", async (t) => {
  const { w, api, reviewer } = await pair(t);
  await reviewer.command("/inbox pause");
  for (const to of ["reviewer", (await reviewer.state()).sessionId]) await w.cli(["send", to, `for ${to}`]);
  await reviewer.send("new_session");
  await reviewer.command("/inbox resume");
  await w.request("for reviewer");
  await reviewer.notice(/it is for \w{8}, which is not running here/);

  await reviewer.kill();
  await w.pi({ project: api, args: ["--name", "bystander"] });
  assert.match(
    (await w.cli(["send", "reviewer", "while away"])).stdout,
    /^Queued in \S+api.*reviewer is not running now/,
  );
  await w.flush(api);
  const next = await w.pi({ project: api, args: ["--name", "reviewer"] });
  await w.request("while away");
  assert.match(await sessionOf(next), /while away/);
  assert.equal(api.waiting().length, 1);
});

test("from a subfolder, . and the commands find the project, by its session or by its inbox", async (t) => {
  const w = await world(t);
  const cwd = join(w.project.dir, "src", "deep");
  mkdirSync(cwd, { recursive: true });
  const pi = await w.pi();
  assert.equal((await w.cli(["send", ".", "first", "--wait"], { cwd })).status, 0);
  await pi.quit();
  await w.cli(["send", ".", "second"], { cwd });
  assert.deepEqual(
    (await jsonOf(w.cli(["list", "--json"], { cwd }))).map(({ state }) => state),
    ["waiting", "read"],
  );
  assert.equal(existsSync(join(cwd, ".claude-inbox")), false);
});

test("low mail starts no run, and goes with the next prompt or batch", async (t) => {
  const w = await world(t);
  const pi = await w.pi();
  await w.cli(["send", ".", "--low", "low one"]);
  await until(() => pi.footer === "📬 1 waiting");
  assert.match(await pi.command("/inbox status"), /priority is low/);
  await pi.prompt("typed");
  await until(() => w.project.read().length === 1);
  await pi.idle();
  w.project.drop("low.md", "---\npriority: low\n---\nlow two");
  await until(() => pi.footer === "📬 1 waiting");
  w.project.drop("plain.md");
  await w.request("plain.md");
  assert.equal(w.model.requests.length, 2);
  assert.match(w.model.requests[0].text, /typed.*low one/s);
  assert.match(w.model.requests[1].last, /low two.*plain\.md/s);
});

test("a key replaces waiting mail with that key and addressee, and the log says so", async (t) => {
  const w = await world(t);
  const pi = await w.pi({ args: ["--name", "api"] });
  await w.busy(pi);
  const { id } = await jsonOf(w.cli(["send", ".", "--key", "ci", "--from", "nightly", "run one", "--json"]));
  await w.cli(["send", "api", "--key", "ci", "addressed run"]);
  w.project.drop("ci.md", "---\nkey: ci\n---\nrun two");
  await until(() => visibleIn(join(w.project.archive, ".discarded")).length === 1);
  w.model.release();
  await w.flush();
  assert.deepEqual(
    ["run one", "run two", "addressed run"].map((text) => w.timesStored(text)),
    [0, 1, 1],
  );
  assert.match((await w.cli(["show", id])).stdout, /nightly → project · replaced.*run one/s);
});

test("idle sessions share a folder of tasks that each want a run of their own", async (t) => {
  const w = await world(t);
  await Promise.all([1, 2, 3].map(() => w.pi()));
  await w.cli(["send", ".", "--alone", "HOLD task"]);
  for (let index = 1; index < 6; index++) w.project.drop(`${index}.md`, "---\nbatch: alone\n---\nHOLD task");
  w.project.drop("plain.md");
  await until(() => w.model.held.length === 3);
  await until(() => w.model.release() || w.model.requests.length === 7);
  assert.deepEqual(
    w.model.requests.map(({ last }) => last.match(/^\[inbox\]/gm).length),
    Array(7).fill(1),
  );
});

test("attachments are given by absolute path and size, and a missing one sends nothing", async (t) => {
  const w = await world(t);
  write(join(w.project.dir, "a b.log"), "x".repeat(2048));
  write(join(w.home, "shot.png"), "png");
  assert.match((await w.cli(["send", ".", "see", "--attach", "missing"])).stderr, /no file \S+missing to attach/);
  await w.cli(["send", ".", "see", "--attach", "a b.log", "--attach", "../shot.png"]);
  await w.pi();
  assert.ok(
    (await w.request("Attached")).last.includes(
      `see\n\nAttached: ${w.project.dir}/a b.log (2 KiB)\nAttached: ${w.home}/shot.png (3 bytes)\n`,
    ),
  );
  assert.equal(w.timesStored("[inbox]"), 1);
});

test("* reaches every other session once, and path#* those of one project", async (t) => {
  const { w, api, planner } = await pair(t);
  assert.equal((await w.cli(["send", `${w.newProject("empty").dir}#*`, "x"])).status, 4);
  await w.pi({ project: api, args: ["--name", "third"] });
  const { text } = await planner.call("inbox", { action: "send", to: "*", message: "to all" });
  assert.deepEqual(text.match(/(?<=Queued for )\w+/g).sort(), ["reviewer", "third"]);
  assert.equal((await jsonOf(w.cli(["send", "../api#*", "to api", "--wait", "--json"]))).length, 2);
  await w.cli(["send", "*", "from a script", "--wait"]);
  assert.deepEqual(
    ["\nto all", "\nto api", "\nfrom a script"].map((text) => w.timesStored(text)),
    [2, 2, 3],
  );
  assert.equal((await w.cli(["ask", "*", "?"])).status, 4);
});

test("mail older than five minutes says its age, and the model is told where mail comes from", async (t) => {
  const w = await world(t);
  const earlier = new Date(Date.now() - 2 * 3_600_000);
  utimesSync(w.project.drop("old.md"), earlier, earlier);
  w.project.drop("new.md");
  await w.pi();
  const { last, raw } = await w.request("old.md");
  assert.match(last, /text of old\.md\n\(Written 2h ago\.\)\n\n\[inbox\] new\.md\ntext of new\.md\n\n\[delivery/);
  assert.match(raw, /comes from the user, their scripts and other agents/);
});
