import { spawnSync } from "node:child_process";

export function stateOf(pid) {
  return spawnSync("ps", ["-o", "stat=", "-p", String(pid)], { encoding: "utf8" }).stdout.trim();
}

/** A zombie has ended, whoever has yet to collect it. */
export function isRunning(pid) {
  const state = stateOf(pid);
  return state !== "" && !state.startsWith("Z");
}

export function childrenOf(pid) {
  const table = spawnSync("ps", ["-A", "-o", "pid=,ppid=,stat="], { encoding: "utf8" }).stdout;
  const rows = table.split("\n").map((line) => line.trim().split(/\s+/));
  return rows.filter(([, parent, state]) => Number(parent) === pid && !state.startsWith("Z")).map(([id]) => Number(id));
}
