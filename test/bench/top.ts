// What an open `top` costs, and how soon it draws a key.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { fileURLToPath } from "node:url";
import { visibleIn } from "../support/scratch.ts";
import { sleep, until } from "../support/wait.ts";
import { CLI } from "../support/world.ts";
import { cpuMsOf } from "./footprint.ts";
import { inWorld, median, ms, now, row } from "./measure.ts";

const SESSIONS = 50;
/** Once in this time, `top` reads everything afresh. */
const MEASURED_MS = 30_000;
const KEY_MS = 50;

async function cpuRow(measure, terminal, percent) {
  const before = cpuMsOf(terminal.pid);
  await sleep(MEASURED_MS);
  const used = cpuMsOf(terminal.pid) - before;
  const share = (100 * used) / MEASURED_MS;
  return row(measure, `${share.toFixed(2)}%`, `under ${percent}%`, share < percent, `${used} ms in 30 s`);
}

/** The time from giving tmux each key until `top` has drawn something. */
async function timeKeys(terminal, keys) {
  const client = terminal.control();
  let drawn = () => {};
  client.stdout.on("data", (chunk) => chunk.includes("%output") && drawn());
  await once(client.stdout, "data");
  const times = [];
  for (const key of keys) {
    await sleep(170);
    const startedAt = now();
    await new Promise((resolve) => {
      drawn = resolve;
      client.stdin.write(`send-keys ${key}\n`);
    });
    times.push(now() - startedAt);
  }
  client.kill();
  return times;
}

function keyRow(measure, times) {
  const worst = Math.max(...times);
  const detail = `the worst of ${times.length}; the median is ${ms(median(times))}`;
  return row(measure, ms(worst), `${KEY_MS} ms or less`, worst <= KEY_MS, detail);
}

export const top = () =>
  inWorld({}, async (w) => {
    const script = fileURLToPath(new URL("crew.mjs", import.meta.url));
    const crew = spawn(process.execPath, [script, SESSIONS], { cwd: w.home, env: w.env, stdio: ["pipe", "ignore", 2] });
    w.beforeClose(() => crew.kill());
    await until(() => visibleIn(`${w.stateDir}/peers`).length === SESSIONS);
    await w.cli(["send", "user"], { input: "12:00:00 a line of the build's log, with some words\n".repeat(20_000) });
    const terminal = w.terminal([process.execPath, CLI, "top"], { columns: 200, rows: 50 });
    await terminal.shows(/Sessions \(50\)/);
    // V8 tidies the heap once, some seconds after the start.
    await sleep(30_000);
    const idle = await cpuRow(`CPU of an idle top, with ${SESSIONS} sessions`, terminal, 1);
    const reading = await timeKeys(terminal, ["Enter", ...Array(10).fill("NPage"), "Up", "Home"]);
    const open = await cpuRow("The same with a 1 MB message open", terminal, 1);
    terminal.press("q", "Tab");
    const tasks = setInterval(() => crew.stdin.write("\n"), 1000);
    const busy = await cpuRow("The same with a question and its answer each second", terminal, 5);
    const moving = await timeKeys(terminal, [...Array(25).fill("Down"), "Tab", ...Array(25).fill("Down")]);
    clearInterval(tasks);
    return [idle, open, busy, keyRow("A key in that traffic", moving), keyRow("A key in the 1 MB message", reading)];
  });
