// A send that meets trouble halfway says truly what was sent, so that the sender can repeat it without doubling anything.

import assert from "node:assert/strict";
import { rmSync, symlinkSync } from "node:fs";
import { test } from "node:test";
import { mockFs, systemError } from "../support/mock-fs.ts";
import { needs } from "../support/platform.ts";
import { simulate } from "../support/simulated.ts";
import { simulatedPair } from "../support/simulated-pair.ts";

const statesIn = async (w) => (await w.json(["log"])).map(({ state }) => state);

/** Calls `meddle` once, just before the next message gets its visible name. */
function beforeRename(t, meddle) {
  const restore = mockFs(t, "renameSync", (rename, from, to) => {
    if (/\.md\.tmp$/.test(from)) {
      restore();
      meddle();
    }
    return rename(from, to);
  });
}

test("a message whose inbox is deleted while it is being written is written again, and arrives once", async (t) => {
  const w = simulate(t);
  beforeRename(t, () => rmSync(w.project.inbox, { recursive: true }));
  assert.equal((await w.cli(["send", w.project.dir, "Run the nightly job."])).status, 0);
  const agent = await w.start();
  await agent.woken();
  await agent.idle();
  assert.deepEqual([w.timesHeard("Run the nightly job."), await statesIn(w)], [1, ["stored"]]);
});

test("after 'Nothing was sent', the ledger has no copy left to offer", async (t) => {
  const w = simulate(t);
  beforeRename(t, () => {
    rmSync(w.project.inbox, { recursive: true });
    throw systemError("EIO", "i/o error");
  });
  assert.match((await w.cli(["send", w.project.dir, "Run the nightly job."])).stderr, /Nothing was sent.*EIO/);
  assert.deepEqual(await statesIn(w), ["gone"]);
});

test("a message to * that reaches only some sessions names them", needs("links"), async (t) => {
  const { w, api } = await simulatedPair(t);
  rmSync(api.inbox, { recursive: true, force: true });
  symlinkSync(w.dir, api.inbox);
  const { status, stderr } = await w.cli(["send", "*", "Stop."]);
  assert.equal(status, 1);
  assert.match(stderr, /Only these sessions got the message: planner\. For the others: .*symlink/);
});
