// The receiver's side of a question. When no reply will come, the asker is sent an outcome, which says how the question
// ended.

import type { Clock } from "../delivery/clock.ts";
import type { DeliveryQueue } from "../delivery/queue.ts";
import type { Claim } from "../delivery/source.ts";
import { keyOf } from "../ledger/entry.ts";
import type { StoredMail } from "../ledger/fold.ts";
import { wordsOfMail } from "../ledger/missing.ts";
import { sessionPart } from "../message/address.ts";
import { replyIdOf } from "../message/id.ts";
import type { Outcome } from "../message/message.ts";
import { isNote, isQuestion } from "../message/message.ts";
import { scriptDeadline } from "../message/names.ts";
import { clip, oneLine, someOf } from "../message/text.ts";
import type { OutcomeOptions } from "../post/outbox.ts";
import { describeUntold, type Outbox } from "../post/outbox.ts";
import { isSameProcess, lifeOf } from "../store/owner.ts";
import { Audience } from "./audience.ts";
import type { CarriedState } from "./carried.ts";
import type { RunEnd } from "./events.ts";
import { MAX_RETRIES, Retry } from "./retry.ts";

type Queue = Pick<DeliveryQueue, "requestCheck" | "report" | "isExpecting" | "inFlightSince">;

/** `audience` has the deliveries whose askers may be given the run's closing words. */
type EndedRun = RunEnd & { audience: string[] };

/** A program that stops a run to compact or redirect it starts the next run within this time. */
const RESUME_MS = 1500;
/**
 * How often we look again at a question whose agent is waiting for something. Such a wait can end without starting a run,
 * for example when a child session is aborted.
 */
const WAITING_MS = 1000;
/**
 * If a script waits for longer than the `backgroundSeconds` setting, the script gets the outcome this long before it
 * would give up.
 */
const BEFORE_DEADLINE_MS = 10_000;
const LONGEST_BACKGROUND_MS = 86_400_000;

const READ = "The question is in its conversation, and no longer waits.";
const WITHHELD =
  "Its run has ended. Its closing words were for its own user, so what it sent is all. Ask again if you need more.";

const claimedAtOf = ({ stored }: StoredMail): number => stored.claimedAt ?? stored.at;

export class Outcomes {
  readonly retry: Retry;
  readonly audience: Audience;
  readonly #outbox: Outbox;
  readonly #queue: Queue;
  readonly #clock: Clock;
  readonly #carried: CarriedState;
  readonly #isBusy: () => boolean;
  /** The questions whose outcome is being written, or could not be written. */
  readonly #ending = new Set<string>();
  #isMailRun = false;
  #lastRun?: EndedRun;
  /** The questions whose background work was going on when the last run ended. */
  readonly #waitedOnWork = new Set<string>();
  #cancelLater?: () => void;

  constructor(outbox: Outbox, queue: Queue, clock: Clock, carried: CarriedState, isBusy: () => boolean) {
    this.#outbox = outbox;
    this.#queue = queue;
    this.#clock = clock;
    this.#carried = carried;
    this.#isBusy = isBusy;
    this.retry = new Retry(queue);
    this.audience = new Audience(carried);
  }

  stored({ record, messages }: Claim): void {
    const run = this.#lastRun;
    this.#isMailRun ||= this.audience.has(record.id);
    // A receipt can come after its run has ended.
    if (run && !this.#isBusy() && messages?.().some(isQuestion)) this.#whenIdle(WAITING_MS, () => this.#finish(run));
  }

  userPrompted(): void {
    this.audience.clear();
    this.#isMailRun = false;
    this.retry.cancel();
  }

  /** Records everything that the agent now has running in the background. `tasks` has a label for each id. */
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

  /**
   * Whether an open question waits for background work, a child session or a retry. If the session took a second task
   * then, that task's asker would be given the result of the first.
   */
  isOccupied(): boolean {
    const open = this.#open();
    if (open.some(({ stored }) => this.#waitedOnWork.has(keyOf(stored)))) return true;
    return open.length > 0 && (this.retry.isDue || this.#queue.isExpecting());
  }

  /** `queued` has the deliveries that still wait in the agent's own queue. */
  async runEnded(end: RunEnd, queued: string[]): Promise<void> {
    const isOpen = (delivery: string): boolean => this.#open().some(({ stored }) => stored.delivery === delivery);
    const run = { ...end, audience: this.audience.runEnded({ queued, lastRequest: this.retry.lastRequest, isOpen }) };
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

  /** Fails the open questions that an earlier process of this session had stored, if that process has died. */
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

  /** The session's open questions, except those that another window on the same session has stored. */
  #open(): StoredMail[] {
    const { correspondence, self } = this.#outbox;
    const isOurs = ({ stored: { owner } }: StoredMail): boolean =>
      !owner || isSameProcess(owner, self.owner) || lifeOf(owner) !== "alive";
    return correspondence
      .openQuestions()
      .filter((question) => !this.#ending.has(keyOf(question.stored)) && isOurs(question));
  }

  /**
   * Asks the agent for the result of a question that the closing words of a run were not meant for. Returns whether the
   * question is to stay open for that result.
   */
  #asksForResult({ stored: { delivery = "" }, headers }: StoredMail, run: EndedRun): boolean {
    if (run.audience.includes(delivery) || headers.priority === "low" || run.canContinue === false) return false;
    if (this.retry.isDue || this.#queue.inFlightSince() !== undefined) return true;
    const asked = this.#open().filter(({ stored }) => stored.delivery === delivery);
    return this.retry.request({ delivery, ids: asked.map((question) => replyIdOf(question, delivery)) });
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
   * Ends the open questions that the agent has finished with. The agent has not finished with a question while it waits
   * for a child session, or for the answer to something that it has asked since the question came. Background work that
   * it has started since then also keeps the question open, but only for a limited time.
   */
  async #finish(run: EndedRun, endedAt = -Infinity): Promise<void> {
    const { correspondence } = this.#outbox;
    const queue = this.#queue;
    const open = this.#open();
    const awaited = open.length > 0 ? correspondence.awaited() : [];
    const isFinished = (question: StoredMail): boolean => {
      if (queue.isExpecting() || awaited.some(({ at }) => at >= claimedAtOf(question))) return false;
      if (this.#workOf(question).length > 0) {
        this.#waitedOnWork.add(keyOf(question.stored));
        return this.#hasWaitedEnough(question, endedAt) && !this.#asksForResult(question, run);
      }
      // If the question's background work has ended, and the agent has not woken by itself, we remind the agent instead of
      // ending the question.
      if (this.#waitedOnWork.delete(keyOf(question.stored))) return !this.retry.remind();
      return !this.#asksForResult(question, run);
    };
    const finished = open.filter(isFinished).filter(() => !this.retry.goesOn);
    if (finished.length < open.length) this.#whenIdle(WAITING_MS, () => this.#finish(run, endedAt));
    const last = run.lastText?.trim() ?? "";
    const hasNoteOnly = awaited.some(({ replies }) => replies.some((reply) => isNote(reply) && reply.stored));
    const { earlierWords } = this.audience;
    const isForAsker = open.some(
      ({ stored: { delivery = "" } }) => run.audience.includes(delivery) && this.audience.has(delivery),
    );
    if (hasNoteOnly && isForAsker) earlierWords.add(last);
    const said = [...new Set([...earlierWords, last])].filter(Boolean).join("\n\n");
    const ends = finished.map((question) => this.#endFinished(question, said, run));
    if (finished.length === open.length) earlierWords.clear();
    if (finished.length === open.length && queue.inFlightSince() === undefined) {
      this.audience.clear();
      this.retry.forgetReminders();
    }
    await Promise.all(ends);
  }

  /**
   * Ends a question as `finished`. The outcome has the agent's closing words, unless those were not meant for the asker,
   * or only repeat a note that the asker has had.
   */
  #endFinished(question: StoredMail, closingWords: string, { audience }: EndedRun): Promise<void> {
    const said = audience.includes(question.stored.delivery ?? "") ? closingWords : "";
    const work = this.#workOf(question);
    const caveat =
      work.length > 0 ? `\n\n(Still running, so this may not be its final word: ${clip(someOf(work), 200)}.)` : "";
    const notes = question.replies.filter(isNote).map((note) => wordsOfMail(this.#outbox.home, note)?.trim());
    if (said && !notes.includes(said)) return this.#end(question, "finished", said + caveat, { isClosingWords: true });
    if (notes.length === 0) {
      const why = closingWords && ", and its closing words were for its own user";
      return this.#end(question, "finished", `It ended its run without a reply${why}. ${READ}${caveat}`);
    }
    // If we keep the closing words from the asker, the asker may still be waiting for a result. So the outcome then has
    // normal priority, and wakes the asker.
    const isLow = !closingWords || notes.includes(closingWords);
    const text = isLow ? "What it sent was its answer." : WITHHELD;
    return this.#end(question, "finished", text + caveat, { notesWereAnswer: true, isLow });
  }

  /** Runs the task after `ms`, or later if the agent is busy then. The end of any further run cancels the task. */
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
