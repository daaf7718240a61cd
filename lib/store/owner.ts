// Which process made a record, and whether it still runs. A pid alone would not do: pids are reused.
import { spawnSync } from "node:child_process";
import { existsSync, readFileSync, readlinkSync } from "node:fs";
import { hostname } from "node:os";
import type { Owner } from "../delivery/source.ts";
import { codeOf } from "../message/text.ts";
import { digest } from "./files.ts";

const HAS_PROC = existsSync("/proc/self/stat");
const ZOMBIE = "zombie";

function systemFile(path: string): string {
  try {
    return readFileSync(path, "utf8").trim();
  } catch {
    return "";
  }
}

/** When the process started, in the platform's own words. Empty if that cannot be seen. */
export function startOf(pid: number, hasProc = HAS_PROC): string {
  if (!hasProc) {
    const env = { ...process.env, LC_ALL: "C", TZ: "UTC" };
    const ps = spawnSync("ps", ["-o", "stat=,lstart=", "-p", String(pid)], { encoding: "utf8", env, timeout: 2000 });
    const [state = "", ...date] = (ps.stdout ?? "").trim().split(/\s+/);
    return state.startsWith("Z") ? ZOMBIE : date.join(" ");
  }
  const stat = systemFile(`/proc/${pid}/stat`);
  // The fields after the command name, which may itself hold spaces and brackets. See proc(5).
  const fields = stat.slice(stat.lastIndexOf(")") + 2).split(" ");
  if (fields[0] === "Z") return ZOMBIE;
  return stat && `${systemFile("/proc/sys/kernel/random/boot_id")}:${fields[19]}`;
}

let self: Owner | undefined;

export function thisProcess(): Owner {
  // Containers can share a host name, but a pid means nothing outside its own namespace.
  self ??= {
    host: digest([hostname(), systemFile("/etc/machine-id"), HAS_PROC && readlinkSync("/proc/self/ns/pid")].join()),
    pid: process.pid,
    started: startOf(process.pid),
  };
  return self;
}

export function ownerOf(pid: number): Owner {
  return { host: thisProcess().host, pid, started: startOf(pid) };
}

export function isThisProcess(owner: Owner): boolean {
  const { host, pid, started } = thisProcess();
  return owner.host === host && owner.pid === pid && owner.started === started;
}

export function lifeOf(owner: Owner): "alive" | "gone" | "unknown" {
  if (owner.host !== thisProcess().host) return "unknown";
  try {
    process.kill(owner.pid, 0);
  } catch (error) {
    if (codeOf(error) === "ESRCH") return "gone";
  }
  const started = startOf(owner.pid);
  return started === owner.started || started === "" || owner.started === "" ? "alive" : "gone";
}
