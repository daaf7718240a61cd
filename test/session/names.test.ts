// A name that the user gave lasts through a new conversation, and a title that a model wrote is no name.

import assert from "node:assert/strict";
import { test } from "node:test";
import { givenName } from "../../lib/hosts/codex/names.ts";
import { SPECS, simulate } from "../support/simulated.ts";

const namesIn = async (w) => (await w.json(["peers"])).map(({ name }) => name);

for (const spec of SPECS.filter(({ wakes }) => wakes !== "never")) {
  test(`${spec.label}: a name lasts through two new conversations, and another window does not get it`, async (t) => {
    const w = simulate(t);
    const agent = await w.start(spec, { name: "reviewer" });
    for (const id of ["second", "third"]) {
      Object.assign(agent, { id, name: undefined });
      await agent.reopen();
      await agent.tell({ type: "renamed" });
      assert.deepEqual(await namesIn(w), ["reviewer"]);
    }
    await agent.quit();
    await w.start(spec);
    await w.clock.advance(5000);
    assert.deepEqual(await namesIn(w), [undefined]);
  });
}

test("a name passes to a conversation that another process of ours serves, although the old one ends later", async (t) => {
  const w = simulate(t);
  const agent = await w.start(SPECS[0], { name: "reviewer" });
  const old = agent.window;
  Object.assign(agent, { id: "second", name: undefined });
  await agent.open();
  await w.clock.advance(1000);
  await old.handle({ type: "closed" });
  await w.clock.advance(5000);
  assert.deepEqual(await namesIn(w), ["reviewer"]);
});

for (const [entries, name] of [
  [[["Fix the login page", 3]], undefined],
  [
    [
      ["Fix the login page", 3],
      ["Reviewer", 20],
    ],
    "Reviewer",
  ],
  [[["reviewer", 3]], "reviewer"],
  [[["hello", 1]], undefined],
  [[["The Reviewer", -10]], "The Reviewer"],
  [[["The Reviewer", 600]], "The Reviewer"],
]) {
  test(`a Codex thread with the names and seconds ${JSON.stringify(entries)} is called ${name ?? "by its folder"}`, () => {
    const firstTurnAt = Date.UTC(2026, 0);
    const lineOf = ([thread_name, seconds]) =>
      JSON.stringify({ thread_name, updated_at: new Date(firstTurnAt + seconds * 1000) });
    assert.equal(givenName(entries.map(lineOf), firstTurnAt, '{"text":"hello"}'), name);
  });
}
