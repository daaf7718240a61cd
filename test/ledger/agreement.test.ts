// Plays random histories. After each step, every report and every waiting sender must give each message its true state.

import assert from "node:assert/strict";
import { existsSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { progressOf } from "../../lib/post/progress.ts";
import { needs } from "../support/platform.ts";
import { seeded } from "../support/random.ts";
import { write } from "../support/scratch.ts";
import { simulate } from "../support/simulated.ts";
import { until } from "../support/wait.ts";

const SEEDS = [1, 2, 3, 4, 5, 6];
const STEPS = 14;

/** The word that `list` has for each state. It leaves out the messages that were never read. */
const LISTED = { waiting: "waiting", held: "held", stored: "read", answered: "read", finished: "read", failed: "read" };

/** The times of files move in steps, and a deleted inbox is recognised by their order. */
async function nextFileTime(w) {
  const stamp = () => statSync(write(join(w.dir, "stamp"), "x")).mtimeMs;
  const first = stamp();
  await until(() => stamp() > first + 2);
}

/** A lead sends to a worker, which takes mail only in the step `read`. `truth` is kept by the rules of the reference. */
async function play(t, seed) {
  const { pick, chance } = seeded(seed);
  const w = simulate(t);
  const lead = await w.start(undefined, { name: "lead", project: w.newProject("lead").withInbox() });
  const worker = await w.start(undefined, { name: "worker" });
  for (const agent of [lead, worker]) await agent.type();
  const truth = [];
  const having = (...states) => truth.filter(({ state }) => states.includes(state));
  const onOne = (states, act) => async () => {
    const mail = pick(having(...states));
    if (mail) mail.state = (await act(mail)) ?? mail.state;
  };
  const post = async () => {
    const isQuestion = chance(0.6);
    const input = { action: isQuestion ? "ask" : "send", to: "worker", message: `step ${truth.length}` };
    const { id } = await lead.tell({ type: "call", input: { ...input, timeoutSeconds: 0 } });
    truth.push({ id, isQuestion, state: "waiting" });
  };
  const endRun = (ending, state) => async () => {
    await worker.finish("done", { ending });
    await worker.type();
    for (const mail of having("stored").filter(({ isQuestion }) => isQuestion)) mail.state = state;
  };
  const steps = {
    post,
    "post again": post,
    "post once more": post,
    async read() {
      if (having("waiting").length === 0) return;
      const { text } = await worker.tell({ type: "fetch" });
      worker.writer.given(worker.transcript, text);
      for (const mail of having("waiting")) mail.state = "stored";
    },
    reply: onOne(["stored", "finished", "failed"], async ({ id }) => {
      await worker.call({ action: "reply", id, message: "the answer" });
      return "answered";
    }),
    stop: endRun("aborted", "failed"),
    cancel: onOne(["waiting", "held"], async ({ id }) => (await w.json(["cancel", id])).cancelled && "cancelled"),
    "delete one": onOne(["waiting"], ({ id }) => {
      rmSync(join(w.project.inbox, `${id}.md`));
      return "gone";
    }),
    async "delete the inbox"() {
      rmSync(w.project.inbox, { recursive: true, force: true });
      for (const mail of having("waiting")) mail.state = "held";
    },
    release: onOne(["held"], async ({ id }) => (await w.cli(["release", id])).status === 0 && "waiting"),
  };
  const history = [];
  for (let count = 0; count < STEPS; count++) {
    history.push(pick(Object.keys(steps)));
    await nextFileTime(w);
    await steps[history.at(-1)]();
    await w.clock.advance(1500);
    await checkReports(w, lead, truth, `seed ${seed}: ${history.join(", ")}`);
  }
}

async function checkReports(w, lead, truth, history) {
  const [log, top, list, doctor] = [
    await w.json(["log"]),
    await w.json(["top"]),
    await w.json(["list"]),
    await w.json(["doctor"]),
  ];
  const stateIn = (items, id) => items.find((item) => item.id === id)?.state;
  for (const { id, state } of truth) {
    const said = {
      log: stateIn(log, id),
      top: stateIn(top.traffic, id),
      show: (await w.json(["show", id])).state,
      sender: (await w.settled(progressOf(w.script(), { id }))).state,
    };
    assert.deepEqual(said, { log: state, top: state, show: state, sender: state }, history);
    const isListed = LISTED[state] !== "read" || existsSync(join(w.project.archive, `${id}.md`));
    assert.equal(stateIn(list, id), isListed ? LISTED[state] : undefined, history);
    if (LISTED[state] === "read")
      assert.match(await lead.call({ action: "cancel", id }), new RegExp(`\\b${state}\\b`), history);
  }
  const count = (state) => truth.filter((mail) => mail.state === state).length;
  const isHeld = doctor.problems.some((problem) => problem.startsWith("Holding"));
  assert.deepEqual(
    [doctor.waiting, isHeld, top.held.length],
    [count("waiting"), count("held") > 0, count("held")],
    history,
  );
}

for (const seed of SEEDS)
  test(`every report agrees after each step of history ${seed}`, needs("births"), (t) => play(t, seed));
