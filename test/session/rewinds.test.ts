// Mail keeps out of a conversation that works in another window, and is offered again when it is taken out of view.

import assert from "node:assert/strict";
import { once } from "node:events";
import { test } from "node:test";
import { processOf } from "../../lib/store/owner.ts";
import { idleProcess } from "../support/platform.ts";
import { SPECS, simulate } from "../support/simulated.ts";

for (const spec of SPECS.filter(({ wakes }) => wakes !== "never")) {
  test(`${spec.label}: mail that a rewind takes away is named, and comes again only when that is asked for`, async (t) => {
    const w = simulate(t);
    const agent = await w.start(spec);
    const text = await agent.woken(() => w.cli(["send", ".", "The task."]));
    await agent.idle();
    await agent.tell({ type: "rewound", text: `${text}\nand the answer` });
    await agent.idle();
    const [{ id }] = await w.json(["log"]);
    assert.match(agent.notices.join(), new RegExp(`no longer in this conversation: ${id.slice(-8)}\\..* again`));
    assert.equal(w.timesHeard("The task."), 1);
    assert.match(await agent.woken(() => w.cli(["again", id])), /The task\./);
  });

  test(`${spec.label}: mail starts no run in a conversation that is working in another window`, async (t) => {
    const w = simulate(t);
    const working = await w.start(spec);
    const other = await w.start(spec, { id: working.id });
    await working.type();
    await w.clock.advance(1000);
    w.drop("a.md");
    await w.clock.advance(5000);
    assert.deepEqual(other.runs, []);
    await working.finish();
    await w.until(() => w.timesHeard("text of a.md") === 1);
  });
}

test("a rewind says nothing of mail that has been answered, and again refuses mail that still waits", async (t) => {
  const w = simulate(t);
  const agent = await w.start();
  const text = await agent.woken(() => w.cli(["ask", ".", "Which port?", "--no-wait"]));
  await agent.call({ action: "reply", message: "8080" });
  await agent.tell({ type: "rewound", text });
  const { id } = await w.json(["send", ".", "More."]);
  assert.deepEqual([agent.notices, (await w.cli(["again", id])).status], [[], 1]);
});

test("a question ends when the process that holds its receiver's mailbox dies", async (t) => {
  const w = simulate(t);
  const helper = idleProcess();
  t.after(() => helper.kill());
  const agent = await w.start(SPECS[0], { name: "api", helper: processOf(helper.pid) });
  const asking = w.startCli(["ask", "api", "Which port?"]);
  await agent.woken();
  await w.clock.advance(1000);
  helper.kill("SIGKILL");
  await once(helper, "exit");
  const { status, stderr } = await w.settled(asking);
  assert.deepEqual([status, /The mailbox of api died before it answered/.test(stderr)], [5, true]);
});
