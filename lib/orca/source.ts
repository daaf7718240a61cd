// Orca's mail, as a source of the delivery queue: what we have consumed and saved, and what Orca still holds for us.
import { randomUUID } from "node:crypto";
import { pack } from "../delivery/budget.ts";
import type { Claim, MailFilter, Offer, Source, Tally } from "../delivery/source.ts";
import { envelope, messageElement, REPLACED } from "./envelope.ts";
import { OrcaLedger } from "./ledger.ts";
import type { Pane } from "./pane.ts";
import { isRoutineHeartbeat, type OrcaMessage } from "./reply.ts";

/** The mail of one mailbox. With no `runId`, the mailbox is the pane's own, which is that of its Dispatch or its terminal. */
export interface Holding {
  runId?: string;
  messages: OrcaMessage[];
  /** Called once every message has a receipt, in this session or an earlier one. */
  stored?(): void;
  /** Asks Orca whether the mail is still ours, if another terminal can take it over. */
  confirm?(): Promise<boolean>;
  /** The mail has waited since Orca gave it to us, so it must be confirmed before it is delivered. */
  isStale?: boolean;
}

interface Held extends Holding {
  /** Orca has not confirmed that this mail is still ours, so the mail is not offered. */
  isUnconfirmed?: boolean;
  /** How much more mail waits in Orca. */
  behind?: number;
}

export class OrcaSource implements Source {
  /** Asks the queue for a check. */
  readonly changed: () => void;
  readonly #ledger: OrcaLedger;
  readonly #pane: Pane;
  readonly #note: () => Promise<string | undefined>;
  /** The mail that Orca still holds for us, by the loop that has fetched it. */
  readonly #held = new Map<object, Held>();
  #waiting = 0;

  /** `note` returns anything else that the model must know in order to answer a question. */
  constructor(stateDir: string, pane: Pane, changed: () => void, note: () => Promise<string | undefined>) {
    this.#ledger = new OrcaLedger(stateDir, changed);
    this.#pane = pane;
    this.changed = changed;
    this.#note = note;
  }

  /** Keeps mail that Orca no longer has for us. */
  save(messages: OrcaMessage[], runId?: string): void {
    const unstored = this.unstored(messages, runId);
    this.#pane.save(unstored, runId);
    if (unstored.length > 0) this.changed();
  }

  /** Queues a notice of our own for the model. */
  tell(text: Pick<OrcaMessage, "subject" | "body">): void {
    this.save([{ id: randomUUID(), type: "notice", from: "pi-inbox-monitor", at: "", payload: "", ...text }]);
  }

  /** Tells the model, once, that Orca has given this worker's Dispatch to another worker. */
  replaced(): void {
    const { replacedIn, dispatchIds } = this.#pane.memory;
    const dispatchId = dispatchIds?.at(-1) ?? "";
    if (replacedIn !== dispatchId) this.tell(REPLACED);
    this.#pane.remember({ replacedIn: dispatchId });
  }

  /** Offers the mail that a loop has fetched, in place of what that loop held before. */
  hold(holder: object, holding: Holding): void {
    this.#held.set(holder, { ...holding });
    this.changed();
  }

  drop(holder?: object): void {
    if (holder && !this.#held.delete(holder)) return;
    if (!holder) this.#held.clear();
    this.changed();
  }

  /** Notes that Orca has confirmed that the holder's mailbox is still ours, and that it has this unread mail. */
  confirmed(holder: object, unread: OrcaMessage[]): void {
    const held = this.#held.get(holder);
    if (!held) return;
    const heldIds = new Set(held.messages.map(({ id }) => id));
    held.behind = unread.filter((message) => !heldIds.has(message.id) && !isRoutineHeartbeat(message)).length;
    held.isUnconfirmed = false;
    this.changed();
  }

  /** Returns the messages that are meant for the model and have no receipt yet. */
  unstored(messages: OrcaMessage[], runId?: string): OrcaMessage[] {
    const stored = messages.length > 0 ? this.#storedIds(runId) : undefined;
    return messages.filter((message) => !isRoutineHeartbeat(message) && !stored?.has(message.id));
  }

  /** Returns the ids of all the messages that are saved, claimed or stored. */
  knownIds(runId?: string): Set<string> {
    return new Set([...this.#savedIds(), ...this.#ledger.claimedIds(), ...this.#storedIds(runId)]);
  }

  /**
   * Forgets old deliveries whose messages cannot come again. `shown` is the oldest mail that Orca still has in the mailbox.
   */
  forgetOld(shown: OrcaMessage[], runId?: string): void {
    const { unconsumed = [] } = this.#pane.memory;
    this.#ledger.forgetOld(this.#mailboxOf(runId), [...shown.map(({ id }) => id), ...this.#savedIds(), ...unconsumed]);
  }

  /** Offers the mail of one mailbox at a time, because a delivery has one claim and a claim names one mailbox. */
  async check(filter: MailFilter): Promise<Offer | undefined> {
    let offer: Offer | undefined;
    const waiting = new Set<string>();
    for (const held of [...this.#saved(), ...this.#held.values()]) {
      const { isStale, isUnconfirmed, confirm } = held;
      const messages = this.#waitingIn(held);
      held.isStale = true;
      for (const { id } of messages) waiting.add(id);
      if (messages.length === 0 || offer || isUnconfirmed || (filter !== "all" && filter !== "urgent")) continue;
      if (confirm && isStale && !(await confirm())) held.isUnconfirmed = true;
      const note = messages.some(({ type }) => type === "question") ? await this.#note() : undefined;
      if (!held.isUnconfirmed) offer = { claim: (...args) => this.#claim(held, note, ...args) };
    }
    this.#waiting = waiting.size;
    return offer;
  }

  async claims(): Promise<Claim[]> {
    return this.#ledger.claims();
  }

  tally(): Tally {
    return { waiting: [...this.#held.values()].reduce((sum, { behind = 0 }) => sum + behind, this.#waiting) };
  }

  /**
   * Returns the ledger's name for a mailbox. Mail can move between a pane's terminal and its Dispatch, so those share a
   * name.
   */
  #mailboxOf(runId?: string): string {
    return runId ?? `pane:${this.#pane.key}`;
  }

  /**
   * Returns the ids that are stored from any of the pane's mailboxes, since binding a Run moves the terminal's mail into
   * it.
   */
  #storedIds(runId?: string): Set<string> {
    return this.#ledger.storedIds(
      ...new Set([undefined, runId, ...this.#pane.runIds].map((id) => this.#mailboxOf(id))),
    );
  }

  #savedIds(): string[] {
    return this.#pane.saved().map(({ message }) => message.id);
  }

  /** Returns the saved mail that has no receipt yet, by mailbox, and discards the saved mail that has one. */
  #saved(): Held[] {
    const saved = this.#pane.saved();
    return [...new Set(saved.map(({ runId }) => runId))].map((runId) => {
      const all = saved.filter((each) => each.runId === runId).map(({ message }) => message);
      const messages = new Set(this.unstored(all, runId));
      for (const message of all) if (!messages.has(message)) this.#pane.discard(message);
      return { runId, messages: [...messages] };
    });
  }

  #waitingIn(held: Held): OrcaMessage[] {
    // A commit records its messages as stored before it removes its claim, so this order misses nothing.
    const claimed = this.#ledger.claimedIds();
    const unstored = this.unstored(held.messages, held.runId);
    const [holder] = [...this.#held].find(([, other]) => other === held) ?? [];
    if (unstored.length === 0 && holder && this.#held.delete(holder)) held.stored?.();
    return unstored.filter(({ id }) => !claimed.has(id));
  }

  #claim(held: Held, note = "", ...[record, budget]: Parameters<Offer["claim"]>): ReturnType<Offer["claim"]> {
    const packed = pack(this.#waitingIn(held), budget, (message) => ({
      id: message.id,
      text: messageElement(message, budget.inlineBytes, (text) => this.#ledger.save(text)),
    }));
    if (packed.length === 0) return undefined;
    this.#waiting -= packed.length;
    const dispatchId = this.#pane.memory.dispatchIds?.at(-1);
    const label = held.runId ?? (dispatchId ? `dispatch:${dispatchId}` : "terminal");
    const elements = packed.map(({ text }) => text);
    return {
      claim: this.#ledger.claim(record, { runId: this.#mailboxOf(held.runId), messageIds: packed.map(({ id }) => id) }),
      text: envelope(label, elements, note),
    };
  }
}
