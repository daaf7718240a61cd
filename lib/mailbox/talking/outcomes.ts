// The receiver's side of a question: when no reply will come, its sender is told how it ended.
import type { Clock } from "../../delivery/clock.ts";
import type { RunEnding } from "../../delivery/pause.ts";
import type { Claim } from "../../delivery/source.ts";
import type { Outcome } from "../../message/message.ts";
import { causeOf, clip, oneLine } from "../../message/text.ts";
import { isSameProcess } from "../../store/owner.ts";
import type { Mailbox } from "../mailbox.ts";
import { MAX_RETRIES, Retry } from "../receiving/retry.ts";
import type { Received } from "./correspondence.ts";

export interface RunEnd {
  ending: RunEnding;
  /** The last thing that the agent said. */
  lastText?: string;
  /** Why it failed. */
  cause?: string;
  hasQueuedInput?: boolean;
  /** For a host that keeps no memory between events: mail started what has now ended. */
  wasStartedByMail?: boolean;
}

/** A program that stops a run to compact or redirect it starts the next at once. */
const RESUME_MS = 1500;
/** What the agent waits for can also end with no run, as when a child is aborted. */
const WAITING_MS = 1000;

const READ = "The question is in its conversation, and no longer waits.";

export function describeUntold(name: string, error: unknown): string {
  return `Cannot tell the sender of ${oneLine(name)} how it ended (${causeOf(error)}). Tell them yourself, or they may go on waiting.`;
}

export class Outcomes {
  readonly retry: Retry;
  readonly #mailbox: Mailbox;
  readonly #clock: Clock;
  /** The deliveries that have started a run since the user last typed. */
  readonly #starters = new Set<string>();
  /** Questions whose outcome is being written, or cannot be. */
  readonly #ending = new Set<string>();
  #isMailRun = false;
  #cancelLater?: () => void;

  constructor(mailbox: Mailbox, clock: Clock) {
    this.#mailbox = mailbox;
    this.#clock = clock;
    this.retry = new Retry(mailbox.queue);
  }

  startsRun(deliveryId: string): void {
    this.#starters.add(deliveryId);
  }

  stored({ record }: Claim): void {
    this.#isMailRun ||= this.#starters.has(record.id);
  }

  userPrompted(): void {
    this.#starters.clear();
    this.#isMailRun = false;
    this.retry.cancel();
  }

  async runEnded(run: RunEnd): Promise<void> {
    const { ending, cause = "no cause was given" } = run;
    const wasMailRun = this.#isMailRun;
    this.#isMailRun = false;
    this.#cancelLater?.();
    if (ending === "error" && wasMailRun && this.retry.schedule()) return;
    this.retry.cancel();
    if (ending === "completed") return this.#finish(run);
    if (ending === "aborted") return this.failAll("The user stopped its run.");
    if (ending === "interrupted")
      return this.#whenIdle(RESUME_MS, () => this.failAll("Another program stopped its run."));
    return this.failAll(
      `Its run failed${wasMailRun ? ` ${MAX_RETRIES + 1} times` : ""}: ${clip(oneLine(cause), 300)}.`,
    );
  }

  /** A process that ran this session before has died, and took its run with it. */
  failInherited(): Promise<void> {
    const { owner } = this.#mailbox.host.identity();
    return this.failAll(
      "It was restarted before it answered.",
      (question) => !!question.owner && !isSameProcess(question.owner, owner),
    );
  }

  async failAll(cause: string, only = (_: Received): boolean => true): Promise<void> {
    await Promise.all(
      this.#open()
        .filter(only)
        .map((question) => this.#end(question, "failed", `${cause} ${READ}`)),
    );
  }

  #open(): Received[] {
    return this.#mailbox.correspondence.openQuestions().filter(({ key }) => !this.#ending.has(key));
  }

  /** An agent that waits for a child, or for an answer to something that it has asked since, has not finished. */
  async #finish(run: RunEnd): Promise<void> {
    const { correspondence, queue } = this.#mailbox;
    const open = this.#open();
    const awaited = open.length > 0 ? correspondence.awaited() : [];
    const finished = open.filter((question) => !queue.isExpecting() && !awaited.some(({ at }) => at >= question.at));
    if (finished.length < open.length) this.#whenIdle(WAITING_MS, () => this.#finish(run));
    const text = run.lastText?.trim();
    const ends = finished.map((question) =>
      text && (run.wasStartedByMail || this.#starters.has(question.delivery ?? ""))
        ? this.#end(question, "finished", text, true)
        : this.#end(question, "finished", `It ended its run without a reply. ${READ}`),
    );
    if (finished.length === open.length) this.#starters.clear();
    await Promise.all(ends);
  }

  /** The end of any further run cancels it. */
  #whenIdle(ms: number, task: () => Promise<void>): void {
    this.#cancelLater = this.#clock.after(ms, () => {
      const { host, queue } = this.#mailbox;
      if (host.agent?.isBusy() || queue.inFlightSince() !== undefined) this.#whenIdle(ms, task);
      else void task();
    });
  }

  async #end(question: Received, outcome: Outcome, text: string, isLastWords = false): Promise<void> {
    this.#ending.add(question.key);
    try {
      await this.#mailbox.outbox.sendOutcome(question, outcome, text, { isLastWords });
      this.#ending.delete(question.key);
    } catch (error) {
      this.#mailbox.host.report(describeUntold(question.name, error));
    }
  }
}
