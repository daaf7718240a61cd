// Keeps the claims that have not ended. This file gathers the facts about each claim, asks `decide`, and carries out the
// decision.
import { causeOf, someOf } from "../message/text.ts";
import type { Clock } from "./clock.ts";
import { type Decision, decide, type Facts, HOLD_AFTER_MS, MAX_ATTEMPTS, type Stage } from "./decide.ts";
import type { RunEnding } from "./pause.ts";
import type { Claim, ClaimRecord, Mark, WayIn } from "./source.ts";

/**
 * Looks for a claim's receipt in the new part of a transcript, and throws if the transcript cannot be read. `passed`
 * means that there is no receipt although the model has spoken since the claim, and `missed` means that no receipt can
 * come any more. `isFinal` says that nothing more will be written to the transcript.
 */
export type ReceiptCheck = (isFinal: boolean) => "found" | "absent" | "passed" | "missed";

export interface ClaimContext {
  ownerOf(record: ClaimRecord): Facts["owner"];
  receiptCheck(record: ClaimRecord): ReceiptCheck;
  /** Whether the user has released the claim, perhaps from another process. */
  isApproved(record: ClaimRecord): boolean;
  /** Counts the runs that a claim's messages have started under earlier claims, and that left no receipt. */
  attempts: { before(claim: Claim): number; add(claim: Claim): void; clear(claim: Claim): void };
}

export interface ClaimListener {
  /** The claim has a receipt, and is about to be committed. */
  receiptFound(claim: Claim): void;
  report(problem: string): void;
}

export interface JudgedClaim {
  claim: Claim;
  owner: Facts["owner"];
  stage: Stage;
  /**
   * The decision about the claim. If the owner is another live process, the claim counts as held when that owner would
   * hold it.
   */
  decision: Decision;
  /** Why the claim's record cannot be trusted, or why its receipt cannot be checked. */
  cause?: string;
}

interface OpenClaim extends JudgedClaim {
  route: WayIn;
  /** When the claim was made, on the scale of `clock.now()`. */
  since: number;
  checkReceipt: ReceiptCheck;
  hasReceipt?: boolean;
  /** The transcript shows that the model has spoken since the claim. */
  isPassed?: boolean;
  hasStartedRun: boolean;
  isReleasedByUser?: boolean;
  /** The claim has been decided, and the commit or release has failed so far. */
  isEnding?: boolean;
}

/**
 * How many dropped deliveries we remember, which is far more than can reappear. If the claim of a forgotten delivery does
 * reappear, the claim is held, so its mail is still not lost.
 */
const REMEMBERED_DROPS = 1000;

function entryOf(claim: Claim, context: ClaimContext, clock: Clock): OpenClaim {
  const { record, marks = [], untrustedReason } = claim;
  const { route = "prompt" } = record;
  const isTaken = route !== "prompt" || marks.includes("taken");
  return {
    claim,
    // The owner is judged before its transcript is read, because an owner may write a receipt just before it dies.
    owner: untrustedReason ? "unknown" : context.ownerOf(record),
    decision: { action: "keep" },
    route,
    stage: marks.includes("answered") ? "answered" : isTaken ? "taken" : "sent",
    hasStartedRun: isTaken && route !== "entry",
    since: clock.now() - Math.abs(clock.date() - record.at),
    checkReceipt: untrustedReason ? () => "absent" : context.receiptCheck(record),
  };
}

function readReceipt(entry: OpenClaim): Facts["receipt"] {
  entry.cause = entry.claim.untrustedReason;
  if (entry.hasReceipt) return "found";
  try {
    const seen = entry.checkReceipt(entry.owner === "dead" || entry.stage === "dropped");
    entry.isPassed = seen === "passed" || seen === "missed";
    if (seen === "missed" && entry.stage !== "answered") entry.stage = "dropped";
    if (seen === "absent" && entry.stage === "answered")
      throw new Error("its transcript shows nothing of the run that took it");
    return seen === "found" ? "found" : "absent";
  } catch (error) {
    entry.cause = causeOf(error);
    return "unreadable";
  }
}

/**
 * Whether we must assume that the model has seen a batch that a run has taken, although the batch has no receipt. A batch
 * that went as a prompt was seen, since the run is the answer to that prompt. Any other batch can be dropped on its way
 * in, but the only evidence of that is a transcript that has the rest of the run.
 */
function hasHadIt({ route, isPassed }: OpenClaim): boolean {
  return route === "prompt" || !isPassed;
}

/** Brings the entry's decision up to date. */
function judge(entry: OpenClaim, context: ClaimContext, clock: Clock): OpenClaim {
  const { claim, owner } = entry;
  const receipt = readReceipt(entry);
  const isOver = receipt === "absent" && (owner === "dead" || entry.stage === "dropped");
  const facts: Facts = {
    owner,
    receipt,
    stage: entry.stage,
    isTrusted: !claim.untrustedReason,
    isOverdue: clock.now() - entry.since >= HOLD_AFTER_MS,
    isRepeated: isOver && entry.hasStartedRun && context.attempts.before(claim) + 1 >= MAX_ATTEMPTS,
    isReleasedByUser: entry.isReleasedByUser || (entry.decision.action === "hold" && context.isApproved(claim.record)),
  };
  const owners = owner === "alive" ? decide({ ...facts, owner: "self" }) : undefined;
  entry.decision = owners?.action === "hold" ? owners : decide(facts);
  entry.isReleasedByUser = facts.isReleasedByUser;
  return entry;
}

export class OpenClaims {
  readonly #context: ClaimContext & ClaimListener;
  readonly #clock: Clock;
  /**
   * The ids of this session's deliveries that the agent is known not to have. Their claims can reappear on the disk, for
   * example after `git stash pop`.
   */
  readonly #dropped = new Set<string>();
  #entries: OpenClaim[] = [];

  constructor(context: ClaimContext & ClaimListener, clock: Clock) {
    this.#context = context;
    this.#clock = clock;
  }

  /** Decides about claims without ending any of them, for a caller that only shows their state. */
  static judge(claims: Claim[], context: ClaimContext, clock: Clock): JudgedClaim[] {
    return claims.map((claim) => judge(entryOf(claim, context, clock), context, clock));
  }

  /** The records of this session's claims. */
  own(): ClaimRecord[] {
    return this.#own().map(({ claim }) => claim.record);
  }

  /** When the batch was sent that is still waiting for its receipt, if there is such a batch. Other mail waits behind it. */
  inFlightSince(): number | undefined {
    return this.#own().find((entry) => entry.decision.action !== "hold" && !entry.isEnding)?.since;
  }

  /** The open claims, each with its decision as of the last check or sweep. */
  judged(): JudgedClaim[] {
    return this.#entries;
  }

  add(claim: Claim): void {
    this.#entries.push({ ...this.#entryOf(claim), since: this.#clock.now() });
  }

  /**
   * Adds the claims that a sweep has found, and ends those that can be ended. A claim of this session that we do not know
   * yet may have been sent before a reload, and may still be on its way.
   */
  recover(found: Claim[]): void {
    const known = this.#entries.filter((entry) => entry.owner === "self" || entry.isReleasedByUser);
    const others = found.filter(({ record }) => !known.some(({ claim }) => claim.record.id === record.id));
    this.#entries = [...known, ...others.map((claim) => this.#entryOf(claim))];
    this.#settle(this.#entries);
  }

  /** Notes that a run has begun to store the delivery with this id. */
  taken(id: string): void {
    for (const entry of this.#own(id).filter(({ stage }) => stage !== "answered")) {
      this.#advance(entry, "taken");
      entry.hasStartedRun = entry.route !== "entry";
    }
  }

  /** Notes that the agent does not have the delivery with this id. With no id, the agent has none of our deliveries. */
  dropped(id?: string): void {
    if (id) this.#rememberDrop(id);
    for (const entry of this.#own(id)) if (entry.stage !== "answered") entry.stage = "dropped";
    this.checkReceipts();
  }

  /** Notes that the model has acted on the delivery with this id, which started the current run. */
  actedOn(id: string): void {
    this.checkReceipts();
    for (const entry of this.#own(id)) if (entry.stage === "taken" && hasHadIt(entry)) this.#advance(entry, "answered");
    this.checkReceipts();
  }

  /**
   * Notes that the run has ended with no input left in the agent's queue. So a batch that the run took and did not store
   * is no longer in the agent's hands.
   */
  runEnded(ending: RunEnding): void {
    this.checkReceipts();
    for (const entry of this.#own().filter(({ stage }) => stage === "taken")) {
      if (ending === "completed" && hasHadIt(entry)) this.#advance(entry, "answered");
      else entry.stage = "dropped";
    }
    this.checkReceipts();
  }

  /** Releases a claim at the user's request, unless the claim has a receipt. Returns whether the claim has ended. */
  releaseByUser(claim: Claim): boolean {
    const known = this.#entries.filter((entry) => entry.claim.record.id === claim.record.id);
    const entries = known.length > 0 ? known : [this.#entryOf(claim)];
    for (const entry of entries) entry.isReleasedByUser = true;
    return this.#settle(entries);
  }

  checkReceipts(): void {
    this.#settle(this.#own());
  }

  #own(id?: string): OpenClaim[] {
    return this.#entries.filter(({ owner, claim }) => owner === "self" && (!id || claim.record.id === id));
  }

  #entryOf(claim: Claim): OpenClaim {
    const entry = entryOf(claim, this.#context, this.#clock);
    return this.#dropped.has(claim.record.id) ? { ...entry, stage: "dropped" } : entry;
  }

  #advance(entry: OpenClaim, stage: Stage & Mark): void {
    if (entry.stage !== stage) entry.claim.mark?.(stage);
    entry.stage = stage;
  }

  #rememberDrop(id: string): void {
    if (this.#dropped.size >= REMEMBERED_DROPS) this.#dropped.clear();
    this.#dropped.add(id);
  }

  /** Decides about each entry, and commits or releases its claim if that is the decision. Returns whether all have ended. */
  #settle(entries: OpenClaim[]): boolean {
    let ended = 0;
    for (const entry of entries) {
      const { action } = judge(entry, this.#context, this.#clock).decision;
      if (action === "commit" || action === "release") ended += Number(this.#end(entry, action));
    }
    return ended === entries.length;
  }

  /** Updates the count of runs that left no receipt. A failure to save the count does not stop the claim from ending. */
  #count({ claim, hasStartedRun, isReleasedByUser }: OpenClaim, action: "commit" | "release"): void {
    try {
      if (action === "commit" || isReleasedByUser) this.#context.attempts.clear(claim);
      else if (hasStartedRun) this.#context.attempts.add(claim);
    } catch {}
  }

  #end(entry: OpenClaim, action: "commit" | "release"): boolean {
    const { claim } = entry;
    entry.isEnding = true;
    try {
      this.#count(entry, action);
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
