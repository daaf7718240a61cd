// What a session is doing, as every agent reports it and as a sender is told.

import assert from "node:assert/strict";
import { test } from "node:test";
import { describeProgress, progressOf } from "../../lib/post/progress.ts";
import { diagnose } from "../../lib/reports/diagnosis.ts";
import { SPECS, simulate } from "../support/simulated.ts";
import { sleep } from "../support/wait.ts";

for (const spec of SPECS.filter(({ wakes }) => wakes !== "never")) {
  test(`${spec.label}: each state is listed with its detail and its start`, async (t) => {
    const w = simulate(t);
    const agent = await w.start(spec);
    const seen = [];
    for (const step of [
      () => {},
      () => agent.type(),
      () => agent.tell({ type: "dialog", isOpen: true }),
      () => agent.tell({ type: "dialog", isOpen: false }),
      () => agent.finish("", { ending: "error", cause: "HTTP 429" }),
      () => agent.type().then(() => agent.finish("", { ending: "aborted" })),
    ]) {
      await sleep(2);
      await step();
      await w.clock.advance(1000);
      seen.push(w.peer());
    }
    assert.deepEqual(
      seen.map(({ state, detail }) => [state, detail?.slice(0, 16)]),
      [
        ["idle", undefined],
        ["working", undefined],
        ["needs you", "a dialog is open"],
        ["working", undefined],
        ["failing", "HTTP 429"],
        ["paused", "paused until you"],
      ],
    );
    assert.equal(new Set(seen.map(({ since }) => since)).size, 6);
  });
}

test("a time-out says whether the message was read, and doctor has a problem only while mail is stuck", async (t) => {
  const w = simulate(t);
  const agent = await w.start(SPECS[0], { name: "api" });
  const script = w.script({ cwd: w.dir, name: "script" });
  const problems = async () => (await diagnose(script.home, w.project.dir)).problems.join();
  const now = () => w.clock.advance(1000).then(async () => describeProgress(await progressOf(script, sent)));
  await agent.type();
  await agent.tell({ type: "dialog", isOpen: true });
  assert.equal(await problems(), "");
  const [sent] = await script.send("api", { message: "x" });
  assert.match(sent.status, /^Queued for api \(needs you: a dialog is open\)/);
  assert.match(await now(), /^It has not been read: .*needs you.* would make two\.$/);
  assert.match(await problems(), /it is for api .*needs you/);
  await agent.tell({ type: "dialog", isOpen: false });
  assert.match(await now(), /^It has not been read: api is busy with something else/);
  assert.equal(await problems(), "");
  await agent.woken(() => agent.finish());
  assert.match(await now(), /^It has been read: api is working\. Sending it again would double the work\.$/);
  await agent.tell({ type: "request ended", error: "HTTP 429" });
  assert.match(await now(), /^It has been read: .*failing: HTTP 429/);
});
