// Works out whom an agent's closing words are for. They go only to the askers whose mail started the run, because anything
// else that the agent says may be private.

import type { WayIn } from "../delivery/source.ts";
import type { Message } from "../message/message.ts";
import type { CarriedState } from "./carried.ts";
import type { SentRequest } from "./retry.ts";

export interface RunFacts {
  /** The id of a delivery that has been sent, and that the run did not take up. */
  queued?: string;
  lastRequest?: SentRequest;
  /** Whether a question that came in this delivery is still open. */
  isOpen(delivery: string): boolean;
}

export class Audience {
  readonly #carried: CarriedState;
  /** The deliveries that have entered the current run after its start. */
  readonly #latecomers: string[] = [];

  constructor(carried: CarriedState) {
    this.#carried = carried;
  }

  claimed(delivery: string, route: WayIn, messages: Message[]): void {
    // What the agent says to the person's mail is as private as what it says to a typed prompt.
    if (messages.some(({ headers }) => headers.sender === "person" && !headers["in-reply-to"])) this.clear();
    (route === "entry" ? this.#latecomers : this.#carried.starters).push(delivery);
  }

  has(delivery: string): boolean {
    return this.#carried.starters.includes(delivery);
  }

  clear(): void {
    this.#carried.starters = [];
  }

  /**
   * Returns the deliveries whose askers may be given the closing words of the run that has just ended, and forgets the
   * others. If a second question has entered the run and is still open, the words could be for either, so nobody gets them.
   */
  runEnded({ queued, lastRequest, isOpen }: RunFacts): string[] {
    const { starters } = this.#carried;
    let audience = starters.filter((id) => id !== queued);
    if (lastRequest && audience.includes(lastRequest.sentIn)) audience = [lastRequest.delivery];
    if (this.#latecomers.splice(0).some(isOpen)) audience = [];
    this.#carried.starters = [...audience, ...starters.filter((id) => id === queued)];
    return audience;
  }
}
