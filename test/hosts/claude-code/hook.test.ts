// What Claude Code is given when only its command hook runs.
import assert from "node:assert/strict";
import { test } from "node:test";
import { hookOutput } from "../../../lib/hosts/shim.ts";
import { needs } from "../../support/platform.ts";
import { appendLine, commitAll } from "../../support/scratch.ts";
import { SPECS, simulate } from "../../support/simulated.ts";

const HOOK = SPECS.find(({ agent, wakes }) => agent === "claude-code" && wakes === "never");

test("what the hook printed and Claude Code did not store comes again as the run ends", async (t) => {
  const w = simulate(t);
  const agent = await w.start(HOOK);
  w.drop("a.md");
  agent.stores = false;
  await agent.type();
  assert.deepEqual([w.timesHeard("text of a"), w.project.read()], [1, []]);
  appendLine(agent.transcript, { type: "attachment", uuid: "lost" });
  appendLine(agent.transcript, { type: "assistant", uuid: "after", parentUuid: "lost" });
  await agent.finish();
  assert.equal(w.timesHeard("text of a"), 2);
});

test("the hook screens as pi does, and leaves mail that is addressed to a session", needs("git"), async (t) => {
  const w = simulate(t);
  w.drop("tracked.md");
  commitAll(w.project.dir);
  w.drop("addressed.md", "---\nto: reviewer\n---\nx");
  w.drop("looping.md", "---\nhops: 21\n---\nx");
  const agent = await w.start(HOOK);
  await agent.idle();
  assert.match(agent.notices.join(), /tracked\.md: git tracks it/);
  assert.deepEqual([agent.heard, w.project.waiting().length], ["", 3]);
});

test("the hook takes only what fits 10,000 characters, and the rest with later events", async (t) => {
  const w = simulate(t);
  const texts = [
    "a".repeat(4000),
    "b".repeat(4000),
    "[inbox] \n".repeat(880),
    Buffer.alloc(7000, 0xe9),
    "d".repeat(50_000),
  ];
  for (const [index, text] of texts.entries()) w.drop(`${index}.md`, text);
  const agent = await w.start(HOOK);
  await agent.idle(6000);
  const outputs = agent.runs
    .flat()
    .map((text) => hookOutput({}, { text, delivery: "1" }, []).hookSpecificOutput.additionalContext);
  assert.ok(outputs.length > 1 && outputs.every((mail) => Buffer.byteLength(mail) <= 10_000));
  assert.deepEqual(outputs.join("\n").match(/(?<=^\[inbox\] )\d/gm), ["0", "1", "2", "3", "4"]);
  assert.match(outputs.at(-1), /By reference: \S+\.read[\\/]4\.md/);
});

test("a question tells Claude Code a command that answers it", async (t) => {
  const w = simulate(t);
  const [agent, asker] = [await w.start(HOOK), await w.start(SPECS[0], { project: w.newProject("asker") })];
  await asker.type();
  const heard = await agent.woken(() =>
    asker.call({ action: "ask", to: w.project.dir, message: "Ready?", timeoutSeconds: 0 }),
  );
  const [, command] = /This command answers: pi-inbox (.*) "<answer>"/.exec(heard);
  assert.equal((await w.cli([...command.split(" "), "yes, ready"])).status, 0);
  await asker.idle();
  assert.match(asker.heard, /^yes, ready$/m);
});
