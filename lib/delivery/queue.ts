// The delivery queue of a session, which keeps no mail and does no I/O. When the agent can take a batch, the queue has its
// sources claim one, and hands the batch to the host. `OpenClaims` then keeps the claims until the receipt is in the
// transcript.
import { carries, joinParts, stamp } from "../message/envelope.ts";
import { causeOf } from "../message/text.ts";
import { budgetAfter } from "./budget.ts";
import type { Clock } from "./clock.ts";
import { type ClaimContext, type ClaimListener, type JudgedClaim, OpenClaims } from "./open-claims.ts";
import type { Pause, RunEnding } from "./pause.ts";
import type { Obstacle } from "./reason.ts";
import type {
  Batch,
  BatchBudget,
  Claim,
  ClaimRecord,
  MailFilter,
  Offer,
  QueueHandle,
  Source,
  Tally,
  WayIn,
} from "./source.ts";

export interface Receiver extends ClaimContext, ClaimListener {
  /** Why the agent cannot take a prompt now, or undefined if it can. */
  obstacle(): Obstacle | undefined;
  budget(): BatchBudget;
  newRecord(): ClaimRecord;
  /** Called when mail can start a run now. `claim` returns the batch, which must be given to the agent in the same tick. */
  wake(claim: () => Delivery | undefined): void;
  claimed(batches: Batch[], route: WayIn): void;
  /** Called when the count of waiting mail or the pause may have changed. */
  changed(): void;
}

export interface Delivery {
  id: string;
  text: string;
}

export interface Limits {
  sweepSeconds: number;
  midRun: boolean;
}

/**
 * An agent sends no event when it writes a receipt, or when most obstacles end. So we check at this interval while mail
 * is waiting for either.
 */
const TICK_MS = 200;

export class DeliveryQueue implements QueueHandle {
  readonly pause: Pause;
  readonly #receiver: Receiver;
  readonly #clock: Clock;
  readonly #limits: Limits;
  readonly #claims: OpenClaims;
  readonly #sources: Source[] = [];
  #state: "new" | "running" | "stopped" = "new";
  #nextCheck?: { at: number; cancel(): void };
  #isChecking = false;
  #wasRequestedMeanwhile = false;
  #isTicking = false;
  #sweepAt = 0;
  #lastFilter: MailFilter = "none";
  #lastSent?: Delivery;

  constructor(receiver: Receiver, clock: Clock, pause: Pause, limits: Limits) {
    this.#receiver = receiver;
    this.#clock = clock;
    this.pause = pause;
    this.#limits = limits;
    this.#claims = new OpenClaims(receiver, clock);
  }

  /**
   * Adds a source. `place` says where the source's mail goes in a batch. A source that can have a long backlog goes last.
   */
  add(source: Source, place: "first" | "last" = "first"): void {
    this.#sources[place === "first" ? "unshift" : "push"](source);
    this.#sweepAt = 0;
    this.requestCheck();
  }

  /**
   * Makes the queue check and sweep by itself from now on. A script does not start its queue, and drives it by direct
   * calls.
   */
  start(): void {
    if (this.#state === "new") this.#state = "running";
    this.requestCheck();
  }

  /**
   * Stops the queue. Claims that are in flight stay open, until the next queue after a reload or a call of `dropped` ends
   * them.
   */
  stop(): void {
    this.#state = "stopped";
    this.#nextCheck?.cancel();
    this.#claims.checkReceipts();
  }

  /**
   * Notes that the agent can no longer store the delivery with this id. With no id, the agent can store none of our
   * deliveries.
   */
  dropped(id?: string): void {
    this.#claims.dropped(id);
    this.requestCheck();
  }

  requestCheck(afterMs = 0): void {
    if (this.#state !== "running") return;
    const now = this.#clock.now();
    const at = Math.min(now + afterMs, this.#nextCheck?.at ?? Infinity);
    this.#nextCheck?.cancel();
    this.#nextCheck = { at, cancel: this.#clock.after(Math.max(0, at - now), () => void this.#check()) };
  }

  report(problem: string): void {
    this.#receiver.report(problem);
  }

  /** Why mail that is ready cannot be delivered now, or undefined if it can. */
  obstacle(): Obstacle | undefined {
    const earlierBatch = this.inFlightSince() === undefined ? undefined : "in flight";
    return this.receiptFault() ? "no receipts" : (this.pause.reason() ?? this.#receiver.obstacle() ?? earlierBatch);
  }

  inFlightSince(): number | undefined {
    return this.#claims.inFlightSince();
  }

  judged(): JudgedClaim[] {
    return this.#claims.judged();
  }

  tally(): Tally {
    const total: Tally = { waiting: 0 };
    for (const { waiting, working, pooled } of this.#sources.map((source) => source.tally())) {
      total.waiting += waiting;
      if (working) total.working = (total.working ?? 0) + working;
      if (pooled) total.pooled = pooled;
    }
    return total;
  }

  isExpecting(): boolean {
    return this.#sources.some((source) => source.isExpecting?.());
  }

  /** Carries out the user's decision to have a held claim delivered after all. Returns whether the claim has ended. */
  releaseByUser(claim: Claim): boolean {
    this.requestCheck();
    return this.#claims.releaseByUser(claim);
  }

  /**
   * Claims a batch for the caller to put into a run that is starting or under way. The filter `all` is for a run that the
   * mail itself starts. `isStillOpen` is called just before the claim, and nothing is claimed if it returns false.
   */
  async take(
    wanted: Exclude<MailFilter, "chosen" | "none">,
    isStillOpen = (): boolean => true,
  ): Promise<Delivery | undefined> {
    const filter = (): MailFilter => {
      if (this.#state === "stopped" || this.#isAwaitingReceipt()) return "none";
      return this.pause.byUser || (wanted === "urgent" && !this.#limits.midRun) ? "chosen" : wanted;
    };
    this.checkReceipts();
    const before = filter();
    const offers = await this.#ask((source) => source.check(before));
    if (filter() !== before || !isStillOpen()) return undefined;
    if (wanted !== "all") return this.claim(offers, "entry");
    return offers.some((offer) => !offer.isPassive) ? this.claim(offers, "wake-up") : undefined;
  }

  /** Claims what is offered as one batch, which the caller must give to the agent at once. */
  claim(offers: Offer[], route: WayIn): Delivery | undefined {
    if (offers.length === 0) return undefined;
    const record = { ...this.#receiver.newRecord(), route };
    const batches: Batch[] = [];
    let budget = this.#receiver.budget();
    const alone = offers.find(({ isAlone }) => isAlone);
    const chosen = alone ? [alone] : offers;
    // Low-priority mail goes last, or it would take the place of a message that wants a batch of its own.
    for (const offer of chosen.toSorted((a, b) => Number(a.isPassive ?? false) - Number(b.isPassive ?? false))) {
      try {
        const batch = offer.claim(record, budget);
        if (!batch) continue;
        this.#claims.add(batch.claim);
        batches.push(batch);
        budget = budgetAfter(budget, batch);
      } catch (error) {
        this.report(`Cannot claim mail (${causeOf(error)}). It stays where it is, and will be retried.`);
        // The source may have left half a claim. A receipt for the other sources' mail would commit that claim although its
        // mail was never sent, so we drop this delivery id and claim again under a new one.
        this.#claims.dropped(record.id);
        return this.claim(
          offers.filter((other) => other !== offer),
          route,
        );
      }
    }
    if (batches.length === 0) return undefined;
    this.#receiver.claimed(batches, route);
    this.#tick();
    this.#lastSent = { id: record.id, text: joinParts(batches.map((batch) => batch.text)) };
    return { id: record.id, text: stamp(this.#lastSent.text, record.id) };
  }

  /** If another extension cut the delivery id off our batch, returns the prompt with the id put back. */
  restamp(prompt: string): string | undefined {
    const sent = this.#lastSent;
    const isOurs = sent && this.#claims.own().some(({ id }) => id === sent.id) && prompt.includes(sent.text);
    return isOurs && !carries(prompt, sent.id) ? stamp(prompt, sent.id) : undefined;
  }

  /** Notes that a run has begun to store this prompt. Returns whether the prompt is one of our batches. */
  sawPrompt(text: string): boolean {
    const record = this.#claims.own().find(({ id }) => carries(text, id));
    if (record) this.#claims.taken(record.id);
    return record !== undefined;
  }

  /** The id of the delivery that started the current run, for as long as that delivery has no receipt. */
  unconfirmedStarter(): string | undefined {
    return this.#claims.own().find(({ route }) => route !== "entry")?.id;
  }

  /** The claims whose batch has been sent as a prompt, and has yet to enter a run. */
  queued(): JudgedClaim[] {
    this.checkReceipts();
    return this.judged().filter(({ owner, stage }) => owner === "self" && stage === "sent");
  }

  actedOn(id: string): void {
    this.#claims.actedOn(id);
    this.requestCheck();
  }

  /**
   * Why this session's receipts cannot be read, or undefined if they can. No more mail goes then, since it would be held
   * too.
   */
  receiptFault(): string | undefined {
    const isUnreadable = ({ owner, decision }: JudgedClaim): boolean =>
      owner === "self" && decision.action === "hold" && decision.reason === "unreadable";
    return this.judged().find(isUnreadable)?.cause;
  }

  checkReceipts(): void {
    const before = this.#claims.own().length;
    this.#claims.checkReceipts();
    if (this.#claims.own().length < before) this.requestCheck();
  }

  /**
   * Notes the end of a run. If input is still queued in the agent, a batch may be among that input, so the claims stay
   * open.
   */
  runEnded(ending: RunEnding, hasQueuedInput: boolean): void {
    if (!hasQueuedInput) this.#claims.runEnded(ending);
    this.pause.runEnded(ending);
    this.requestCheck();
  }

  /** Finds every open claim, and ends those that can be ended. */
  async sweep(): Promise<void> {
    this.#sweepAt = this.#clock.now() + this.#limits.sweepSeconds * 1000;
    const before = this.#claims.own();
    const found = (await this.#ask((source) => source.claims())).flat();
    // A claim that ended while the sources were being asked is no longer open.
    const open = found.filter(({ record }) => !before.some(({ id }) => id === record.id));
    if (this.#state !== "stopped") this.#claims.recover(open);
  }

  #isAwaitingReceipt(): boolean {
    return this.inFlightSince() !== undefined || this.receiptFault() !== undefined;
  }

  #filter(): MailFilter {
    if (this.#state !== "running" || this.#isAwaitingReceipt() || this.#receiver.obstacle()) return "none";
    return this.pause.reason() ? "chosen" : "all";
  }

  async #check(): Promise<void> {
    this.#nextCheck = undefined;
    this.#wasRequestedMeanwhile = this.#isChecking;
    if (this.#isChecking) return;
    this.#isChecking = true;
    try {
      if (this.#clock.now() >= this.#sweepAt) await this.sweep();
      const filter = this.#filter();
      const offers = await this.#ask((source) => source.check(filter));
      const sentBefore = this.#lastSent;
      const startsRun = offers.some((offer) => !offer.isPassive);
      if (startsRun && this.#filter() === filter) this.#receiver.wake(() => this.claim(offers, "prompt"));
      this.#lastFilter = !startsRun || this.#filter() === filter ? filter : "none";
      // If a batch has just been sent, we announce nothing, so that the batch reaches the model first. The batch's receipt
      // or the next tick soon brings the announcement.
      if (this.#lastSent === sentBefore) this.#announce();
    } catch (error) {
      this.#checkFailed(error);
    }
    this.#isChecking = false;
    this.requestCheck(this.#wasRequestedMeanwhile ? 0 : Math.max(0, this.#sweepAt - this.#clock.now()));
    this.#tick();
  }

  /** Asks every source the same question, and gathers the answers. A source that fails does not hold up the others. */
  async #ask<Answer>(question: (source: Source) => Promise<Answer | undefined>): Promise<Answer[]> {
    const answers: Answer[] = [];
    for (const result of await Promise.allSettled(this.#sources.map(question))) {
      if (result.status === "rejected") this.#checkFailed(result.reason);
      else if (result.value !== undefined) answers.push(result.value);
    }
    return answers;
  }

  #checkFailed(error: unknown): void {
    this.report(`Cannot look for mail (${causeOf(error)}). It waits, and will be retried until that is fixed.`);
  }

  #announce(): void {
    if (this.#state === "running") this.#receiver.changed();
  }

  #tick(): void {
    if (this.#isTicking || this.#state !== "running") return;
    const { waiting, pooled = 0 } = this.tally();
    const mailIsBlocked = this.#lastFilter !== "all" && waiting + pooled > 0;
    if (this.#claims.own().length === 0 && !mailIsBlocked) return;
    this.#isTicking = true;
    this.#clock.after(TICK_MS, () => {
      this.#isTicking = false;
      if (this.#state !== "running") return;
      this.checkReceipts();
      if (this.#filter() !== this.#lastFilter) this.requestCheck();
      this.#announce();
      this.#tick();
    });
  }
}
