// Orca's mail, as a source of the delivery queue. The loops put before it what they have read, one holding a mailbox.
import { pack } from "../../delivery/budget.ts";
import type { Claim, MailFilter, Offer, QueueHandle, Source, Tally } from "../../delivery/source.ts";
import { envelope, messageElement } from "./envelope.ts";
import { Ledger } from "./ledger.ts";
import { isRoutineHeartbeat, type OrcaMessage } from "./reply.ts";

export interface Holding {
  /** What the ledger calls it: a Run's id, or `ownMailbox`. */
  mailbox: string;
  /** What the model is told that it came from. */
  label: string;
  messages: OrcaMessage[];
  /** Every message has a receipt, in this session or an earlier one. */
  stored(): void;
  /** Asks Orca whether the mail is still ours, if another terminal can take it over. */
  confirm?(): Promise<boolean>;
}

interface Held extends Holding {
  /** Orca has only just given it to us; it has waited since; or Orca could not be asked about it. */
  standing: "fresh" | "stale" | "unconfirmed";
  waiting: number;
  behind: number;
}

export class OrcaSource implements Source {
  readonly ledger: Ledger;
  /** For all of the pane's mail that is not a Run's, since that can move between the terminal and a Dispatch. */
  readonly ownMailbox: string;
  readonly #queue: Pick<QueueHandle, "requestCheck">;
  readonly #note: () => string | undefined;
  readonly #held = new Map<string, Held>();

  /** `note` is what else the model must know to reply. */
  constructor(
    stateDir: string,
    paneKey: string,
    queue: Pick<QueueHandle, "requestCheck">,
    note: () => string | undefined,
  ) {
    this.ledger = new Ledger(stateDir, () => queue.requestCheck());
    this.ownMailbox = `pane:${paneKey}`;
    this.#queue = queue;
    this.#note = note;
  }

  /** Replaces what was held of that mailbox. */
  hold(holding: Holding): void {
    this.#held.set(holding.mailbox, { ...holding, standing: "fresh", waiting: 0, behind: 0 });
    this.#queue.requestCheck();
  }

  drop(mailbox: string): void {
    if (this.#held.delete(mailbox)) this.#queue.requestCheck();
  }

  /** The mailbox is still ours, and has this unread mail. */
  confirmed(mailbox: string, unread: OrcaMessage[]): void {
    const held = this.#held.get(mailbox);
    if (!held) return;
    const heldIds = new Set(held.messages.map(({ id }) => id));
    held.behind = unread.filter((message) => !heldIds.has(message.id) && !isRoutineHeartbeat(message)).length;
    if (held.standing === "unconfirmed") held.standing = "stale";
    this.#queue.requestCheck();
  }

  /** Those of the messages that are for the model and have no receipt. */
  unstored(mailbox: string, messages: OrcaMessage[]): OrcaMessage[] {
    const stored = messages.length > 0 ? this.ledger.storedIds(mailbox) : undefined;
    return messages.filter((message) => !isRoutineHeartbeat(message) && !stored?.has(message.id));
  }

  /** One mailbox goes at a time, because a delivery has one claim in the ledger. */
  async check(filter: MailFilter): Promise<Offer | undefined> {
    let offer: Offer | undefined;
    for (const held of [...this.#held.values()]) {
      const { standing, confirm } = held;
      if (standing === "fresh") held.standing = "stale";
      if (this.#waitingIn(held).length === 0 || offer || (filter !== "all" && filter !== "urgent")) continue;
      if (confirm && standing === "stale" && !(await confirm())) held.standing = "unconfirmed";
      if (held.standing !== "unconfirmed") offer = { claim: (...args) => this.#claim(held, ...args) };
    }
    return offer;
  }

  async claims(): Promise<Claim[]> {
    return this.ledger.claims();
  }

  tally(): Tally {
    return {
      waiting: [...this.#held.values()].reduce((sum, { waiting, behind }) => sum + waiting + behind, 0),
      held: 0,
    };
  }

  #waitingIn(held: Held): OrcaMessage[] {
    // A commit records its messages as stored before it removes its claim, so this order misses nothing.
    const claimed = this.ledger.claimedIds();
    const unstored = this.unstored(held.mailbox, held.messages);
    const waiting = unstored.filter(({ id }) => !claimed.has(id));
    held.waiting = waiting.length;
    if (unstored.length === 0 && this.#held.get(held.mailbox) === held) {
      this.#held.delete(held.mailbox);
      held.stored();
    }
    return waiting;
  }

  #claim(held: Held, ...[record, budget]: Parameters<Offer["claim"]>): ReturnType<Offer["claim"]> {
    const packed = pack(this.#waitingIn(held), budget, (message) => ({
      id: message.id,
      text: messageElement(message, budget.inlineBytes, (text) => this.ledger.save(text)),
    }));
    if (packed.length === 0) return undefined;
    held.waiting -= packed.length;
    return {
      claim: this.ledger.claim(record, { runId: held.mailbox, messageIds: packed.map(({ id }) => id) }),
      text: envelope(
        held.label,
        packed.map(({ text }) => text),
        this.#note(),
      ),
    };
  }
}
