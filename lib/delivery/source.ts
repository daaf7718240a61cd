// The contract between the queue and a store of mail. A source requests a check when it may have mail,
// hands over a batch when asked, and is then told to commit or to release its claim.
import type { Message } from "../message/message.ts";

/** A process, told apart from any later one that gets its pid. */
export interface Owner {
  host: string;
  pid: number;
  started: string;
}

/** Where a receipt will appear: in this file, at `offset` or later. */
export interface Transcript {
  format: string;
  path: string;
  offset: number;
}

/** Stored with every claim, so that any host can finish it. */
export interface ClaimRecord {
  /** The delivery id. */
  id: string;
  at: number;
  /** The agent's process, which may not be the one that made the claim. */
  owner: Owner;
  sessionId?: string;
  sessionName?: string;
  /** Absent when the conversation is not saved. */
  transcript?: Transcript;
  /** Absent up to version 0.2. */
  route?: WayIn;
}

/**
 * A `prompt` passes through the agent's queues and other extensions, and starts a run. A `wake-up` is handed to the run
 * that it starts. An `entry` is handed to a run that something else started.
 */
export type WayIn = "prompt" | "wake-up" | "entry";

/** What is noted on disk with a claim, so that every process judges it alike. `told`: the user has heard of its hold. */
export type Mark = "taken" | "answered" | "told";

/** Messages set aside for one delivery. Both endings may throw, and are safe to repeat. */
export interface Claim {
  record: ClaimRecord;
  names: string[];
  /** Why the record cannot be believed, if so. */
  untrustedReason?: string;
  /** From an inbox: its project, and the messages. */
  project?: string;
  messages?(): Message[];
  /** The bytes of one claimed file, unless it is too large to copy. */
  bytesOf?(name: string): Buffer | undefined;
  /** As of when it was found. */
  marks?: string[];
  mark?(mark: Mark): void;
  commit(): void;
  release(): void;
}

export interface Batch {
  text: string;
  claim: Claim;
  /** How often agents have passed this mail on, from sources that count that. */
  hopCount?: HopCount;
}

export interface HopCount {
  hops: number;
  /** The agent that passed it on had used other tools. */
  worked: boolean;
}

export interface BatchBudget {
  messages: number;
  bytes: number;
  /** A longer text goes by reference. */
  inlineBytes: number;
  /** Nothing has been packed yet, so the first message goes whatever its size. */
  empty: boolean;
}

export interface Offer {
  /**
   * Claims as much as fits. It is synchronous, so that the agent cannot turn busy between the claim and the send.
   * If it throws, nothing is sent under that record.
   */
  claim(record: ClaimRecord, budget: BatchBudget): Batch | undefined;
  /** The offered mail goes along with other mail or a prompt, and starts no run. */
  isPassive?: boolean;
}

/**
 * What could be delivered now. `along` is all that can share a run with somebody's prompt. `chosen` is mail for which the
 * user asked, and `urgent` includes it.
 */
export type MailFilter = "all" | "along" | "urgent" | "chosen" | "low" | "none";

export interface Tally {
  /** The messages that wait for whichever session is idle first. */
  pooled?: number;
  waiting: number;
  /** Children that are at work. */
  working?: number;
}

export interface Source {
  /** Brings the source up to date, and offers the mail that passes the filter, if any. Claims nothing. */
  check(filter: MailFilter): Promise<Offer | undefined>;
  /** Every open claim, whoever owns it. */
  claims(): Promise<Claim[]>;
  /** As of the last check. */
  tally(): Tally;
  /** Whether work that the agent handed out has yet to report back. */
  isExpecting?(): boolean;
}

/** How a source reaches the queue and the user. */
export interface QueueHandle {
  /** Each check cancels the pending timer. A source that still needs a later check must request it again. */
  requestCheck(afterMs?: number): void;
  /** Tells the user. Repeats of one text are dropped. */
  report(problem: string): void;
}
