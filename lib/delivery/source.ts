// The contract between the queue and a store of mail. A source rings when it may have mail,
// hands over a batch when asked, and is then told to commit or to release its claim.

/** A process, told apart from any later one that gets its pid. */
export interface Owner {
  host: string;
  pid: number;
  started: string;
}

/** Stored with every claim, so that anyone can finish it when its owner has died. */
export interface ClaimRecord {
  /** The delivery id. */
  id: string;
  at: number;
  owner: Owner;
  sessionId?: string;
  /** Where the receipt will appear, at `offset` or later. Absent when the conversation is not saved. */
  sessionFile?: string;
  offset?: number;
}

/** Messages set aside for one delivery. Both endings may throw, and are safe to repeat. */
export interface Claim {
  record: ClaimRecord;
  names: string[];
  /** Why the record cannot be believed, if so. */
  untrustedReason?: string;
  commit(): void;
  release(): void;
}

export interface Batch {
  text: string;
  claim: Claim;
  /** The highest hop count in it, from sources that count hops. */
  hops?: number;
}

export interface BatchBudget {
  messages: number;
  bytes: number;
  /** A longer text goes by reference. */
  inlineBytes: number;
  /** Nothing has been packed yet, so the first message goes whatever its size. */
  empty: boolean;
}

/** Claims as much as fits. It is synchronous, so that pi cannot turn busy between the claim and the send. */
export type Offer = (record: ClaimRecord, budget: BatchBudget) => Batch | undefined;

/** What could be delivered now. `chosen` is mail for which the user asked; `urgent` includes it. */
export type MailFilter = "all" | "urgent" | "chosen" | "none";

export interface Tally {
  waiting: number;
  held: number;
}

export interface Source {
  /** Brings the source up to date, and offers the wanted mail if there is any. Claims nothing. */
  check(filter: MailFilter): Promise<Offer | undefined>;
  /** Every open claim, whoever owns it. */
  claims(): Promise<Claim[]>;
  /** As of the last look. */
  tally(): Tally;
}

/** How a source reaches the queue and the user. */
export interface QueueHandle {
  /** Asks for a look. A look cancels a delayed ring, so a source asks again at each look while it needs one. */
  requestCheck(afterMs?: number): void;
  /** Tells the user. Repeats of one text are dropped. */
  report(problem: string): void;
}
