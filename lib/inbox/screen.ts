// The rules that say whether a file in an inbox may be delivered now. The functions here only judge the facts that they
// are given, and do no I/O.

import type { Clock } from "../delivery/clock.ts";
import type { OriginHold, Reason } from "../delivery/reason.ts";
import { timeOf } from "../message/headers.ts";
import { isPostedWhole } from "../message/id.ts";
import type { Message } from "../message/message.ts";
import { kindOf } from "../store/files.ts";
import type { LocatedFile, SpoolFile } from "../store/spool.ts";
import type { GitView } from "./git.ts";

export type Verdict =
  | { kind: "deliver" }
  /** The file is not ready yet, and will become ready without anybody's help. */
  | { kind: "wait"; reason: Reason; retryMs?: number }
  /** Only the user can release the file. */
  | { kind: "hold"; reason: Reason }
  /** The file is to be set aside undelivered, as when it has expired or newer mail has replaced it. */
  | { kind: "discard"; reason: Reason }
  /** The file is for another reader. */
  | { kind: "leave"; reason: Reason };

/** What the user has said of one version of one file. */
export interface Approval {
  /** Whether the user has released the file from this hold. Every other rule still applies. */
  lifts(hold: Reason["code"]): boolean;
  /** The user has asked for the file to be delivered to this very session. */
  isChosen: boolean;
}

export type Addressing = (message: Message, approval?: Approval) => Verdict;

export interface ListedFile extends LocatedFile {
  /** The ledger's copy, if this side sent the file. The agent gets those words, whatever has been done to the file. */
  copy?: LocatedFile;
  /**
   * What the ledger says of the file. A message that this side sent is `open` until it has `ended`, and any other file is
   * `unknown`. A message that `was gone` is open again, after it was reported gone while its project was away.
   */
  fate?: "open" | "was gone" | "ended" | "unknown";
  /** We wrote the file in one step, so nobody can still be writing it. */
  isWhole?: boolean;
  /** A text that changes whenever the file does. */
  version: string;
  /** When we first saw this version, by the steady clock. */
  seenAt: number;
  verdict: Verdict;
  /**
   * The parsed message. A file is read only once it has passed screening, so a file that is held for its origin has
   * none.
   */
  message?: Message;
  approval?: Approval;
  /** The file would be held for its origin, if the user had not released it. */
  wasHeld?: boolean;
  /** Why the last attempt to claim the file failed, and when to try again. */
  setback?: { reason: Reason; since: number; until: number };
}

export const DELIVER: Verdict = { kind: "deliver" };

export interface OriginFacts {
  /** The id of the user whom we run as. Platforms without user ids have none. */
  uid: number | undefined;
  /** The id of the user who owns the inbox. In a container, that may not be the user whom we run as. */
  folderUid?: number;
  isUntrusted?: boolean;
  git: GitView;
  /** Whether a file has been held for its origin, and not released since. */
  wasHeld?(file: SpoolFile): boolean;
  cameWithFolder?(file: SpoolFile): boolean;
  /** Files that were there before this time are held. */
  backlogBefore?: number;
  now: number;
}

/**
 * A dropped file must be unchanged for this long, which bridges the pause in `echo a > f; date >> f`. Longer pauses are
 * covered by the search for processes that have the file open.
 */
export const QUIET_MS = 10;
/**
 * A file that is still open for writing is delivered after this much quiet, because a background process may have
 * inherited the descriptor and may never close it.
 */
export const OPEN_QUIET_MS = 30_000;
/** The quiet time for another user's file, whose writers our search cannot see. */
const BLIND_QUIET_MS = 1000;

export const EMPTY: Verdict = { kind: "wait", reason: { code: "empty" } };

/**
 * Returns how soon to check a waiting file again. The longer the wait has lasted, the less often we check, so that a
 * quick writer causes little delay and a stuck one causes little work.
 */
export function retryAfter(waitedMs: number): number {
  return Math.min(2000, Math.max(25, waitedMs / 4));
}

export function isForeign(fileUid: number, uid?: number, folderUid?: number): boolean {
  return uid !== undefined && ![uid, folderUid, 0].includes(fileUid);
}

/** How long a file has been unchanged. Its mtime may lie in the future, so what we have seen counts too. */
export function quietFor({ stats, seenAt }: SpoolFile & { seenAt: number }, clock: Clock): number {
  return Math.max(clock.date() - stats.mtimeMs, clock.now() - seenAt);
}

/** The reasons why a file may not prompt the agent unasked, in the order in which the user is shown them. */
function* originHolds(file: SpoolFile, around: OriginFacts): Generator<Reason & { code: OriginHold }> {
  const { uid, folderUid, git, backlogBefore = 0 } = around;
  const kind = kindOf(file.stats);
  if (kind) yield { code: "not a file", detail: kind };
  if (around.isUntrusted) yield { code: "untrusted project" };
  if (isForeign(file.stats.uid, uid, folderUid)) yield { code: "foreign", detail: file.stats.uid };
  // Git cannot check out the time that our sender gives a file, so such a file needs no answer from git.
  if (git.state === "failed" && !isPostedWhole(file.name, file.stats)) yield { code: "git failed", detail: git.cause };
  if (git.state === "known" && git.tracks(file.name)) yield { code: "tracked" };
  if (around.cameWithFolder?.(file)) yield { code: "came with folder" };
  else if (file.stats.ctimeMs < backlogBefore) yield { code: "backlog" };
}

/** Judges by a file's origin whether it may prompt the agent, without opening the file. Returns nothing if it may. */
export function screenOrigin(file: SpoolFile, around: OriginFacts, approval?: Approval): Verdict | undefined {
  const { git, now } = around;
  for (const reason of originHolds(file, around)) if (!approval?.lifts(reason.code)) return { kind: "hold", reason };
  if (git.state === "locked" && !approval?.lifts("tracked"))
    return { kind: "wait", reason: { code: "git at work", detail: git.lock }, retryMs: retryAfter(now - git.since) };
  // A remembered hold ends once the user has released the file from any hold.
  return !approval && around.wasHeld?.(file) ? { kind: "hold", reason: { code: "held before" } } : undefined;
}

/**
 * Judges by a file's size and quiet time whether its writer has finished. Returns nothing if the writer seems to have.
 */
export function screenProgress(
  file: SpoolFile & { isWhole?: boolean },
  quietMs: number,
  uid: number | undefined,
): Verdict | undefined {
  const { stats } = file;
  if (kindOf(stats) || file.isWhole) return undefined;
  // Windows has no user ids, and shows whether a file is open to anybody who asks.
  const retryMs = Math.ceil((!uid || uid === stats.uid ? QUIET_MS : BLIND_QUIET_MS) - quietMs);
  if (retryMs > 0) return { kind: "wait", reason: { code: "settling" }, retryMs };
  if (stats.size > 0) return undefined;
  // A write through another hard link raises no event in the inbox, so such a file is polled.
  return stats.nlink > 1 ? { kind: "wait", reason: { code: "empty" }, retryMs: retryAfter(quietMs) } : EMPTY;
}

/** Judges a message by its `expires` and `not-before` headers. Returns nothing if the message may go now. */
export function screenTime({ headers }: Message, { mtimeMs }: SpoolFile["stats"], now: number): Verdict | undefined {
  if (now >= (timeOf(headers.expires, mtimeMs) ?? Infinity)) return { kind: "discard", reason: { code: "expired" } };
  const dueAt = timeOf(headers["not-before"], mtimeMs) ?? 0;
  if (now >= dueAt) return undefined;
  // The date is checked at least once a minute, because a timer stands still while the machine sleeps.
  return { kind: "wait", reason: { code: "later", detail: dueAt }, retryMs: Math.min(60_000, dueAt - now) };
}
