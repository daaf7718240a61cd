// The codes that say why mail waits or is held. Only `ledger/wording.ts` puts these codes into words.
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
/** Why a file is held for its origin. Such a file may not prompt the agent as the user would, and we have not opened it. */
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
  /**
   * A name, a path, a number or another program's error. The detail is only shown, and no code may depend on its content.
   */
  detail?: string | number;
}

/**
 * Whether the reason is one of the two holds that cover every file that was already in an inbox. The user can lift such a
 * hold for all of those files at once.
 */
export function isBacklog(reason: Reason | undefined): boolean {
  return reason?.code === "came with folder" || reason?.code === "backlog";
}
