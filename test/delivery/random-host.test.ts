import assert from "node:assert/strict";
import { test } from "node:test";
import { FakeClock, FakePi, MemorySource } from "../support/fake-pi.ts";
import { seeded } from "../support/random.ts";

const HANDLERS = [
  (text) => ({ text }),
  (text) => ({ text, delay: 2000 }),
  (text) => ({ text, delay: 70_000 }),
  (text) => ({ text: `prefix ${text} suffix` }),
  (text) => ({ text: text.replace(/\[delivery \d+\]/, "") }),
  () => ({}),
];

async function play(seed) {
  const random = seeded(seed);
  const clock = new FakeClock();
  const sources = [new MemorySource(), new MemorySource()];
  const pis = [new FakePi(clock, sources), new FakePi(clock, sources)];
  const sent = [];
  for (const source of sources) source.fails = () => random.chance(0.1);

  const drop = (pi) => {
    sent.push(`${sent.length}${random.chance(0.3) ? "!" : ""}`);
    random.pick(sources).waiting.push(sent.at(-1));
    // Sometimes the watcher is silent.
    if (random.chance(0.8)) pi.queue.requestCheck();
  };
  const steps = [
    drop,
    drop,
    drop,
    (pi) => pi.userPrompt(),
    (pi) => pi.finishRun(),
    (pi) => pi.finishRun(),
    (pi) => pi.finishRun("error"),
    (pi) => pi.turnBoundary({ erased: random.chance(0.3) }),
    (pi) => pi.escape(),
    (pi) => pi.compact(),
    (pi) => pi.reload(),
    (pi) => pi.newSession(),
    (pi) => pi.crash(),
    (pi) => Object.assign(pi, { hasModel: random.chance(0.8), diskFull: random.chance(0.2) }),
    (pi) => Object.assign(pi, { inputHandler: random.pick(HANDLERS) }),
  ];
  for (let step = 0; step < 120; step++) {
    await random.pick(steps)(random.pick(pis));
    await clock.advance(random.chance(0.02) ? 65_000 : random.pick([0, 0, 10, 300, 2500]));
  }

  for (const source of sources) source.fails = () => false;
  for (const pi of pis) {
    Object.assign(pi, { hasModel: true, diskFull: false, inputHandler: HANDLERS[0] });
    pi.newSession();
    pi.queue.pause.resume();
  }
  for (let round = 0; round < 4; round++) {
    await clock.advance(16_000);
    for (const pi of pis) pi.finishRun();
  }
  const stored = pis.flatMap((pi) =>
    pi.stored.flatMap((text) => [...text.matchAll(/<(.*?)>/g)].map(([, name]) => name)),
  );
  return { sent, stored, sources };
}

test("on a host that fails in every known way, each message is stored exactly once", async () => {
  for (let seed = 1; seed <= 150; seed++) {
    const { sent, stored, sources } = await play(seed);
    assert.ok(sent.length > 0);
    assert.deepEqual(stored.sort(), sent.sort(), `seed ${seed}`);
    assert.deepEqual(sources.flatMap((source) => source.committed).sort(), sent, `seed ${seed}`);
  }
});
