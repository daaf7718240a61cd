// The loop for mail outside a Run of our own: a Dispatch's, and what is sent straight to the terminal.
// Orca has no ack for it, and `check` consumes even what we have not seen. So we peek, deliver, and consume last, with
// the call on disk so that it can be repeated. It never waits, since the app's few wait slots are the coordinators'.
import { randomUUID } from "node:crypto";
import { causeOf } from "../../message/text.ts";
import type { Consumption } from "./pane.ts";
import type { OrcaMessage, OrcaResult } from "./reply.ts";
import { Sleeper } from "./sleeper.ts";
import type { Parts } from "./terminal.ts";

export interface Neighbour {
  /** Null if no Run is bound, and undefined until that is known. */
  runId?: string | null;
  lookAgain(): void;
}

/** With the call itself, mail arrives within 5 s. */
const PEEK_MS = 4000;
const SLOW_PEEK_MS = 30_000;
const LONG_IDLE_MS = 10 * 60_000;
/** A stored message can be hidden for a time and then shown again, as when a Run is bound. */
const REMEMBERED_MS = 86_400_000;
const REFUSED_ID = ["invalid_argument", "request_mismatch", "operation_unknown"];
/** One message from outside any Run makes a whole mailbox read-only. */
const READ_ONLY = "legacy_read_only";

function checkOf(dispatchId: string | undefined, ...flags: string[]): string[] {
  return ["check", ...(dispatchId ? ["--terminal", `dispatch:${dispatchId}`] : []), ...flags];
}

function isOfRun({ runId, dispatchId }: OrcaResult): boolean {
  return runId !== undefined && dispatchId === undefined;
}

export class Worker {
  readonly #parts: Parts;
  readonly #coordinator: Neighbour;
  readonly #pause: Sleeper;
  #activeAt: number;
  #takesRequestIds = true;
  /** The peek after which Orca last refused to consume. */
  #readOnly?: string;

  constructor(parts: Parts, coordinator: Neighbour) {
    this.#parts = parts;
    this.#coordinator = coordinator;
    this.#pause = new Sleeper(parts.clock);
    this.#activeAt = parts.clock.now();
  }

  async run(): Promise<void> {
    const { signal, connection, clock, isBusy } = this.#parts;
    while (!signal.aborted) {
      let pauseMs = SLOW_PEEK_MS;
      try {
        await this.#round();
        if (isBusy()) this.#activeAt = clock.now();
        pauseMs = this.pauseMs();
      } catch (error) {
        if (!signal.aborted) connection.failed("failed", causeOf(error));
      }
      await this.#pause.sleep(pauseMs);
    }
  }

  pauseMs(): number {
    const { pane, clock } = this.#parts;
    return pane.memory.dispatchIds?.length && clock.now() - this.#activeAt < LONG_IDLE_MS ? PEEK_MS : SLOW_PEEK_MS;
  }

  lookNow(): void {
    this.#activeAt = this.#parts.clock.now();
    this.#pause.wake();
  }

  async #round(): Promise<void> {
    const { pane, source } = this.#parts;
    const { consumption } = pane.memory;
    if (consumption) await this.#consume(consumption, "again");
    const peeks = await this.#peek();
    const messages = this.#offer([...peeks.values()].flat());
    if (pane.memory.consumption || source.unstored(source.ownMailbox, messages).length > 0) return;
    source.ledger.forgetAllBut(
      source.ownMailbox,
      messages.map(({ id }) => id),
      Date.now() - REMEMBERED_MS,
    );
    for (const [dispatchId, shown] of peeks) {
      const peeked = shown.map(({ id }) => id);
      if (peeked.length === 0 || peeked.join() === this.#readOnly || pane.memory.consumption) continue;
      const next = { requestId: this.#takesRequestIds ? randomUUID() : undefined, dispatchId, peeked };
      pane.remember({ consumption: next });
      await this.#consume(next, "first");
      this.#offer([]);
    }
  }

  /** The unread mail, by the Dispatch that had to be named to see it. */
  async #peek(): Promise<Map<string | undefined, OrcaMessage[]>> {
    const { pane } = this.#parts;
    const peeks = new Map<string | undefined, OrcaMessage[]>();
    const plain = this.#coordinator.runId === null ? await this.#ask(checkOf(undefined, "--peek")) : undefined;
    if (plain && isOfRun(plain)) this.#coordinator.lookAgain();
    else if (plain) peeks.set(undefined, plain.messages);
    const current = plain?.dispatchId;
    const others = (pane.memory.dispatchIds ?? []).filter((id) => id !== current);
    // A Dispatch's mail is hidden once it has settled, and while the pane has a Run of its own.
    for (const id of others) {
      const named = await this.#ask(checkOf(id, "--peek"));
      if (named) peeks.set(id, named.messages);
    }
    const isOver = (id: string): boolean => peeks.has(undefined) && peeks.get(id)?.length === 0;
    const dispatchIds = [...others.filter((id) => !isOver(id)), ...(current ? [current] : [])];
    pane.remember({ dispatchIds: dispatchIds.length > 0 ? dispatchIds : undefined });
    return peeks;
  }

  /** Puts the saved mail and this before the queue, and returns them. */
  #offer(peeked: OrcaMessage[]): OrcaMessage[] {
    const { pane, source } = this.#parts;
    const mailbox = source.ownMailbox;
    const saved = pane.saved();
    const messages = [...new Map([...saved, ...peeked].map((message) => [message.id, message])).values()];
    const unstored = source.unstored(mailbox, messages);
    for (const message of saved) if (!unstored.some(({ id }) => id === message.id)) pane.discard(message);
    const dispatchId = pane.memory.dispatchIds?.at(-1);
    const label = dispatchId ? `dispatch:${dispatchId}` : "terminal";
    if (unstored.length > 0) source.hold({ mailbox, label, messages: unstored, stored: () => this.lookNow() });
    else source.drop(mailbox);
    return messages;
  }

  /** Leaves the call on disk unless all that it may have consumed is there too. */
  async #consume({ requestId, dispatchId, peeked }: Consumption, attempt: "first" | "again"): Promise<void> {
    const { connection, pane, source, signal } = this.#parts;
    const args = checkOf(dispatchId, ...(requestId ? ["--retry-request", requestId] : []));
    const canCall = requestId !== undefined || attempt === "first";
    const reply = canCall ? await connection.ask(args, { expects: [...REFUSED_ID, READ_ONLY] }) : undefined;
    signal.throwIfAborted();
    const refusal = reply?.ok === false ? reply.code : "";
    if (refusal === "invalid_argument") this.#takesRequestIds = false;
    if (refusal === READ_ONLY) {
      this.#readOnly = peeked.join();
      return pane.remember({ consumption: undefined });
    }
    const isLost = !reply || REFUSED_ID.includes(refusal);
    const result = isLost ? await this.#listSince(peeked, dispatchId) : reply.ok && reply;
    if (!result) return;
    // If the pane has just been given a Run, this is a Delivery of that, which the coordinator's loop gets again.
    const isOurs = !isOfRun(result);
    if (isOurs) pane.save(source.unstored(source.ownMailbox, result.messages));
    pane.remember({ consumption: undefined });
    if (isOurs && result.deliveryId) await this.#ask(checkOf(dispatchId, "--ack", result.deliveryId, "--peek"));
  }

  /** What a call that cannot be repeated may have consumed. `--all` lists the newest first, and includes answers to `ask`. */
  async #listSince(peeked: string[], dispatchId?: string): Promise<OrcaResult | undefined> {
    const all = await this.#ask(checkOf(dispatchId, "--all"));
    if (!all) return undefined;
    const known = all.messages.findIndex(({ id }) => peeked.includes(id));
    const newer = all.messages.slice(0, known < 0 ? undefined : known).reverse();
    return { ...all, messages: newer.filter(({ subject }) => subject !== "Re: Question") };
  }

  async #ask(args: string[]): Promise<OrcaResult | undefined> {
    const reply = await this.#parts.connection.ask(args);
    this.#parts.signal.throwIfAborted();
    return reply.ok ? reply : undefined;
  }
}
