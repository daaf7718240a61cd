// Why mail waits or is held. Only `ledger/wording.ts` puts these into words.
import type { HoldReason } from "./decide.ts";

export type PauseReason = "paused" | "escaped" | "backing off";

/** Why a session takes no mail now. */
export type Obstacle =
  | PauseReason
  | "busy"
  | "dialog"
  | "prompt first"
  | "waking"
  | "in flight"
  | "ended"
  | "no model"
  | "untrusted project"
  | "folder gone"
  | "cannot wake"
  | "never woken"
  | "fetches"
  | "helper died"
  | "no receipts"
  | "suspended";

type FileWaits =
  "empty" | "settling" | "git at work" | "half released" | "open" | "unclaimable" | "low" | "later" | "ready";
type FileIsLeft =
  | "taken"
  | "own mail"
  | "for script"
  | "late"
  | "returned"
  | "unwanted"
  | "expired"
  | "other window"
  | "for other"
  | "replaced"
  | "copy";
/** The file may not speak as the user, and has not been opened. */
export type OriginHold =
  | "not a file"
  | "untrusted project"
  | "foreign"
  | "came with folder"
  | "backlog"
  | "git failed"
  | "tracked"
  | "closed"
  | "held before";
type FileIsHeld =
  OriginHold | "unsafe folder" | "headers" | "addressee absent" | "loop" | "unapproved" | "inbox deleted" | "was gone";
/** The message is not in an inbox of this machine. */
type MailIsAway = "in tray" | "collected" | "refused" | "far";

export interface Reason {
  code: Obstacle | FileWaits | FileIsLeft | FileIsHeld | MailIsAway | HoldReason | "reader died";
  /** A name, a path, a number or another program's error. It is shown, and never looked into. */
  detail?: string | number;
}

/** Whether a hold is one of the two that cover all that was in an inbox, and that the user can lift for all of it at once. */
export function isBacklog(reason: Reason | undefined): boolean {
  return reason?.code === "came with folder" || reason?.code === "backlog";
}
