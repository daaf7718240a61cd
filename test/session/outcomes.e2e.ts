import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { callPrompt } from "../support/model.ts";
import { isQuestion, jsonOf, pair, reply, sessionOf } from "../support/pair.ts";
import { startParent } from "../support/parent.ts";
import { sleep, until } from "../support/wait.ts";
import { world } from "../support/world.ts";

const ask = (message, more) => ({ action: "ask", to: "reviewer", message, ...more });
/** Makes pi's steady clock run 50 times as fast, so that back-offs pass. */
const HASTE =
  "export default () => { const now = performance.now.bind(performance); performance.now = () => now() * 50; };";

test("an answer in prose reaches the asker, marked as such, and the command prints it", async (t) => {
  const { w, planner } = await pair(t);
  w.model.script = (request) => isQuestion(request) && { text: "It has three fields." };
  const { text } = await planner.call("inbox", ask("Which?"));
  assert.match(
    text,
    /^\[inbox\] agent reviewer finished #\w{8} "Which\?": it sent no reply.*\nIt has three fields\.\n\n\[delivery/,
  );
  assert.deepEqual(await w.cli(["ask", "reviewer", "Which?"]), {
    status: 0,
    stdout: "It has three fields.\n",
    stderr: "",
  });
  assert.equal((await jsonOf(w.cli(["ask", "reviewer", "Which?", "--json"]))).outcome, "finished");
  await w.flush();
  assert.equal(w.timesStored("reviewer finished #"), 1);
});

test("what the agent says after the user has typed is not passed on", async (t) => {
  const { w, reviewer } = await pair(t);
  w.model.script = ({ last }) => last === "private matter" && { text: "a secret" };
  const asking = w.cli(["ask", "reviewer", "HOLD"]);
  await until(() => w.model.held.length === 1);
  await reviewer.send("prompt", { message: "private matter", streamingBehavior: "followUp" });
  w.model.release();
  const { status, stdout, stderr } = await asking;
  assert.deepEqual([status, stdout], [5, ""]);
  assert.match(stderr, /ended its run without a reply/);
});

test("an answer given with send is the reply, to a session and to a script", async (t) => {
  const { w, planner } = await pair(t);
  w.model.script = (request) =>
    isQuestion(request) && {
      calls: [["inbox", { action: "send", to: /^\[inbox\] \w+ (\S+)/.exec(request.last)[1], message: "by send" }]],
    };
  assert.match((await planner.call("inbox", ask("?"))).text, /reviewer answers #.*by send/s);
  assert.equal((await w.cli(["ask", "reviewer", "?"])).stdout, "by send\n");
  await w.flush();
  assert.equal(w.timesStored("reviewer finished #"), 0);
});

for (const [name, end, cause] of [
  ["dies", (pi) => pi.kill(), /reviewer died before it answered.*no longer waits/],
  ["quits", (pi) => pi.quit(), /(session ended|stopped its run).*no longer waits/],
  ["is stopped with Esc", (pi) => pi.send("abort"), /The user stopped its run.*no longer waits/],
  ["starts a new session", (pi) => pi.send("new_session"), /no longer waits/],
]) {
  test(`a question ends once, with the cause, when its receiver ${name}`, async (t) => {
    const { w, api, planner, reviewer } = await pair(t);
    const { sessionFile } = await reviewer.state();
    const result = await planner.startCall("inbox", ask("HOLD"));
    await until(() => w.model.held.length === 1 && api.read().length === 1);
    await end(reviewer);
    const { text } = await result();
    assert.match(text, /reviewer failed #/);
    assert.match(text, cause);
    if (!reviewer.alive) await w.pi({ project: api, args: ["--session", sessionFile] }).then(() => w.flush(api));
    await w.flush();
    assert.equal(w.timesStored("[inbox] agent reviewer"), 1);
  });
}

test("a question that waits outlasts a quick restart, and ends if its receiver stays away", async (t) => {
  const { w, api, planner, reviewer } = await pair(t);
  w.model.script = (request) => isQuestion(request) && reply("after all");
  await w.busy(reviewer);
  const result = await planner.startCall("inbox", ask("?", { timeoutSeconds: 0 }));
  assert.match((await result()).text, /^Queued for reviewer.*The answer will come as mail/);
  await reviewer.kill();
  assert.match((await w.request("reviewer failed #")).last, /reviewer has quit or died\. The question still waits/);
  const second = await w.pi({ project: api, args: ["--name", "reviewer"] });
  await w.request("after all");

  // The next one is started beforehand and then takes the name, since a start can be slow.
  const third = await w.pi({ project: api, args: ["--name", "spare"] });
  await second.command("/inbox pause");
  const again = await planner.startCall("inbox", ask("?"));
  await until(() => api.waiting().length === 1);
  await second.kill();
  await sleep(1000);
  await third.send("set_session_name", { name: "reviewer" });
  assert.match((await again()).text, /after all/);
});

test("a held question says why and that it still waits, and a planted one makes us write nothing", async (t) => {
  const w = await world(t);
  const elsewhere = w.newProject("elsewhere");
  w.project.drop("planted.md", `---\nreply-to: ${elsewhere.dir}\nexpects: reply\n---\n?`);
  await w.pi({ args: ["--name", "api", "--no-approve"] });
  const { status, stdout } = await w.cli(["ask", "api", "?", "--json"], { cwd: w.home });
  const { outcome, cause } = JSON.parse(stdout);
  assert.deepEqual([status, outcome, elsewhere.waiting()], [5, "held", []]);
  assert.match(cause, /does not trust this project.*still waits/);
});

test("urgent mail for the asker ends its wait, and enters the run", async (t) => {
  const { w, planner } = await pair(t);
  const result = await planner.startCall("inbox", ask("HOLD"));
  await until(() => w.model.held.length === 1);
  w.project.drop("stop.md", "---\npriority: urgent\n---\nstop");
  assert.match((await result()).text, /urgent mail for you is about to arrive/);
  assert.deepEqual((await w.request("stop.md")).roles.slice(-2), ["tool", "user"]);
});

test("an agent that waits for an answer of its own has not finished", async (t) => {
  const { w, planner } = await pair(t);
  await w.pi({ project: w.newProject("db"), args: ["--name", "db"] });
  w.model.script = ({ role, last, cwd }) => {
    if (!cwd.endsWith("/api") || role !== "user") return undefined;
    return last.includes("agent db ")
      ? { text: "now I know" }
      : { calls: [["inbox", ask("HOLD", { to: "db", timeoutSeconds: 0 })]] };
  };
  const result = await planner.startCall("inbox", ask("?"));
  await until(() => w.model.held.length === 1 && w.model.about("will come as mail").length === 1);
  w.model.release();
  assert.match((await result()).text, /now I know/);
});

test("an agent that waits for a child has not finished", async (t) => {
  const w = await world(t);
  const { pi } = await startParent(w, { args: ["--name", "boss"] });
  w.model.script = ({ last }) => last.startsWith("[session]") && { text: "the child is done" };
  const asking = w.cli(["ask", "boss", callPrompt(["create_managed_session", { prompt: "HOLD" }])]);
  await until(() => w.model.held.length === 1);
  await pi.idle();
  w.model.release();
  assert.equal((await asking).stdout, "the child is done\n");
});

test("two agents that ask each other and answer in prose both finish", async (t) => {
  const { w, planner, reviewer } = await pair(t);
  await planner.prompt(`HOLD\n${callPrompt(["inbox", ask("?")])}`);
  await reviewer.prompt(`HOLD\n${callPrompt(["inbox", ask("?", { to: "planner" })])}`);
  await until(() => w.model.held.length === 2);
  w.model.release();
  await until(() => w.timesStored(" finished #") === 2);
});

test("codemode cannot call the tool, whose answer would be stored twice", async (t) => {
  const w = await world(t);
  const pi = await w.pi({ args: ["--tools", "+codemode"] });
  const { text } = await pi.call("codemode", { code: 'return await tools.inbox({ action: "list" })' });
  assert.doesNotMatch(text, /You: /);
  assert.match((await pi.call("inbox", { action: "list" })).text, /^You: /);
});

test("after a provider error the agent is asked to go on, with one line, and the asker gets its answer", async (t) => {
  const w = await world(t);
  w.extension("haste", HASTE);
  await w.pi({ args: ["--name", "api"] });
  w.model.script = () => (w.model.requests.length < 3 ? { status: 400 } : { text: "recovered" });
  assert.equal((await w.cli(["ask", "api", "the question"])).stdout, "recovered\n");
  assert.match(
    w.model.requests[2].last,
    /^\[session\] The last request failed\. Go on with the mail above\.\n\n\[delivery \d+\]$/,
  );
  assert.equal(w.timesStored("the question"), 1);
});

test("after five such tries the asker is told that it failed, and a typed prompt's failure is not retried", async (t) => {
  const w = await world(t);
  w.extension("haste", HASTE);
  const pi = await w.pi({ args: ["--name", "api"] });
  w.model.script = ({ last }) => !last.includes("flush") && { status: 400 };
  const { status, stderr } = await w.cli(["ask", "api", "?"]);
  assert.deepEqual([status, w.model.requests.length], [5, 6]);
  assert.match(stderr, /failed 6 times: .*scripted failure 400/);
  await pi.prompt("typed");
  await w.flush();
  assert.equal(w.timesStored("Go on with"), 5);
});

test("Esc while pi waits to retry is never followed by a request to go on", async (t) => {
  const w = await world(t, { piSettings: { retry: { enabled: true, baseDelayMs: 60_000 } } });
  w.model.script = ({ last }) => !last.includes("flush") && { status: 503 };
  const pi = await w.tui({ args: ["--name", "api"] });
  const asking = w.cli(["ask", "api", "?"]);
  await pi.shows(/Retrying/);
  pi.press("Escape");
  assert.match((await asking).stderr, /The user stopped its run/);
  await pi.submit("/inbox resume");
  await w.flush();
  assert.equal(w.timesStored("Go on with"), 0);
});

test("/tree names the mail that it leaves behind, and offers to deliver it again", async (t) => {
  const w = await world(t);
  w.extension(
    "back",
    `export default (pi) => pi.registerCommand("back", { handler: (_, ctx) => ctx.navigateTree(ctx.sessionManager.getBranch().find((entry) => entry.message?.role === "assistant").id) });`,
  );
  const pi = await w.tui({ args: ["first"] });
  await pi.showsAnswer();
  w.project.drop("left.md");
  await pi.shows(/left\.md.*\bok\b/s);
  await pi.submit("/back");
  await pi.shows(/Deliver it again\?.*branch that you left: left\.md/s);
  pi.press("Enter");
  await until(() => w.timesStored("text of left.md") === 2);
});

test("two senders that use one file name each get their own reply, and `to` is honoured", async (t) => {
  const w = await world(t);
  const pi = await w.pi();
  const [one, two] = ["one", "two"].map((name) => w.newProject(name));
  const textsIn = (project) =>
    project
      .waiting()
      .map((name) => readFileSync(join(project.inbox, name), "utf8"))
      .join("");
  const question = (from) => `---\nreply-to: ${from.dir}\nexpects: reply\n---\n? ${from.dir}`;
  w.model.script = (request) =>
    isQuestion(request) &&
    !request.last.includes("later") &&
    reply(`for ${/\? (.*)/.exec(request.last)[1]}.`, { id: "q.md" });
  for (const from of [one, two]) {
    w.project.drop("q.md", question(from));
    await until(() => textsIn(from).includes(`for ${from.dir}.`));
  }
  assert.deepEqual([one.waiting().length, two.waiting().length], [1, 1]);

  for (const from of [one, two]) {
    w.project.drop("q.md", `${question(from)} later`);
    await until(() => from.waiting().length === 2);
  }
  const answer = async (to) =>
    (await pi.call("inbox", { action: "reply", id: "q.md", to, message: `late for ${to}` })).text;
  assert.match(await answer(w.home), /Message q\.md is not from/);
  await answer(one.dir);
  assert.deepEqual(
    [one, two].map((from) => textsIn(from).includes("late for")),
    [true, false],
  );
});

test("pi-inbox reply finds a message by its id header, whatever its file is called", async (t) => {
  const { w, api, planner } = await pair(t);
  api.drop("other-name.txt", `---\nid: q7\nreply-to: ${w.project.dir}\n---\nhello`);
  await until(() => api.read().length === 1);
  assert.equal((await w.cli(["reply", "q7", "found"], { cwd: api.dir })).status, 0);
  await w.request("found");
  assert.match(await sessionOf(planner), /answers #q7/);
});
