// What each platform can say about other processes: Linux through `/proc`, macOS through `ps`, and Windows through PowerShell.

import { existsSync, readdirSync, readFileSync, readlinkSync } from "node:fs";
import { hostname } from "node:os";
import { HAS_PROC } from "./files.ts";
import { findProgram } from "./programs.ts";
import { childProcess, IS_WINDOWS, invocation, PLATFORM, windowsProgram } from "./system.mjs";

export interface Status {
  /** When the process started, in the platform's own words. */
  started: string;
  /** The state as `ps` shows it: Z has ended, and T is suspended. */
  state: string;
}

/** PowerShell can take seconds to start on a busy machine. */
const ASKING_MS = 10_000;
/**
 * Where a program has to be started for the answer, a process that was found running is believed to run on for this long.
 * Its end shows at once all the same, since its pid is then free. Only a suspension or a reuse of the pid is noticed late.
 */
const BELIEVED_MS = 60_000;
const BOOT_ID = systemFile("/proc/sys/kernel/random/boot_id");

/** The processes that a program has lately found running, each with the time of that answer. */
const believed = new Map<number, Status & { at: number }>();

function systemFile(path: string): string {
  try {
    return HAS_PROC ? readFileSync(path, "utf8").trim() : "";
  } catch {
    return "";
  }
}

function outputOf(program: string | undefined, args: string[]): string {
  const env = { ...process.env, LC_ALL: "C", TZ: "UTC" };
  const options = { encoding: "utf8", env, timeout: ASKING_MS } as const;
  return (program && childProcess().spawnSync(...invocation(program, args, options)).stdout) || "";
}

/** Each column has its own `-o`, because FreeBSD takes all that follows `=` as the first column's title. */
export function psArguments(pids: number[]): string[] {
  return ["-o", "pid=", "-o", "stat=", "-o", "lstart=", "-p", pids.join(",")];
}

/** Returns a line for each process, with its pid, its state and its start. Windows has no states, so each is R. */
function describeProcesses(pids: number[]): string {
  if (!IS_WINDOWS) return outputOf(findProgram("ps"), psArguments(pids));
  const powerShell = findProgram("pwsh.exe") ?? windowsProgram("WindowsPowerShell\\v1.0\\powershell.exe");
  const line = "'{0} R {1}' -f $_, [Diagnostics.Process]::GetProcessById($_).StartTime.ToFileTimeUtc()";
  const script = `foreach ($_ in ${pids.map(Number).join(",")}) { try { ${line} } catch {} }`;
  return outputOf(powerShell, ["-NoProfile", "-NonInteractive", "-Command", script]);
}

function statusInProc(pid: number): Status | undefined {
  const stat = systemFile(`/proc/${pid}/stat`);
  // These are the fields after the command name, which may itself hold spaces and brackets. See proc(5).
  const [state, ...fields] = stat.slice(stat.lastIndexOf(")") + 2).split(" ");
  return state ? { state, started: `${BOOT_ID}:${fields[18]}` } : undefined;
}

/**
 * Returns the status of each process that can be seen. `started` is the start that the caller expects. An earlier answer
 * serves only if it confirms that, so a new process is never taken for the former owner of its pid.
 */
export function statusesOf(processes: { pid: number; started?: string }[], hasProc = HAS_PROC): Map<number, Status> {
  const statuses = new Map<number, Status>();
  // Every command comes here, and `performance.now()` would make each of them load a module for it.
  const now = process.uptime() * 1000;
  for (const [pid, { at }] of believed) if (now - at > BELIEVED_MS) believed.delete(pid);
  const unknown = processes.filter(({ pid, started }) => {
    const status = hasProc ? statusInProc(pid) : believed.get(pid);
    const isAnswered = hasProc || (!!status && status.started === started);
    if (status && isAnswered) statuses.set(pid, status);
    return !isAnswered;
  });
  for (const line of unknown.length > 0 ? describeProcesses(unknown.map(({ pid }) => pid)).split("\n") : []) {
    const [pid, state, ...date] = line.trim().split(/\s+/);
    if (!state) continue;
    const status = { state: state.charAt(0), started: date.join(" ") };
    statuses.set(Number(pid), status);
    if ("ZT".includes(status.state)) believed.delete(Number(pid));
    else believed.set(Number(pid), { ...status, at: now });
  }
  return statuses;
}

/** Returns a path that starts the program which a process runs, if that can be found out. */
export function programOf(pid: number): string | undefined {
  if (IS_WINDOWS) return undefined;
  const path = HAS_PROC ? `/proc/${pid}/exe` : outputOf(findProgram("ps"), ["-o", "comm=", "-p", String(pid)]).trim();
  return path.startsWith("/") && existsSync(path) ? path : undefined;
}

export interface TerminalProcess {
  pid: number;
  cwd: string;
  args: string[];
  env: Record<string, string | undefined>;
}

/** The processes of this program that have a terminal as their standard input, as far as /proc shows them. */
export function processesOnTerminals(program: string): TerminalProcess[] {
  const pids = HAS_PROC ? readdirSync("/proc").filter((name) => /^\d/.test(name)) : [];
  return pids.flatMap((pid) => {
    try {
      if (systemFile(`/proc/${pid}/comm`) !== program) return [];
      if (!/^\/dev\/(pts|tty)/.test(readlinkSync(`/proc/${pid}/fd/0`))) return [];
      const variables = systemFile(`/proc/${pid}/environ`).split("\0");
      return {
        pid: Number(pid),
        cwd: readlinkSync(`/proc/${pid}/cwd`),
        args: systemFile(`/proc/${pid}/cmdline`).split("\0").slice(1),
        env: Object.fromEntries(variables.map((variable) => variable.split(/=(.*)/s))),
      };
    } catch {
      return [];
    }
  });
}

/** Kills a process, and all that it has started. */
export function killTree(pid: number): void {
  if (IS_WINDOWS) outputOf(windowsProgram("taskkill.exe"), ["/f", "/t", "/pid", String(pid)]);
  const table = IS_WINDOWS ? "" : outputOf(findProgram("ps"), ["-A", "-o", "pid=", "-o", "ppid="]);
  const pairs = table.split("\n").map((line) => line.trim().split(/\s+/).map(Number));
  const tree = new Set([pid]);
  for (const member of tree) {
    for (const [child, parent] of pairs) if (child && parent === member) tree.add(child);
    kill(member);
  }
}

/** Whether a child that is started with `detached` gets a process group. On Windows, it would get a console window instead. */
export const HAS_GROUPS = !IS_WINDOWS;

/** Kills a child that was started with `detached: HAS_GROUPS`, and all that it has started. */
export function killGroup(pid: number): void {
  if (HAS_GROUPS) kill(-pid);
  else killTree(pid);
}

function kill(pid: number): void {
  try {
    process.kill(pid, "SIGKILL");
  } catch {
    // The process has ended by itself.
  }
}

/** Returns what tells this machine from others that share a folder. macOS changes its host name with the network. */
export function machineName(platform: string, hostName: string, hardwareId: () => string | undefined): string {
  return (platform === "darwin" && hardwareId()) || hostName;
}

function hardwareId(): string | undefined {
  return /"IOPlatformUUID" = "(.+?)"/.exec(outputOf("/usr/sbin/ioreg", ["-rd1", "-c", "IOPlatformExpertDevice"]))?.[1];
}

/**
 * Returns two texts that stand for the place in which our pid has its meaning. The first is the one that we record. The second
 * is the one that format 1 recorded, and differs only on macOS.
 */
export function pidSpaces(): [current: string, byHostName: string] {
  // Containers can share a host name, but a pid means nothing outside its own namespace.
  const rest = [systemFile("/etc/machine-id"), HAS_PROC && readlinkSync("/proc/self/ns/pid")].join();
  return [`${machineName(PLATFORM, hostname(), hardwareId)},${rest}`, `${hostname()},${rest}`];
}
