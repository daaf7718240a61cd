// How attempts to wake an agent have gone.
import type { Clock } from "../delivery/clock.ts";

/** A ring can take 10 s to start its run, or be lost. After this, we ring again. */
const RING_MS = 20_000;
/** A ring that does not reach us may still have started a run, at the user's expense. */
const MAX_RINGS = 3;

export class Waking {
  readonly #clock: Clock;
  #rungAt = -Infinity;
  /** Since the agent last woke, or the user last typed. */
  #rings = 0;
  #hasFailed = false;

  constructor(clock: Clock) {
    this.#clock = clock;
  }

  /** The last attempt came to nothing, so the user's prompts have to carry the mail. */
  get isFailing(): boolean {
    return this.#hasFailed || (this.#rings > 0 && !this.isRinging);
  }

  get isRinging(): boolean {
    return this.#clock.now() - this.#rungAt < RING_MS;
  }

  get hasGivenUp(): boolean {
    return this.#rings >= MAX_RINGS && !this.isRinging;
  }

  rang(): void {
    this.#hasFailed = this.isFailing;
    this.#rings++;
    this.#rungAt = this.#clock.now();
  }

  failed(): void {
    this.#hasFailed = true;
  }

  woke(): void {
    [this.#rings, this.#rungAt, this.#hasFailed] = [0, -Infinity, false];
  }

  userPrompted(): void {
    this.#hasFailed = this.isFailing;
    this.#rings = Math.min(this.#rings, Number(this.isRinging));
  }
}
