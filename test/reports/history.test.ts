// The commands that tell what became of mail, and those that change it.

import assert from "node:assert/strict";
import { appendFileSync, mkdirSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { mockFs } from "../support/mock-fs.ts";
import { needs } from "../support/platform.ts";
import { commitAll } from "../support/scratch.ts";
import { simulate } from "../support/simulated.ts";
import { simulatedPair, startAsk } from "../support/simulated-pair.ts";
import { until } from "../support/wait.ts";

const journalOf = (w) => join(w.openHome().stateDir, "journal.jsonl");

/** One question has been answered, and another waits behind the reviewer's run. */
async function withTwoQuestions(t) {
  const { w, api, planner, reviewer } = await simulatedPair(t);
  const result = startAsk(planner, "reviewer", { subject: "Fields" });
  await reviewer.woken();
  await reviewer.call({ action: "reply", message: "secret body" });
  await result();
  await startAsk(planner, "reviewer", { subject: "Later", timeoutSeconds: 0 })();
  return { w, api, planner, reviewer };
}

test("log shows who said what to whom and its state, with replies under their questions", async (t) => {
  const { w, api } = await withTwoQuestions(t);
  assert.match(
    (await w.cli(["log", api.dir])).stdout,
    /^\d+s ago +planner asks reviewer +answered +Fields +\S+\n\d+s ago +↳ reviewer → planner +read +secret body +\S+\n.*waiting +Later.*\n$/,
  );
  const other = w.newProject("other");
  w.drop("ci.md", "---\nfrom: ci\n---\nx", other);
  assert.match((await w.cli(["log", other.dir])).stdout, /^\d+s ago +ci → other +waiting +x +ci\.md.*\n$/);
});

test("log filters by --unanswered and --since, and refuses a time that is none", async (t) => {
  const { w } = await withTwoQuestions(t);
  assert.deepEqual(
    (await w.json(["log", "--unanswered"])).map(({ subject, state, from, to }) => [subject, state, from, to]),
    [["Later", "waiting", "planner", "reviewer"]],
  );
  assert.equal((await w.json(["log", "--since", "1h"])).length, 2);
  assert.match((await w.cli(["log", "--since", "2999-01-01"])).stdout, /No mail matches/);
  assert.equal((await w.cli(["log", "--since", "soon"])).status, 2);
});

test("show has a reply's words from any folder, the journal has none, and prune leaves only what still waits", async (t) => {
  const { w, planner, reviewer } = await withTwoQuestions(t);
  const [{ replies }] = await w.json(["log"]);
  assert.match((await w.cli(["show", replies[0].id], { cwd: w.dir })).stdout, /read.*\nsecret body\n$/s);
  assert.doesNotMatch(readFileSync(journalOf(w), "utf8"), /secret body/);
  const pruned = async () => {
    await w.clock.advance(1000);
    await w.cli(["prune", "--older-than", "0s"]);
    return readFileSync(journalOf(w), "utf8");
  };
  assert.deepEqual((await pruned()).match(/Fields|Later/g), ["Later"]);
  await reviewer.idle();
  await planner.idle();
  assert.equal(await pruned(), "");
});

test("cancel takes back a waiting question and ends its wait, and says when it is too late", async (t) => {
  const { w, api, planner, reviewer } = await simulatedPair(t);
  await reviewer.type();
  const result = startAsk(planner, "reviewer", { message: "never read" });
  await w.until(() => api.waiting().length === 1);
  assert.match((await w.cli(["cancel", api.waiting()[0].replace(".md", "")])).stdout, /^Cancelled/);
  assert.match(await result(), /cancelled before it was read/);
  await reviewer.finish();
  const read = await w.json(["send", "reviewer", "x", "--wait"]);
  const late = await w.cli(["cancel", read.id]);
  assert.deepEqual([late.status, w.timesHeard("\nnever read")], [1, 0]);
  assert.match(late.stderr, /Too late to cancel.*read/);
  assert.match((await w.cli(["cancel", "nothing"])).stderr, /There is no message "nothing"/);
});

test("when a claim comes just before cancel's rename, cancel says that it lost", async (t) => {
  const w = simulate(t);
  const agent = await w.start();
  await agent.type();
  const { id } = await w.json(["send", ".", "raced"]);
  await w.clock.advance(2000);
  const { inbox, queue } = agent.session;
  const offer = await w.settled(inbox.check("all"));
  let delivery = null;
  const restore = mockFs(t, "openSync", (open, path, ...more) => {
    if (path.includes(".turn-")) {
      restore();
      delivery = queue.claim([offer], "prompt");
    }
    return open(path, ...more);
  });
  assert.equal((await w.json(["cancel", id])).cancelled, false);
  agent.submitted(delivery.text);
  await agent.idle();
  assert.deepEqual([w.timesHeard("\nraced"), w.project.read()], [1, [`${id}.md`]]);
});

test("release names what is not held, and lets a held file through with no sweep", needs("git"), async (t) => {
  const w = simulate(t, { sweepSeconds: 3600 });
  w.drop("tracked.md");
  commitAll(w.project.dir);
  const agent = await w.start();
  await w.until(() => /git tracks it/.test(agent.notices));
  assert.match((await w.cli(["release", "other.md"])).stderr, /No held file is called "other\.md"/);
  assert.equal((await w.cli(["release", "tracked.md"])).stdout, "Released tracked.md.\n");
  // The watcher works in real time.
  await until(() => w.clock.advance(10).then(() => agent.isRunning));
  await agent.idle();
  assert.equal(w.timesHeard("text of tracked.md"), 1);
});

test("help lists the commands, and a mistyped option gets a suggestion", async (t) => {
  const w = simulate(t);
  assert.match((await w.cli(["help"])).stdout, /^cancel <id>/m);
  assert.equal(
    (await w.cli(["list", "--jsn"])).stderr,
    "pi-inbox: There is no option --jsn. Did you mean --json? See pi-inbox list --help.\n",
  );
});

test("a torn line in the journal hides no other, and one that cannot be written stops no mail", async (t) => {
  const { w, planner, reviewer } = await simulatedPair(t);
  appendFileSync(journalOf(w), '{"version":1,"event":"se');
  await reviewer.woken(() => w.cli(["send", "reviewer", "x", "-s", "after the tear", "--from", "ci"]));
  await reviewer.finish();
  assert.match((await w.cli(["log"])).stdout, /ci → .*after the tear/);

  const journal = journalOf(w);
  rmSync(journal);
  mkdirSync(journal);
  const result = startAsk(planner, "reviewer");
  await reviewer.woken();
  await reviewer.call({ action: "reply", message: "still works" });
  assert.match(await result(), /still works/);
});
