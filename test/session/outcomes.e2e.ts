// How pi's own events end a question.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { callPrompt } from "../support/model.ts";
import { startParent } from "../support/parent.ts";
import { until } from "../support/wait.ts";
import { world } from "../support/world.ts";

/** Makes pi's steady clock run 50 times as fast, so that back-offs pass. */
const HASTE =
  "export default () => { const now = performance.now.bind(performance); performance.now = () => now() * 50; };";

test("what pi says after the user has queued a prompt is not passed on, and its result is", async (t) => {
  const w = await world(t);
  const pi = await w.pi({ args: ["--name", "api"] });
  w.model.script = ({ last }) =>
    ({ "private matter": { text: "a secret" } })[last] ?? (/has ended/.test(last) && { text: "the result" });
  const asking = w.cli(["ask", "api", "HOLD"]);
  await until(() => w.model.held.length === 1);
  await pi.prompt("private matter", "followUp");
  w.model.release();
  assert.deepEqual(await asking, { status: 0, stdout: "the result\n", stderr: "" });
});

test("a question ends once, with the cause, on Esc, on a new session and when pi quits", async (t) => {
  const w = await world(t);
  const asker = w.newProject("asker").withInbox();
  const pi = await w.pi();
  const ends = [
    [() => pi.send("abort"), /The user stopped its run.*no longer waits/],
    [() => pi.send("new_session"), /no longer waits/],
    [() => pi.quit(), /(session ended|stopped its run).*no longer waits/],
  ];
  for (const [index, [end]] of ends.entries()) {
    await pi.command("/inbox resume");
    w.project.drop(`${index}.md`, `---\nexpects: reply\nreply-to: ${asker.dir}\n---\nHOLD`);
    await until(() => w.model.held.length > index && w.project.read().length > index);
    await end();
    await until(() => asker.waiting().length > index);
  }
  const outcomes = asker.waiting().map((name) => readFileSync(join(asker.inbox, name), "utf8"));
  for (const [index, [, cause]] of ends.entries()) {
    const [outcome, ...others] = outcomes.filter((text) => text.includes(`in-reply-to: ${index}.md`));
    assert.deepEqual([/^outcome: failed$/m.test(outcome), others], [true, []]);
    assert.match(outcome, cause);
  }
});

test("after provider errors pi is asked to go on, and after five such tries the asker is told the cause", async (t) => {
  const w = await world(t);
  w.extension("haste", HASTE);
  await w.pi({ args: ["--name", "api"] });
  w.model.script = () => ({ status: 400 });
  const { status, stderr } = await w.cli(["ask", "api", "the question"]);
  assert.deepEqual([status, w.model.requests.length], [5, 6]);
  assert.match(stderr, /failed 6 times: .*scripted failure 400/);
  assert.deepEqual([w.timesStored("Go on with"), w.timesStored("the question")], [5, 1]);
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
  await pi.shows(/Deliver it again\?.*no longer in this conversation: left\.md/s);
  pi.press("Enter");
  await until(() => w.timesStored("text of left.md") === 2);
});

test("mail that came behind the picker of /resume is offered again in the conversation that is picked", async (t) => {
  const w = await world(t);
  const pi = await w.tui({ args: ["the earlier one"] });
  await pi.showsAnswer();
  await pi.submit("/new");
  await until(() => !pi.screen().includes("the earlier one"));
  w.project.drop("seen.md");
  await pi.shows(/seen\.md.*\bok\b/s);
  await pi.submit("/resume");
  await pi.shows(/the earlier one/);
  w.project.drop("behind.md");
  await until(() => w.project.read().length === 2);
  await pi.pressUntil("Down", (screen) => /› .*the earlier one/.test(screen));
  pi.press("Enter");
  await pi.shows(/Deliver it again\?.*no longer in this conversation: behind\.md\./s);
  pi.press("Enter");
  await until(() => w.model.requests.some(({ text }) => /the earlier one.*text of behind\.md/s.test(text)));
});
