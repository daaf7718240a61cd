// Which process owns a record, and whether it still runs. A pid alone would not do, because pids are reused.
import type { Owner } from "../delivery/source.ts";
import { codeOf } from "../message/text.ts";
import { digest } from "./files.ts";
import { pidSpaces, type Status, statusesOf } from "./platform/processes.ts";
import { hasFallen, isSign, ownSign } from "./platform/sign-of-life.ts";

export type Life = "alive" | "dead" | "unknown";

let hosts: string[] | undefined;
let self: Owner | undefined;

/** Returns the values of an owner's `host` that mean this machine or container. New records get the first. */
function hostIds(): string[] {
  hosts ??= pidSpaces().map((space) => digest(space));
  return hosts;
}

export function processOf(pid: number): Owner {
  const started = (pid === process.pid && ownSign()) || statusesOf([{ pid }]).get(pid)?.started;
  return { host: hostIds()[0] ?? "", pid, started: started ?? "" };
}

export function thisProcess(): Owner {
  self ??= processOf(process.pid);
  return self;
}

/** Says whether an owner is the process `local`, which must be one of this host. */
export function isSameProcess(owner: Owner, local = thisProcess()): boolean {
  return hostIds().includes(owner.host) && owner.pid === local.pid && owner.started === local.started;
}

/** Says whether an owner has surely ended. This quick test starts no program, and so can miss a pid that has been reused. */
export function isGone({ host, pid, started }: Owner): boolean {
  try {
    return hostIds().includes(host) && (!process.kill(pid, 0) || hasFallen(started));
  } catch (error) {
    return codeOf(error) === "ESRCH" || hasFallen(started);
  }
}

/** Says whether the system has to be asked about an owner, because the quick test leaves a doubt that its answer can settle. */
function needsStatus(owner: Owner): boolean {
  const { host, pid, started } = owner;
  // The pid is compared first, because `isSameProcess` may have to ask the system about our own process.
  if (pid === process.pid && isSameProcess(owner)) return false;
  return hostIds().includes(host) && started !== "" && !isSign(started) && !isGone(owner);
}

/** Reads the statuses of several sessions' processes in one go, for `lifeOf`. */
export function statusesFor(sessions: { owner: Owner; helper?: Owner }[]): Map<number, Status> {
  // A helper ends with its agent, so its sign of life shows that the agent's pid has not been reused.
  const doubtful = sessions.filter(({ helper }) => !helper || !isSign(helper.started) || isGone(helper));
  return statusesOf(doubtful.flatMap(({ owner, helper }) => [owner, helper ?? []].flat()).filter(needsStatus));
}

/** Says whether an owner still runs. The answer is "unknown" for an owner on another machine or in another container. */
export function lifeOf(owner: Owner, statuses?: Map<number, Status>): Life {
  if (!hostIds().includes(owner.host)) return "unknown";
  if (!needsStatus(owner)) return isGone(owner) ? "dead" : "alive";
  const status = (statuses ?? statusesOf([owner])).get(owner.pid);
  return !status || (status.state !== "Z" && status.started === owner.started) ? "alive" : "dead";
}
