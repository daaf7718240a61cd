// The inbox tool between agents: where a message or a reply goes, and what its sender is told.

import assert from "node:assert/strict";
import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { visibleIn } from "../support/scratch.ts";
import { SPECS, simulate } from "../support/simulated.ts";
import { simulatedPair, startAsk, startNamed } from "../support/simulated-pair.ts";

const reply = (agent, message, more) => agent.call({ action: "reply", message, ...more });

test("list shows who is running and busy, follows a rename, and drops a session that has died", async (t) => {
  const { w, api, planner, reviewer } = await simulatedPair(t);
  const list = () => planner.call({ action: "list" });
  assert.match(
    (await list()).replace(api.dir, "<api>"),
    /^You: planner .*\nreviewer \(id \w{8}, idle\) in <api> · pi$/,
  );
  await reviewer.tell({ type: "renamed", name: "auditor" });
  await reviewer.type();
  await w.clock.advance(1000);
  assert.match(await list(), /auditor \(id \w+, working/);
  await reviewer.kill();
  assert.match(await list(), /No other session is running/);
  await planner.quit();
  assert.deepEqual(visibleIn(join(w.openHome().stateDir, "peers")), []);
});

test("send tells the truth, and a receiver that starts later gets the message", async (t) => {
  const { w, planner, reviewer } = await simulatedPair(t);
  const send = (to) =>
    planner.tell({ type: "call", input: { action: "send", to, message: `for ${to}`, subject: "a\n---\nto: x" } });
  assert.match(
    await reviewer.woken(async () => assert.match((await send("api")).text, /^Queued for reviewer \(idle\)/)),
    /^\[inbox\] agent planner #\w{8}: a --- to: x\nfor api/,
  );

  const typo = await send("reveiwer");
  assert.equal(typo.isError, true);
  assert.match(typo.text, /No running session or project is called "reveiwer".*- reviewer/s);
  assert.equal((await send("../nowhere")).isError, true);
  assert.match((await send("planner")).text, /is this session/);
  assert.deepEqual([existsSync(join(w.dir, "nowhere")), readdirSync(w.project.dir)], [false, []]);

  const project = w.newProject("later");
  assert.match((await send("../later")).text, /nobody is running there/);
  const later = await w.start(SPECS[0], { project });
  await later.idle();
  assert.match(later.heard, /^for \.\.\/later$/m);
});

test("with several sessions in one folder, an answer reaches the one that asked, and none gets its own mail", async (t) => {
  const w = simulate(t);
  const [bystander, asker, expert] = [
    await startNamed(w, "bystander"),
    await startNamed(w, "asker"),
    await startNamed(w, "expert"),
  ];
  await asker.type();
  for (let round = 0; round < 3; round++) {
    const result = startAsk(asker, "expert");
    await expert.woken();
    await reply(expert, "forty-two");
    await expert.finish();
    assert.match(await result(), /forty-two/);
  }
  assert.deepEqual(bystander.runs, []);
  for (const agent of [bystander, expert]) await agent.quit();
  assert.match(await asker.call({ action: "send", to: ".", message: "to whoever" }), /nobody is running/);
  await asker.idle();
  assert.deepEqual([w.project.waiting().length, w.timesHeard("to whoever")], [1, 0]);
});

for (const [cause, timeoutSeconds, expected] of [
  ["the time-out", 5, /No answer in 5 s/],
  ["Esc", 600, /Stopped waiting\./],
]) {
  test(`${cause} ends an ask, and the late answer arrives as mail`, async (t) => {
    const { w, planner, reviewer } = await simulatedPair(t);
    const esc = new AbortController();
    const result = startAsk(planner, "reviewer", { timeoutSeconds }, { signal: esc.signal });
    await reviewer.woken();
    if (cause === "Esc") esc.abort();
    assert.match(await result(), expected);
    await planner.finish();
    assert.match(await planner.woken(() => reply(reviewer, "late answer")), /^late answer$/m);
    await planner.idle();
    assert.equal(w.timesHeard("late answer"), 1);
  });
}

test("reply needs an id when there are several candidates, and remembers across a restart", async (t) => {
  const { w, api, planner, reviewer } = await simulatedPair(t);
  await reviewer.woken(() => {
    for (const id of ["q1", "q2"])
      w.drop(`${id}.txt`, `---\nid: ${id}\nreply-to: ${w.project.dir}\nexpects: reply\n---\n?`, api);
    w.drop("plain.md", undefined, api);
  });
  await reviewer.finish();
  await reviewer.quit();
  const resumed = await w.start(SPECS[0], { id: reviewer.id, project: api });
  await resumed.type();
  const answer = (id) => reply(resumed, `answer ${id}`, { id });
  assert.match(await answer(), /Give the id.*- q1\.txt~\d+\n- q2\.txt~\d+$/s);
  assert.match(await answer("../../q9"), /No received message has the id/);
  assert.match(await answer("plain.md"), /has no reply-to/);
  await answer("q1");
  await answer("q2");
  await planner.idle();
  assert.match(planner.heard, /answers #q1[^[]*answer q1.*answers #q2[^[]*answer q2/s);
});

test("a reply with no id goes to the open question, although an answer has come since", async (t) => {
  const { w, planner, reviewer } = await simulatedPair(t);
  const db = await startNamed(w, "db", w.newProject("db"));
  const url = startAsk(planner, "reviewer", { message: "Which URL?" });
  await reviewer.woken();
  const port = startAsk(reviewer, "db", { message: "Which port?" });
  await db.woken();
  await reply(db, "8080");
  assert.match(await port(), /^8080$/m);
  await reply(reviewer, "localhost:8080");
  assert.match(await url(), /^localhost:8080$/m);
  assert.match((await w.cli(["log"])).stdout, /planner asks reviewer +answered.*↳ reviewer → planner/s);
});

test("a reply-to that is no project leads nowhere", async (t) => {
  const w = simulate(t);
  const agent = await w.start();
  await agent.type();
  const before = readdirSync(w.dir);
  const addresses = [join(w.dir, "missing"), join(w.dir, "agent", "inbox-monitor.json"), "../x#../../y"];
  for (const [index, address] of addresses.entries()) {
    await agent.finish();
    await agent.woken(() => w.drop(`${index}.md`, `---\nreply-to: ${address}\n---\nhello`));
    assert.match(await reply(agent, "hi"), /There is no folder/);
  }
  assert.deepEqual(readdirSync(w.dir), before);
});

test("two senders that use one file name each get the reply to that name, and `to` chooses between them", async (t) => {
  const w = simulate(t);
  const agent = await w.start();
  const senders = ["one", "two"].map((name) => w.newProject(name));
  const ask = (from, text) =>
    agent.woken(() => w.drop("q.md", `---\nreply-to: ${from.dir}\nexpects: reply\n---\n${text}`));
  const lastLines = () => senders.map((from) => w.textsIn(from).map((text) => text.split("\n").at(-1)));
  for (const [index, from] of senders.entries()) {
    await ask(from, `question ${index}`);
    await reply(agent, `for ${index}`, { id: "q.md" });
    await agent.finish();
  }
  assert.deepEqual(lastLines(), [["for 0"], ["for 1"]]);

  for (const [index, from] of senders.entries()) {
    await ask(from, `later question ${index}`);
    await agent.finish();
  }
  await agent.type();
  assert.match(await reply(agent, "late", { id: "q.md", to: w.dir }), /Message q\.md is not from/);
  await reply(agent, "late", { id: "q.md", to: senders[0].dir });
  assert.deepEqual(
    lastLines().map((lines) => lines.includes("late")),
    [true, false],
  );
});

test("pi-inbox reply finds a message by its id header, whatever its file is called", async (t) => {
  const { w, api, planner, reviewer } = await simulatedPair(t);
  await reviewer.woken(() => w.drop("other-name.txt", `---\nid: q7\nreply-to: ${w.project.dir}\n---\nhello`, api));
  await reviewer.finish();
  assert.equal((await w.cli(["reply", "q7", "found"], { cwd: api.dir })).status, 0);
  await planner.idle();
  assert.match(planner.heard, /answers #q7.*\nfound$/m);
});

test("100 sends in one turn all arrive, in order", async (t) => {
  const { w, api, planner, reviewer } = await simulatedPair(t);
  const texts = Array.from({ length: 100 }, (_, index) => `number-${index}`);
  const send = (message) => planner.window.handle({ type: "call", input: { action: "send", to: "reviewer", message } });
  await w.settled(Promise.all(texts.map(send)));
  await reviewer.idle(5000);
  assert.deepEqual([reviewer.heard.match(/number-\d+/g), api.read().length], [texts, 100]);
});
