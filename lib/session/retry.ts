// Sends the agent one line of our own: that it should go on after a failed run or after its background work, or that it should
// give the result of a question. `Retry` feeds the delivery queue as an inbox does, so the line waits until the agent can
// take mail, and is stored once.
import type { Claim, MailFilter, Offer, QueueHandle, Source, Tally } from "../delivery/source.ts";
import { part } from "../message/envelope.ts";
import { someOf } from "../message/text.ts";

export const MAX_RETRIES = 5;
/** How often we check while the line is due, since no event announces the end of the back-off. */
const CHECK_MS = 500;
const AFTER_FAILURE = "The last request failed. Go on with the mail above.";
const AFTER_WORK = "Your background work has ended. Go on with the question above.";

/** A request for the result of the questions that came in one delivery. `ids` are the ids that the agent was shown. */
export interface ResultRequest {
  delivery: string;
  ids: string[];
}

/** A request that has been sent `times` times in a row. `sentIn` is the id of the delivery in which the agent has it. */
export type SentRequest = ResultRequest & { sentIn: string; times: number };

function lineFor({ ids }: ResultRequest): string {
  const named = someOf(ids.map((id) => JSON.stringify(id)));
  return `Question ${named} has no answer yet. Say how it has ended. Your closing words go to its asker.`;
}

export class Retry implements Source {
  readonly #queue: QueueHandle;
  #attempts = 0;
  #reminders = 0;
  /** What the agent is to be told: one of the fixed lines, or a request for a result. */
  #next: string | ResultRequest = AFTER_FAILURE;
  #isDue = false;
  lastRequest?: SentRequest;

  constructor(queue: QueueHandle) {
    this.#queue = queue;
  }

  /** Schedules the line after a failed run. Returns false if the agent has been asked often enough. */
  schedule(): boolean {
    this.#next = AFTER_FAILURE;
    this.#isDue = ++this.#attempts <= MAX_RETRIES;
    return this.#isDue;
  }

  /**
   * Schedules the line after the agent's background work has ended, and returns whether the line is due. Reminders are
   * limited too, because each run that a reminder starts could start more background work.
   */
  remind(): boolean {
    this.#next = AFTER_WORK;
    this.#isDue ||= ++this.#reminders <= MAX_RETRIES;
    this.#queue.requestCheck();
    return this.#isDue;
  }

  /** Schedules a request for a result. Returns false if the same request has been sent often enough. */
  request(request: ResultRequest): boolean {
    if (this.#timesSent(request) >= MAX_RETRIES) return false;
    this.#next = request;
    this.#isDue = true;
    this.#queue.requestCheck();
    return true;
  }

  #timesSent({ delivery }: ResultRequest): number {
    return this.lastRequest?.delivery === delivery ? this.lastRequest.times : 0;
  }

  /** Resets the count of reminders. Call this when no question is open any more. */
  forgetReminders(): void {
    this.#reminders = 0;
  }

  get isDue(): boolean {
    return this.#isDue;
  }

  /** Whether the line that is due has the agent go on with its work, so that its last closing words are not final. */
  get goesOn(): boolean {
    return this.#isDue && typeof this.#next === "string";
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
      const next = this.#next;
      if (typeof next !== "string") this.lastRequest = { ...next, sentIn: record.id, times: this.#timesSent(next) + 1 };
      const release = (): void => {
        if (this.lastRequest?.sentIn === record.id) this.lastRequest.sentIn = "";
        this.#isDue = this.#attempts > 0 || this.#next !== AFTER_FAILURE;
      };
      return {
        text: part("session", typeof next === "string" ? next : lineFor(next), "").trimEnd(),
        claim: { record, names: ["the request to go on"], commit: () => {}, release },
      };
    };
    // If other mail went along with a request for a result, the closing words could be about that mail instead.
    return { claim, isAlone: typeof this.#next !== "string" };
  }

  async claims(): Promise<Claim[]> {
    return [];
  }

  tally(): Tally {
    return { waiting: 0 };
  }
}
