// The receiver's side of a question: when no reply will come, its sender is told how it ended.
import type { Clock } from "../delivery/clock.ts";
import type { DeliveryQueue } from "../delivery/queue.ts";
import type { Claim } from "../delivery/source.ts";
import type { Identity } from "../ledger/presence.ts";
import { sessionPart } from "../message/address.ts";
import type { Outcome } from "../message/message.ts";
import { scriptDeadline } from "../message/names.ts";
import { clip, oneLine, someOf } from "../message/text.ts";
import { type Correspondence, isQuestion, type Received } from "../post/correspondence.ts";
import { describeUntold, type Outbox } from "../post/outbox.ts";
import { isSameProcess, lifeOf } from "../store/owner.ts";
import type { CarriedState } from "./carried.ts";
import type { RunEnd } from "./events.ts";
import { MAX_RETRIES, Retry } from "./retry.ts";

interface Parts {
  self: Identity;
  outbox: Outbox;
  correspondence: Correspondence;
  queue: Pick<DeliveryQueue, "requestCheck" | "report" | "isExpecting" | "inFlightSince">;
  clock: Clock;
  carried: Pick<CarriedState, "starters" | "background">;
  backgroundSeconds: number;
  isBusy(): boolean;
  report(problem: string): void;
}

/** A program that stops a run to compact or redirect it starts the next at once. */
const RESUME_MS = 1500;
/** What the agent waits for can also end with no run, as when a child is aborted. */
const WAITING_MS = 1000;
/** A script that waits longer than the setting says is given the outcome this long before it gives up. */
const BEFORE_DEADLINE_MS = 10_000;
const LONGEST_BACKGROUND_MS = 86_400_000;

const READ = "The question is in its conversation, and no longer waits.";

export class Outcomes {
  readonly retry: Retry;
  readonly #parts: Parts;
  /** Questions whose outcome is being written, or cannot be. */
  readonly #ending = new Set<string>();
  #isMailRun = false;
  #lastRun?: RunEnd;
  /** The questions whose background work was going on when the last run ended. */
  readonly #waitedOnWork = new Set<string>();
  #cancelLater?: () => void;

  constructor(parts: Parts) {
    this.#parts = parts;
    this.retry = new Retry(parts.queue);
  }

  startsRun(deliveryId: string): void {
    this.#parts.carried.starters.push(deliveryId);
  }

  stored({ record, messages }: Claim): void {
    const run = this.#lastRun;
    this.#isMailRun ||= this.#parts.carried.starters.includes(record.id);
    // A receipt can come after its run has ended.
    if (run && !this.#parts.isBusy() && messages?.().some(isQuestion))
      this.#whenIdle(WAITING_MS, () => this.#finish(run));
  }

  userPrompted(): void {
    this.#parts.carried.starters = [];
    this.#isMailRun = false;
    this.retry.cancel();
  }

  /** All that the agent now has running in the background, as labels by id. */
  backgroundIs(tasks: Record<string, string>): void {
    const { carried, clock } = this.#parts;
    const known = carried.background;
    carried.background = Object.entries(tasks).map(
      ([id, label]) => known.find((task) => task.id === id) ?? { id, label, since: clock.date() },
    );
  }

  /** The labels of the background work for which a question stays open. */
  awaitedWork(): string[] {
    return this.#parts.carried.background.length > 0 ? this.#open().flatMap((question) => this.#workOf(question)) : [];
  }

  async runEnded(run: RunEnd): Promise<void> {
    const { ending, cause = "no cause was given" } = run;
    const wasMailRun = this.#isMailRun;
    this.#isMailRun = false;
    this.#lastRun = ending === "completed" ? run : undefined;
    this.#waitedOnWork.clear();
    this.#cancelLater?.();
    if (ending === "error" && wasMailRun && this.retry.schedule()) return;
    this.retry.cancel();
    if (ending === "completed") return this.#finish(run, this.#parts.clock.now());
    if (ending === "aborted") return this.failAll("The user stopped its run.");
    if (ending === "interrupted")
      return this.#whenIdle(RESUME_MS, () => this.failAll("Another program stopped its run."));
    return this.failAll(
      `Its run failed${wasMailRun ? ` ${MAX_RETRIES + 1} times` : ""}: ${clip(oneLine(cause), 300)}.`,
    );
  }

  /** A process that ran this session before has died, and took its run with it. */
  failInherited(): Promise<void> {
    return this.failAll("It was restarted before it answered.", ({ owner }) => !!owner && lifeOf(owner) === "dead");
  }

  async failAll(cause: string, only = (_: Received): boolean => true): Promise<void> {
    const questions = this.#open().filter(only);
    await Promise.all(questions.map((question) => this.#end(question, "failed", `${cause} ${READ}`)));
  }

  /** Without those that another window on this session has. */
  #open(): Received[] {
    const { correspondence, self } = this.#parts;
    const isOurs = ({ owner }: Received): boolean =>
      !owner || isSameProcess(owner, self.owner) || lifeOf(owner) !== "alive";
    return correspondence.openQuestions().filter((question) => !this.#ending.has(question.key) && isOurs(question));
  }

  #workOf(question: Received): string[] {
    return this.#parts.carried.background.filter(({ since }) => since >= question.claimedAt).map(({ label }) => label);
  }

  #hasWaitedEnough({ headers }: Received, endedAt: number): boolean {
    const { clock, backgroundSeconds } = this.#parts;
    const waitedMs = clock.now() - endedAt;
    const isAwaited = clock.date() < scriptDeadline(sessionPart(headers["reply-to"])) - BEFORE_DEADLINE_MS;
    return waitedMs >= (isAwaited ? LONGEST_BACKGROUND_MS : backgroundSeconds * 1000);
  }

  /**
   * An agent has not finished with a question while it waits for a child, for an answer to something that it has asked
   * since, or for a while, for what it has started in the background since.
   */
  async #finish(run: RunEnd, endedAt = -Infinity): Promise<void> {
    const { correspondence, queue, carried } = this.#parts;
    const open = this.#open();
    const awaited = open.length > 0 ? correspondence.awaited() : [];
    const isFinished = (question: Received): boolean => {
      if (queue.isExpecting() || awaited.some(({ at }) => at >= Math.min(question.at, question.claimedAt)))
        return false;
      if (this.#workOf(question).length > 0) {
        this.#waitedOnWork.add(question.key);
        return this.#hasWaitedEnough(question, endedAt);
      }
      // Its work has ended, and the agent has not taken that up by itself.
      return !(this.#waitedOnWork.delete(question.key) && this.retry.remind());
    };
    const finished = open.filter(isFinished).filter(() => !this.retry.isDue);
    if (finished.length < open.length) this.#whenIdle(WAITING_MS, () => this.#finish(run, endedAt));
    const said = run.lastText?.trim();
    const ends = finished.map((question) => {
      const work = this.#workOf(question);
      const note =
        work.length > 0 ? `\n\n(Still running, so this may not be its final word: ${clip(someOf(work), 200)}.)` : "";
      return said && carried.starters.includes(question.delivery ?? "")
        ? this.#end(question, "finished", said + note, true)
        : this.#end(question, "finished", `It ended its run without a reply. ${READ}${note}`);
    });
    if (finished.length === open.length && queue.inFlightSince() === undefined) {
      carried.starters = [];
      this.retry.forgetReminders();
    }
    await Promise.all(ends);
  }

  /** The end of any further run cancels it. */
  #whenIdle(ms: number, task: () => Promise<void>): void {
    const { clock, isBusy, queue } = this.#parts;
    this.#cancelLater?.();
    this.#cancelLater = clock.after(ms, () => {
      if (isBusy() || queue.inFlightSince() !== undefined) this.#whenIdle(ms, task);
      else void task();
    });
  }

  async #end(question: Received, outcome: Outcome, text: string, isClosingWords = false): Promise<void> {
    this.#ending.add(question.key);
    try {
      await this.#parts.outbox.sendOutcome(question, outcome, text, { isFromRun: true, isClosingWords });
      this.#ending.delete(question.key);
    } catch (error) {
      this.#parts.report(describeUntold(question.name, error));
    }
  }
}
