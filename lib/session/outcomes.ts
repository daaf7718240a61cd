// The receiver's side of a question: when no reply will come, its sender is told how it ended.

import type { Clock } from "../delivery/clock.ts";
import type { DeliveryQueue } from "../delivery/queue.ts";
import type { Claim } from "../delivery/source.ts";
import { keyOf } from "../ledger/entry.ts";
import type { StoredMail } from "../ledger/fold.ts";
import { wordsOfMail } from "../ledger/missing.ts";
import { sessionPart } from "../message/address.ts";
import type { Outcome } from "../message/message.ts";
import { isNote, isQuestion } from "../message/message.ts";
import { scriptDeadline } from "../message/names.ts";
import { clip, oneLine, someOf } from "../message/text.ts";
import type { OutcomeOptions } from "../post/outbox.ts";
import { describeUntold, type Outbox } from "../post/outbox.ts";
import { isSameProcess, lifeOf } from "../store/owner.ts";
import type { CarriedState } from "./carried.ts";
import type { RunEnd } from "./events.ts";
import { MAX_RETRIES, Retry } from "./retry.ts";

type Queue = Pick<DeliveryQueue, "requestCheck" | "report" | "isExpecting" | "inFlightSince">;

/** A program that stops a run to compact or redirect it starts the next at once. */
const RESUME_MS = 1500;
/** What the agent waits for can also end with no run, as when a child is aborted. */
const WAITING_MS = 1000;
/** A script that waits longer than the setting says is given the outcome this long before it gives up. */
const BEFORE_DEADLINE_MS = 10_000;
const LONGEST_BACKGROUND_MS = 86_400_000;

const READ = "The question is in its conversation, and no longer waits.";
const WITHHELD =
  "Its run has ended. Its closing words were for its own user, so what it sent is all. Ask again if you need more.";

const claimedAtOf = ({ stored }: StoredMail): number => stored.claimedAt ?? stored.at;

export class Outcomes {
  readonly retry: Retry;
  readonly #outbox: Outbox;
  readonly #queue: Queue;
  readonly #clock: Clock;
  readonly #carried: CarriedState;
  readonly #isBusy: () => boolean;
  /** Questions whose outcome is being written, or cannot be. */
  readonly #ending = new Set<string>();
  #isMailRun = false;
  #lastRun?: RunEnd;
  /** The questions whose background work was going on when the last run ended. */
  readonly #waitedOnWork = new Set<string>();
  /** What the agent said when it had only a note from a peer to go on. If that note was the answer, this is its result. */
  readonly #earlierWords = new Set<string>();
  #cancelLater?: () => void;

  constructor(outbox: Outbox, queue: Queue, clock: Clock, carried: CarriedState, isBusy: () => boolean) {
    this.#outbox = outbox;
    this.#queue = queue;
    this.#clock = clock;
    this.#carried = carried;
    this.#isBusy = isBusy;
    this.retry = new Retry(queue);
  }

  startsRun(deliveryId: string): void {
    this.#carried.starters.push(deliveryId);
  }

  stored({ record, messages }: Claim): void {
    const run = this.#lastRun;
    this.#isMailRun ||= this.#carried.starters.includes(record.id);
    // A receipt can come after its run has ended.
    if (run && !this.#isBusy() && messages?.().some(isQuestion)) this.#whenIdle(WAITING_MS, () => this.#finish(run));
  }

  userPrompted(): void {
    this.#carried.starters = [];
    this.#isMailRun = false;
    this.#earlierWords.clear();
    this.retry.cancel();
  }

  /** All that the agent now has running in the background, as labels by id. */
  backgroundIs(tasks: Record<string, string>): void {
    const carried = this.#carried;
    const known = carried.background;
    carried.background = Object.entries(tasks).map(
      ([id, label]) => known.find((task) => task.id === id) ?? { id, label, since: this.#clock.date() },
    );
  }

  /** The labels of the background work for which a question stays open. */
  awaitedWork(): string[] {
    return this.#carried.background.length > 0 ? this.#open().flatMap((question) => this.#workOf(question)) : [];
  }

  /** Whether an open question waits for background work or a child. A second task would then be given the first one's result. */
  isOccupied(): boolean {
    const open = this.#open();
    if (open.some(({ stored }) => this.#waitedOnWork.has(keyOf(stored)))) return true;
    return open.length > 0 && (this.retry.isDue || this.#queue.isExpecting());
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
    if (ending === "completed") return this.#finish(run, this.#clock.now());
    if (ending === "aborted") return this.failAll("The user stopped its run.");
    if (ending === "interrupted")
      return this.#whenIdle(RESUME_MS, () => this.failAll("Another program stopped its run."));
    return this.failAll(
      `Its run failed${wasMailRun ? ` ${MAX_RETRIES + 1} times` : ""}: ${clip(oneLine(cause), 300)}.`,
    );
  }

  /** A process that ran this session before has died, and took its run with it. */
  failInherited(): Promise<void> {
    return this.failAll(
      "It was restarted before it answered.",
      ({ stored: { owner } }) => !!owner && lifeOf(owner) === "dead",
    );
  }

  async failAll(cause: string, only = (_: StoredMail): boolean => true): Promise<void> {
    const questions = this.#open().filter(only);
    await Promise.all(questions.map((question) => this.#end(question, "failed", `${cause} ${READ}`)));
  }

  /** The open questions, without those that another window on this session has. */
  #open(): StoredMail[] {
    const { correspondence, self } = this.#outbox;
    const isOurs = ({ stored: { owner } }: StoredMail): boolean =>
      !owner || isSameProcess(owner, self.owner) || lifeOf(owner) !== "alive";
    return correspondence
      .openQuestions()
      .filter((question) => !this.#ending.has(keyOf(question.stored)) && isOurs(question));
  }

  #workOf(question: StoredMail): string[] {
    return this.#carried.background.filter(({ since }) => since >= claimedAtOf(question)).map(({ label }) => label);
  }

  #hasWaitedEnough({ headers }: StoredMail, endedAt: number): boolean {
    const clock = this.#clock;
    const { backgroundSeconds } = this.#outbox.home.settings;
    const waitedMs = clock.now() - endedAt;
    const isAwaited = clock.date() < scriptDeadline(sessionPart(headers["reply-to"])) - BEFORE_DEADLINE_MS;
    return waitedMs >= (isAwaited ? LONGEST_BACKGROUND_MS : backgroundSeconds * 1000);
  }

  /**
   * An agent has not finished with a question while it waits for a child, for an answer to something that it has asked
   * since, or for a while, for what it has started in the background since.
   */
  async #finish(run: RunEnd, endedAt = -Infinity): Promise<void> {
    const { correspondence } = this.#outbox;
    const queue = this.#queue;
    const carried = this.#carried;
    const open = this.#open();
    const awaited = open.length > 0 ? correspondence.awaited() : [];
    const isFinished = (question: StoredMail): boolean => {
      if (queue.isExpecting() || awaited.some(({ at }) => at >= claimedAtOf(question))) return false;
      if (this.#workOf(question).length > 0) {
        this.#waitedOnWork.add(keyOf(question.stored));
        return this.#hasWaitedEnough(question, endedAt);
      }
      // The background work has ended, and the agent has not taken that up by itself.
      return !(this.#waitedOnWork.delete(keyOf(question.stored)) && this.retry.remind());
    };
    const finished = open.filter(isFinished).filter(() => !this.retry.isDue);
    if (finished.length < open.length) this.#whenIdle(WAITING_MS, () => this.#finish(run, endedAt));
    const last = run.lastText?.trim() ?? "";
    const hasNoteOnly = awaited.some(({ replies }) => replies.some((reply) => isNote(reply) && reply.stored));
    if (hasNoteOnly) this.#earlierWords.add(last);
    const said = [...new Set([...this.#earlierWords, last])].filter(Boolean).join("\n\n");
    const ends = finished.map((question) => this.#endFinished(question, said));
    if (finished.length === open.length) this.#earlierWords.clear();
    if (finished.length === open.length && queue.inFlightSince() === undefined) {
      carried.starters = [];
      this.retry.forgetReminders();
    }
    await Promise.all(ends);
  }

  /** Sends the closing words, unless they are not for the asker or only repeat a note that it has had. */
  #endFinished(question: StoredMail, closingWords: string): Promise<void> {
    const said = this.#carried.starters.includes(question.stored.delivery ?? "") ? closingWords : "";
    const work = this.#workOf(question);
    const caveat =
      work.length > 0 ? `\n\n(Still running, so this may not be its final word: ${clip(someOf(work), 200)}.)` : "";
    const notes = question.replies.filter(isNote).map((note) => wordsOfMail(this.#outbox.home, note)?.trim());
    if (said && !notes.includes(said)) return this.#end(question, "finished", said + caveat, { isClosingWords: true });
    if (notes.length === 0)
      return this.#end(question, "finished", `It ended its run without a reply. ${READ}${caveat}`);
    // If closing words are kept from the asker, it may still be waiting for a result, and so it is woken.
    const isLow = !closingWords || notes.includes(closingWords);
    const text = isLow ? "What it sent was its answer." : WITHHELD;
    return this.#end(question, "finished", text + caveat, { notesWereAnswer: true, isLow });
  }

  /** The end of any further run cancels the task. */
  #whenIdle(ms: number, task: () => Promise<void>): void {
    this.#cancelLater?.();
    this.#cancelLater = this.#clock.after(ms, () => {
      if (this.#isBusy() || this.#queue.inFlightSince() !== undefined) this.#whenIdle(ms, task);
      else void task();
    });
  }

  async #end(question: StoredMail, outcome: Outcome, text: string, kind: OutcomeOptions = {}): Promise<void> {
    this.#ending.add(keyOf(question.stored));
    try {
      await this.#outbox.sendOutcome(question, outcome, text, { isFromRun: true, ...kind });
      this.#ending.delete(keyOf(question.stored));
      this.#queue.requestCheck();
    } catch (error) {
      this.#outbox.home.report(describeUntold(question.name, error));
    }
  }
}
