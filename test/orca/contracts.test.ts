// What holds for a coordinator under both of Orca's contracts, through deaths, takeovers and answers of a new shape.
import assert from "node:assert/strict";
import { readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { digest } from "../../lib/store/files.ts";
import { underBoth } from "../support/in-orca.ts";
import { seeded } from "../support/random.ts";
import { write } from "../support/scratch.ts";
import { consumes, PANE, refuse, setUp } from "./terminal.ts";

for (const role of ["coordinator", "worker"]) {
  for (const seed of [1, 2, 3]) {
    underBoth(`a ${role} loses and doubles nothing through deaths and outages (seed ${seed})`, async (t, contract) => {
      const world = setUp(t, contract);
      const { orca, clock, stored, start } = world;
      const random = seeded(seed);
      const run = role === "coordinator" ? orca.createRun(PANE) : void orca.terminals.dispatch(PANE);
      const sent = [];
      const send = () => {
        const subject = sent[sent.push(`m${sent.length}`) - 1];
        return run ? orca.send(run, { subject }) : world.send(subject);
      };
      const isBusy = () => sent.length < 60 && random.chance(0.5);
      let current = start({ isBusy });
      const restart = () => {
        const { calls, end, kill } = current ?? {};
        if (!current) return;
        // A reload hands its calls on, and a dead process's waits may live on for a while.
        const how = random.pick(["reload", "death", "orphans"]);
        (how === "death" ? kill : end)();
        if (how === "orphans") clock.after(random.below(15_000), kill);
        current = undefined;
        clock.after(
          random.below(3000),
          () => (current = start({ isBusy, calls: how === "reload" ? calls : undefined })),
        );
      };
      const disturb = () => {
        if (sent.length >= 60) return false;
        if (random.chance(0.3)) send();
        if (random.chance(0.15)) restart();
        return random.chance(0.1);
      };
      world.through = async (_args, pass) => {
        await undefined;
        if (disturb()) return refuse("runtime_unavailable");
        const reply = await pass();
        return disturb() ? refuse("runtime_unavailable") : reply;
      };
      for (; sent.length < 60; disturb()) await clock.advance(1000);
      await clock.advance(60_000);
      send();
      await clock.advance(60_000);
      assert.deepEqual([stored.toSorted(), run?.unread ?? orca.terminals.unread()], [sent.toSorted(), []]);
    });
  }
}

underBoth(
  "Orca types no pointer while mail is held for a busy coordinator, and the order is kept",
  async (t, contract) => {
    const { orca, clock, stored, start } = setUp(t, contract);
    const run = orca.createRun(PANE);
    const busy = start({ isBusy: () => true });
    const subjects = Array.from({ length: 12 }, (_, index) => `m${index}`);
    for (const subject of subjects) {
      await clock.advance(1000);
      orca.send(run, { subject });
    }
    await clock.advance(5000);
    assert.deepEqual([orca.pointers, stored, busy.terminal.source.tally().waiting], [0, [], 12]);
    busy.kill();
    start();
    await clock.advance(5000);
    assert.deepEqual(stored, subjects);
  },
);

underBoth("a new coordinator gets what a dead one had read and not stored, and no more", async (t, contract) => {
  const { orca, clock, stateDir, stored, start } = setUp(t, contract);
  const run = orca.createRun(PANE);
  let isBusy = false;
  const old = start({ isBusy: () => isBusy });
  for (const subject of ["stored", "held", "taken by its orphan"]) {
    if (subject.endsWith("orphan")) old.end();
    orca.send(run, { subject });
    await clock.advance(1000);
    isBusy = true;
  }
  old.kill();
  const path = join(stateDir, "orca", "panes", digest(PANE), "pane.json");
  const memory = JSON.parse(readFileSync(path, "utf8"));
  write(
    path,
    JSON.stringify({ ...memory, reader: { ...memory.reader, started: `${memory.reader.started.slice(0, -1)}-` } }),
  );
  orca.bind(run, "next pane");
  start({ pane: "next pane" });
  await clock.advance(5000);
  assert.deepEqual(stored, ["stored", "held", "taken by its orphan"]);
});

test("a live coordinator that loses its Run still delivers what it had consumed, and the new one does not", async (t) => {
  const { orca, clock, stored, start } = setUp(t, "released");
  const run = orca.createRun(PANE);
  let isBusy = true;
  const { terminal } = start({ isBusy: () => isBusy });
  orca.send(run, { subject: "consumed" });
  await clock.advance(1000);
  orca.bind(run, "next pane");
  const next = start({ pane: "next pane", stored: [] });
  await clock.advance(120_000);
  isBusy = false;
  terminal.source.changed();
  await clock.advance(1);
  assert.deepEqual([stored, next.stored], [["consumed"], []]);
});

test("every Run that stays bound to the pane is served, also one from before we started", async (t) => {
  const { orca, clock, stored, start } = setUp(t, "released");
  const runs = [orca.createRun(PANE), orca.createRun(PANE)];
  orca.createRun("another pane");
  const { terminal, warnings } = start();
  await clock.advance(1);
  runs.push(orca.createRun(PANE));
  await terminal.ran("orca orchestration run-create", "");
  await clock.advance(1);
  for (const run of runs) orca.send(run, { subject: run.id });
  await clock.advance(1);
  assert.deepEqual([stored.toSorted(), orca.pointers, warnings], [runs.map(({ id }) => id), 0, []]);
  orca.bind(runs[0], "another pane");
  await clock.advance(1);
  assert.match(`${warnings}`, new RegExp(`instead of Run ${runs[0].id}`));
});

underBoth("a Run that worker-start creates is found at once", async (t, contract) => {
  const { orca, clock, start } = setUp(t, contract);
  const { terminal } = start();
  await clock.advance(1);
  const run = orca.createRun(PANE);
  await terminal.ran("orca orchestration worker-start --task t", "");
  await clock.advance(1);
  assert.ok(run.waiter);
});

underBoth("the model is told how ask and a worker's turn end in this Orca", async (t, contract) => {
  const { clock, start } = setUp(t, contract);
  const { terminal } = start();
  await clock.advance(1);
  const said = [/If `ask` times out/, /`ask` returns at once/, /without worker_done/].map((pattern) =>
    pattern.test(terminal.instructions()),
  );
  assert.deepEqual(said, contract === "August" ? [true, false, false] : [false, true, true]);
});

for (const [shape, reshape] of Object.entries({
  "another name for the list": ({ messages }) => ({ ok: true, result: { items: messages, timedOut: false } }),
  "a list of texts": ({ messages }) => ({ ok: true, result: { messages: messages.map(({ subject }) => subject) } }),
  "no result": ({ messages }) => ({ mail: messages }),
})) {
  test(`after an answer with ${shape}, it is kept, nothing more is consumed, and the user is told`, async (t) => {
    const world = setUp(t, "released");
    const { orca, clock, stored, calls, start } = world;
    const run = orca.createRun(PANE);
    world.through = async (args, pass) => (consumes(args) ? reshape((await pass()).result) : pass());
    const first = start();
    await clock.advance(1);
    orca.send(run, { subject: "in a new shape" });
    await clock.advance(1);
    const [, path] = /^Orca 1\.4\.999 answered in a shape.* kept in (\S+)\. /.exec(first.warnings.join("\n"));
    assert.match(readFileSync(path, "utf8"), /in a new shape/);
    assert.deepEqual([first.warnings.length, first.terminal.instructions()], [1, undefined]);
    first.kill();
    calls.length = 0;
    const second = start();
    orca.send(run, { subject: "left to Orca" });
    await clock.advance(600_000);
    assert.deepEqual([calls, orca.pointers, stored], [[], 1, ["Orca mail is no longer pushed to you"]]);
    second.kill();
    rmSync(path);
    world.through = (_args, pass) => pass();
    start();
    await clock.advance(1);
    assert.deepEqual(stored.slice(1), ["in a new shape", "left to Orca"]);
  });
}

for (const code of ["waiter_exists", "runtime_unavailable"]) {
  test(`on ${code}, the waits of all Runs together are a second apart, and then ever rarer`, async (t) => {
    const world = setUp(t, "released");
    const { orca, clock, start } = world;
    for (let count = 0; count < 3; count++) orca.createRun(PANE);
    start();
    await clock.advance(1);
    const times = [];
    world.through = (args, pass) => (consumes(args) ? times.push(clock.now()) && refuse(code) : pass());
    for (const { end } of orca.waits) end({ waitInterrupted: code });
    await clock.advance(600_000);
    const gaps = times.slice(1).map((time, index) => time - times[index]);
    assert.deepEqual([Math.min(...gaps), Math.round(gaps.at(-1))], [1000, 15_000]);
  });
}

test("after the released Orca has crashed during our wait, no handled mail comes again", async (t) => {
  const { orca, clock, stored, start } = setUp(t, "released");
  const run = orca.createRun(PANE);
  orca.send(run, { subject: "handled by the agent itself" });
  await orca.call({ args: ["orchestration", "check"], pane: PANE });
  start();
  await clock.advance(5000);
  orca.crash();
  await clock.advance(60_000);
  orca.send(run, { subject: "new" });
  await clock.advance(60_000);
  assert.deepEqual(stored, ["new"]);
});
