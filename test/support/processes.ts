import { spawnSync } from "node:child_process";
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { isGone, thisProcess } from "../../lib/store/owner.ts";
import { IS_WINDOWS } from "./platform.ts";
import { until } from "./wait.ts";

export function stateOf(pid) {
  return spawnSync("ps", ["-o", "stat=", "-p", String(pid)], { encoding: "utf8" }).stdout.trim();
}

/** A zombie has ended, whoever has yet to collect it. */
export function isRunning(pid) {
  if (IS_WINDOWS) return !isGone({ ...thisProcess(), pid, started: "" });
  const state = stateOf(pid);
  return state !== "" && !state.startsWith("Z");
}

export function childrenOf(pid) {
  const table = spawnSync("ps", ["-A", "-o", "pid=,ppid=,stat="], { encoding: "utf8" }).stdout;
  const rows = table.split("\n").map((line) => line.trim().split(/\s+/));
  return rows.filter(([, parent, state]) => Number(parent) === pid && !state.startsWith("Z")).map(([id]) => Number(id));
}

export function signal(pid, name) {
  try {
    process.kill(pid, name);
  } catch {
    // It has just ended.
  }
}

function fieldsOf(pid, file) {
  try {
    return readFileSync(`/proc/${pid}/${file}`, "utf8").split("\0");
  } catch {
    return [];
  }
}

/** Every process whose HOME is this scratch folder, on Linux. Only the test can have started them. */
export function processesWithHome(home) {
  const pids = (existsSync("/proc") ? readdirSync("/proc") : []).map(Number);
  return pids.filter((pid) => fieldsOf(pid, "environ").includes(`HOME=${home}`));
}

/** Until none is left, since one may start another as it is killed. */
export function killProcessesWithHome(home) {
  return until(() => {
    const pids = processesWithHome(home);
    for (const pid of pids) signal(pid, "SIGKILL");
    return pids.length === 0;
  });
}

/** Those with this home that run this package's command. */
export function ourProcessesIn(home) {
  const isOurs = ([program = "", script = ""]) =>
    program.endsWith("esbuild") || (program.endsWith("node") && /pi-inbox(\.mjs)?$/.test(script));
  return processesWithHome(home).filter((pid) => isOurs(fieldsOf(pid, "cmdline")));
}

/** The command lines of all but the server and the updater that Codex itself leaves running. */
export function leftoversIn(home) {
  const commands = processesWithHome(home).map((pid) => fieldsOf(pid, "cmdline"));
  return commands.filter(([program]) => program && !program.endsWith("/codex")).map((words) => words.join(" "));
}
