import assert from "node:assert/strict";
import { appendFileSync, existsSync, mkdirSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { isQuestion, jsonOf, pair, reply } from "../support/pair.ts";
import { commitAll } from "../support/scratch.ts";
import { until } from "../support/wait.ts";
import { world } from "../support/world.ts";

test("log shows who said what to whom and its state, with replies under their questions and no bodies kept", async (t) => {
  const { w, api, planner, reviewer } = await pair(t);
  w.model.script = (request) => isQuestion(request) && reply("secret body");
  await planner.call("inbox", { action: "ask", to: "reviewer", subject: "Fields", message: "?" });
  await reviewer.command("/inbox pause");
  await planner.call("inbox", { action: "ask", to: "reviewer", subject: "Later", message: "?", timeoutSeconds: 0 });
  const other = w.newProject("other");
  other.drop("ci.md", "---\nfrom: ci\n---\nx");

  const expected =
    /^\d+s ago · planner asks reviewer · Fields · answered · \S+\n {2}↳ \d+s ago · reviewer → planner · secret body · stored · \S+\n\d+s ago · planner asks reviewer · Later · waiting[^\n]*\n?$/;
  assert.match(
    (await w.cli(["log", api.dir])).stdout,
    /^\d+s ago +planner asks reviewer +answered +Fields +\S+\n\d+s ago +↳ reviewer → planner +stored +secret body +\S+\n.*waiting +Later.*\n$/,
  );
  assert.match(await planner.command("/inbox log"), expected);
  assert.match((await w.cli(["log", other.dir])).stdout, /^\d+s ago +ci → other +waiting +x +ci\.md.*\n$/);
  for (const json of [
    (await w.cli(["log", "--unanswered", "--json"])).stdout,
    await planner.command("/inbox log --unanswered --json"),
  ]) {
    assert.deepEqual(
      JSON.parse(json).map(({ subject, state, from, to }) => [subject, state, from, to]),
      [["Later", "waiting", "planner", "reviewer"]],
    );
  }
  assert.equal((await jsonOf(w.cli(["log", "--since", "1h", "--json"]))).length, 2);
  assert.match((await w.cli(["log", "--since", "2999-01-01"])).stdout, /No mail matches/);
  assert.equal((await w.cli(["log", "--since", "soon"])).status, 2);

  const [{ replies }] = await jsonOf(w.cli(["log", "--json"]));
  assert.match((await w.cli(["show", replies[0].id], { cwd: w.home })).stdout, /stored.*\nsecret body\n$/s);
  const journal = join(w.stateDir, "journal.jsonl");
  assert.doesNotMatch(readFileSync(journal, "utf8"), /secret body/);
  await w.cli(["prune", "--older-than", "0s"]);
  assert.equal(readFileSync(journal, "utf8"), "");
});

test("cancel takes back a waiting question and ends its wait, and says when it is too late", async (t) => {
  const { w, api, planner, reviewer } = await pair(t);
  await reviewer.command("/inbox pause");
  const result = await planner.startCall("inbox", { action: "ask", to: "reviewer", message: "never read" });
  const id = (await until(() => api.waiting()[0])).replace(".md", "");
  assert.match((await w.cli(["cancel", id])).stdout, /^Cancelled/);
  assert.match((await result()).text, /cancelled before it was read/);
  await reviewer.command("/inbox resume");
  const read = await jsonOf(w.cli(["send", "reviewer", "x", "--wait", "--json"]));
  const late = await w.cli(["cancel", read.id]);
  assert.deepEqual([late.status, w.timesStored("\nnever read")], [1, 0]);
  assert.match(late.stderr, /Too late to cancel.*stored/);
  assert.match((await w.cli(["cancel", "nothing"])).stderr, /There is no message "nothing"/);
});

test("when a claim comes just before cancel's rename, cancel says that it lost", async (t) => {
  const w = await world(t);
  const { id } = await jsonOf(w.cli(["send", ".", "raced", "--json"]));
  const flag = join(w.home, "about-to-rename");
  const env = w.patchFs(`const { renameSync } = fs; fs.renameSync = (from, to) => {
    if (named(to).includes(".discarded")) fs.writeFileSync(${JSON.stringify(flag)}, "");
    while (named(to).includes(".discarded") && fs.existsSync(from)) Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 10);
    renameSync(from, to); }`);
  const cancelling = jsonOf(w.cli(["cancel", id, "--json"], { env }));
  await until(() => existsSync(flag));
  await w.pi();
  assert.equal((await cancelling).cancelled, false);
  await w.request("raced");
});

test("release lets a held file through from the shell, and help is the manual", async (t) => {
  const w = await world(t, { settings: { sweepSeconds: 3600 } });
  w.project.drop("tracked.md");
  commitAll(w.project.dir);
  await (await w.pi()).notice(/git tracks it/);
  assert.match((await w.cli(["release", "other.md"])).stderr, /No held file is called "other\.md"/);
  assert.equal((await w.cli(["release", "tracked.md"])).stdout, "Released tracked.md.\n");
  await w.request("text of tracked.md");
  assert.match((await w.cli(["help"])).stdout, /^cancel <id>/m);
  assert.equal(
    (await w.cli(["list", "--jsn"])).stderr,
    "pi-inbox: There is no option --jsn. Did you mean --json? See pi-inbox list --help.\n",
  );
});

test("a torn line in the journal hides no other, and one that cannot be written stops no mail", async (t) => {
  const { w, planner } = await pair(t);
  const journal = join(w.stateDir, "journal.jsonl");
  appendFileSync(journal, '{"version":1,"event":"se');
  await w.cli(["send", "reviewer", "x", "-s", "after the tear", "--from", "ci"]);
  assert.match((await w.cli(["log"])).stdout, /ci → .*after the tear/);

  rmSync(journal);
  mkdirSync(journal);
  w.model.script = (request) => isQuestion(request) && reply("still works");
  assert.match((await planner.call("inbox", { action: "ask", to: "reviewer", message: "?" })).text, /still works/);
});
