// The one delivery queue. It keeps no mail and does no I/O: when pi can take a batch, it has the sources claim one,
// hands it to pi, and leaves the claims with Flights until the receipt is in the session.

import { carries, joinParts, stamp } from "../message/envelope.ts";
import { causeOf } from "../message/text.ts";
import { budgetAfter, budgetInContext } from "./budget.ts";
import { Flights, type Route } from "./flights.ts";
import type { Outcome, Pause } from "./pause.ts";
import { describeHold, type Evidence, type HeldClaim, recover } from "./recover.ts";
import type { Batch, ClaimRecord, MailFilter, Offer, QueueHandle, Source, Tally } from "./source.ts";

export interface Host extends Evidence {
  /** Why pi cannot take a prompt now, if so. */
  obstacle(): string | undefined;
  hasQueuedInput(): boolean;
  freeTokens(): number;
  newRecord(): ClaimRecord;
  send(text: string): void;
  /** Mail with this hop count is starting a run, or joining one. */
  countHops(hops: number, route: Route): void;
  report(problem: string): void;
  /** The tally or the pause may have changed. */
  changed(): void;
}

export interface Clock {
  now(): number;
  /** Runs the task in a later turn of the event loop, unless the returned function is called first. */
  after(ms: number, task: () => void): () => void;
}

export interface Limits {
  sweepSeconds: number;
  maxInlineBytes: number;
  midRun: boolean;
}

/** pi announces neither a receipt nor the end of most obstacles, so we check this often while mail depends on one. */
const TICK_MS = 200;

export class DeliveryQueue implements QueueHandle {
  readonly pause: Pause;
  readonly #host: Host;
  readonly #clock: Clock;
  readonly #limits: Limits;
  readonly #flights: Flights;
  readonly #sources: Source[] = [];
  #unjudged: HeldClaim[] = [];
  #state: "new" | "starting" | "running" | "stopped" = "new";
  #nextLook?: { at: number; cancel(): void };
  #looking = false;
  #rungMeanwhile = false;
  #ticking = false;
  #sweepAt = 0;
  #lastWant: MailFilter = "none";
  #lastSent?: { id: string; text: string };

  constructor(host: Host, clock: Clock, pause: Pause, limits: Limits) {
    this.#host = host;
    this.#clock = clock;
    this.pause = pause;
    this.#limits = limits;
    this.#flights = new Flights(host, (problem) => host.report(problem));
  }

  /** `place` says where its mail goes in a batch. A source that can have a long backlog goes last. */
  add(source: Source, place: "first" | "last" = "first"): void {
    this.#sources[place === "first" ? "unshift" : "push"](source);
  }

  /** Every source that may have claims from before `/reload` must have been added. */
  start(): void {
    if (this.#state === "new") this.#state = "starting";
    this.requestCheck();
  }

  /** Claims in flight stay as they are, for the next queue after `/reload` or for `sessionEnded`. */
  stop(): void {
    this.#state = "stopped";
    this.#nextLook?.cancel();
    this.#flights.check(this.#clock.now());
  }

  /** Call it only when the session can store nothing more. */
  sessionEnded(): void {
    this.#flights.sessionEnded();
  }

  requestCheck(afterMs = 0): void {
    if (this.#state === "new" || this.#state === "stopped") return;
    const now = this.#clock.now();
    const at = Math.min(now + afterMs, this.#nextLook?.at ?? Infinity);
    // Always set anew: after a suspend, a timer that is overdue by the clock may still have long to run.
    this.#nextLook?.cancel();
    this.#nextLook = { at, cancel: this.#clock.after(Math.max(0, at - now), () => void this.#look()) };
  }

  report(problem: string): void {
    this.#host.report(problem);
  }

  /** Why mail that is ready does not go now, if so. */
  obstacle(): string | undefined {
    return this.pause.reason() ?? this.#host.obstacle() ?? (this.inFlight() && "an earlier batch is on its way");
  }

  inFlight(): ClaimRecord | undefined {
    return this.#flights.inFlight();
  }

  held(): HeldClaim[] {
    return [...this.#flights.held(), ...this.#unjudged];
  }

  tally(): Tally {
    const total = { waiting: 0, held: this.held().reduce((sum, { claim }) => sum + claim.names.length, 0) };
    for (const { waiting, held } of this.#sources.map((source) => source.tally())) {
      total.waiting += waiting;
      total.held += held;
    }
    return total;
  }

  /** The user's decision to have a held claim delivered after all. */
  release({ claim }: HeldClaim): void {
    if (this.#flights.has(claim.record.id)) this.#flights.releaseAnyway(claim.record.id);
    else claim.release();
    this.#unjudged = this.#unjudged.filter((held) => held.claim !== claim);
    this.requestCheck();
  }

  /** Urgent mail for the caller to store in the current run. `stillOpen` is asked just before the claim. */
  async atTurnBoundary(stillOpen: () => boolean): Promise<string | undefined> {
    const want = (): MailFilter => {
      if (this.#state !== "running" || this.inFlight()) return "none";
      return this.#limits.midRun && !this.pause.byUser ? "urgent" : "chosen";
    };
    this.checkReceipts();
    const wanted = want();
    const offers = await this.#offers(wanted);
    return want() === wanted && stillOpen() ? this.claim(offers, "entry") : undefined;
  }

  /** Claims what is offered as one batch, and returns its text, which the caller must give to pi at once. */
  claim(offers: Offer[], route: Route): string | undefined {
    if (offers.length === 0) return undefined;
    const record = this.#host.newRecord();
    const batches: Batch[] = [];
    let room = budgetInContext(this.#host.freeTokens(), this.#limits.maxInlineBytes);
    for (const offer of offers) {
      try {
        const batch = offer(record, room);
        if (!batch) continue;
        this.#flights.add(batch.claim, route);
        if (batch.hops !== undefined) this.#host.countHops(batch.hops, route);
        batches.push(batch);
        room = budgetAfter(room, batch);
      } catch (error) {
        this.report(`Cannot claim mail (${causeOf(error)}). It stays where it is, and will be retried.`);
      }
    }
    if (batches.length === 0) return undefined;
    this.#tick();
    this.#lastSent = { id: record.id, text: joinParts(batches.map((batch) => batch.text)) };
    return stamp(this.#lastSent.text, record.id);
  }

  /** If another extension cut the delivery id off our batch, returns the prompt with the id put back. */
  restamp(prompt: string): string | undefined {
    const sent = this.#lastSent;
    const isOurs = sent && this.#flights.has(sent.id) && prompt.includes(sent.text);
    return isOurs && !carries(prompt, sent.id) ? stamp(prompt, sent.id) : undefined;
  }

  /** A run has begun to store this prompt. Returns whether it is mail. */
  sawPrompt(text: string): boolean {
    return this.#flights.sawTaken(text);
  }

  checkReceipts(): void {
    const before = this.#flights.size;
    if (before === 0) return;
    this.#flights.check(this.#clock.now());
    if (this.#flights.size < before) this.requestCheck();
  }

  runSettled(outcome: Outcome): void {
    if (!this.#host.hasQueuedInput()) this.#flights.runSettled(outcome);
    this.pause.runEnded(outcome);
    this.requestCheck();
  }

  #want(): MailFilter {
    if (this.#state !== "running" || this.inFlight() || this.#host.obstacle()) return "none";
    return this.pause.reason() ? "chosen" : "all";
  }

  async #look(): Promise<void> {
    this.#nextLook = undefined;
    this.#rungMeanwhile = this.#looking;
    if (this.#looking) return;
    this.#looking = true;
    try {
      if (this.#clock.now() >= this.#sweepAt) await this.#sweep();
      const wanted = this.#want();
      const offers = await this.#offers(wanted);
      const unchanged = this.#want() === wanted;
      const text = unchanged ? this.claim(offers, "prompt") : undefined;
      if (text) this.#host.send(text);
      this.#lastWant = unchanged && !text ? wanted : "none";
      this.#announce();
    } catch (error) {
      this.report(`Cannot look for mail (${causeOf(error)}).`);
    }
    this.#looking = false;
    // The upper bound keeps sweeps coming when the clock is set back.
    this.#sweepAt = Math.min(this.#sweepAt, this.#clock.now() + this.#limits.sweepSeconds * 1000);
    this.requestCheck(this.#rungMeanwhile ? 0 : Math.max(0, this.#sweepAt - this.#clock.now()));
    this.#tick();
  }

  async #sweep(): Promise<void> {
    this.#sweepAt = this.#clock.now() + this.#limits.sweepSeconds * 1000;
    const claims = await this.#ask((source) => source.claims());
    if (this.#state === "stopped") return;
    const { ours, held } = recover(claims.flat(), this.#host, this.#clock.now());
    this.#unjudged = held;
    if (this.#state === "running") {
      // A claim of ours that is not in flight was never sent: its source failed halfway.
      for (const claim of ours) if (!this.#flights.has(claim.record.id)) claim.release();
      return;
    }
    // A claim of ours at the start was in flight before `/reload`, and still is.
    for (const claim of ours) this.#flights.add(claim, "prompt");
    this.#state = "running";
    this.checkReceipts();
  }

  #offers(want: MailFilter): Promise<Offer[]> {
    return this.#ask((source) => source.check(want));
  }

  /** A source that fails does not hold up the others. */
  async #ask<Answer>(question: (source: Source) => Promise<Answer | undefined>): Promise<Answer[]> {
    const answers: Answer[] = [];
    for (const result of await Promise.allSettled(this.#sources.map(question))) {
      if (result.status === "rejected") this.report(`Cannot look for mail (${causeOf(result.reason)}).`);
      else if (result.value !== undefined) answers.push(result.value);
    }
    return answers;
  }

  #announce(): void {
    if (this.#state === "stopped") return;
    for (const { claim, reason } of this.held()) this.report(describeHold(claim.names, reason));
    this.#host.changed();
  }

  #tick(): void {
    if (this.#ticking || this.#state === "stopped") return;
    const mailIsBlocked = this.#lastWant !== "all" && this.tally().waiting > 0;
    if (this.#flights.size === 0 && !mailIsBlocked) return;
    this.#ticking = true;
    this.#clock.after(TICK_MS, () => {
      this.#ticking = false;
      if (this.#state === "stopped") return;
      this.checkReceipts();
      if (this.#want() !== this.#lastWant) this.requestCheck();
      this.#announce();
      this.#tick();
    });
  }
}
