// The receiver's side of a question: when no reply will come, its sender is told how it ended.
import type { Clock } from "../../delivery/clock.ts";
import type { DeliveryQueue } from "../../delivery/queue.ts";
import type { Claim } from "../../delivery/source.ts";
import type { Outcome } from "../../message/message.ts";
import { clip, oneLine } from "../../message/text.ts";
import { isSameProcess } from "../../store/owner.ts";
import type { RunEnd } from "../events.ts";
import { MAX_RETRIES, Retry } from "../receiving/retry.ts";
import type { Correspondence, Received } from "./correspondence.ts";
import { describeUntold, type Outbox } from "./outbox.ts";
import type { Identity } from "./presence.ts";

interface Parts {
  self: Identity;
  outbox: Outbox;
  correspondence: Correspondence;
  queue: Pick<DeliveryQueue, "requestCheck" | "report" | "isExpecting" | "inFlightSince">;
  clock: Clock;
  /** The deliveries that have started a run since the user last typed. */
  starters: string[];
  isBusy(): boolean;
  report(problem: string): void;
}

/** A program that stops a run to compact or redirect it starts the next at once. */
const RESUME_MS = 1500;
/** What the agent waits for can also end with no run, as when a child is aborted. */
const WAITING_MS = 1000;

const READ = "The question is in its conversation, and no longer waits.";

export class Outcomes {
  readonly retry: Retry;
  readonly #parts: Parts;
  /** Questions whose outcome is being written, or cannot be. */
  readonly #ending = new Set<string>();
  #isMailRun = false;
  #cancelLater?: () => void;

  constructor(parts: Parts) {
    this.#parts = parts;
    this.retry = new Retry(parts.queue);
  }

  startsRun(deliveryId: string): void {
    this.#parts.starters.push(deliveryId);
  }

  stored({ record }: Claim): void {
    this.#isMailRun ||= this.#parts.starters.includes(record.id);
  }

  userPrompted(): void {
    this.#parts.starters.length = 0;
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
    const { owner } = this.#parts.self;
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
    return this.#parts.correspondence.openQuestions().filter(({ key }) => !this.#ending.has(key));
  }

  /** An agent that waits for a child, or for an answer to something that it has asked since, has not finished. */
  async #finish(run: RunEnd): Promise<void> {
    const { correspondence, queue } = this.#parts;
    const open = this.#open();
    const awaited = open.length > 0 ? correspondence.awaited() : [];
    const finished = open.filter((question) => !queue.isExpecting() && !awaited.some(({ at }) => at >= question.at));
    if (finished.length < open.length) this.#whenIdle(WAITING_MS, () => this.#finish(run));
    const text = run.lastText?.trim();
    const ends = finished.map((question) =>
      text && this.#parts.starters.includes(question.delivery ?? "")
        ? this.#end(question, "finished", text, true)
        : this.#end(question, "finished", `It ended its run without a reply. ${READ}`),
    );
    if (finished.length === open.length) this.#parts.starters.length = 0;
    await Promise.all(ends);
  }

  /** The end of any further run cancels it. */
  #whenIdle(ms: number, task: () => Promise<void>): void {
    this.#cancelLater = this.#parts.clock.after(ms, () => {
      const { isBusy, queue } = this.#parts;
      if (isBusy() || queue.inFlightSince() !== undefined) this.#whenIdle(ms, task);
      else void task();
    });
  }

  async #end(question: Received, outcome: Outcome, text: string, isLastWords = false): Promise<void> {
    this.#ending.add(question.key);
    try {
      await this.#parts.outbox.sendOutcome(question, outcome, text, { isLastWords });
      this.#ending.delete(question.key);
    } catch (error) {
      this.#parts.report(describeUntold(question.name, error));
    }
  }
}
