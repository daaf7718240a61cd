// Which process owns a record, and whether it still runs. A pid alone would not do: pids are reused.
import { spawnSync } from "node:child_process";
import { existsSync, readdirSync, readFileSync, readlinkSync } from "node:fs";
import { hostname } from "node:os";
import type { Owner } from "../delivery/source.ts";
import { codeOf } from "../message/text.ts";
import { digest } from "./files.ts";
import { findProgram, machineName, psArguments } from "./platform.ts";

export type Life = "alive" | "dead" | "unknown";

interface Status {
  /** When the process started, in the platform's own words. */
  started: string;
  /** As `ps` shows it: Z has ended, and T is suspended. */
  state: string;
}

export const HAS_PROC = existsSync("/proc/self/stat");
const BOOT_ID = systemFile("/proc/sys/kernel/random/boot_id");

function systemFile(path: string): string {
  try {
    return readFileSync(path, "utf8").trim();
  } catch {
    return "";
  }
}

function outputOf(program: string | undefined, args: string[]): string {
  const env = { ...process.env, LC_ALL: "C", TZ: "UTC" };
  return (program && spawnSync(program, args, { encoding: "utf8", env, timeout: 2000 }).stdout) || "";
}

/** Leaves out the processes that cannot be seen. Without /proc, one `ps` serves them all. */
export function statusesOf(pids: number[], hasProc = HAS_PROC): Map<number, Status> {
  const statuses = new Map<number, Status>();
  if (!hasProc && pids.length > 0) {
    for (const line of outputOf(findProgram("ps"), psArguments(pids)).trim().split("\n")) {
      const [pid, state, ...date] = line.trim().split(/\s+/);
      if (state) statuses.set(Number(pid), { state: state.charAt(0), started: date.join(" ") });
    }
  }
  for (const pid of hasProc ? pids : []) {
    const stat = systemFile(`/proc/${pid}/stat`);
    // The fields after the command name, which may itself hold spaces and brackets. See proc(5).
    const [state, ...fields] = stat.slice(stat.lastIndexOf(")") + 2).split(" ");
    if (state) statuses.set(pid, { state, started: `${BOOT_ID}:${fields[18]}` });
  }
  return statuses;
}

/** A path that starts the program which a process runs, if that can be found out. */
export function programOf(pid: number): string | undefined {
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
  const lines = outputOf(findProgram("ps"), ["-A", "-o", "pid=", "-o", "ppid="]).split("\n");
  const pairs = lines.map((line) => line.trim().split(/\s+/).map(Number));
  const tree = new Set([pid]);
  for (const member of tree) {
    for (const [child, parent] of pairs) if (child && parent === member) tree.add(child);
    try {
      process.kill(member, "SIGKILL");
    } catch {
      // The process has ended by itself.
    }
  }
}

function hardwareId(): string | undefined {
  return /"IOPlatformUUID" = "(.+?)"/.exec(outputOf("/usr/sbin/ioreg", ["-rd1", "-c", "IOPlatformExpertDevice"]))?.[1];
}

let hosts: [current: string, byHostName: string] | undefined;
let self: Owner | undefined;

/** The second is what format 1 wrote. It differs only on macOS. */
function hostIds(): [string, string] {
  // Containers can share a host name, but a pid means nothing outside its own namespace.
  const idOf = (name: string): string =>
    digest([name, systemFile("/etc/machine-id"), HAS_PROC && readlinkSync("/proc/self/ns/pid")].join());
  hosts ??= [idOf(machineName(process.platform, hostname(), hardwareId)), idOf(hostname())];
  return hosts;
}

export function processOf(pid: number): Owner {
  return { host: hostIds()[0], pid, started: statusesOf([pid]).get(pid)?.started ?? "" };
}

export function thisProcess(): Owner {
  self ??= processOf(process.pid);
  return self;
}

/** `local` is a process of this host. */
export function isSameProcess(owner: Owner, local = thisProcess()): boolean {
  return hostIds().includes(owner.host) && owner.pid === local.pid && owner.started === local.started;
}

/** Whether no process of this host has that pid. It starts no `ps`, and so cannot tell a pid that has been reused. */
export function isGone({ host, pid }: Owner): boolean {
  try {
    return hostIds().includes(host) && !process.kill(pid, 0);
  } catch (error) {
    return codeOf(error) === "ESRCH";
  }
}

/** A caller with many owners passes their statuses, read in one go. */
export function lifeOf(owner: Owner, statuses?: Map<number, Status>): Life {
  if (!hostIds().includes(owner.host)) return "unknown";
  if (isGone(owner)) return "dead";
  const status = (statuses ?? statusesOf([owner.pid])).get(owner.pid);
  if (status?.state === "Z") return "dead";
  return !status || owner.started === "" || status.started === owner.started ? "alive" : "dead";
}
