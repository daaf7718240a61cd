// What a host keeps for one place at an agent: through a reload, from one conversation to the next, or between two runs of
// a hook. It is plain data, and releases meet in it, so fields are only added.
import type { PauseState } from "../delivery/pause.ts";
import type { LoopState } from "../post/loop-guard.ts";

export interface CarriedState {
  pause: PauseState;
  loop: LoopState;
  /** The deliveries that have started a run since the user last typed. */
  starters: string[];
  /** What the agent has running in the background, and when we first heard of each. */
  background: { id: string; label: string; since: number }[];
  /** The folders in which the conversation has been, the current one last. */
  folders: string[];
  /** The notices that the user has had. */
  reported: Set<string>;
}

/** Bounds the memory of a session that runs for months. */
const REMEMBERED_NOTICES = 1000;

export function freshState(): CarriedState {
  return { pause: {}, loop: {}, starters: [], background: [], folders: [], reported: new Set() };
}

export function isNews({ reported }: Pick<CarriedState, "reported">, problem: string): boolean {
  if (reported.has(problem)) return false;
  if (reported.size >= REMEMBERED_NOTICES) reported.clear();
  reported.add(problem);
  return true;
}
