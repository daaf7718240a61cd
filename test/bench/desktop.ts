// What a busy machine and a long history cost: open descriptors, held files and journal entries.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { closeSync, openSync } from "node:fs";
import { join } from "node:path";
import { commitAll, write } from "../support/scratch.ts";
import { sleep, until } from "../support/wait.ts";
import { CLI } from "../support/world.ts";
import { cpuMsOf } from "./footprint.ts";
import { echoing, interleave } from "./latency.ts";
import { atMost, inWorld, median, row, settled, timeCommands } from "./measure.ts";

const PROCESSES = 150;
const DESCRIPTORS_EACH = 100;

/** They start after pi, which is the harder case: the search for writers takes the newest processes first. */
async function withDescriptors(w, measure) {
  const fd = openSync(write(join(w.home, "held-open"), ""), "r");
  const holders = Array.from({ length: PROCESSES }, () =>
    spawn("sleep", ["600"], { stdio: Array(DESCRIPTORS_EACH).fill(fd) }),
  );
  closeSync(fd);
  try {
    return await measure();
  } finally {
    await Promise.all(holders.map((holder) => holder.kill() && once(holder, "exit")));
  }
}

export const descriptors = () =>
  inWorld({}, async (w, sh) => {
    const pi = await w.pi();
    const measure = async () => {
      await pi.send("new_session");
      return median((await interleave(w, { echo: echoing(sh, w.project) }, 30)).echo);
    };
    const [quiet, busy] = [[], []];
    for (let round = 0; round < 3; round++) {
      quiet.push(await measure());
      busy.push(await withDescriptors(w, measure));
    }
    return [atMost("echo > file with 15,000 descriptors open, over a quiet machine", median(busy), median(quiet), 1.5)];
  });

export const waiting = () =>
  inWorld({}, async (w) => {
    for (let index = 0; index < 2000; index++) w.project.drop(`held-${index}.md`);
    commitAll(w.project.dir);
    const pi = await w.pi();
    const busy = w.newProject("busy");
    await w.busy(await w.pi({ project: busy }));
    await pi.startCall("inbox", { action: "ask", to: busy.dir, message: "?" });
    const script = spawn(process.execPath, [CLI, "ask", busy.dir, "?"], {
      cwd: w.project.dir,
      env: w.env,
      stdio: "ignore",
    });
    w.beforeClose(() => script.kill());
    await until(() => busy.waiting().length === 2);
    await settled();
    const askers = Object.entries({ "pi's ask": pi.process.pid, "pi-inbox ask": script.pid });
    const before = askers.map(([, pid]) => cpuMsOf(pid));
    await sleep(60_000);
    return askers.map(([name, pid], index) => {
      const used = cpuMsOf(pid) - before[index];
      const measure = `CPU of ${name} while it waits, with 2,000 held files`;
      return row(measure, `${(used / 600).toFixed(2)}%`, "under 1%", used < 600, `${used} ms in a minute`);
    });
  });

function writeJournal(w, entries) {
  const lines = Array.from({ length: entries }, (_, index) => {
    const id = `message-${index >> 1}`;
    const stored = index % 2 === 1 && { event: "stored", delivery: String(index), reader: "api" };
    const headers = { id, from: "ci", subject: "The nightly build" };
    const entry = { version: 1, at: Date.now(), event: "sent", project: w.project.dir, id, name: `${id}.md`, headers };
    return `${JSON.stringify({ ...entry, ...stored })}\n`;
  });
  write(join(w.stateDir, "journal.jsonl"), lines.join(""));
}

export const journal = () =>
  inWorld({}, (short) =>
    inWorld({}, async (long) => {
      writeJournal(short, 10_000);
      writeJournal(long, 100_000);
      const rows = [];
      for (const [args, target] of [
        [["log"], 12],
        [["show", "message-4000"], 12],
        [["send", ".", "hello"], 1.1],
      ]) {
        const [small, large] = await timeCommands(
          [short, long].map((w) => () => w.cli(args)),
          15,
        );
        rows.push(atMost(`${args[0]} with 100,000 journal entries, over 10,000`, large, small, target));
      }
      return rows;
    }),
  );

export const resume = () =>
  inWorld({}, async (w) => {
    w.addProbe();
    writeJournal(w, 100_000);
    const stalls = [];
    for (let round = 0; round < 5; round++) {
      const pi = await w.pi();
      await w.flush();
      await pi.idle();
      await pi.probe("start");
      await pi.send("new_session");
      await w.flush();
      stalls.push((await pi.probe("stop")).longestMs);
      await pi.quit();
    }
    const worst = Math.max(...stalls);
    const measure = "Longest stall as a session starts, with 100,000 journal entries";
    return [row(measure, `${worst.toFixed(0)} ms`, "50 ms or less", worst <= 50, "worst of 5")];
  });
