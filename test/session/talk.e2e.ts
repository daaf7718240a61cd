import assert from "node:assert/strict";
import { existsSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { callPrompt } from "../support/model.ts";
import { isQuestion, pair, reply, sessionOf } from "../support/pair.ts";
import { until } from "../support/wait.ts";
import { world } from "../support/world.ts";

test("list shows who is running and busy, follows a rename, and drops a session after kill -9", async (t) => {
  const { w, api, planner, reviewer } = await pair(t);
  const list = async () => (await planner.call("inbox", { action: "list" })).text;
  assert.match(await list(), new RegExp(`^You: planner .*\nreviewer \\(id \\w{8}, idle\\) in ${api.dir} · pi$`));
  await reviewer.send("set_session_name", { name: "auditor" });
  await w.busy(reviewer);
  await until(async () => /auditor \(id \w+, working/.test(await list()));
  await reviewer.kill();
  assert.match(await list(), /No other session is running/);
  await planner.quit();
  assert.deepEqual(readdirSync(join(w.stateDir, "peers")), []);
});

test("send tells the truth, and a receiver that starts later gets the message", async (t) => {
  const { w, planner } = await pair(t);
  const send = (to) => planner.call("inbox", { action: "send", to, message: `for ${to}`, subject: "a\n---\nto: x" });
  assert.match((await send("api")).text, /^Queued for reviewer \(id \w+, idle\)/);
  assert.match((await w.request("\nfor api")).last, /^\[inbox\] agent planner #\w{8}: a --- to: x\nfor api/);

  const typo = await send("reveiwer");
  assert.equal(typo.isError, true);
  assert.match(typo.text, /No running session or project is called "reveiwer".*- reviewer/s);
  assert.equal((await send("../nowhere")).isError, true);
  assert.match((await send("planner")).text, /is this session/);
  assert.deepEqual([existsSync(join(w.home, "nowhere")), readdirSync(w.project.dir)], [false, []]);

  const later = w.newProject("later");
  assert.match((await send("../later")).text, /nobody is running there/);
  await w.pi({ project: later });
  await w.request("\nfor ../later");
});

test("ask returns the answer as its result, across two projects, and the answer is committed", async (t) => {
  const { w, api, planner } = await pair(t);
  w.model.script = (request) => isQuestion(request) && reply("forty-two");
  const { text } = await planner.call("inbox", { action: "ask", to: "reviewer", message: "How many?" });
  assert.match(text, /^\[inbox\] agent reviewer answers #\w{8} "How many\?"\nforty-two\n/);
  await w.flush();
  assert.deepEqual([w.timesStored("forty-two"), w.project.read().length, api.read().length], [1, 1, 1]);
});

test("with several sessions in one folder, an answer reaches the one that asked, and none gets its own mail", async (t) => {
  const w = await world(t);
  const [asker, expert, bystander] = await Promise.all(
    ["asker", "expert", "bystander"].map((name) => w.pi({ args: ["--name", name] })),
  );
  w.model.script = (request) => isQuestion(request) && reply("forty-two");
  for (let round = 0; round < 3; round++) {
    assert.match((await asker.call("inbox", { action: "ask", to: "expert", message: "?" })).text, /forty-two/);
  }
  assert.equal((await bystander.state()).messageCount, 0);
  await Promise.all([bystander.quit(), expert.idle().then(() => expert.quit())]);
  assert.match(
    (await asker.call("inbox", { action: "send", to: ".", message: "to whoever" })).text,
    /nobody is running/,
  );
  await w.flush();
  assert.equal(w.project.waiting().length, 1);
});

for (const [name, endWait, expected] of [
  ["the time-out", () => {}, /No answer in 0\.5 s/],
  ["Esc", (planner) => planner.send("abort"), /Stopped waiting\./],
]) {
  test(`${name} ends an ask, and the late answer arrives as mail`, async (t) => {
    const { w, planner } = await pair(t);
    w.model.script = (request) => isQuestion(request) && w.model.hold().then(() => reply("late answer"));
    const result = await planner.startCall("inbox", {
      action: "ask",
      to: "reviewer",
      message: "?",
      timeoutSeconds: name === "Esc" ? 600 : 0.5,
    });
    await until(() => w.model.held.length === 1);
    await endWait(planner);
    assert.match((await result()).text, expected);
    await planner.command("/inbox resume");
    w.model.release();
    assert.equal((await w.request("late answer")).role, "user");
    assert.equal(w.timesStored("late answer"), 1);
  });
}

test("an answer whose result was never stored is delivered after a crash", async (t) => {
  const w = await world(t);
  const api = w.newProject("api");
  await w.pi({ project: api });
  const crash = `export default (pi) => { pi.on("tool_result", () => process.kill(process.pid, "SIGKILL")); };`;
  const killer = w.extension("killer", crash);
  const planner = await w.pi();
  w.model.script = (request) => isQuestion(request) && reply("forty-two");
  await planner.prompt(callPrompt(["inbox", { action: "ask", to: "api", message: "?" }]));
  await planner.exited;
  assert.deepEqual([w.project.claims().length, w.timesStored("forty-two")], [1, 0]);
  rmSync(killer);
  await w.pi();
  await w.flush();
  assert.equal(w.timesStored("forty-two"), 1);
});

test("two sessions that ask each other do not block, and both get their answers", async (t) => {
  const { w, api, planner, reviewer } = await pair(t);
  w.model.script = (request) => isQuestion(request) && reply(`answer from ${request.cwd}.`);
  await planner.prompt(`HOLD\n${callPrompt(["inbox", { action: "ask", to: "reviewer", message: "?" }])}`);
  await reviewer.prompt(`HOLD\n${callPrompt(["inbox", { action: "ask", to: "planner", message: "?" }])}`);
  await until(() => w.model.held.length === 2);
  w.model.release();
  await until(() => w.timesStored("answer from") === 2);
  assert.ok((await sessionOf(planner)).includes(`answer from ${api.dir}.`));
  assert.match(w.stored(), /a question for you is about to arrive/);
});

test("reply needs an id when there are several candidates, and remembers across a restart", async (t) => {
  const { w, api, planner, reviewer } = await pair(t);
  for (const id of ["q1", "q2"])
    api.drop(`${id}.txt`, `---\nid: ${id}\nreply-to: ${w.project.dir}\nexpects: reply\n---\n?`);
  api.drop("plain.md");
  await until(() => api.read().length === 3);
  await reviewer.idle();
  await reviewer.quit();
  const resumed = await w.pi({ project: api, args: ["--continue"] });
  const answer = (id) => resumed.call("inbox", { action: "reply", message: `answer ${id}`, id });
  assert.match((await answer()).text, /Give the id.*- q1\.txt~\d+\n- q2\.txt~\d+$/s);
  assert.match((await answer("../../q9")).text, /No received message has the id/);
  assert.match((await answer("plain.md")).text, /has no reply-to/);
  await answer("q1");
  await answer();
  await w.request("\nanswer undefined");
  assert.match(await sessionOf(planner), /answers #q1[^[]*answer q1.*answers #q2[^[]*answer undefined/s);
});

test("a reply-to that is no project leads nowhere", async (t) => {
  const w = await world(t);
  const pi = await w.pi();
  const before = readdirSync(w.home);
  for (const [index, address] of [join(w.home, "missing"), join(w.agentDir, "models.json"), "../x#../../y"].entries()) {
    w.project.drop(`${index}.md`, `---\nreply-to: ${address}\n---\nhello`);
    await w.request(`${index}.md`);
    assert.match((await pi.call("inbox", { action: "reply", message: "hi" })).text, /There is no folder/);
  }
  assert.deepEqual(readdirSync(w.home), before);
});

test("100 sends in one turn all arrive, in order", async (t) => {
  const { api, planner, reviewer } = await pair(t);
  const texts = Array.from({ length: 100 }, (_, index) => `number-${index}`);
  await planner.prompt(callPrompt(...texts.map((message) => ["inbox", { action: "send", to: "reviewer", message }])));
  await until(() => api.read().length === 100);
  assert.deepEqual((await sessionOf(reviewer)).match(/number-\d+/g), texts);
});

test("two agents that thank each other for ever are stopped, and a typed prompt resets the count", async (t) => {
  const { w, api, planner, reviewer } = await pair(t);
  w.model.script = ({ role, last }) => role === "user" && last.includes("\nthanks") && reply("thanks");
  await planner.call("inbox", { action: "send", to: "reviewer", message: "thanks" });
  await planner.notice(/more than 20 times \(maxHops\)/);
  await Promise.all([planner.idle(), reviewer.idle()]);
  assert.equal(w.timesStored("\nthanks"), 21);
  assert.match(readFileSync(join(w.project.inbox, w.project.waiting()[0]), "utf8"), /hops: 21/);
  assert.deepEqual([planner.notices.length, reviewer.notices.length, api.waiting()], [1, 0, []]);
  await planner.call("inbox", { action: "send", to: "reviewer", message: "new topic" });
  assert.doesNotMatch((await w.request("\nnew topic")).last, /hops/);
});

test("our tools add at most 2,000 bytes to a request", async (t) => {
  const w = await world(t);
  for (const args of [["-ne"], []]) await (await w.pi({ args })).prompt("hello");
  await until(() => w.model.requests.length === 2);
  const [plain, ours] = w.model.requests.map(({ raw }) => Buffer.byteLength(raw)).sort((a, b) => a - b);
  assert.ok(ours > plain && ours - plain <= 2000, `${ours - plain} bytes`);
});

test("a reply with no id goes to the open question, although an answer has come since", async (t) => {
  const w = await world(t);
  const [planner] = await Promise.all(["planner", "web", "api"].map((name) => w.pi({ project: w.newProject(name) })));
  w.model.script = ({ cwd, last }) => {
    const call = (input) => ({ calls: [["inbox", input]] });
    if (cwd.endsWith("planner")) return undefined;
    if (last.includes("\nWhich port?")) return call({ action: "reply", message: "8080" });
    if (last.includes("\nWhich URL?")) return call({ action: "ask", to: "api", message: "Which port?" });
    return /^8080$/m.test(last) && call({ action: "reply", message: "localhost:8080" });
  };
  const { text } = await planner.call("inbox", { action: "ask", to: "web", message: "Which URL?" });
  assert.match(text, /^localhost:8080$/m);
  assert.match((await w.cli(["log"])).stdout, /planner asks web +answered.*↳ web → planner/s);
});
