import assert from "node:assert/strict";
import { rmSync } from "node:fs";
import { test } from "node:test";
import { withBusyChild } from "../support/parent.ts";

const EXITS = `export default () => { console.error("cannot start today"); process.exit(7); };`;

test("a child killed in mid-turn is reported once, and resumes from its session file", async (t) => {
  const { w, tool, status, history, sessionId, pid } = await withBusyChild(t);
  await tool("send_to_session", { sessionId, prompt: "queued work" });
  process.kill(pid, "SIGKILL");
  assert.match((await w.request("died")).last, /killed by SIGKILL.*Not run: queued work/s);
  assert.deepEqual([await status(sessionId), await history(sessionId)], ["stopped", ["HOLD"]]);

  const broken = w.extension("broken", EXITS);
  await tool("send_to_session", { sessionId, prompt: "too early" });
  assert.match((await w.request("status 7")).last, /cannot start today.*Not run: too early/s);
  rmSync(broken);
  await tool("send_to_session", { sessionId, prompt: "go on" });
  await w.request("finished");
  assert.deepEqual([await history(sessionId), w.timesStored("[session]")], [["HOLD", "go on", "ok"], 3]);
});

test("a child keeps working through /reload, and its result still arrives", async (t) => {
  const { w, pi, status, processes, sessionId, pid } = await withBusyChild(t);
  await pi.reload();
  assert.deepEqual([await status(sessionId), processes()], ["active", [pid]]);
  w.model.release();
  await w.request("finished");
  assert.equal(w.timesStored("[session]"), 1);
});
