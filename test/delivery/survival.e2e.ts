import assert from "node:assert/strict";
import { rmSync } from "node:fs";
import { test } from "node:test";
import { until } from "../support/wait.ts";
import { world } from "../support/world.ts";

const FIVE = ["1.md", "2.md", "3.md", "4.md", "5.md"];

async function assertFiveArrivedOnce(w) {
  await until(() => w.project.read().length >= 5);
  await w.flush();
  assert.deepEqual(
    FIVE.map((name) => w.timesStored(`text of ${name}`)),
    [1, 1, 1, 1, 1],
  );
  assert.deepEqual(w.project.read(), FIVE);
}

const restartAfter = (signal) => async (w, pi) => {
  await pi.kill(signal);
  await w.pi();
};

const DISRUPTIONS = {
  "/new": (_, pi) => pi.send("new_session"),
  "/compact": async (_, pi) => assert.equal((await pi.send("compact")).success, true),
  "an abort, /reload and the next prompt": async (w, pi) => {
    await pi.send("abort");
    await pi.reload();
    await until(() => /5 waiting · paused until your next prompt/.test(pi.footer));
    assert.deepEqual(w.project.waiting(), FIVE);
    await pi.prompt("go on");
  },
  "/reload": async (w, pi) => {
    await pi.reload();
    w.model.release();
    await pi.idle();
    await pi.reload();
  },
  "a provider error": async (w, pi) => {
    w.model.release();
    await until(() => /paused for a while after a failed run/.test(pi.footer));
  },
  SIGTERM: restartAfter("SIGTERM"),
  "kill -9": restartAfter("SIGKILL"),
};

for (const [name, disrupt] of Object.entries(DISRUPTIONS)) {
  test(`five files behind a busy agent survive ${name}`, async (t) => {
    const w = await world(t);
    if (name === "a provider error") {
      w.model.script = ({ last }) => last === "HOLD" && w.model.hold().then(() => ({ status: 400 }));
    }
    const pi = await w.pi();
    await pi.prompt("something to compact");
    await pi.idle();
    await w.busy(pi);
    for (const file of FIVE) w.project.drop(file);
    await until(() => pi.footer === "📬 5 waiting");
    await disrupt(w, pi);
    await assertFiveArrivedOnce(w);
  });
}

for (const [when, event, stored] of [
  ["before", "message_end", 0],
  ["after", "context", 1],
]) {
  test(`five files survive kill -9 just ${when} the receipt`, async (t) => {
    const w = await world(t);
    const killer = w.killAt(event);
    for (const file of FIVE) w.project.drop(file);
    await w.spawnPi().exited;
    assert.deepEqual([w.project.claims().length, w.project.read(), w.timesStored("text of 1.md")], [1, [], stored]);
    rmSync(killer);
    await w.pi();
    await assertFiveArrivedOnce(w);
  });
}

test("a suspended owner keeps its claim, and a running neighbour recovers it when the owner dies", async (t) => {
  const w = await world(t, { settings: { sweepSeconds: 0.1 } });
  const swallower = w.extension("swallow", `export default (pi) => pi.on("input", () => ({ action: "handled" }));`);
  for (const file of FIVE) w.project.drop(file);
  const owner = await w.pi();
  await until(() => w.project.waiting().length === 0);
  owner.process.kill("SIGSTOP");
  rmSync(swallower);
  await w.pi();
  w.project.drop("other.md");
  await until(() => w.project.read().includes("other.md") && w.project.claims().length === 1);
  assert.deepEqual([w.project.claims().length, w.timesStored("1.md")], [1, 0]);
  rmSync(`${w.project.archive}/other.md`);
  await owner.kill();
  await assertFiveArrivedOnce(w);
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
