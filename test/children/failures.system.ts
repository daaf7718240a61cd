// A real child or its real parent fails or ends.
import assert from "node:assert/strict";
import { test } from "node:test";
import { startParent, withBusyChild } from "../support/parent.ts";
import { isRunning } from "../support/processes.ts";
import { until } from "../support/wait.ts";
import { world } from "../support/world.ts";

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
