// Every order of the protocol's steps, for one message, two receivers and a recoverer, with a crash possible after each.
// A step is one call to the file system or the agent. `decide` is the real one.
import assert from "node:assert/strict";
import { test } from "node:test";
import { decide } from "../../lib/delivery/decide.ts";

/** Enough for a message to be claimed, put back and claimed again, by either receiver, while the other loses a race. */
const DELIVERIES = 3;
const RECEIVERS = ["a", "b"];

const START = {
  /** `inbox`, `archive`, or the folder of a claim. */
  file: "inbox",
  /** By folder: the delivery id and its owner. */
  claims: {},
  /** The delivery ids in all transcripts. */
  stored: [],
  made: 0,
  processes: { a: { at: "idle" }, b: { at: "idle" }, recoverer: { at: "idle" } },
};

const without = (claims, folder) => Object.fromEntries(Object.entries(claims).filter(([name]) => name !== folder));

/** The states that one step of this process, or of its agent, leads to. */
function* stepsOf(state, name, { judge, readsReceiptFirst }) {
  const self = state.processes[name];
  const { at, folder, id, owner, stage, holds, seen } = self;
  const go = (next, changes) => ({ ...state, ...changes, processes: { ...state.processes, [name]: next } });
  const idle = { at: "idle" };
  if (at === "dead") return;
  yield go({ at: "dead" });

  if (holds) {
    yield go({ ...self, holds: false }, { stored: [...state.stored, id] });
    yield go({ ...self, holds: false, stage: "dropped" });
    // Another extension swallows it.
    yield go({ ...self, holds: false });
  }
  if (at === "idle" && RECEIVERS.includes(name) && state.file === "inbox" && state.made < DELIVERIES) {
    const claim = { id: state.made, owner: name };
    const claims = { ...state.claims, [claim.id]: claim };
    yield go({ at: "rename", folder: String(claim.id), ...claim }, { claims, made: state.made + 1 });
  }
  for (const [found, claim] of at === "idle" ? Object.entries(state.claims) : []) {
    if (claim.owner !== name) yield go({ at: "look", folder: found, ...claim, stage: "sent" });
  }
  if (at === "rename") {
    const wins = state.file === "inbox" && folder in state.claims;
    yield wins ? go({ ...self, at: "send" }, { file: folder }) : go({ ...self, at: "close" });
  }
  if (at === "send") yield go({ ...self, at: "look", stage: "sent", holds: true });

  const life = owner === name ? "self" : state.processes[owner]?.at === "dead" ? "dead" : "alive";
  const readings = [{ owner: life, stage }, { receipt: state.stored.includes(id) ? "found" : "absent" }];
  if (readsReceiptFirst) readings.reverse();
  if (at === "look") yield go({ ...self, at: "decide", seen: readings[0] });
  for (const isOverdue of at === "decide" ? [false, true] : []) {
    const { action } = judge({ ...seen, ...readings[1], isOverdue, isTrusted: true, isReleasedByUser: false });
    const waits = owner === name ? { ...self, at: "look", seen: undefined } : idle;
    yield go(["commit", "release"].includes(action) ? { ...self, at: action, seen: undefined } : waits);
  }

  const moved = (to) => ({ file: state.file === folder ? to : state.file });
  if (at === "commit") yield go({ ...self, at: "close" }, moved("archive"));
  if (at === "release") {
    const ours = `${id} by ${name}`;
    const claims = { ...without(state.claims, folder), [ours]: { id, owner } };
    yield folder in state.claims ? go({ ...self, at: "put back", folder: ours }, { claims, ...moved(ours) }) : go(idle);
  }
  if (at === "put back") yield go({ ...self, at: "close" }, moved("inbox"));
  // An agent may go on holding a batch whose claim has ended.
  if (at === "close" && !holds) yield go(idle, state.file !== folder && { claims: without(state.claims, folder) });
}

/** How often the message is stored once all have died, and a new session has finished their claims and read the inbox. */
function timesStoredInTheEnd({ file, claims, stored }, judge) {
  if (!(file in claims)) return stored.length + Number(file === "inbox");
  const receipt = stored.includes(claims[file].id) ? "found" : "absent";
  const facts = { isTrusted: true, receipt, owner: "dead", stage: "sent", isOverdue: false, isReleasedByUser: false };
  return stored.length + Number(judge(facts).action === "release");
}

function explore({ judge = decide, readsReceiptFirst = false } = {}) {
  const states = new Map([[JSON.stringify(START), START]]);
  for (const state of states.values()) {
    const times = timesStoredInTheEnd(state, judge);
    if (times !== 1) return { fault: times === 0 ? "lost" : "doubled" };
    for (const name of Object.keys(state.processes)) {
      for (const next of stepsOf(state, name, { judge, readsReceiptFirst })) states.set(JSON.stringify(next), next);
    }
  }
  return { states: [...states.values()] };
}

test("in every interleaving, with a crash after any step, the message is stored exactly once", (t) => {
  const { fault, states } = explore();
  assert.equal(fault, undefined);
  for (let id = 0; id < DELIVERIES; id++)
    assert.ok(states.some(({ file, stored }) => file === "archive" && stored[0] === id));
  t.diagnostic(`${states.length} states`);
});

for (const [mistake, fault, options] of [
  ["reading the receipt before judging the owner", "doubled", { readsReceiptFirst: true }],
  [
    "releasing a dead owner's claim without its receipt",
    "doubled",
    { judge: (facts) => decide(facts.owner === "dead" ? { ...facts, receipt: "absent" } : facts) },
  ],
  [
    "releasing an overdue claim",
    "doubled",
    { judge: (facts) => decide(facts.isOverdue ? { ...facts, stage: "dropped" } : facts) },
  ],
  ["committing with no receipt", "lost", { judge: (facts) => decide({ ...facts, receipt: "found" }) }],
]) {
  test(`the exploration finds that ${mistake} leaves mail ${fault}`, () => assert.equal(explore(options).fault, fault));
}
