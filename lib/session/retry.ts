// Sends the agent one line that asks it to go on: after a run that mail started has failed, or when a question needs
// one more run. `Retry` is a source like any other, so the line waits out the queue's back-off, goes along with waiting
// mail, and is stored once.
import type { Claim, MailFilter, Offer, QueueHandle, Source, Tally } from "../delivery/source.ts";
import { part } from "../message/envelope.ts";

export const MAX_RETRIES = 5;
/** How often we check while the line is due, since no event announces the end of the back-off. */
const CHECK_MS = 500;
const AFTER_FAILURE = "The last request failed. Go on with the mail above.";
const REMINDERS = {
  "after work": "Your background work has ended. Go on with the question above.",
  "after user":
    "The asker of the question above still waits. Say how it has ended. Your closing words go to that asker.",
};
const NAME = "the request to go on";

export function isRetry({ names }: Claim): boolean {
  return names.includes(NAME);
}

export class Retry implements Source {
  readonly #queue: QueueHandle;
  #attempts = 0;
  #reminders = 0;
  #line = AFTER_FAILURE;
  #isDue = false;

  constructor(queue: QueueHandle) {
    this.#queue = queue;
  }

  /** Schedules the line after a failed run. Returns false if the agent has been asked often enough. */
  schedule(): boolean {
    this.#line = AFTER_FAILURE;
    this.#isDue = ++this.#attempts <= MAX_RETRIES;
    return this.#isDue;
  }

  /**
   * Schedules a line that reminds the agent of an open question, and returns whether the line is due. Reminders are
   * limited too, because each run that a reminder starts could start more background work.
   */
  remind(when: keyof typeof REMINDERS): boolean {
    this.#line = REMINDERS[when];
    this.#isDue ||= ++this.#reminders <= MAX_RETRIES;
    this.#queue.requestCheck();
    return this.#isDue;
  }

  /** Resets the count of reminders. Call this when no question is open any more. */
  forgetReminders(): void {
    this.#reminders = 0;
  }

  get isDue(): boolean {
    return this.#isDue;
  }

  cancel(): void {
    this.#attempts = 0;
    this.#isDue = false;
  }

  async check(filter: MailFilter): Promise<Offer | undefined> {
    if (this.#isDue) this.#queue.requestCheck(CHECK_MS);
    if (!this.#isDue || filter !== "all") return undefined;
    const claim: Offer["claim"] = (record) => {
      this.#isDue = false;
      const release = (): void => {
        this.#isDue = this.#attempts > 0 || this.#line !== AFTER_FAILURE;
      };
      return {
        text: part("session", this.#line, "").trimEnd(),
        claim: { record, names: [NAME], commit: () => {}, release },
      };
    };
    return { claim };
  }

  async claims(): Promise<Claim[]> {
    return [];
  }

  tally(): Tally {
    return { waiting: 0 };
  }
}
