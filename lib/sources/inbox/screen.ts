// What counts as a message. Pure policy: each verdict's reason tells the reader why, and what comes next.

import { isPostedWhole } from "../../message/id.ts";
import type { SpoolFile } from "../../store/spool.ts";
import type { GitView } from "./git.ts";

export type Verdict =
  | { kind: "deliver" }
  /** It will sort itself out. `settling` marks a wait too short to show. */
  | { kind: "wait"; reason: string; retryMs?: number; settling?: boolean }
  /** Only the user can release it. */
  | { kind: "hold"; reason: string }
  /** It is somebody else's. */
  | { kind: "leave"; reason: string };

export const DELIVER: Verdict = { kind: "deliver" };

export interface Surroundings {
  /** Undefined on platforms without user ids. */
  uid: number | undefined;
  trusted: boolean;
  git: GitView;
  /** Files that were there before this time are held. */
  backlogBefore?: number;
  now: number;
}

/** Bridges `echo a > f; date >> f`. Longer pauses are covered by the search for open writers. */
const QUIET_MS = 10;
/** For files whose writers that search cannot see. */
const BLIND_QUIET_MS = 1000;

export const EMPTY: Verdict = { kind: "wait", reason: "it is empty" };

/** The longer a wait has lasted, the less often we look: soon after a quick writer, rarely behind a stuck one. */
export function retryAfter(waitedMs: number): number {
  return Math.min(2000, Math.max(25, waitedMs / 4));
}

export function kindOf({ stats }: SpoolFile): string | undefined {
  if (stats.isFile()) return undefined;
  if (stats.isSymbolicLink()) return "a symlink";
  if (stats.isFIFO()) return "a FIFO";
  return stats.isSocket() ? "a socket" : "a device";
}

export function isForeign(fileUid: number, uid: number | undefined): boolean {
  return uid !== undefined && fileUid !== uid && fileUid !== 0;
}

/** May this file speak as the user? Judged without opening it. */
export function screenOrigin(
  file: SpoolFile,
  { uid, trusted, git, backlogBefore, now }: Surroundings,
): Verdict | undefined {
  const hold = (reason: string): Verdict => ({ kind: "hold", reason });
  const kind = kindOf(file);
  if (kind) return hold(`it is ${kind}, not a regular file`);
  if (!trusted) return hold("pi does not trust this project");
  if (isForeign(file.stats.uid, uid)) return hold(`it belongs to another user (uid ${file.stats.uid})`);
  if (file.stats.ctimeMs < (backlogBefore ?? 0)) return hold("it was there at start-up, and holdBacklog is on");
  if (git.state === "failed") return hold(`git could not say whether it is tracked (${git.cause})`);
  if (git.state === "locked")
    return { kind: "wait", reason: `git is at work (${git.lock})`, retryMs: retryAfter(now - git.since) };
  return git.tracks(file.name) ? hold("git tracks it, so it may have come with the repository") : undefined;
}

/** Has its writer finished? `unchangedSince` is when we first saw it as it is now, since an mtime may lie in the future. */
export function screenProgress(
  file: SpoolFile,
  unchangedSince: number,
  now: number,
  uid: number | undefined,
): Verdict | undefined {
  if (kindOf(file) || isPostedWhole(file.name, file.stats)) return undefined;
  const quietMs = uid === 0 || uid === file.stats.uid ? QUIET_MS : BLIND_QUIET_MS;
  const retryMs = Math.ceil(Math.min(file.stats.mtimeMs, unchangedSince) + quietMs - now);
  if (retryMs > 0) return { kind: "wait", reason: "it changed a moment ago", retryMs, settling: true };
  return file.stats.size === 0 ? EMPTY : undefined;
}
