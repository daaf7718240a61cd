// The contract between the queue and a store of mail. A source requests a check when it may have mail,
// hands over a batch when asked, and is then told to commit or to release its claim.
import type { Message } from "../message/message.ts";

/** Identifies a process. `started` tells the process apart from any later one that gets the same pid. */
export interface Owner {
  host: string;
  pid: number;
  started: string;
}

/** Where a receipt will appear: in the transcript at `path`, at `offset` or later. */
export interface Transcript {
  format: string;
  path: string;
  offset: number;
}

/** The record that is stored with every claim, so that a session of any agent can end the claim. */
export interface ClaimRecord {
  /** The delivery id. */
  id: string;
  at: number;
  /** The agent's process, which may not be the one that made the claim. */
  owner: Owner;
  sessionId?: string;
  sessionName?: string;
  /** Where the receipt will appear. This field is absent when the conversation is not saved. */
  transcript?: Transcript;
  /** How the batch enters the conversation. Claims that were made by version 0.2 or earlier lack this field. */
  route?: WayIn;
}

/**
 * A `prompt` passes through the agent's queues and other extensions, and starts a run. A `wake-up` is handed to the run
 * that it starts. An `entry` is handed to a run that something else started.
 */
export type WayIn = "prompt" | "wake-up" | "entry";

/**
 * A fact that is noted on disk with a claim, so that every process judges the claim alike. `taken` and `answered` are the
 * stages of those names in `decide.ts`. `told` means that the user has been told that the claim is held.
 */
export type Mark = "taken" | "answered" | "told";

/** The messages that are reserved for one delivery. Both `commit` and `release` may throw, and are safe to repeat. */
export interface Claim {
  record: ClaimRecord;
  names: string[];
  /** Why the claim's record cannot be trusted. This field is absent if the record can be trusted. */
  untrustedReason?: string;
  /** The project whose inbox the mail came from. Only a claim on an inbox has `project` and `messages`. */
  project?: string;
  messages?(): Message[];
  /** The text that was read for one message. Only a claim that this session has made knows that text. */
  textOf?(name: string): string | undefined;
  /** The bytes of one claimed file, unless it is too large to copy. */
  bytesOf?(name: string): Buffer | undefined;
  /** The marks that the claim had when it was found on the disk. */
  marks?: string[];
  mark?(mark: Mark): void;
  commit(): void;
  release(): void;
}

export interface Batch {
  text: string;
  claim: Claim;
  /** How often agents have passed this mail on. Only some sources count that. */
  hopCount?: HopCount;
}

export interface HopCount {
  hops: number;
  /** The agent that passed the mail on had used tools other than those for talking to agents. */
  worked: boolean;
}

export interface BatchBudget {
  messages: number;
  bytes: number;
  /** The longest text that goes into the batch itself. For a longer text, the agent is given the path of a file. */
  inlineBytes: number;
  /** Nothing has been packed yet, so the first message goes whatever its size. */
  empty: boolean;
}

export interface Offer {
  /**
   * Claims as much of the offered mail as fits the budget. The call is synchronous, so that the agent cannot turn busy
   * between the claim and the sending. If the call throws, nothing is sent under that record.
   */
  claim(record: ClaimRecord, budget: BatchBudget): Batch | undefined;
  /** The offered mail goes along with other mail or a prompt, and starts no run. */
  isPassive?: boolean;
  /** No other source's mail goes into the batch with this offer. */
  isAlone?: boolean;
}

/**
 * Which mail could be delivered now. `along` is all the mail that can share a run with somebody else's prompt. `chosen`
 * is the mail that the user has asked to have delivered, and `urgent` includes that mail too.
 */
export type MailFilter = "all" | "along" | "urgent" | "chosen" | "low" | "none";

export interface Tally {
  /** The number of messages that wait for whichever session is idle first. */
  pooled?: number;
  waiting: number;
  /** The number of child sessions that are working. */
  working?: number;
}

export interface Source {
  /** Brings the source up to date, and offers the mail that passes the filter, if any. Claims nothing. */
  check(filter: MailFilter): Promise<Offer | undefined>;
  /** Finds every open claim on this source's mail, whoever owns the claim. */
  claims(): Promise<Claim[]>;
  /** Counts the source's mail, as of the last check. */
  tally(): Tally;
  /** Whether work that the agent handed out has yet to report back. */
  isExpecting?(): boolean;
}

/** How a source reaches the queue and the user. */
export interface QueueHandle {
  /**
   * Asks the queue to check its sources. Each check cancels the pending timer, so a source that still needs a later check
   * must request that check again.
   */
  requestCheck(afterMs?: number): void;
  /** Tells the user of a problem. A text that has been reported before is not shown again. */
  report(problem: string): void;
}
