import assert from "node:assert/strict";
import { rmSync } from "node:fs";
import { test } from "node:test";
import { until } from "../support/wait.ts";
import { world } from "../support/world.ts";

const fiveFiles = (round) => [1, 2, 3, 4, 5].map((index) => `${round}-${index}.md`);

async function assertArrivedOnce(w, names) {
  await until(() => names.every((name) => w.project.read().includes(name)));
  await w.flush();
  assert.deepEqual(
    names.map((name) => [name, w.timesStored(`text of ${name}`)]),
    names.map((name) => [name, 1]),
  );
  assert.deepEqual(
    w.project.read().filter((name) => name.includes("~")),
    [],
  );
}

/** Has five files wait behind a busy pi, and checks that each arrives once after `disrupt`. */
async function assertFiveSurvive(w, pi, round, disrupt) {
  const names = fiveFiles(round);
  await pi.idle();
  await w.busy(pi);
  for (const name of names) w.project.drop(name);
  await until(() => pi.footer === "📬 5 waiting");
  await disrupt(names);
  await assertArrivedOnce(w, names);
}

test("five files behind a busy agent survive /reload, an abort, /compact and /new", async (t) => {
  const w = await world(t);
  const pi = await w.pi();
  await assertFiveSurvive(w, pi, "reload", async () => {
    await pi.reload();
    w.model.release();
    await pi.idle();
    await pi.reload();
  });
  await assertFiveSurvive(w, pi, "abort", async (names) => {
    await pi.send("abort");
    await pi.reload();
    await until(() => /5 waiting · paused until your next prompt/.test(pi.footer));
    assert.deepEqual(w.project.waiting(), names);
    await pi.prompt("go on");
  });
  await assertFiveSurvive(w, pi, "compact", async () => assert.equal((await pi.send("compact")).success, true));
  await assertFiveSurvive(w, pi, "new", () => pi.send("new_session"));
});

test("five files behind a busy agent survive SIGTERM and kill -9", async (t) => {
  const w = await world(t);
  let pi = await w.pi();
  for (const signal of ["SIGTERM", "SIGKILL"]) {
    await assertFiveSurvive(w, pi, signal, async () => {
      await pi.kill(signal);
      pi = await w.pi();
    });
  }
});

test("five files survive kill -9 just before the receipt, and then just after it", async (t) => {
  const w = await world(t);
  const names = fiveFiles("kill");
  for (const name of names) w.project.drop(name);
  for (const [event, stored] of [
    ["message_end", 0],
    ["context", 1],
  ]) {
    const killer = w.killAt(event);
    await w.spawnPi().exited;
    rmSync(killer);
    assert.deepEqual(
      [w.project.claims().length, w.project.read(), w.timesStored(`text of ${names[0]}`)],
      [1, [], stored],
    );
  }
  await w.pi();
  await assertArrivedOnce(w, names);
});

test("with no API key, mail stays in the inbox and /inbox says why", async (t) => {
  const w = await world(t, { apiKey: "$UNSET_KEY" });
  w.project.drop("a.md");
  const pi = await w.pi();
  await until(() => pi.footer === "📬 1 waiting");
  assert.match(await pi.command("/inbox status"), /a\.md.*no model is usable/);
  await pi.quit();
  assert.deepEqual([w.project.waiting(), w.project.claims(), w.model.requests], [["a.md"], [], []]);
});
