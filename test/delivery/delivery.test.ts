// Which dropped files a session takes, when, and in what order.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { readdirSync, utimesSync } from "node:fs";
import { test } from "node:test";
import { needs } from "../support/platform.ts";
import { meetLongAgo, SPECS, simulate } from "../support/simulated.ts";

test("a neighbour's, a parent's and a child folder's inbox stay untouched", needs("births"), async (t) => {
  const w = simulate(t);
  const project = w.newProject("top/project");
  const others = ["top", "top/neighbour", "top/project/child"].map((name) => w.newProject(name));
  for (const other of others) w.drop("theirs.md", undefined, other);
  w.drop("ours.md", undefined, project);
  await (await w.start(SPECS[0], { project })).idle();
  for (const other of others) assert.deepEqual(readdirSync(other.inbox), ["theirs.md"]);
  assert.deepEqual([w.timesHeard("text of ours"), w.timesHeard("theirs")], [1, 0]);
});

test("100 waiting files cost one run, oldest first and then by name", async (t) => {
  const w = simulate(t);
  meetLongAgo(w.openHome(), w.project);
  const names = Array.from({ length: 100 }, (_, index) => `${9 - Math.floor(index / 10)}-${index % 10}.md`);
  for (const [index, name] of names.entries()) utimesSync(w.project.drop(name), 1, 1000 + Math.floor(index / 10));
  const agent = await w.start();
  await agent.woken();
  await agent.idle();
  assert.deepEqual([agent.runs.length, w.project.read().length], [1, 100]);
  assert.deepEqual(agent.heard.match(/(?<=^\[inbox\] ).*/gm), names);
});

/** Starts a process that writes `first` to the file and keeps it open. The returned function has it add `last` and end. */
async function startWriter(t, w, name, first, last) {
  const script = 'exec 3> "$0"; printf "$1" >&3; echo open; read line; printf "$2" >&3';
  const writer = spawn("sh", ["-c", script, name, first, last], { cwd: w.project.inbox });
  t.after(() => writer.kill());
  await once(writer.stdout, "data");
  // The times of files are real.
  w.clock.time = Math.max(w.clock.time, Date.now());
  return async () => {
    writer.stdin.end("\n");
    await once(writer, "exit");
  };
}

for (const [what, before, first, last] of [
  ["a file that is written slowly", undefined, "one\n", "two\n"],
  ["an empty file that is given text", "", "one\ntwo\n", ""],
]) {
  test(`${what} arrives whole and once when its writer closes it, with no sweep`, needs("sh"), async (t) => {
    const w = simulate(t, { sweepSeconds: 3600 });
    meetLongAgo(w.openHome(), w.project);
    const listed = async () => (await w.cli(["list"])).stdout;
    if (before !== undefined) {
      w.drop("a.md", before);
      assert.match(await listed(), /it is empty/);
    }
    const close = await startWriter(t, w, "a.md", first, last);
    const agent = await w.start();
    await w.clock.advance(3000);
    assert.match(await listed(), /still open for writing/);
    assert.deepEqual(agent.runs, []);
    assert.match(await agent.woken(close), /^\[inbox\] a\.md\none\ntwo\n\n/);
    await agent.idle();
    assert.equal(w.timesHeard("a.md"), 1);
  });
}
