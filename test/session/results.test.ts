// A task's result reaches its asker, whatever the worker sends on the way.

import assert from "node:assert/strict";
import { existsSync, rmSync } from "node:fs";
import { test } from "node:test";
import { SPECS, simulate } from "../support/simulated.ts";

const ask = (agent, to, message, more) => agent.call({ action: "ask", to, message, timeoutSeconds: 0, ...more });
const stateOfFirst = async (w) => (await w.json(["log"]))[0].state;

async function leadAndWorker(t, spec) {
  const w = simulate(t);
  const lead = await w.start(SPECS[0], { name: "lead", project: w.newProject("lead") });
  return { w, lead, worker: await w.start(spec, { name: "worker" }) };
}

/** The worker has asked a helper for its task, and is in the run that the helper's note has started. */
async function wokenByNote(t) {
  const { w, lead, worker } = await leadAndWorker(t);
  const helper = await w.start(SPECS[0], { name: "helper", project: w.newProject("helper") });
  await worker.woken(() => ask(lead, "worker", "Which URL?"));
  await helper.woken(() => ask(worker, "helper", "Which port?"));
  await worker.finish("I have asked.");
  await worker.woken(() => helper.call({ action: "send", to: "worker", message: "8080" }));
  return { w, lead, worker, helper };
}

for (const spec of SPECS.filter(({ hasTool }) => hasTool)) {
  test(`${spec.label}: the lead gets the note, and then the closing words`, async (t) => {
    const { w, lead, worker } = await leadAndWorker(t, spec);
    await worker.woken(() => ask(lead, "worker", "Build the form."));
    const note = await lead.woken(() => worker.call({ action: "send", to: "lead", message: "Heads-up: going ahead" }));
    assert.match(note, /^\[inbox\] agent worker answers #\w+ "Build the form\." \(more may follow\)\nHeads-up/);
    await lead.finish();
    assert.equal(await stateOfFirst(w), "stored");
    assert.match(await lead.woken(() => worker.finish("The form has three fields.")), /finished.*\nThe form has three/);
    assert.equal(await stateOfFirst(w), "finished");
  });
}

for (const closingWords of ["Port 8080", ""]) {
  test(`an answer by send ends a waiting ask, and closing words of "${closingWords}" wake nobody`, async (t) => {
    const { w, lead, worker } = await leadAndWorker(t);
    await lead.type();
    const asking = lead.window.handle({ type: "call", input: { action: "ask", to: "worker", message: "Which port?" } });
    await worker.woken();
    await worker.call({ action: "send", to: "lead", message: "Port 8080" });
    const { text } = await w.settled(asking);
    assert.match(text, /worker answers.*\nPort 8080/);
    lead.writer.given(lead.transcript, text);
    await worker.finish(closingWords);
    await lead.idle(10_000);
    assert.deepEqual([lead.runs.length, await stateOfFirst(w)], [1, "answered"]);
    assert.doesNotMatch(await lead.call({ action: "list" }), /You wait for/);
  });
}

for (const [ending, end, expected] of [
  ["closing words", (worker) => worker.finish("Three fields."), { status: 0, stdout: "Heads-up\n\nThree fields.\n" }],
  ["the same words again", (worker) => worker.finish("Heads-up"), { status: 0, stdout: "Heads-up\n" }],
  [
    "a reply",
    (worker) => worker.call({ action: "reply", message: "Done." }),
    { status: 0, stdout: "Heads-up\n\nDone.\n" },
  ],
  ["the worker's death", (worker) => worker.kill(), { status: 5, stdout: "" }],
]) {
  test(`a script is told of a note together with ${ending}`, async (t) => {
    const { w, worker } = await leadAndWorker(t);
    const asking = w.startCli(["ask", "worker", "Build the form.", "--from", "ci"]);
    await worker.woken();
    await worker.call({ action: "send", to: "ci", message: "Heads-up" });
    await w.clock.advance(2000);
    await end(worker);
    const { status, stdout, stderr } = await w.settled(asking);
    assert.deepEqual({ status, stdout }, expected);
    if (status !== 0) assert.match(stderr, /worker died.*Before that, it sent:\s+Heads-up/s);
    await w.clock.advance(2000);
    assert.deepEqual(w.project.waiting(), []);
  });
}

test("a worker's own result is not replaced by what it says to the closing words of its helper", async (t) => {
  const { lead, worker, helper } = await wokenByNote(t);
  await worker.finish("localhost:8080");
  await worker.woken(() => helper.finish("I have sent it."));
  assert.match(await lead.woken(() => worker.finish("Noted.")), /\nlocalhost:8080\n\nNoted\./);
});

test("an agent that cannot go on is not asked for its result, and the asker learns why it gets no words", async (t) => {
  const { w, worker } = await leadAndWorker(t);
  const asking = w.startCli(["ask", "worker", "Which port?"]);
  await worker.woken();
  await w.clock.advance(1000);
  await worker.tell({ type: "typed" });
  await worker.finish("a private matter", { canContinue: false });
  const { status, stdout, stderr } = await w.settled(asking);
  assert.deepEqual([status, stdout, stderr.includes("private")], [5, "", false]);
  assert.match(stderr, /closing words were for its own user/);
});

for (const seconds of [0, 90])
  test(`words for the user stay private while a request waits ${seconds} s behind the user's prompt`, async (t) => {
    const { w, lead, worker } = await leadAndWorker(t);
    await worker.woken(() => ask(lead, "worker", "Build the form."));
    await worker.tell({ type: "typed" });
    const submitted = t.mock.method(worker, "submitted", () => {});
    await worker.finish("The form is built.");
    await w.until(() => submitted.mock.callCount() === 1);
    await worker.tell({ type: "run started" });
    await w.clock.advance(seconds * 1000);
    await worker.finish("a private matter");
    await w.clock.advance(2000);
    assert.equal(lead.heard, "");
    if (seconds > 0) return;
    submitted.mock.restore();
    worker.submitted(submitted.mock.calls[0].arguments[0]);
    assert.match(await lead.woken(() => worker.finish("It has three fields.")), /finished.*\nIt has three fields\.\n/);
  });

test("a reply with no id never goes to a question that has ended", async (t) => {
  const { w, lead, worker } = await leadAndWorker(t);
  await worker.woken(() => ask(lead, "worker", "An old question"));
  await lead.woken(() => worker.finish());
  await lead.finish();
  assert.match(await worker.call({ action: "reply", message: "a guess" }), /^Give the id/);
  await worker.woken(() => w.cli(["send", "worker", "The tests fail.", "--from", "ci"]));
  assert.match(await worker.call({ action: "reply", message: "a guess" }), /ci takes no replies/);
  await lead.idle();
  assert.equal(w.timesHeard("a guess"), 0);
});

test("list shows the session's open questions both ways, with each receiver's state", async (t) => {
  const { w, lead, worker } = await leadAndWorker(t);
  await worker.woken(() => ask(lead, "worker", "Build the form."));
  await w.clock.advance(1000);
  await ask(lead, "worker", "Then test it.");
  const [, asked] = (await lead.call({ action: "list" })).split("You wait for answers to:\n");
  assert.deepEqual(asked.replace(/^- \w{8}/gm, "- ID").split("\n"), [
    '- ID to worker · "Build the form." · worker is working',
    '- ID to worker · "Then test it." · worker is busy with something else',
  ]);
  assert.match(
    await worker.call({ action: "list" }),
    /You have yet to answer:\n- \w{8} from lead · "Build the form\."$/,
  );
});

test("a lead that has only a note is woken when the worker's closing words were for its own user", async (t) => {
  const { lead, worker } = await leadAndWorker(t);
  await worker.woken(() => ask(lead, "worker", "Build the form."));
  await lead.woken(() => worker.call({ action: "send", to: "lead", message: "Heads-up" }));
  await lead.finish();
  await worker.tell({ type: "typed" });
  const ending = await lead.woken(() => worker.finish("a private matter", { canContinue: false }));
  assert.deepEqual([/closing words were for its own user/.test(ending), /private/.test(ending)], [true, false]);
});

test("a note is tied to neither of two tasks that came together", async (t) => {
  const { w, lead, worker } = await leadAndWorker(t);
  await worker.type();
  for (const task of ["First task", "Second task"]) await ask(lead, "worker", task);
  await w.clock.advance(2000);
  await worker.woken(() => worker.finish());
  const note = await lead.woken(() => worker.call({ action: "send", to: "lead", message: "The second is done." }));
  assert.doesNotMatch(note, /First task/);
});

test("a result is kept when the folder of the agent that asked has been deleted", async (t) => {
  const { w, lead, worker } = await leadAndWorker(t);
  await worker.woken(() => ask(lead, "worker", "Build the form."));
  await lead.quit();
  rmSync(lead.project.dir, { recursive: true });
  await worker.finish("Three fields.");
  const { stdout } = await w.cli(["wait", (await w.json(["log"]))[0].id]);
  assert.deepEqual([stdout, worker.notices, existsSync(lead.project.dir)], ["Three fields.\n", [], false]);
});

test("the request for a result goes alone, so that waiting mail does not get the same closing words", async (t) => {
  const { w, lead, worker } = await leadAndWorker(t);
  await worker.woken(() => ask(lead, "worker", "Build the form."));
  await worker.tell({ type: "typed" });
  const other = w.startCli(["ask", "worker", "Which port?"]);
  await w.clock.advance(1000);
  assert.doesNotMatch(await worker.woken(() => worker.finish("a private matter")), /Which port/);
  await worker.woken(() => worker.finish("Three fields."));
  await worker.finish("8080");
  assert.equal((await w.settled(other)).stdout, "8080\n");
  assert.match(lead.heard, /finished.*\nThree fields\.\n/);
});

test("when an urgent question has entered a task's run unanswered, each asker gets a result of its own", async (t) => {
  const { w, lead, worker } = await leadAndWorker(t);
  await worker.woken(() => ask(lead, "worker", "Build the form."));
  const urgent = w.startCli(["ask", "worker", "Which port?", "--urgent"]);
  await w.clock.advance(1000);
  await worker.useTool();
  await worker.woken(() => worker.finish("for one of the two"));
  await worker.woken(() => worker.finish("Three fields."));
  await worker.finish("8080");
  assert.equal((await w.settled(urgent)).stdout, "8080\n");
  assert.match(lead.heard, /finished.*\nThree fields\.\n/);
});

for (const [who, isTyped, runs] of [
  ["a script leaves the closing words to the asker", false, 1],
  ["the person counts as a typed prompt", true, 2],
]) {
  test(`urgent mail from ${who}`, async (t) => {
    const { w, lead, worker } = await leadAndWorker(t);
    await worker.woken(() => ask(lead, "worker", "Build the form."));
    await w.cli(["send", "worker", "Use tabs.", "--urgent"], { isTyped });
    await worker.useTool();
    await worker.idle();
    assert.deepEqual([worker.runs.length, await stateOfFirst(w)], [runs, "finished"]);
  });
}

test("words for the user are not added to a result, although the worker then had only a note from its helper", async (t) => {
  const { w, lead, worker, helper } = await wokenByNote(t);
  await worker.finish("I have the port.");
  await worker.woken(() => w.cli(["send", "worker", "A word."], { isTyped: true }));
  await worker.finish("a private matter");
  await worker.woken(() => helper.finish("I have sent it."));
  await worker.woken(() => worker.finish("Noted."));
  assert.match(await lead.woken(() => worker.finish("localhost:8080")), /closing words\nlocalhost:8080\n\n\[/);
});

test("the answer to the person's mail does not go to an asker whose question came in the same batch", async (t) => {
  const { w, lead, worker } = await leadAndWorker(t);
  await worker.type();
  await ask(lead, "worker", "Build the form.");
  await w.cli(["send", "worker", "A word."], { isTyped: true });
  await worker.woken(() => worker.finish());
  await worker.woken(() => worker.finish("a private matter"));
  assert.match(await lead.woken(() => worker.finish("Three fields.")), /finished.*\nThree fields\.\n/);
});

test("a task that waits for background work does not get the answer to a later question", async (t) => {
  const { w, lead, worker } = await leadAndWorker(t);
  await worker.woken(() => ask(lead, "worker", "Build the form."));
  await w.clock.advance(1000);
  await worker.tell({ type: "background", tasks: { 1: "a server" } });
  await worker.finish("The form is built.");
  await w.clock.advance(1000);
  const other = w.startCli(["ask", "worker", "Which port?"]);
  await worker.woken();
  await worker.finish("8080");
  assert.equal((await w.settled(other)).stdout, "8080\n");
  await w.until(() => lead.heard || (worker.isRunning && worker.finish("Three fields.")), 5000);
  assert.match(lead.heard, /finished.*\nThree fields\.\n/);
});

test("each of seven urgent questions that enter one run is asked for its result", async (t) => {
  const { w, lead, worker } = await leadAndWorker(t);
  await worker.type();
  for (let count = 0; count < 7; count++) {
    await ask(lead, "worker", `Question ${count}`, { urgent: true });
    await worker.useTool();
  }
  await worker.idle(20_000);
  assert.equal(worker.heard.match(/Say how it has ended/g).length, 7);
  assert.deepEqual(new Set((await w.json(["log"])).map(({ state }) => state)), new Set(["finished"]));
});
