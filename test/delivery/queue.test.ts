import assert from "node:assert/strict";
import { test } from "node:test";
import { FakeClock, FakePi, MemorySource } from "../support/fake-pi.ts";

async function setUp(settings) {
  const clock = new FakeClock();
  const [source, other] = [new MemorySource(), new MemorySource()];
  const pi = new FakePi(clock, [source, other], settings);
  await clock.advance(0);
  const drop = async (...names) => {
    source.waiting.push(...names);
    pi.queue.requestCheck();
    await clock.advance(0);
  };
  return { clock, source, other, pi, drop };
}

const names = (count) => Array.from({ length: count }, (_, index) => `m${index}`);

test("mail of several sources goes in one prompt, and is committed only after its receipt", async () => {
  const { clock, source, other, pi, drop } = await setUp();
  pi.inputHandler = (text) => ({ delay: 2000, text });
  other.waiting.push("b");
  await drop("a");
  await clock.advance(1900);
  assert.deepEqual([pi.stored, source.committed], [[], []]);
  await clock.advance(400);
  assert.match(pi.stored.join("|"), /^\[inbox\] <a>\n\n\[inbox\] <b>\n\n\[delivery \d+\]$/);
  assert.deepEqual([source.committed, other.committed], [["a"], ["b"]]);
});

test("a batch has at most 100 messages across its sources", async () => {
  const { other, pi, drop } = await setUp();
  other.waiting.push(...names(60));
  await drop(...names(60));
  assert.equal(pi.stored[0].match(/\[inbox\]/g).length, 100);
});

test("the sweep delivers mail for which nobody rang", async () => {
  const { clock, source, pi } = await setUp();
  source.waiting.push("a");
  await clock.advance(14_900);
  assert.equal(pi.stored.length, 0);
  await clock.advance(200);
  assert.equal(pi.stored.length, 1);
});

test("a swallowed batch is held after 60 s, other mail goes on, and a late receipt commits it", async () => {
  const { clock, source, pi, drop } = await setUp();
  pi.inputHandler = (text) => ({ delay: text.includes("<slow>") ? 90_000 : 0, text });
  await drop("slow");
  await drop("next");
  await clock.advance(59_000);
  assert.deepEqual(pi.stored, []);
  await clock.advance(2000);
  assert.deepEqual(source.committed, ["next"]);
  assert.deepEqual(
    pi.held().map(({ claim, decision }) => [claim.names, decision.reason]),
    [[["slow"], "overdue"]],
  );
  pi.finishRun();
  await clock.advance(30_000);
  assert.deepEqual(source.committed, ["next", "slow"]);
  assert.equal(pi.stored.length, 2);
});

test("the user can release a held batch", async () => {
  const { clock, source, pi, drop } = await setUp();
  pi.inputHandler = () => ({});
  await drop("a");
  await clock.advance(61_000);
  pi.inputHandler = (text) => ({ text });
  pi.queue.releaseByUser(pi.held()[0].claim);
  await clock.advance(500);
  assert.deepEqual(source.committed, ["a"]);
});

test("a claim that cannot be judged is left alone, and held once it is old", async () => {
  const { clock, source, pi } = await setUp();
  const fail = () => assert.fail("it must be neither committed nor released");
  const record = { id: "1", at: clock.now(), owner: { foreign: true } };
  source.open.add({ record, names: ["far"], commit: fail, release: fail });
  await clock.advance(45_000);
  assert.equal(pi.held().length, 0);
  await clock.advance(30_000);
  assert.equal(pi.held()[0].decision.reason, "elsewhere");
});

test("after failed runs, delivery resumes by itself and waits longer each time", async () => {
  const { clock, pi, drop } = await setUp();
  await drop("first");
  for (const wait of [5000, 10_000, 20_000]) {
    pi.finishRun("error");
    await drop(`after ${wait}`);
    await clock.advance(wait - 100);
    assert.equal(pi.running, false);
    await clock.advance(400);
    assert.equal(pi.running, true);
  }
});

test("Esc pauses across /reload and a later /compact, until the user's next prompt", async () => {
  const { clock, source, pi, drop } = await setUp();
  pi.userPrompt();
  await drop("a");
  pi.escape();
  await clock.advance(1000);
  pi.reload();
  pi.compact();
  await clock.advance(100_000);
  assert.deepEqual(source.waiting, ["a"]);
  pi.userPrompt();
  pi.finishRun();
  await clock.advance(500);
  assert.deepEqual(source.committed, ["a"]);
});

test("an entry that another extension erased is released when the run settles", async () => {
  const { clock, source, pi, drop } = await setUp();
  pi.userPrompt();
  await drop("urgent!");
  await pi.turnBoundary({ erased: true });
  assert.deepEqual(source.waiting, []);
  pi.finishRun();
  await clock.advance(500);
  assert.deepEqual(source.committed, ["urgent!"]);
  assert.equal(pi.stored.length, 2);
});

test("with midRun off, urgent mail waits like the rest", async () => {
  const { source, pi, drop } = await setUp({ midRun: false });
  pi.userPrompt();
  await drop("urgent!");
  await pi.turnBoundary();
  assert.deepEqual([pi.stored, source.waiting], [["typed"], ["urgent!"]]);
});

test("a source that throws does not hold up the others", async () => {
  const { other, pi, drop } = await setUp();
  other.check = () => Promise.reject(new Error("broken"));
  await drop("a");
  assert.equal(pi.stored.length, 1);
  assert.match(pi.reports[0], /broken/);
});
