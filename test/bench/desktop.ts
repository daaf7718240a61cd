// What a busy machine costs: open descriptors and held files.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { closeSync, openSync } from "node:fs";
import { join } from "node:path";
import { commitAll, write } from "../support/scratch.ts";
import { sleep, until } from "../support/wait.ts";
import { CLI } from "../support/world.ts";
import { cpuMsOf } from "./footprint.ts";
import { echoing, interleave } from "./latency.ts";
import { atMost, inWorld, median, row, settled } from "./measure.ts";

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
    const quiet = await measure();
    const busy = await withDescriptors(w, measure);
    return [atMost("echo > file with 15,000 descriptors open, over a quiet machine", busy, quiet, 1.5)];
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
