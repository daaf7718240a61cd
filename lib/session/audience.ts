// Works out whom an agent's closing words are for. They go only to the askers whose question the agent was last given to
// work on, because anything else that the agent says may be private.

import type { WayIn } from "../delivery/source.ts";
import type { Message } from "../message/message.ts";
import type { CarriedState } from "./carried.ts";
import type { SentRequest } from "./retry.ts";

export interface RunFacts {
  /** The deliveries that still wait in the agent's own queue, and so had no part in the run. */
  queued: string[];
  lastRequest?: SentRequest;
  /** Whether a question that came in this delivery is still open. */
  isOpen(delivery: string): boolean;
}

/** Whether the user has written a message, other than in answer to the agent's own question. */
function isUsersPrompt({ headers }: Message): boolean {
  return headers.sender === "person" && !headers["in-reply-to"];
}

export class Audience {
  /**
   * The closing words of runs in which the agent had only a note from a peer to go on. If the note turns out to be the
   * peer's whole answer, these words are the agent's result. They are forgotten when the audience changes.
   */
  readonly earlierWords = new Set<string>();
  readonly #carried: CarriedState;
  /** The deliveries that have entered the current run after its start. */
  readonly #latecomers: string[] = [];

  constructor(carried: CarriedState) {
    this.#carried = carried;
  }

  /** Notes a delivery. What the agent says to the user's mail is as private as what it says to a typed prompt. */
  claimed(delivery: string, route: WayIn, messages: Message[]): void {
    const hasUsers = messages.some(isUsersPrompt);
    const questions = messages.filter(({ isQuestion }) => isQuestion);
    if (hasUsers || (route !== "entry" && questions.length > 0)) this.clear();
    if (route === "entry") this.#latecomers.push(delivery);
    else if (!hasUsers || questions.every(isUsersPrompt)) this.#carried.starters.push(delivery);
  }

  has(delivery: string): boolean {
    return this.#carried.starters.includes(delivery);
  }

  clear(): void {
    this.#carried.starters = [];
    this.earlierWords.clear();
  }

  /**
   * Returns the deliveries whose askers may be given the closing words of the run that has just ended. If a second question
   * has entered the run and is still open, the words could be for either question, so nobody gets them.
   */
  runEnded({ queued, lastRequest, isOpen }: RunFacts): string[] {
    const { starters } = this.#carried;
    const taken = starters.filter((id) => !queued.includes(id));
    const isUnclear = this.#latecomers.splice(0).some(isOpen);
    const requested = lastRequest && taken.includes(lastRequest.sentIn) ? [lastRequest.delivery] : undefined;
    const audience = isUnclear ? [] : (requested ?? taken);
    if (audience !== taken) this.clear();
    this.#carried.starters = [...audience, ...starters.filter((id) => queued.includes(id))];
    return audience;
  }
}
