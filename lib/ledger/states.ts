// What a session is doing, in the terms that a person who runs it needs.
import type { Obstacle } from "../delivery/reason.ts";

export type SessionState = "idle" | "working" | "needs you" | "failing" | "paused" | "not taking mail";

export interface Peer {
  id: string;
  /** The kind of agent. Records of format 1 lack this field. */
  agent?: string;
  name?: string;
  /** The real path of the session's folder, or `<machine>:<path>` for a session on another machine. */
  project: string;
  machine?: string;
  formerProjects?: string[];
  /** The pool of the session's repository, from which it takes mail for `any`. */
  pool?: string;
  /** Another running session has no name either, and has a folder of the same name. */
  hasNamesake?: boolean;
  busy: boolean;
  /** Why the session takes no mail although it is idle, in words. */
  blocked?: string;
  state: SessionState;
  /** The session needs an answer from the person, and takes other mail meanwhile. */
  asksUser?: boolean;
  /** The session is listed only while it asks for mail, so its going means nothing. */
  fetches?: boolean;
  /**
   * The session's git branch. The field is needed only where we cannot see the session's folder, so call `branchOf`
   * rather than reading it.
   */
  branch?: string;
  /** More about the state, such as what the session needs or why it fails. */
  detail?: string;
  /** When the session entered its state. */
  since?: number;
}

export interface StateFacts {
  /** The code of what keeps mail away although the agent is idle. `blocked` says the same in words. */
  cause?: Obstacle;
  blocked?: string;
  isBusy: boolean;
  isDialogOpen?: boolean;
  asksUser?: boolean;
  /** The provider's last error, until a request succeeds. */
  failure?: string;
  /** What the agent is doing in the background for an open question. */
  work?: string;
}

const PAUSES: (Obstacle | undefined)[] = ["paused", "escaped"];
/** The causes that only delay mail, and so do not give a session the state "not taking mail". */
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
