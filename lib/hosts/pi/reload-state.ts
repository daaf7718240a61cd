// The state that must outlive this module. `/reload` evaluates the module afresh, and a second installed copy has its own
// module, but all of them share `globalThis`. After an upgrade and a `/reload`, a newer release reads what an older one
// left. So fields are only ever added, and each field has a default.

import type { Pool } from "../../children/pool.ts";
import type { Call } from "../../orca/consumer.ts";
import { type CarriedState, freshState } from "../../session/carried.ts";
import type { Palette } from "./ui/draw.ts";

/** This state passes from a session to those that follow it through `/new` or `/resume`. */
export interface Carried extends CarriedState {
  /** The name of the last session in this window that had a name. */
  name?: string;
  /** The entries of the previous session that may contain mail which the user has not seen. */
  left?: { id: string }[];
}

export interface ReloadState {
  /** Sessions that some copy of the extension is serving now. */
  served: Set<string>;
  /** Sessions that can still store a receipt. Unlike `served`, this has no gap during `/reload`. */
  open: Set<string>;
  /** Tasks that must wait until pi has disposed of the session that ended. */
  afterDisposal: (() => void)[];
  /**
   * The state that each window carries, by the id of its session. Between two sessions, the key names the next session's
   * file.
   */
  seats: Map<string, Carried>;
  /** When this process first served each project. */
  startedIn: Map<string, number>;
  /** Each session's running children. */
  pools: Map<string, Pool>;
  /** The calls to Orca that are under way. Between two sessions, these calls keep Orca from typing into the terminal. */
  orcaCalls: Map<string, Call>;
  /** The timer that ends `orcaCalls`, unless the next session cancels the timer. */
  orcaHandover?: NodeJS.Timeout;
  /** Whether mail is shown in full. */
  expanded: boolean;
  /** The theme, once a session has started. */
  palette?: Palette;
}

const KEY = Symbol.for("pi-inbox-monitor");

let state: ReloadState | undefined;

export function reloadState(): ReloadState {
  if (state) return state;
  const holder = globalThis as { [KEY]?: Partial<ReloadState> };
  if (!holder[KEY]) process.once("exit", finishEndedSessions);
  const defaults: ReloadState = {
    served: new Set(),
    open: new Set(),
    afterDisposal: [],
    seats: new Map(),
    startedIn: new Map(),
    pools: new Map(),
    orcaCalls: new Map(),
    expanded: false,
  };
  holder[KEY] ??= {};
  state = Object.assign(holder[KEY], { ...defaults, ...holder[KEY] });
  return state;
}

export function finishEndedSessions(): void {
  for (const task of reloadState().afterDisposal.splice(0)) task();
}

export function takeCarried(reason: string, sessionId: string, sessionFile = ""): Carried {
  const { seats } = reloadState();
  const key = reason === "reload" ? sessionId : `next ${sessionFile}`;
  const earlier = reason === "startup" ? undefined : seats.get(key);
  const carried = { ...freshState(), ...earlier, ...(reason !== "reload" && { loop: {}, starters: [], folders: [] }) };
  seats.delete(key);
  seats.set(sessionId, carried);
  return carried;
}

/**
 * Passes an ended session's state on to the next session. `next` is that session's file, or "" if that session is not
 * saved. If `next` is undefined, no session follows, and the state is dropped.
 */
export function passCarried(sessionId: string, next?: string): void {
  const { seats } = reloadState();
  const carried = seats.get(sessionId);
  seats.delete(sessionId);
  if (carried && next !== undefined) seats.set(`next ${next}`, carried);
}
