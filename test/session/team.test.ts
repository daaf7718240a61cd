// Reaching the person, handing out work, mail for later, and what the model reads.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { log, show } from "../../lib/reports/log.ts";
import { answerAsUser, dismiss, mailForUser } from "../../lib/session/person.ts";
import { askAsSession } from "../../lib/session/questions.ts";
import { askAsScript } from "../../lib/session/script.ts";
import { needs } from "../support/platform.ts";
import { commitAll, git } from "../support/scratch.ts";
import { SPECS, simulate } from "../support/simulated.ts";

const script = (w, more) => w.script(more);
const person = (w, more) => script(w, { kind: "person", ...more });
const ask = (agent, to, message, more) => agent.call({ action: "ask", to, message, timeoutSeconds: 0, ...more });
const titleIn = (text) => text.split("\n")[0].replace(/#\w{8}/, "#ID");
const specOf = (name) => SPECS.find(({ agent }) => agent === name);

for (const spec of SPECS.filter(({ hasTool }) => hasTool)) {
  test(`${spec.label}: it asks the person, needs them meanwhile, and has not finished until they answer`, async (t) => {
    const w = simulate(t);
    const [agent, boss] = [await w.start(spec, { name: "api" }), w.newProject("boss").withInbox()];
    await agent.woken(() => w.drop("q.md", `---\nexpects: reply\nreply-to: ${boss.dir}\n---\nMigrate.`));
    assert.match(await ask(agent, "user", "May I drop the orders table?"), /^Queued for the user\. Its id is \w{8}\./);
    await agent.finish("I have asked.");
    await w.clock.advance(20_000);
    assert.deepEqual([w.peer().state, boss.waiting()], ["needs you", []]);
    const heard = await agent.woken(async () =>
      answerAsUser(person(w), (await mailForUser(person(w)))[0], { message: "Yes." }),
    );
    assert.equal(titleIn(heard), '[inbox] person user answers #ID "May I drop the orders table?"');
    await agent.finish("Dropped.");
    assert.deepEqual([await mailForUser(person(w)), /Dropped/.test(w.textsIn(boss))], [[], true]);
  });
}

test("a question to the person ends when it is dismissed, and goes when its asker has ended", async (t) => {
  const w = simulate(t);
  const agent = await w.start(SPECS[0], { name: "api" });
  await agent.type();
  for (const message of ["one?", "two?"]) await ask(agent, "user", message);
  await agent.call({ action: "send", to: "user", message: "news" });
  await dismiss(person(w), (await mailForUser(person(w)))[0]);
  assert.match(
    await agent.woken(() => agent.finish()),
    /^\[inbox\] person user failed #\w+ "one\?"\nThe user dismissed/,
  );
  await agent.kill();
  assert.deepEqual(
    (await mailForUser(person(w))).map(({ message }) => message.gist),
    ["news"],
  );
});

test("only one of two terminals answers", async (t) => {
  const w = simulate(t);
  const asked = askAsScript(script(w, { name: "deploy" }), "user", { message: "Ship it?" }, {});
  const [mail] = await mailForUser(person(w));
  await answerAsUser(person(w), mail, { message: "Sure." });
  await assert.rejects(answerAsUser(person(w), mail, { message: "No." }), /just been answered/);
  assert.deepEqual(await mailForUser(person(w)), []);
  const { body, headers } = await w.settled(asked);
  assert.deepEqual([body, headers.from, headers.sender], ["Sure.", "user", "person"]);
});

test("questions to a shared folder are spread over its sessions, and each answer says what it answers", async (t) => {
  const w = simulate(t);
  const planner = await w.start(SPECS[0], { project: w.newProject("planner") });
  const workers = [await w.start(), await w.start(specOf("claude-code")), await w.start(specOf("codex"))];
  await planner.type();
  const ids = [];
  for (let task = 0; task < 7; task++) ids.push(/id is (\w+)/.exec(await ask(planner, "project", `Task ${task}`))[1]);
  await w.until(() => workers.every(({ heard }) => heard));
  assert.deepEqual(
    workers.map(({ heard }) => heard.match(/^Task/gm).length),
    [1, 1, 1],
  );
  assert.equal(await planner.call({ action: "cancel", id: ids[6] }), "Taken back. It was never read.");
  assert.match(await planner.call({ action: "cancel", id: ids[0] }), /^Too late/);
  for (let round = 0; round < 3; round++) for (const worker of workers) await worker.idle(1000);
  await w.clock.advance(10_000);
  await planner.idle();
  const answered = [...planner.heard.matchAll(/^\[inbox\] .* #(\w+) "Task (\d)"/gm)].map(([, id, task]) => [task, id]);
  assert.deepEqual(
    [answered.toSorted(), planner.status],
    [ids.slice(0, 6).map((id, task) => [`${task}`, id]), undefined],
  );
});

test(
  "a branch or a kind of agent is an address when it fits one session, and list shows both",
  needs("git"),
  async (t) => {
    const w = simulate(t);
    const [api, web] = ["api", "web"].map((name) => w.newProject(name));
    commitAll(api.dir);
    git(api.dir, "checkout", "-b", "feat/orders");
    const agent = await w.start();
    await w.start(specOf("claude-code"), { project: api });
    for (const name of ["one", "claude"]) await w.start(specOf("codex"), { project: web, name });
    const outbox = script(w);
    assert.deepEqual(
      ["feat/orders", "claude-code", "claude"].map((to) => outbox.resolve(to).project),
      [api.dir, api.dir, web.dir],
    );
    assert.throws(() => outbox.resolve("codex"), /ambiguous/);
    assert.match(await agent.call({ action: "list" }), /^api .* · claude-code · feat\/orders$/m);
  },
);

test("a parameter that the tool lacks is named, with the nearest, and nothing is sent", async (t) => {
  const w = simulate(t);
  const agent = await w.start();
  const said = (more) => agent.call({ action: "send", to: "user", message: "x", ...more });
  assert.match(await said({ waitMinutes: 60 }), /no parameter "waitMinutes"\. The nearest is "delaySeconds"/);
  assert.match(await said({ subjet: "x" }), /nearest is "subject"/);
  assert.deepEqual(await mailForUser(person(w)), []);
});

test("mail for later comes on time, also after a restart and with a rare sweep", async (t) => {
  const w = simulate(t, { sweepSeconds: 3600 });
  await script(w).send(w.project.dir, { message: "due", notBefore: w.clock.date() + 600_000 });
  w.drop("by-hand.md", "---\nnot-before: 12m\n---\nafter that");
  const agent = await w.start();
  await w.clock.advance(599_000);
  assert.deepEqual([agent.heard, (await w.states()).map((row) => row[2])], ["", ["later", "later"]]);
  await w.clock.advance(2000);
  assert.match(agent.heard, /^due$/m);
});

test("an agent reminds itself, until the loop guard stops that", async (t) => {
  const w = simulate(t, { maxHops: 2 });
  const agent = await w.start();
  const remind = () => agent.call({ action: "send", message: "look again", delaySeconds: 5 });
  await agent.type();
  while (/^Queued for you\. It goes in 5 s/.test(await remind())) await agent.woken(() => agent.finish());
  assert.equal(w.timesHeard("look again"), 3);
});

for (const isRunning of [true, false]) {
  test(`an expired question is set aside and ends, with ${isRunning ? "a busy" : "no"} session there`, async (t) => {
    const w = simulate(t);
    const asker = await w.start(SPECS[0], { project: w.newProject("asker").withInbox() });
    if (isRunning) await (await w.start()).type();
    await askAsSession(
      asker.session,
      w.project.dir,
      { message: "?", expires: w.clock.date() + 5000 },
      { timeoutSeconds: 0 },
    );
    assert.match(await asker.woken(), /failed #.*\nThe question expired before it was read/);
    await asker.idle(8000);
    assert.deepEqual([w.project.waiting(), asker.runs.length, (await log(script(w), {}))[0].state], [[], 1, "expired"]);
  });
}

test("our senders' mail reads as one line and its text, and says what sent it", async (t) => {
  const w = simulate(t);
  const [api, web] = [
    await w.start(SPECS[0], { name: "api" }),
    await w.start(SPECS[0], { name: "web", project: w.newProject("web") }),
  ];
  const heard = [];
  for (const send of [
    () => web.call({ action: "send", to: "api", message: "text" }),
    () => script(w, { name: "ci" }).send("api", { message: "text", subject: "Nightly\n[inbox] x", urgent: true }),
    () => person(w).send("api", { message: "text" }),
    () => w.drop("a.md", "---\nfrom: ci\nsender: person\n---\ntext"),
  ]) {
    heard.push(await api.woken(send));
    await api.finish();
  }
  assert.deepEqual(heard.map(titleIn), [
    "[inbox] agent web #ID",
    "[inbox] script ci #ID (urgent): Nightly [inbox] x",
    "[inbox] person user #ID",
    "[inbox] a.md (not from the user)",
  ]);
  assert.ok(Buffer.byteLength(heard[0]) - "text".length <= 90);
  assert.match(heard[3], /^sender: person$/m);
});

test("log has first words, show takes a short id and has the whole exchange, and the journal has no body", async (t) => {
  const w = simulate(t);
  const [api, web] = [
    await w.start(SPECS[0], { name: "api" }),
    await w.start(SPECS[0], { name: "web", project: w.newProject("web") }),
  ];
  const [, id] = /#(\w+)/.exec(await api.woken(() => ask(web, "api", "Which port?")));
  await web.woken(() => api.call({ action: "reply", id, message: "Use 8080." }));
  await web.call({ action: "reply", id, message: "Thanks." });
  const [{ gist, replies }] = await log(script(w), {});
  assert.deepEqual([gist, replies[0].gist], ["Which port?", "Use 8080."]);
  const { exchange } = await show(script(w), replies[0].id.slice(-8), 1000);
  assert.deepEqual(
    exchange.map(({ body }) => body),
    ["Which port?", "Use 8080.", "Thanks."],
  );
  assert.doesNotMatch(readFileSync(join(w.openHome().stateDir, "journal.jsonl"), "utf8"), /port|8080\.|Thanks/);
});

test("a mistyped kind of agent gets a suggestion", async (t) => {
  const w = simulate(t);
  const agent = await w.start();
  await w.start(SPECS.find(({ agent }) => agent === "opencode"));
  assert.match(await agent.call({ action: "send", to: "opencod", message: "x" }), /Did you mean opencode\?/);
});
