// Many files: what a burst costs in requests, and what a backlog costs in the extension's own time.
import { existsSync, renameSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { sleep, until } from "../support/wait.ts";
import { cpuMsOf } from "./footprint.ts";
import { figure, inWorld, ms, row } from "./measure.ts";

export const burst = () =>
  inWorld({}, async (w, sh) => {
    const pi = await w.pi();
    const counts = [];
    for (let round = 1; round <= 10; round++) {
      w.model.requests.length = 0;
      sh(`for n in $(seq 100); do echo message $n > ${w.project.inbox}/${round}-$n.md; done`);
      await until(() => w.project.read().length === round * 100);
      await pi.idle();
      counts.push(w.model.requests.length);
    }
    const worst = Math.max(...counts);
    return [row("Model requests for 100 files written at once", worst, "3 or fewer", worst <= 3, "worst of 10 bursts")];
  });

const drainOf = (count) =>
  inWorld({}, async (w) => {
    w.addProbe();
    w.model.keepRequests = false;
    const names = Array.from({ length: count }, (_, index) => `${String(index).padStart(5, "0")}.md`);
    const pi = await w.pi();
    pi.keepEvents = false;
    await w.flush();
    await pi.idle();
    // The backlog is made elsewhere and moved in whole, so that pi finds all of it waiting.
    const backlog = w.newProject("backlog").dir;
    for (const name of names) writeFileSync(join(backlog, name), `message ${name}`);
    await w.removeInbox(pi);
    await w.run(["sync"]);
    await pi.probe("start");
    renameSync(backlog, w.project.inbox);
    await until(() => existsSync(join(w.project.archive, names.at(-1))), 600_000);
    await pi.idle();
    if (w.project.read().length !== count) throw new Error("The drain left files behind.");
    return pi.probe("stop");
  });

/** The same files, written while pi watches. */
const flood = () =>
  inWorld({}, async (w, sh) => {
    w.addProbe();
    w.model.keepRequests = false;
    const pi = await w.pi();
    await w.flush();
    await pi.probe("start");
    sh(`for n in $(seq 10000); do echo message $n > ${w.project.inbox}/$n.md; done`);
    await until(() => existsSync(join(w.project.archive, "10000.md")), 600_000);
    return pi.probe("stop");
  });

export async function drain() {
  const runs = [await drainOf(1000), await drainOf(10_000), await flood()];
  const [smallMs, largeMs] = runs.map((run) => run.ownMs);
  const stall = Math.max(...runs.map((run) => run.longestMs));
  const ratio = largeMs / smallMs;
  return [
    row(
      "Draining 10,000 files against 1,000",
      ratio.toFixed(1),
      "12 or less",
      ratio <= 12,
      `${largeMs.toFixed(0)} ms and ${smallMs.toFixed(0)} ms`,
    ),
    figure(
      "Longest stall by the extension in a drain",
      `${stall.toFixed(0)} ms`,
      "worst of both drains and a live flood of 10,000",
    ),
  ];
}

const DELIVERIES = 180;

/** Starts the sessions, and returns a function that measures their CPU time for each delivery. */
async function crowdOf(sessions, w, sh) {
  w.model.keepRequests = false;
  const pids = [];
  while (pids.length < sessions)
    pids.push(...(await Promise.all([w.pi(), w.pi(), w.pi()])).map((pi) => pi.process.pid));
  const used = () => pids.reduce((sum, pid) => sum + cpuMsOf(pid), 0);
  return async () => {
    const before = used();
    for (let n = 0; n < DELIVERIES; n++) {
      sh(`echo message ${n} > ${w.project.inbox}/${n}.md`);
      await until(() => existsSync(join(w.project.archive, `${n}.md`)));
      await sleep(50);
    }
    return (used() - before) / DELIVERIES;
  };
}

export const crowd = () =>
  inWorld({}, (...small) =>
    inWorld({}, async (...large) => {
      const [measureFew, measureMany] = [await crowdOf(3, ...small), await crowdOf(30, ...large)];
      // What a pi does after its start is no part of a delivery.
      await sleep(30_000);
      const [few, many] = [await measureFew(), await measureMany()];
      const measure = "CPU for each delivery with 30 sessions on one inbox, over 3";
      return [figure(measure, (many / few).toFixed(2), `${ms(many)} over ${ms(few)}`)];
    }),
  );
