// What a session is doing, in the terms that a person who runs it needs.
import type { Obstacle } from "../delivery/reason.ts";

export type SessionState = "idle" | "working" | "needs you" | "failing" | "paused" | "not taking mail";

export interface Peer {
  id: string;
  /** Absent from format 1's records. */
  agent?: string;
  name?: string;
  /** A real path, or on another machine, `<machine>:<path>`. */
  project: string;
  machine?: string;
  formerProjects?: string[];
  /** The pool of the session's repository, from which it takes mail for `any`. */
  pool?: string;
  /** Another running session has no name either, and has a folder of the same name. */
  hasNamesake?: boolean;
  busy: boolean;
  /** Why it takes no mail although it is idle. */
  blocked?: string;
  state: SessionState;
  /** The session needs an answer from the person, and takes other mail meanwhile. */
  asksUser?: boolean;
  /** The session is listed only while it asks for mail, so its going means nothing. */
  fetches?: boolean;
  /** Only where its folder cannot be seen. Ask `branchOf`. */
  branch?: string;
  /** What it needs, why it fails, and so on. */
  detail?: string;
  /** Since when it has been in that state. */
  since?: number;
}

export interface StateFacts {
  /** What keeps mail away although the agent is idle, and that in words. */
  cause?: Obstacle;
  blocked?: string;
  isBusy: boolean;
  isDialogOpen?: boolean;
  asksUser?: boolean;
  /** The provider's last error, until a request succeeds. */
  failure?: string;
  /** What it does in the background for an open question. */
  work?: string;
}

const PAUSES: (Obstacle | undefined)[] = ["paused", "escaped"];
/** Mail still comes, only later. */
const DELAYS: (Obstacle | undefined)[] = [undefined, "backing off", "never woken", "fetches", ...PAUSES];

export function sessionStateOf(facts: StateFacts): { state: SessionState; detail?: string; asksUser?: boolean } {
  const { cause, blocked, isBusy, isDialogOpen, failure, work } = facts;
  if (isDialogOpen) return { state: "needs you", detail: "a dialog is open" };
  if (!DELAYS.includes(cause)) return { state: "not taking mail", detail: blocked };
  if (PAUSES.includes(cause) && !isBusy) return { state: "paused", detail: blocked };
  if (facts.asksUser && failure === undefined)
    return { state: "needs you", detail: "it waits for your answer", asksUser: true };
  if (failure !== undefined) return { state: "failing", detail: failure };
  if (isBusy || work) return { state: "working", detail: isBusy ? undefined : `in the background, ${work}` };
  return { state: "idle", detail: blocked };
}
