// A watcher or a file system that fails delays mail, and neither loses nor repeats it.
import assert from "node:assert/strict";
import { rmSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { mockFs, named, systemError } from "../support/mock-fs.ts";
import { needs } from "../support/platform.ts";
import { simulate } from "../support/simulated.ts";
import { until } from "../support/wait.ts";

/** Makes these calls fail with EIO until the returned function is called. */
function failing(t, calls, pathPattern) {
  const restores = calls.map((name) =>
    mockFs(t, name, (real, from, to) => {
      if (pathPattern.test(named(from).replaceAll("\\", "/"))) throw systemError("EIO", `i/o error, ${name} '${to}'`);
      return real(from, to);
    }),
  );
  return () => restores.map((restore) => restore());
}

async function assertArrivesOnce(w, agent, warning) {
  await agent.idle(10_000);
  assert.deepEqual([w.timesHeard("text of a.md"), w.project.read().includes("a.md")], [1, true]);
  assert.equal(agent.notices.length, 1, agent.notices.join("\n"));
  assert.match(agent.notices[0], warning);
}

test("the sweep covers a watcher that stays silent", async (t) => {
  const w = simulate(t);
  const watched = [];
  mockFs(t, "watch", (watch, path, options) => watched.push(path) && watch(path, options));
  w.project.withInbox();
  const agent = await w.start();
  await until(() => watched.includes(w.project.inbox));
  for (const name of ["a.md", "b.md"]) {
    await agent.woken(() => w.drop(name));
    await agent.finish();
  }
  assert.deepEqual([w.timesHeard("[inbox]"), agent.notices], [2, []]);
});

test("the sweep covers a watcher that fails, which is reported once", async (t) => {
  const w = simulate(t);
  mockFs(t, "watch", () => {
    throw systemError("ENOSPC", "System limit for number of file watchers reached");
  });
  const agent = await w.start();
  w.drop("a.md");
  // The watcher starts in real time.
  await until(() => w.clock.advance(100).then(() => agent.notices.length > 0));
  await assertArrivesOnce(w, agent, /Cannot watch .*ENOSPC.*Mail still arrives/);
});

test("a file whose rename fails for a while blocks no other, and then arrives", async (t) => {
  const w = simulate(t);
  const mend = failing(t, ["renameSync"], /inbox\/a\.md$/);
  const agent = await w.start();
  for (const name of ["a.md", "b.md"]) w.drop(name);
  await agent.idle();
  assert.deepEqual([w.project.waiting(), w.project.read()], [["a.md"], ["b.md"]]);
  mend();
  await assertArrivesOnce(w, agent, /Cannot claim a\.md .*EIO/);
});

test("a commit that fails for a while is retried, and the message is not repeated", async (t) => {
  const w = simulate(t);
  const mend = failing(t, ["renameSync", "linkSync"], /\.claims\/.*\/a\.md$/);
  const agent = await w.start();
  for (const name of ["a.md", "b.md"]) {
    await agent.woken(() => w.drop(name));
    await agent.finish();
  }
  assert.deepEqual(w.project.read(), ["b.md"]);
  mend();
  await assertArrivesOnce(w, agent, /Cannot archive the delivered a\.md \(EIO/);
});

test("on a file system without hard links, files keep their names and none is replaced", async (t) => {
  const w = simulate(t);
  failing(t, ["linkSync"], /./);
  const agent = await w.start();
  for (const text of ["first", "second"]) {
    await agent.woken(() => w.drop("a.md", text));
    await agent.finish();
  }
  assert.match(w.project.read().join(), /^a\.md,a~\w+\.md$/);
});

test("a session that finds a whole batch taken by another goes on to the rest at once", needs("proc"), async (t) => {
  const w = simulate(t, { sweepSeconds: 3600 });
  const names = Array.from({ length: 101 }, (_, index) => `${100 + index}.md`);
  for (const name of names) w.drop(name);
  // The other session takes its batch while this one searches for writers.
  mockFs(t, "readdirSync", (readdir, path, ...rest) => {
    if (path === "/proc") for (const name of names.slice(0, 100)) rmSync(join(w.project.inbox, name), { force: true });
    return readdir(path, ...rest);
  });
  const agent = await w.start();
  await w.clock.advance(0);
  assert.match(agent.heard, /^\[inbox\] 200\.md\n/);
});
