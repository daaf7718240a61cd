// What the mailbox needs of whoever it serves. A host reports facts and carries text; it decides nothing.
import type { Delivery } from "../delivery/queue.ts";
import type { ClaimRecord, Owner, Transcript } from "../delivery/source.ts";
import type { Message } from "../message/message.ts";

export interface Identity {
  /** The kind of agent. */
  agent: string;
  /** The session's id. */
  id: string;
  name?: string;
  /** A real path. */
  project: string;
  /** The process whose end is the session's end. */
  owner: Owner;
  /** The process that writes the transcript, and so owns the claims, if that is another. */
  writer?: Owner;
}

/** The conversation that takes mail. */
export interface Agent {
  isBusy(): boolean;
  /** Why it cannot take a prompt now, if so. */
  obstacle(): string | undefined;
  /** Why it takes no mail even when it is idle, if so. Other sessions are told. */
  blockedReason?(): string | undefined;
  untrustedReason?(): string | undefined;
  /** The most that it can take at once, whole. */
  batchBytes(): number;
  /** Where the receipt of a batch sent now would appear. Undefined if the conversation is not saved. */
  transcript(): Transcript | undefined;
  /** Whether another session of the same process can still store mail. Without this, each is taken to be able to. */
  isOpen?(sessionId: string): boolean;
  /** Mail can start a run now. `claim` returns the batch, which must be given to the agent in the same tick. */
  wake(claim: () => Delivery | undefined): void;
  /** The line that says how to answer, for an agent that has no `inbox` tool. */
  howToAnswer?(question: Message): string;
}

export interface Host {
  /** Asked each time, because the name may change. */
  identity(): Identity;
  /** Absent for a script, which takes no mail but the answers to its own questions. */
  agent?: Agent;
  /** Where relative paths start, if not in the project. */
  cwd?: string;
  /** Looks for a receipt where there is no transcript. */
  hasInMemory?(record: ClaimRecord): boolean;
  /** Tells the user. Repeats of one text are to be dropped. */
  report(problem: string): void;
  /** The counts of mail, or the pause, may have changed. */
  changed?(): void;
}
