// Orca's Run mailbox, as a source of the delivery queue. The server is the store: we hold one Delivery at most.
import { pack } from "../../delivery/budget.ts";
import type { Claim, MailFilter, Offer, QueueHandle, Source, Tally } from "../../delivery/source.ts";
import { envelope, messageElement } from "./envelope.ts";
import { Ledger } from "./ledger.ts";
import { isRoutineHeartbeat, type OrcaMessage } from "./reply.ts";

export class OrcaSource implements Source {
  readonly #ledger: Ledger;
  readonly #queue: QueueHandle;
  #held?: { runId: string; messages: OrcaMessage[]; done(): void };
  #waiting = 0;

  constructor(stateDir: string, queue: QueueHandle) {
    this.#ledger = new Ledger(stateDir, () => queue.requestCheck());
    this.#queue = queue;
  }

  /** Resolves when every message has a receipt, in this session or an earlier one. */
  hold(runId: string, all: OrcaMessage[]): Promise<void> {
    const ids = all.map(({ id }) => id);
    this.#ledger.forgetAllBut(runId, ids);
    const messages = all.filter((message) => !isRoutineHeartbeat(message));
    return new Promise((done) => {
      if (messages.length === 0) return done();
      this.#held = { runId, messages, done };
      this.#queue.requestCheck();
    });
  }

  async check(filter: MailFilter): Promise<Offer | undefined> {
    if (!this.#held) return undefined;
    const { runId, messages, done } = this.#held;
    const { claimed, stored } = this.#ledger.idsOf(runId);
    const waiting = messages.filter(({ id }) => !claimed.has(id) && !stored.has(id));
    this.#waiting = waiting.length;
    if (messages.every(({ id }) => stored.has(id))) {
      this.#held = undefined;
      done();
    }
    if (waiting.length === 0 || (filter !== "all" && filter !== "urgent")) return undefined;

    const claim: Offer["claim"] = (record, budget) => {
      const packed = pack(waiting, budget, (message) => ({
        id: message.id,
        text: messageElement(message, budget.inlineBytes, (text) => this.#ledger.save(text)),
      }));
      if (packed.length === 0) return undefined;
      const messageIds = packed.map(({ id }) => id);
      this.#waiting = waiting.length - packed.length;
      const elements = packed.map(({ text }) => text);
      return { claim: this.#ledger.claim(record, { runId, messageIds }), text: envelope(runId, elements) };
    };
    return { claim };
  }

  async claims(): Promise<Claim[]> {
    return this.#ledger.claims();
  }

  tally(): Tally {
    return { waiting: this.#waiting, held: 0 };
  }
}
