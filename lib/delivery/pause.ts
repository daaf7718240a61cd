// When delivery waits although the agent is idle: after Esc, at the user's request, and after a failed run.
import type { PauseReason } from "./reason.ts";

/** The state of a pause is plain data, so that it can outlive `/reload`. */
export interface PauseState {
  byUser?: boolean;
  abortedAt?: number;
  failures?: number;
  retryAt?: number;
}

/** How a run ended. `aborted` means that the user stopped the run, and `interrupted` that another program did. */
export type RunEnding = "completed" | "aborted" | "interrupted" | "error";

/**
 * `/compact` and `/new` abort the run, and announce themselves within this time. Nobody can press Esc and then type one
 * of those commands so fast.
 */
const SAME_GESTURE_MS = 300;
const FIRST_RETRY_MS = 5000;
const LONGEST_RETRY_MS = 5 * 60_000;

export class Pause {
  readonly #state: PauseState;
  readonly #now: () => number;

  constructor(state: PauseState, now: () => number) {
    this.#state = state;
    this.#now = now;
  }

  get byUser(): boolean {
    return this.#state.byUser === true;
  }

  reason(): PauseReason | undefined {
    if (this.byUser) return "paused";
    if (this.#state.abortedAt !== undefined) return "escaped";
    return this.#now() < (this.#state.retryAt ?? 0) ? "backing off" : undefined;
  }

  pause(): void {
    this.#state.byUser = true;
  }

  resume(): void {
    this.#state.byUser = false;
    this.userPrompted();
  }

  userPrompted(): void {
    Object.assign(this.#state, { abortedAt: undefined, failures: 0, retryAt: 0 });
  }

  runEnded(ending: RunEnding): void {
    if (ending === "aborted") this.#state.abortedAt ??= this.#now();
    const failures = ending === "error" || ending === "interrupted" ? (this.#state.failures ?? 0) + 1 : 0;
    const delay = Math.min(LONGEST_RETRY_MS, FIRST_RETRY_MS * 2 ** (failures - 1));
    Object.assign(this.#state, { failures, retryAt: failures ? this.#now() + delay : 0 });
  }

  /**
   * Takes back the pause that an abort has just caused. An agent may report Esc, `/compact` and `/new` as the same kind
   * of abort, and only Esc should pause the mail.
   */
  abortWasNotEsc(): void {
    if (this.#now() - (this.#state.abortedAt ?? 0) < SAME_GESTURE_MS) this.#state.abortedAt = undefined;
  }
}
