// What a writer adds to a file after its claim reaches a session once.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import fs, { closeSync, openSync, rmSync, writeSync } from "node:fs";
import { syncBuiltinESMExports } from "node:module";
import { join } from "node:path";
import { test } from "node:test";
import { FOLLOW_MS, LateBytes } from "../../lib/inbox/late-bytes.ts";
import { recordsOf } from "../../lib/ledger/standing.ts";
import { describeRow, overview } from "../../lib/reports/overview.ts";
import { seenDir } from "../../lib/store/put.ts";
import { HAS_PROC, needs } from "../support/platform.ts";
import { simulate } from "../support/simulated.ts";
import { act, flush, passes } from "../support/simulated-extras.ts";

const LINUX = { skip: !HAS_PROC && "the search for writers is turned off by hiding /proc" };

/** The search for open writers finds none from now on. */
function hideWriters(t) {
  const { readdirSync } = fs;
  t.mock.method(fs, "readdirSync", (path, ...rest) => (path === "/proc" ? [] : readdirSync(path, ...rest)));
  syncBuiltinESMExports();
  t.after(() => {
    t.mock.restoreAll();
    syncBuiltinESMExports();
  });
}

/** A session has stored `line-A`, which was written through a descriptor that is still open. */
async function deliveredWhileOpen(t) {
  const w = simulate(t, { sweepSeconds: 3600 });
  hideWriters(t);
  w.drop("f", "line-A\n");
  const fd = openSync(join(w.project.inbox, "f"), "a");
  t.after(() => closeSync(fd));
  const agent = await w.start();
  await flush(agent);
  return { w, agent, fd };
}

async function assertEachOnce(agents, ...lines) {
  const [{ world: w }] = agents;
  const finishRuns = () => Promise.all(agents.map((agent) => agent.isRunning && agent.finish()));
  await passes(w, () => finishRuns().then(() => lines.every(w.timesHeard)));
  // Every followed file is checked again within this time.
  for (const agent of agents) await agent.idle(16_000);
  assert.deepEqual(
    lines.map(w.timesHeard),
    lines.map(() => 1),
  );
}

test("bytes written after the claim arrive once, each time, as a continuation", LINUX, async (t) => {
  const { w, agent, fd } = await deliveredWhileOpen(t);
  writeSync(fd, "line-B\n");
  await passes(w, () => w.timesHeard("line-B"));
  assert.match(agent.runs.at(-1)[0], /^\[inbox\] f \(continued\)\nline-B\n\n\[delivery/);
  writeSync(fd, "---\nto: nobody\n---\nline-C\n");
  await assertEachOnce([agent], "line-A", "line-B", "f (continued)\n---\nto: nobody\n---\nline-C");
});

test("late bytes that come while nobody runs go to one of the next sessions", LINUX, async (t) => {
  const { w, agent, fd } = await deliveredWhileOpen(t);
  await agent.kill();
  writeSync(fd, "line-B\n");
  await assertEachOnce(await Promise.all([1, 2, 3].map(() => w.start())), "line-A", "line-B");
});

test("a file that is delivered again is continued only once", LINUX, async (t) => {
  const { w, agent, fd } = await deliveredWhileOpen(t);
  await act(agent, "again", "f");
  await flush(agent);
  assert.equal(w.timesHeard("line-A"), 2);
  writeSync(fd, "line-B\n");
  await assertEachOnce([agent], "line-B");
});

test(
  "a file is followed for an hour after its last write, and bytes from before then are never dropped",
  LINUX,
  async (t) => {
    const { w, agent, fd } = await deliveredWhileOpen(t);
    w.drop("quiet");
    await flush(agent);
    await agent.kill();
    writeSync(fd, "line-B\n");
    const { followed } = recordsOf(w.openHome(), w.project.dir);
    const old = followed.names();
    await w.clock.advance(2 * FOLLOW_MS);
    const next = await w.start();
    await assertEachOnce([next], "line-A", "line-B", "text of quiet");
    assert.equal(followed.names().filter((name) => old.includes(name)).length, 1);
    await w.clock.advance(FOLLOW_MS);
    await passes(w, () => !followed.names().some((name) => old.includes(name)), 15_000);
    await assertEachOnce([next], "line-A", "line-B", "text of quiet");
  },
);

test(
  "a file that a background process holds open shows who, and goes after a quiet time or when asked for",
  needs("sh"),
  async (t) => {
    const w = simulate(t);
    for (const name of ["a", "b"]) w.drop(`${name}.md`, `text-${name}`);
    const fds = ["a.md", "b.md"].map((name) => openSync(join(w.project.inbox, name), "a"));
    const holder = spawn("sleep", ["600"], { stdio: ["ignore", ...fds] });
    t.after(() => holder.kill());
    fds.forEach(closeSync);
    await once(holder, "spawn");
    const agent = await w.start();
    await w.clock.advance(2000);
    const [row] = await w.settled(overview(agent.session));
    assert.match(describeRow(row, agent.spec), new RegExp(`open for writing, by sleep \\(pid ${holder.pid}\\)`));
    const { stdout } = await w.cli(["doctor"]);
    assert.match(
      stdout,
      new RegExp(`a\\.md.*: it is still open for writing, by sleep \\(pid ${holder.pid}\\).*/inbox deliver`),
    );
    await act(agent, "deliver", "a.md");
    await agent.idle();
    assert.deepEqual(["text-a", "text-b"].map(w.timesHeard), [1, 0]);
    await w.clock.advance(30_000);
    await assertEachOnce([agent], "text-a", "text-b");
  },
);

test("two checks that overlap, as on a slow machine, post an addition once", LINUX, async (t) => {
  const { w, agent, fd } = await deliveredWhileOpen(t);
  writeSync(fd, "line-B\n");
  const checkLater = () => {
    w.clock.time += 20_000;
    return agent.session.inbox.check("none");
  };
  await w.settled(Promise.all([checkLater(), checkLater()]));
  await assertEachOnce([agent], "line-A", "line-B");
});

test(
  "a session that continues one file keeps what another has delivered of the batch's other files",
  LINUX,
  async (t) => {
    const w = simulate(t, { sweepSeconds: 3600 });
    hideWriters(t);
    for (const name of ["a", "b"]) w.drop(name, `first-${name}\n`);
    const [a, b] = ["a", "b"].map((name) => openSync(join(w.project.inbox, name), "a"));
    t.after(() => [a, b].forEach(closeSync));
    const agent = await w.start();
    await flush(agent);
    const { spool, records } = agent.session.inbox;
    await agent.kill();
    const [one, other] = [1, 2].map(() => new LateBytes(spool, records.followed, w.clock));
    const checkLater = (follower) => w.clock.advance(20_000).then(() => follower.check());
    for (const follower of [one, other]) await checkLater(follower);
    writeSync(b, "second-b\n");
    await checkLater(one);
    // A container can delete the inbox's own record of what has been posted.
    rmSync(seenDir(spool), { recursive: true });
    writeSync(a, "second-a\n");
    await checkLater(other);
    await assertEachOnce([await w.start()], "second-a", "second-b");
  },
);
