// What must outlive this module. `/reload` evaluates it afresh and a second installed copy has its own, but all share
// `globalThis`. Releases can meet here through `/reload`, so fields are only ever added.
import type { PauseState } from "../../delivery/pause.ts";
import type { Pool } from "./children/pool.ts";

export interface ReloadState {
  /** Sessions that some copy of the extension is serving now. */
  served: Set<string>;
  /** Sessions that can still store a receipt. Unlike `served`, this has no gap during `/reload`. */
  open: Set<string>;
  /** Tasks that must wait until pi has disposed of the session that ended. */
  afterDisposal: (() => void)[];
  pause: PauseState;
  reported: Set<string>;
  released: Set<string>;
  /** When this process first served each project. */
  startedIn: Map<string, number>;
  /** Each session's running children. */
  pools: Map<string, Pool>;
  /** Whether mail is shown in full. */
  expanded: boolean;
}

const KEY = Symbol.for("pi-inbox-monitor");

export function reloadState(): ReloadState {
  const holder = globalThis as { [KEY]?: ReloadState };
  if (!holder[KEY]) {
    holder[KEY] = {
      served: new Set(),
      open: new Set(),
      afterDisposal: [],
      pause: {},
      reported: new Set(),
      released: new Set(),
      startedIn: new Map(),
      pools: new Map(),
      expanded: false,
    };
    process.once("exit", finishEndedSessions);
  }
  return holder[KEY];
}

export function finishEndedSessions(): void {
  for (const task of reloadState().afterDisposal.splice(0)) task();
}
