// Orca's Run mailbox, as a source of the delivery queue. The server is the store: we hold one Delivery at most.
import { pack } from "../delivery/room.ts";
import type { Bell, Claim, Offer, Source, Tally, Want } from "../delivery/source.ts";
import { envelope, messageElement } from "./envelope.ts";
import { Ledger } from "./ledger.ts";
import { isRoutineHeartbeat, type OrcaMessage } from "./reply.ts";

export class OrcaSource implements Source {
  readonly #ledger: Ledger;
  readonly #bell: Bell;
  #held?: { runId: string; messages: OrcaMessage[]; done(): void };
  #waiting = 0;

  constructor(stateDir: string, bell: Bell) {
    this.#ledger = new Ledger(stateDir, () => bell.ring());
    this.#bell = bell;
  }

  /** Resolves when every message has a receipt, in this session or an earlier one. */
  hold(runId: string, all: OrcaMessage[]): Promise<void> {
    const ids = all.map(({ id }) => id);
    this.#ledger.forgetAllBut(runId, ids);
    const messages = all.filter((message) => !isRoutineHeartbeat(message));
    return new Promise((done) => {
      if (messages.length === 0) return done();
      this.#held = { runId, messages, done };
      this.#bell.ring();
    });
  }

  async look(want: Want): Promise<Offer | undefined> {
    if (!this.#held) return undefined;
    const { runId, messages, done } = this.#held;
    const { claimed, stored } = this.#ledger.idsOf(runId);
    const waiting = messages.filter(({ id }) => !claimed.has(id) && !stored.has(id));
    this.#waiting = waiting.length;
    if (messages.every(({ id }) => stored.has(id))) {
      this.#held = undefined;
      done();
    }
    if (waiting.length === 0 || want === "none" || want === "chosen") return undefined;

    return (record, room) => {
      const packed = pack(waiting, room, (message) => ({
        id: message.id,
        text: messageElement(message, room.inlineBytes, (text) => this.#ledger.save(text)),
      }));
      if (packed.length === 0) return undefined;
      const claim = this.#ledger.claim(record, { runId, messageIds: packed.map(({ id }) => id) });
      this.#waiting = waiting.length - packed.length;
      const elements = packed.map(({ text }) => text);
      return { claim, text: envelope(runId, elements) };
    };
  }

  async claims(): Promise<Claim[]> {
    return this.#ledger.claims();
  }

  tally(): Tally {
    return { waiting: this.#waiting, held: 0 };
  }
}
