// What the benchmarks share. Each gets a fresh world whose project is a git repository, with every check on.
import { spawn } from "node:child_process";
import { mkdirSync, readFileSync } from "node:fs";
import { commitAll, write } from "../support/scratch.ts";
import { sleep } from "../support/wait.ts";
import { newWorld } from "../support/world.ts";

export const now = () => performance.timeOrigin + performance.now();

export function percentile(values, share) {
  return values.toSorted((a, b) => a - b)[Math.min(values.length - 1, Math.floor(values.length * share))];
}

export const median = (values) => percentile(values, 0.5);

export function row(measure, result, target, holds, detail) {
  return { measure, result, target, holds: holds ? "yes" : "NO", detail };
}

/** The row for a measure that has no target. */
export const figure = (measure, result, detail) => row(measure, result, "none", true, detail);

export function makeRepository(project) {
  write(`${project.dir}/README.md`, "A project.\n");
  commitAll(project.dir);
  mkdirSync(project.inbox, { recursive: true });
  return project;
}

export async function inWorld(options, measure) {
  const w = await newWorld(options);
  // A shell that is already running, so that its start is not part of what is timed.
  const shell = spawn("sh", { env: w.env, stdio: ["pipe", "ignore", "inherit"] });
  try {
    makeRepository(w.project);
    return await measure(w, (line) => shell.stdin.write(`${line}\n`));
  } finally {
    shell.stdin.end();
    await w.close();
  }
}

/** Waits until V8 has tidied the heap of a pi that has just started. That takes about 100 ms of CPU, in plain pi too. */
export const settled = () => sleep(90_000);

export const ms = (value) => `${value.toFixed(1)} ms`;

/** The row for a ratio of two times. */
export function atMost(measure, time, floor, target) {
  const ratio = time / floor;
  return row(measure, ratio.toFixed(2), `${target} or less`, ratio <= target, `${ms(time)} over ${ms(floor)}`);
}

/** Runs the commands in turn, and returns the median time of each. */
export async function timeCommands(commands, rounds) {
  const times = commands.map(() => []);
  for (let round = 0; round < rounds; round++) {
    for (const [index, command] of commands.entries()) {
      const startedAt = now();
      const { status, stderr } = await command();
      if (status !== 0) throw new Error(stderr);
      times[index].push(now() - startedAt);
    }
  }
  return times.map(median);
}

export const residentMib = (pid) =>
  Number(/VmRSS:\s+(\d+)/.exec(readFileSync(`/proc/${pid}/status`, "utf8"))[1]) / 1024;
