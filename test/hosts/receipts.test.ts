// The contract's second half: every spec, with a transcript that does not behave.
import assert from "node:assert/strict";
import { mkdirSync, renameSync, rmSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { test } from "node:test";
import { appendLine } from "../support/scratch.ts";
import { SPECS, simulate } from "../support/simulated.ts";

function move(agent) {
  const to = join(agent.transcript, "..", "..", "second", basename(agent.transcript));
  mkdirSync(dirname(to), { recursive: true });
  renameSync(agent.transcript, to);
  // The session is not told.
  agent.writesTo = to;
}

/** Each happens just before the agent would store the batch. */
const FAULTS = {
  vanishes: (agent) => {
    rmSync(agent.transcript);
    agent.stores = false;
  },
  "never appears": (agent) => {
    agent.stores = false;
  },
  "changes its format": (agent) => {
    const reshaped = (path, text) => appendLine(path, { kind: "new", text });
    agent.writer = { ...agent.writer, given: reshaped, said: reshaped };
  },
  "changes only the entry of our mail": (agent) => {
    agent.writer = { ...agent.writer, given: (path, text) => appendLine(path, { type: "mail", text }) };
  },
};

for (const spec of SPECS) {
  const contract = (name, body) =>
    test(`${spec.label}: ${name}`, async (t) => {
      const w = simulate(t);
      await body(w, await w.start(spec));
    });
  const hasFile = !spec.writer.isDatabase;

  for (const [fault, strike] of Object.entries(FAULTS).filter(([name]) => hasFile || name === "never appears")) {
    contract(
      `with a transcript that ${fault}, mail runs once and the user is told once, after a restart too`,
      async (w, agent) => {
        agent.stores = fault !== "never appears";
        await agent.type();
        await agent.finish();
        agent.beforeMail = () => strike(agent);
        w.drop("a.md");
        await agent.idle();
        w.drop("b.md");
        await agent.idle(5000);
        assert.deepEqual([w.timesHeard("text of a"), w.project.waiting()], [1, ["b.md"]]);
        assert.match(
          agent.notices.join("\n"),
          /^Holding a\.md: its receipt cannot be checked [^\n]* 9\.9\.9 takes no more mail[^\n]*$/,
        );
        assert.doesNotMatch(agent.notices[0], /extension/);
        assert.equal(w.openHome().presence.list()[0].cause, "no receipts");
        await agent.kill();
        const next = await w.start(spec);
        await next.idle();
        assert.deepEqual([w.timesHeard("text of a"), w.timesHeard("text of b"), next.notices], [1, 1, []]);
        assert.deepEqual((await w.states())[0].slice(0, 2), ["a.md", "held"]);
      },
    );
  }

  for (const isKilled of spec.writer.stays ? [] : [false, true]) {
    contract(`a transcript that moves is followed${isKilled ? " after its owner's death" : ""}`, async (w, agent) => {
      await agent.type();
      await agent.finish();
      agent.beforeMail = () => move(agent);
      await agent.woken(() => w.drop("a.md"));
      if (isKilled) await agent.kill();
      w.drop("b.md");
      const reader = isKilled ? await w.start(spec) : agent;
      await reader.idle(5000);
      await reader.idle();
      assert.deepEqual([w.timesHeard("text of a"), w.project.read(), reader.notices], [1, ["a.md", "b.md"], []]);
    });
  }

  contract(
    "a message that kills each reader before it is stored starts three runs, and is then held",
    async (w, first) => {
      let agent = first;
      for (let life = 0; life < 3; life++) {
        agent.beforeMail = () => (agent.stores = false);
        await agent.woken(() => life === 0 && w.drop("a.md"));
        await agent.kill();
        agent = await w.start(spec);
        // Otherwise the prompt that a hook needs would carry the mail.
        if (spec.wakes === "never") agent.takesPrompts = false;
      }
      await agent.idle();
      assert.deepEqual([w.timesHeard("text of a"), await w.states()], [3, [["a.md", "held", "repeated"]]]);
    },
  );

  contract("in another folder it serves that inbox, and keeps its name, its questions and its own mail", async (w) => {
    const [from, to, asker] = ["from", "to", "asker"].map((name) => w.newProject(name).withInbox());
    const agent = await w.start(spec, { name: "api", project: from });
    const neighbour = await w.start(SPECS[0], { project: from });
    await neighbour.type();
    await agent.woken(() => w.drop("q.md", `---\nexpects: reply\nreply-to: ${asker.dir}\n---\nReady?`, from));
    agent.project = to;
    await agent.reopen();
    w.drop("for-it.md", "---\nto: api\n---\nby name", from);
    w.drop("for-the-folder.md", undefined, from);
    w.drop("new.md", undefined, to);
    await agent.finish("I am.");
    await agent.idle(5000);
    assert.deepEqual([from.waiting(), to.read(), w.timesHeard("by name")], [["for-the-folder.md"], ["new.md"], 1]);
    assert.match(w.textsIn(asker).join(), /^from: api$.*^I am\.$/ms);
    assert.deepEqual(neighbour.notices, []);
  });

  if (spec.wakes === "never") continue;

  contract("a death in a run that has acted on mail with no receipt does not run it again", async (w, agent) => {
    agent.stores = false;
    await agent.woken(() => w.drop("a.md"));
    await agent.useTool();
    await w.clock.advance(4000);
    await agent.kill();
    await (await w.start(spec)).idle();
    assert.equal(w.timesHeard("text of a"), 1);
  });

  contract("when waking fails, it is not tried for ever, and a typed prompt carries the mail", async (w, agent) => {
    let tries = 0;
    agent.rung = () => void tries++;
    agent.submitted = (_, delivery) =>
      agent.session.handle({ type: "refused", delivery, reason: `no ${tries++ && ""}` });
    w.drop("a.md");
    await w.clock.advance(90_000);
    assert.ok(spec.wakes === "ring" ? tries === 3 : tries <= 5, `${tries} tries`);
    await agent.type();
    assert.match(agent.runs[0].join(), /text of a/);
  });
}

test("an agent that saves no transcript takes no mail, and says so", async (t) => {
  const w = simulate(t);
  const agent = await w.start(SPECS[1]);
  agent.transcript = "";
  await agent.reopen();
  w.drop("a.md", "---\npriority: urgent\n---\nx");
  await agent.type();
  await agent.useTool();
  await agent.idle();
  assert.deepEqual(w.project.waiting(), ["a.md"]);
  assert.match(agent.notices.join(), /9\.9\.9 does not save this conversation/);
});
