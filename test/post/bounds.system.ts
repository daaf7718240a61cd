// Another machine can take only so much of our attention, our disk and our time.
import assert from "node:assert/strict";
import { chmodSync, existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { visibleIn, write } from "../support/scratch.ts";
import { until } from "../support/wait.ts";
import { CLI, ROOT, world } from "../support/world.ts";

async function withFarSide(t, fault) {
  const w = await world(t, { settings: { machines: ["build"] } });
  const log = join(w.home, "refusals");
  const script = `#!/bin/sh\nexec ${process.execPath} ${join(ROOT, "test/support/far-stand-in.mjs")} "${fault}" ${log}\n`;
  chmodSync(write(join(w.home, "bin", "ssh"), script), 0o755);
  w.env.PATH = `${join(w.home, "bin")}:${w.env.PATH}`;
  return { w, refusals: () => (existsSync(log) ? readFileSync(log, "utf8").trim().split("\n") : []) };
}

test("a far side that replies without end is refused after 50, and the user is told once", async (t) => {
  const { w, refusals } = await withFarSide(t, "replies");
  const pi = await w.pi();
  await pi.call("inbox", { action: "send", to: "build:api", message: "hello" });
  await until(() => refusals().length > 0 || w.timesStored("\nagain") > 50);
  await w.flush();
  assert.deepEqual([w.timesStored("\nagain"), refusals()], [50, ["one message may have 50 replies"]]);
  assert.equal(pi.notices.filter((notice) => /build:\/far has sent more replies than we take/.test(notice)).length, 1);
});

test("large replies to nothing are kept up to 32 MiB, and then refused", async (t) => {
  const { w, refusals } = await withFarSide(t, "large replies to nothing");
  const pi = await w.pi();
  const kept = () => visibleIn(join(w.project.archive, ".discarded")).length;
  await pi.call("inbox", { action: "send", to: "build:api", message: "hello" });
  await until(() => refusals().length > 1 || kept() > 6);
  assert.deepEqual([kept(), refusals()[0]], [6, "the replies to one message may have 32 MiB"]);
});

for (const [fault, cause] of [
  ["empty lines", /over 1000 lines or 1 MiB that answer nothing/],
  ["complaints", /over 1000 lines or 1 MiB that answer nothing/],
  ["one line", /its answer is over the size limit/],
]) {
  test(`a time-out ends although the far side prints ${fault} without end`, async (t) => {
    const { w } = await withFarSide(t, fault);
    const { status, stderr } = await w.cli(["ask", "build:api", "Well?", "--timeout", "5s"]);
    assert.equal(status, 3);
    assert.match(stderr, cause);
  });
}

test("a far side that keeps changing its news adds one entry to the journal", async (t) => {
  const { w } = await withFarSide(t, "changing news");
  await w.cli(["ask", "build:api", "Well?", "--timeout", "3s"]);
  assert.deepEqual(readFileSync(join(w.stateDir, "journal.jsonl"), "utf8").match(/(?<="event":")\w+/g), [
    "sent",
    "stored",
  ]);
});

test("the far command keeps a refused reply, and its log says why", async (t) => {
  const w = await world(t);
  const [key, id] = ["0".repeat(20), "20260101T000000Z-00abcdef"];
  const serve = (request) =>
    w.cli(["remote"], { input: `${JSON.stringify({ ...request, project: w.project.dir, key, number: 1 })}\n` });
  await serve({ op: "post", id, host: "laptop", headers: {}, body: "aGVsbG8=", wantsReplies: true });
  await w.cli(["read"]);
  const reply = JSON.parse((await w.cli(["reply", id, "Too much.", "--json"])).stdout);
  await serve({ op: "collect", ids: [], refused: { id: reply.id, why: "it is enough" } });
  assert.match(
    (await w.cli(["show", reply.id])).stdout,
    /discarded: its addressee refused it, because it is enough.*Too much/s,
  );
});

test("endless input gets a quick refusal from the far command and from the hook", async (t) => {
  const w = await world(t);
  const run = (producer, command) =>
    w.run(["sh", "-c", `${producer} | timeout 30 ${process.execPath} ${CLI} ${command}`]);
  assert.match((await run("yes ''", "remote | tail -n 1")).stdout, /over 1000 lines were no requests/);
  assert.match((await run("tr '\\0' x < /dev/zero", "remote")).stdout, /a line is over the size limit/);
  const { status, stderr } = await run("yes", "hook");
  assert.deepEqual([status, stderr], [1, "pi-inbox hook: its input is over the limit of 64 MiB.\n"]);
});
