import assert from "node:assert/strict";
import { rmSync } from "node:fs";
import { test } from "node:test";
import { startParent } from "../support/parent.ts";
import { isRunning } from "../support/processes.ts";
import { until } from "../support/wait.ts";
import { world } from "../support/world.ts";

const EXITS = `export default () => { console.error("cannot start today"); process.exit(7); };`;

async function withBusyChild(t) {
  const w = await world(t);
  const parent = await startParent(w);
  const sessionId = await parent.create({ prompt: "HOLD" });
  await until(() => w.model.held.length === 1);
  const { sessionFile } = await parent.pi.state();
  return { w, ...parent, sessionId, sessionFile, pid: parent.processes()[0] };
}

test("a child that exits at once fails its creation, and leaves nothing", async (t) => {
  const w = await world(t);
  const { tool } = await startParent(w);
  w.extension("broken", EXITS);
  assert.match(
    (await tool("create_managed_session", { prompt: "x" })).error,
    /did not start\. Its.*status 7.*cannot start today/s,
  );
  assert.deepEqual([await tool("list_my_sessions"), w.timesStored("[session]")], [{ sessions: [] }, 0]);
});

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

test("a provider error and a declined dialog are reported", async (t) => {
  const w = await world(t);
  const { create } = await startParent(w);
  w.model.script = ({ last }) => last === "break" && { status: 400 };
  w.extension(
    "asks",
    `export default (pi) => { pi.on("turn_start", async (_, ctx) => { await ctx.ui.confirm("Allow it?", ""); }); };`,
  );
  await create({ prompt: "break" });
  assert.match(
    (await w.request("[session]")).last,
    /failed\n\(A dialog was declined.*Allow it\?\).*scripted failure 400/s,
  );
});

test("Esc ends the creation of a child that hangs, and its process", async (t) => {
  const w = await world(t);
  const { pi, tool, processes } = await startParent(w);
  w.extension("hangs", "export default () => new Promise(() => setInterval(() => {}, 1000));");
  const result = await pi.startCall("create_managed_session", { prompt: "x" });
  const [pid] = await until(() => processes().length > 0 && processes());
  await pi.send("abort");
  assert.equal((await result()).isError, true);
  await until(async () => !isRunning(pid) && (await tool("list_my_sessions")).sessions.length === 0);
});

test("a child keeps working through /reload, and its result still arrives", async (t) => {
  const { w, pi, status, processes, sessionId, pid } = await withBusyChild(t);
  await pi.reload();
  assert.deepEqual([await status(sessionId), processes()], ["active", [pid]]);
  w.model.release();
  await w.request("finished");
  assert.equal(w.timesStored("[session]"), 1);
});

for (const [name, end] of Object.entries({
  "kill -9": (pi) => pi.kill(),
  quit: (pi) => pi.quit(),
  "/new": (pi) => pi.send("new_session"),
})) {
  test(`${name} stops a child, which is reported and usable when the parent is resumed`, async (t) => {
    const { w, pi, sessionId, sessionFile, pid } = await withBusyChild(t);
    await end(pi);
    await until(() => !isRunning(pid));
    const { tool, status } = await startParent(w, { args: ["--session", sessionFile] });
    await w.request("was interrupted");
    assert.equal(await status(sessionId), "stopped");
    await tool("send_to_session", { sessionId, prompt: "go on" });
    await w.request("finished");
    assert.equal(w.timesStored("[session]"), 2);
  });
}

test("a result that waits behind a busy parent survives kill -9", async (t) => {
  const { w, pi, sessionFile } = await withBusyChild(t);
  const [finishChild] = w.model.held.splice(0);
  await w.busy(pi);
  finishChild();
  await until(() => pi.footer === "📬 1 waiting");
  await pi.kill();
  await w.pi({ args: ["--session", sessionFile] });
  await w.flush();
  assert.deepEqual([w.timesStored("finished"), w.timesStored("[session]")], [1, 1]);
});
