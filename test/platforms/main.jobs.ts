// The main jobs on a real pi. They need no shell, terminal or signal, so they run on every platform.
import assert from "node:assert/strict";
import { closeSync, openSync, rmSync, writeSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { isQuestion, jsonOf, pair, reply } from "../support/pair.ts";
import { until } from "../support/wait.ts";
import { world } from "../support/world.ts";

test("a dropped file is stored once, with two sessions on its inbox", async (t) => {
  const w = await world(t);
  const sessions = await Promise.all([w.pi(), w.pi()]);
  const names = Array.from({ length: 20 }, (_, index) => `<${index}>`);
  for (const [index, name] of names.entries()) w.project.drop(`${index}.md`, name);
  await until(() => w.project.read().length === names.length && w.project.claims().length === 0);
  assert.deepEqual(
    names.filter((name) => w.timesStored(name) !== 1),
    [],
  );
  assert.deepEqual(
    sessions.flatMap(({ notices }) => notices),
    [],
  );
});

test("a file whose writer pauses arrives in one piece", async (t) => {
  const w = await world(t);
  await w.pi();
  const fd = openSync(join(w.project.withInbox().inbox, "slow.md"), "w");
  writeSync(fd, "first half, ");
  await w.flush();
  assert.deepEqual(w.project.waiting(), ["slow.md"]);
  writeSync(fd, "second half");
  closeSync(fd);
  assert.match((await w.request("first half")).last, /first half, second half/);
});

test("an agent and a script each ask a question, and get the reply", async (t) => {
  const { w, planner } = await pair(t);
  w.model.script = (request) => isQuestion(request) && reply("It is ready.");
  assert.match((await planner.call("inbox", { action: "ask", to: "reviewer", message: "Ready?" })).text, /It is ready/);
  assert.deepEqual(await w.cli(["ask", "reviewer", "Ready?"]), { status: 0, stdout: "It is ready.\n", stderr: "" });
});

for (const [when, event] of Object.entries({ before: "message_end", after: "context" })) {
  test(`mail is stored once if pi is killed just ${when} it stores it`, async (t) => {
    const w = await world(t);
    // pi saves a conversation only once its model has spoken, so the first session is given a prompt.
    const first = await w.pi();
    await first.prompt("hello");
    await w.request("hello");
    await first.idle();
    const killer = w.killAt(event);
    await first.reload();
    w.project.drop("a.md");
    await first.exited;
    rmSync(killer);
    assert.deepEqual([w.project.claims().length, await jsonOf(w.cli(["peers", "--json"]))], [1, []]);
    await w.pi();
    await until(() => w.project.read().includes("a.md") && w.project.claims().length === 0);
    assert.equal(w.timesStored("text of a.md"), 1);
  });
}
