// The claims that have not ended. This gathers the facts about each, asks `decide`, and does what it says.
import { causeOf, someOf } from "../message/text.ts";
import type { Clock } from "./clock.ts";
import { type Decision, decide, type Facts, HOLD_AFTER_MS, MAX_ATTEMPTS, type Stage } from "./decide.ts";
import type { RunEnding } from "./pause.ts";
import type { Claim, ClaimRecord, Mark, WayIn } from "./source.ts";

/**
 * Reads what is new in a transcript, and throws if it cannot. `passed` means that the model has spoken since, and
 * `missed` that no receipt can come. `isFinal` says that nothing more will be written.
 */
export type ReceiptCheck = (isFinal: boolean) => "found" | "absent" | "passed" | "missed";

export interface ClaimContext {
  ownerOf(record: ClaimRecord): Facts["owner"];
  receiptCheck(record: ClaimRecord): ReceiptCheck;
  /** Whether the user has released the claim, perhaps from another process. */
  isApproved(record: ClaimRecord): boolean;
  /** The runs that a claim's messages have started in earlier claims, and that left no receipt. */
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
  /** A live owner's claim is held here if that owner holds it. */
  decision: Decision;
  /** Why its record cannot be trusted, or its receipt not be checked. */
  cause?: string;
}

interface OpenClaim extends JudgedClaim {
  route: WayIn;
  stage: Stage;
  /** By the queue's clock. */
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

/** Far more than can reappear. One that is forgotten is held, and so still not lost. */
const REMEMBERED_DROPS = 1000;

function entryOf(claim: Claim, context: ClaimContext, clock: Clock): OpenClaim {
  const { record, marks = [], untrustedReason } = claim;
  const { route = "prompt" } = record;
  const isTaken = route !== "prompt" || marks.includes("taken");
  return {
    claim,
    // The owner is judged before its transcript is read: it may write a receipt with its last breath.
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
 * For a batch that a run has taken and that has no receipt. A prompt is what its run answers. Anything else can be dropped
 * on its way in, but only a transcript that has the rest of the run is evidence of that.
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
  /** Deliveries of this session that the agent is known not to hold. Their claims can reappear, as after `git stash pop`. */
  readonly #dropped = new Set<string>();
  #entries: OpenClaim[] = [];

  constructor(context: ClaimContext & ClaimListener, clock: Clock) {
    this.#context = context;
    this.#clock = clock;
  }

  /** For an onlooker, which ends nothing. */
  static judge(claims: Claim[], context: ClaimContext, clock: Clock): JudgedClaim[] {
    return claims.map((claim) => judge(entryOf(claim, context, clock), context, clock));
  }

  /** The records of this session's claims. */
  own(): ClaimRecord[] {
    return this.#own().map(({ claim }) => claim.record);
  }

  /** When the batch was sent for whose receipt other mail is waiting, if there is one. */
  inFlightSince(): number | undefined {
    return this.#own().find((entry) => entry.decision.action !== "hold" && !entry.isEnding)?.since;
  }

  /** As of the last check or sweep. */
  judged(): JudgedClaim[] {
    return this.#entries;
  }

  add(claim: Claim): void {
    this.#entries.push({ ...this.#entryOf(claim), since: this.#clock.now() });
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
    for (const entry of this.#own(id).filter(({ stage }) => stage !== "answered")) {
      this.#advance(entry, "taken");
      entry.hasStartedRun = entry.route !== "entry";
    }
  }

  /** The agent does not have this delivery, or with no id, any delivery. */
  dropped(id?: string): void {
    if (id) this.#rememberDrop(id);
    for (const entry of this.#own(id)) if (entry.stage !== "answered") entry.stage = "dropped";
    this.checkReceipts();
  }

  /** The model has acted on this delivery, which started its run. */
  actedOn(id: string): void {
    this.checkReceipts();
    for (const entry of this.#own(id)) if (entry.stage === "taken" && hasHadIt(entry)) this.#advance(entry, "answered");
    this.checkReceipts();
  }

  /** The run has settled with nothing queued, so what it took and did not store is no longer in the agent's hands. */
  runEnded(ending: RunEnding): void {
    this.checkReceipts();
    for (const entry of this.#own().filter(({ stage }) => stage === "taken")) {
      if (ending === "completed" && hasHadIt(entry)) this.#advance(entry, "answered");
      else entry.stage = "dropped";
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

  /** Returns whether all of them have ended. */
  #settle(entries: OpenClaim[]): boolean {
    let ended = 0;
    for (const entry of entries) {
      const { action } = judge(entry, this.#context, this.#clock).decision;
      if (action === "commit" || action === "release") ended += Number(this.#end(entry, action));
    }
    return ended === entries.length;
  }

  /** A count that cannot be kept does not stop the claim from ending. */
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
