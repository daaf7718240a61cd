// Keeps track of the attempts to wake an agent. To ring is to ask the agent to start a run, which then takes the mail.
import type { Clock } from "../delivery/clock.ts";

/** How long we wait for a ring's run before we ring again. A ring can take 10 s to start its run, or can be lost. */
const RING_MS = 20_000;
/**
 * We give up after this many unanswered rings, because each may have started a run at the user's expense without our
 * hearing of it.
 */
const MAX_RINGS = 3;

export class Waking {
  readonly #clock: Clock;
  #rungAt = -Infinity;
  /** The number of rings since the agent last woke, or since the user last typed. */
  #rings = 0;
  #hasFailed = false;

  constructor(clock: Clock) {
    this.#clock = clock;
  }

  /** Whether the last attempt to wake the agent came to nothing, in which case the user's prompts have to carry the mail. */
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
