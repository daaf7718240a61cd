// The same events, played against every agent's spec.
import assert from "node:assert/strict";
import { test } from "node:test";
import { SPECS, simulate } from "../support/simulated.ts";

const headed = (headers, text) => `---\n${headers}\n---\n${text}`;

for (const spec of SPECS) {
  const contract = (name, body, settings) =>
    test(`${spec.label}: ${name}`, async (t) => {
      const w = simulate(t, settings);
      await body(w, await w.start(spec));
    });

  contract(
    "mail waits in the folder during a run, then goes as one batch, and is archived on its receipt",
    async (w, agent) => {
      await agent.type();
      for (const name of ["a.md", "b.md"]) w.drop(name);
      await w.clock.advance(3000);
      assert.deepEqual(w.project.waiting(), ["a.md", "b.md"]);
      await agent.idle();
      assert.match(agent.runs[1].join(), /^\[inbox\] a\.md\ntext of a\.md\n\n\[inbox\] b\.md\n.*\n\n\[delivery \d+\]$/);
      assert.deepEqual([agent.runs.length, w.project.read(), w.project.claims()], [2, ["a.md", "b.md"], []]);
    },
  );

  contract("low mail starts no run and prolongs none, and goes with the next prompt", async (w, agent) => {
    await agent.type();
    w.drop("low.md", headed("priority: low", "by the way"));
    await agent.idle();
    assert.deepEqual(agent.runs, [[]]);
    await agent.type();
    assert.match(agent.runs[1].join(), /by the way/);
  });

  contract("alone mail never shares a run, not even with a prompt", async (w, agent) => {
    await agent.type();
    await agent.finish("", { ending: "aborted", canContinue: false });
    for (const name of ["one", "two"]) w.drop(name, headed("batch: alone", `task ${name}`));
    await agent.type();
    await agent.idle(5000);
    assert.deepEqual(
      agent.runs
        .slice(1)
        .map((run) => String(run.join().match(/task \w+/g) ?? "the prompt"))
        .sort(),
      ["task one", "task two", "the prompt"],
    );
  });

  contract("urgent mail enters a run after a tool, if the agent reports its tools", async (w, agent) => {
    await agent.type();
    w.drop("plain.md");
    w.drop("urgent.md", headed("priority: urgent", "stop that"));
    await agent.useTool();
    assert.deepEqual([w.timesHeard("stop that"), w.timesHeard("plain")], [Number(spec.wakes !== "never"), 0]);
    await agent.idle();
    assert.deepEqual([w.timesHeard("stop that"), w.timesHeard("text of plain")], [1, 1]);
  });

  contract("a batch stays within the spec's size", async (w, agent) => {
    const size = Math.min(60_000, Math.floor(spec.batchBytes * 0.6));
    for (const name of ["a", "b", "c"]) w.drop(name, name.repeat(size));
    await agent.idle(6000);
    assert.equal(w.project.read().length, 3);
    assert.ok(agent.runs.flat().every((text) => Buffer.byteLength(text) <= spec.batchBytes));
  });

  contract("after Esc nothing starts until the user types, and the advice is this agent's", async (w, agent) => {
    await agent.type();
    w.drop("a.md");
    await agent.finish("", { ending: "aborted", canContinue: false });
    await w.clock.advance(30_000);
    assert.equal(agent.runs.length, 1);
    assert.equal(/\/inbox/.test(agent.status), spec.hasSlashCommand === true);
    await agent.type();
    await agent.idle();
    assert.equal(w.timesHeard("text of a.md"), 1);
  });

  for (const [when, stores, times] of [
    ["before", false, 2],
    ["after", true, 1],
  ]) {
    contract(
      `a death just ${when} the batch is stored leaves one copy, whoever finishes the claim`,
      async (w, agent) => {
        await agent.woken(() => {
          agent.beforeMail = () => (agent.stores = stores);
          w.drop("a.md");
        });
        await agent.kill();
        const next = await w.start(SPECS.at(-1));
        await next.idle();
        assert.deepEqual([w.timesHeard("text of a.md"), w.project.read(), w.project.claims()], [times, ["a.md"], []]);
      },
    );
  }

  contract("a question says how this agent answers, and ends with its closing words", async (w, agent) => {
    const asker = w.newProject("asker").withInbox();
    const heard = await agent.woken(() => w.drop("q.md", headed(`expects: reply\nreply-to: ${asker.dir}`, "Ready?")));
    assert.match(heard, spec.hasTool ? /inbox tool/ : /pi-inbox reply/);
    await agent.finish("I am.");
    assert.match(w.textsIn(asker).join(), /^outcome: finished$.*^I am\.$/ms);
  });

  for (const [tool, hops] of [
    ["inbox", 4],
    ["bash", 3.1],
  ]) {
    contract(`what a command sends after the tool ${tool} has ${hops} hops`, async (w, agent) => {
      const other = w.newProject("other");
      await agent.woken(() => w.drop("a.md", headed("hops: 3", "pass it on")));
      await agent.useTool(tool);
      await w.clock.advance(1000);
      const env = { [spec.sessionVariable ?? "NONE"]: agent.id };
      const script = w.script({
        cwd: other.dir,
        name: "script",
        env,
      });
      await script.send(".", { message: "passed on" });
      const seesWork = spec.wakes !== "never" || spec.toolCallsIn;
      const expected = spec.sessionVariable ? String(seesWork ? hops : 4) : undefined;
      assert.equal(/^hops: (.*)/m.exec(w.textsIn(other))?.[1], expected);
    });
  }

  contract("a held file is told of once, with a command that this agent's user has", async (w, agent) => {
    w.drop("loop.md", headed("hops: 99", "again"));
    await agent.idle();
    await agent.idle();
    assert.deepEqual(
      agent.notices.map((notice) => notice.split("To deliver it anyway: ")[1]),
      [spec.hasSlashCommand ? "/inbox release loop.md" : "pi-inbox release loop.md"],
    );
    assert.deepEqual([await w.states(), agent.status], [[["loop.md", "held", "loop"]], "📬 1 held"]);
  });
}
