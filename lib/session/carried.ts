// What a host keeps for one window of an agent, through a reload and from one conversation to the next. The state is plain
// data. After an upgrade and a reload, a newer release reads what an older one left, so fields may only be added.
import type { Clock } from "../delivery/clock.ts";
import type { PauseState } from "../delivery/pause.ts";
import type { LoopState } from "../post/loop-guard.ts";
import { Waking } from "./waking.ts";

export interface CarriedState {
  pause: PauseState;
  loop: LoopState;
  /** The deliveries that have started a run since the user last typed, and whose askers may get the closing words. */
  starters: string[];
  /** The tasks that the agent has running in the background, and when we first heard of each. */
  background: { id: string; label: string; since: number }[];
  /** The folders in which the conversation has been, the current one last. */
  folders: string[];
  /** The ids of the window's latest earlier conversations. */
  formerIds: string[];
  /** The notices that the user has already been shown. */
  reported: Set<string>;
}

export function freshState(): CarriedState {
  return { pause: {}, loop: {}, starters: [], background: [], folders: [], formerIds: [], reported: new Set() };
}

/** What a window knows of its agent. This state lasts from one conversation to the next. */
export interface WindowState {
  carried: CarriedState;
  startedAt: number;
  waking: Waking;
  isInRun: boolean;
  isDialogOpen: boolean;
  /** The last error of the model's provider. The error is kept until a request succeeds. */
  failure?: string;
}

export function newWindowState(clock: Clock, carried = freshState(), startedAt = clock.date()): WindowState {
  return { carried, startedAt, waking: new Waking(clock), isInRun: false, isDialogOpen: false };
}
