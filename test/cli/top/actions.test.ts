// What the keys of `top` do to mail, and how a text is typed.

import assert from "node:assert/strict";
import { test } from "node:test";
import { SPECS, simulate } from "../../support/simulated.ts";
import { KEYS, openTop } from "../../support/top.ts";

async function withQuestion(t, options) {
  const w = simulate(t);
  const asking = w.startCli(["ask", "user", "Which option?", "--from", "deploy"]);
  await w.until(async () => (await w.json(["top"])).forYou.length === 1);
  return { w, top: await openTop(w, options), answer: () => w.settled(asking) };
}

test("a reply can be edited in its middle, and the cursor is where the next letter goes", async (t) => {
  const { top, answer } = await withQuestion(t);
  await top.press("rOpton 1", KEYS.left.repeat(4), "i");
  assert.deepEqual(top.frame().cursor, { row: 22, column: " Reply to deploy: Opti".length });
  await top.press("\r");
  assert.equal((await answer()).stdout, "Option 1\n");
});

test("a shell's editing keys work, Ctrl+D on an empty line ends nothing, and a paste keeps its lines", async (t) => {
  const { top, answer } = await withQuestion(t);
  await top.press("r\x04one two\x17\x01Take \x05and:\n");
  await top.input({ paste: "d\rq\x1b[31m\r\n\tend" });
  await top.press("\r");
  assert.equal((await answer()).stdout, "Take one and:\nd\nq\n\tend\n");
});

test("the editor's text comes back into the input line, and a failing editor loses nothing", async (t) => {
  const edits = [() => Promise.reject(new Error("The editor failed.")), async (text) => `${text}\nand more`];
  const { top, answer } = await withQuestion(t, { edit: (text) => edits.shift()(text) });
  assert.match(await top.press("rA draft\x07"), /The editor failed\.\n Reply to deploy: A draft/);
  await top.press("\x07\r");
  assert.equal((await answer()).stdout, "A draft\nand more\n");
});

test("dismissing a question takes a confirmation", async (t) => {
  const { top, answer } = await withQuestion(t);
  assert.match(await top.press("d"), /This fails the question of deploy\. Go on\? y\/n/);
  assert.match(await top.press("d"), /▸ deploy asks/);
  await top.press("dy");
  assert.equal((await answer()).status, 5);
});

test("D dismisses the notices that are listed, and no question and no later notice", async (t) => {
  const { w, top } = await withQuestion(t);
  for (const text of ["one", "two"]) await w.cli(["send", "user", text]);
  await top.tick();
  await w.cli(["send", "user", "unseen"]);
  assert.match(await top.press("D"), /For you \(1\) \+ 1 notice\n.*deploy asks.*\n.*unseen\n.*Dismissed 2 of 2/s);
});

test("the person asks a session, and its closing words come under For you", async (t) => {
  const w = simulate(t);
  const api = await w.start(SPECS[0], { name: "api" });
  const top = await openTop(w);
  assert.match(await api.woken(() => top.press("aWhich port?\r")), /^\[inbox\] person user asks #/);
  await api.finish("8080");
  assert.match(await top.tick(), /For you \(0\) \+ 1 notice\n.*api answers +\w+ +8080\n/);
});

test("the person learns that a session which they asked has died", async (t) => {
  const w = simulate(t);
  const api = await w.start(SPECS[0], { name: "api" });
  const top = await openTop(w);
  await api.woken(() => top.press("aWhich port?\r"));
  await w.clock.advance(1000);
  await api.kill();
  await top.tick();
  assert.match(await top.tick(), /api answers +\w+ +api died before it answered/);
});

test("c cancels waiting mail, and asks first if that fails an agent's question", async (t) => {
  const w = simulate(t);
  await w.cli(["ask", ".", "a question", "--no-wait", "--from", "ci"]);
  await w.cli(["send", ".", "a message"]);
  const top = await openTop(w);
  await top.press("c", KEYS.down);
  assert.match(await top.press("c"), /This fails the question of ci/);
  assert.equal(w.project.waiting().length, 1);
  await top.press("y");
  assert.deepEqual(
    (await w.json(["log"])).map(({ state }) => state),
    ["cancelled", "cancelled"],
  );
});

test("a key that was meant for a session does not release the held mail that has just taken the selection", async (t) => {
  const w = simulate(t);
  await w.start(SPECS[0], { name: "api", project: w.newProject("api") });
  const top = await openTop(w);
  w.drop("loop.md", "---\nhops: 99\n---\nx");
  assert.match(await top.tick(), /▸ held in project/);
  assert.match(await top.press("a"), /▸ held in project.*The selection has just moved/s);
  assert.match(await top.press("a"), /Released loop\.md/);
});

test("a second d does not act on the notice that takes the place of the first", async (t) => {
  const w = simulate(t);
  for (const text of ["one", "two"]) await w.cli(["send", "user", text]);
  const top = await openTop(w);
  assert.match(await top.press("dd"), /1 notice\n/);
  assert.equal(top.selected(), undefined);
});

test("a reply goes to the question on which it was begun, although another has come first", async (t) => {
  const w = simulate(t);
  const api = await w.start(SPECS[0], { name: "api" });
  await api.call({ action: "send", to: "user", message: "Done." });
  const top = await openTop(w);
  await top.press("rThanks");
  await w.cli(["ask", "user", "Deploy?", "--no-wait"]);
  await top.tick();
  assert.match(await api.woken(() => top.press("\r")), /Thanks/);
  assert.match(top.text(), /For you \(1\)\n.*Deploy\?/);
});

for (const [key, text] of [
  ["c", "old"],
  ["d", "---\nhops: 99\n---\nold"],
]) {
  test(`${key} on an open page leaves alone a new file that has taken the name of the one shown`, async (t) => {
    const w = simulate(t);
    w.drop("task.md", text);
    const top = await openTop(w);
    await top.press("\r");
    w.project.drop("task.md", "a new task");
    assert.match(await top.press(key), /task\.md has changed|no longer on the list/);
    assert.deepEqual(w.project.waiting(), ["task.md"]);
  });
}
