// The claims that have not ended. This gathers the facts about each, asks `decide`, and does what it says.
import { causeOf, someOf } from "../message/text.ts";
import type { Clock } from "./clock.ts";
import { decide, type Facts, HOLD_AFTER_MS, type HoldReason, type Stage } from "./decide.ts";
import type { RunEnding } from "./pause.ts";
import type { Claim, ClaimRecord } from "./source.ts";

/** A prompt passes through the agent's queues and other extensions. An entry is part of the current run. */
export type Route = "prompt" | "entry";

/**
 * Reads what is new in a transcript, and throws if it cannot. `missed` means that the transcript has moved on, so no
 * receipt can come. `isFinal` says that nothing more will be written.
 */
export type ReceiptCheck = (isFinal: boolean) => "found" | "absent" | "missed";

export interface ClaimContext {
  ownerOf(record: ClaimRecord): Facts["owner"];
  receiptCheck(record: ClaimRecord): ReceiptCheck;
  /** The claim has a receipt, and is about to be committed. */
  receiptFound(claim: Claim): void;
  report(problem: string): void;
}

export interface HeldClaim {
  claim: Claim;
  reason: string;
}

interface Entry {
  claim: Claim;
  owner: Facts["owner"];
  route: Route;
  stage: Stage;
  /** By the queue's clock. */
  since: number;
  checkReceipt: ReceiptCheck;
  hasReceipt?: boolean;
  isReleasedByUser?: boolean;
  heldBecause?: string;
  /** It has been decided, and the commit or release has failed so far. */
  isEnding?: boolean;
}

const HOLD_TEXTS: Record<HoldReason, (claim: Claim, cause: string) => string> = {
  untrusted: (claim) => claim.untrustedReason ?? "",
  unreadable: (_, cause) => `its receipt cannot be checked (${cause})`,
  elsewhere: () => "it was claimed on another host or container, and may have been read",
  unmarked: () => "it was answered, but another extension removed its delivery id",
  overdue: () => "the agent has not stored it after 60 s; another extension may have kept or rewritten it",
};

/** Far more than can reappear. One that is forgotten is held, and so still not lost. */
const REMEMBERED_DROPS = 1000;

export function describeHold(names: string[], reason: string): string {
  const file = names.length === 1 ? someOf(names) : "<file>";
  return `Holding ${someOf(names) || "an empty claim"}: ${reason}. To deliver it anyway: /inbox release ${file}`;
}

export class OpenClaims {
  readonly #context: ClaimContext;
  readonly #clock: Clock;
  /** Deliveries of this session that the agent is known not to hold. Their claims can reappear, as after `git stash pop`. */
  readonly #dropped = new Set<string>();
  #entries: Entry[] = [];

  constructor(context: ClaimContext, clock: Clock) {
    this.#context = context;
    this.#clock = clock;
  }

  /** The records of this session's claims. */
  own(): ClaimRecord[] {
    return this.#own().map(({ claim }) => claim.record);
  }

  /** When the batch was sent for whose receipt other mail is waiting, if there is one. */
  inFlightSince(): number | undefined {
    return this.#own().find((entry) => !entry.heldBecause && !entry.isEnding)?.since;
  }

  held(): HeldClaim[] {
    return this.#entries.flatMap(({ claim, heldBecause: reason }) => (reason ? { claim, reason } : []));
  }

  add(claim: Claim, route: Route): void {
    this.#entries.push({
      ...this.#entryOf(claim),
      since: this.#clock.now(),
      route,
      stage: route === "prompt" ? "sent" : "taken",
    });
  }

  /** Takes in the claims that a sweep found. One of our own that we do not know may be in flight from before a reload. */
  recover(found: Claim[]): void {
    const known = this.#entries.filter((entry) => entry.owner === "self" || entry.isReleasedByUser);
    const others = found.filter(({ record }) => !known.some(({ claim }) => claim.record.id === record.id));
    this.#entries = [...known, ...others.map((claim) => this.#entryOf(claim))];
    this.#settle(this.#entries);
  }

  /** A run has begun to store this delivery. */
  taken(id: string): void {
    for (const entry of this.#own(id)) entry.stage = "taken";
  }

  /** The agent does not have this delivery, or with no id, any delivery. */
  dropped(id?: string): void {
    if (id) this.#rememberDrop(id);
    for (const entry of this.#own(id)) entry.stage = "dropped";
    this.checkReceipts();
  }

  /** The run has settled with nothing queued, so what it took and did not store is no longer in the agent's hands. */
  runEnded(ending: RunEnding): void {
    for (const entry of this.#own().filter(({ stage }) => stage === "taken")) {
      entry.stage = entry.route === "prompt" && ending === "completed" ? "answered" : "dropped";
    }
    this.checkReceipts();
  }

  /** Returns whether the claim has ended. */
  releaseByUser(claim: Claim): boolean {
    const known = this.#entries.filter((entry) => entry.claim.record.id === claim.record.id);
    const entries = known.length > 0 ? known : [this.#entryOf(claim)];
    for (const entry of entries) entry.isReleasedByUser = true;
    return this.#settle(entries);
  }

  checkReceipts(): void {
    this.#settle(this.#own());
  }

  #own(id?: string): Entry[] {
    return this.#entries.filter(({ owner, claim }) => owner === "self" && (!id || claim.record.id === id));
  }

  #entryOf(claim: Claim): Entry {
    const { record } = claim;
    return {
      claim,
      // The owner is judged before its transcript is read: it may write a receipt with its last breath.
      owner: claim.untrustedReason ? "unknown" : this.#context.ownerOf(record),
      route: "prompt",
      stage: this.#dropped.has(record.id) ? "dropped" : "sent",
      since: this.#clock.now() - Math.abs(this.#clock.date() - record.at),
      checkReceipt: claim.untrustedReason ? () => "absent" : this.#context.receiptCheck(record),
    };
  }

  #rememberDrop(id: string): void {
    if (this.#dropped.size >= REMEMBERED_DROPS) this.#dropped.clear();
    this.#dropped.add(id);
  }

  /** Returns whether all of them have ended. */
  #settle(entries: Entry[]): boolean {
    let ended = 0;
    for (const entry of entries) {
      const { claim, owner, isReleasedByUser = false } = entry;
      const { receipt, cause = "" } = this.#readReceipt(entry);
      const isOverdue = this.#clock.now() - entry.since >= HOLD_AFTER_MS;
      const isTrusted = !claim.untrustedReason;
      const decision = decide({ isTrusted, receipt, owner, stage: entry.stage, isOverdue, isReleasedByUser });
      entry.heldBecause = decision.action === "hold" ? HOLD_TEXTS[decision.reason](claim, cause) : undefined;
      if (decision.action === "commit" || decision.action === "release")
        ended += Number(this.#end(entry, decision.action));
    }
    return ended === entries.length;
  }

  #readReceipt(entry: Entry): { receipt: Facts["receipt"]; cause?: string } {
    if (entry.hasReceipt) return { receipt: "found" };
    try {
      const seen = entry.checkReceipt(entry.owner === "dead" || entry.stage === "dropped");
      if (seen === "missed") entry.stage = "dropped";
      return { receipt: seen === "found" ? "found" : "absent" };
    } catch (error) {
      return { receipt: "unreadable", cause: causeOf(error) };
    }
  }

  #end(entry: Entry, action: "commit" | "release"): boolean {
    const { claim } = entry;
    entry.isEnding = true;
    try {
      if (action === "release") this.#rememberDrop(claim.record.id);
      else if (!entry.hasReceipt) this.#context.receiptFound(claim);
      entry.hasReceipt = action === "commit";
      claim[action]();
      this.#entries = this.#entries.filter((other) => other !== entry);
      return true;
    } catch (error) {
      const what = action === "commit" ? "archive the delivered" : "put back";
      this.#context.report(
        `Cannot ${what} ${someOf(claim.names)} (${causeOf(error)}). Nothing is lost; it will be retried.`,
      );
      return false;
    }
  }
}
