// Every call that may consume Orca's mail is made here. A request is on disk before its call is made, and stays there until
// all that the call returned is on disk too. So whenever the process dies, repeating the request gives the same mail.

import { randomUUID } from "node:crypto";
import { flushed } from "../store/platform/flush.ts";
import type { OrcaCall } from "./client.ts";
import { ANSWER_MS, type Connection, checkOf } from "./connection.ts";
import { unknownAnswerNotice } from "./envelope.ts";
import type { CheckRequest, OrcaAddress, Pane } from "./pane.ts";
import { remedyFor } from "./remedies.ts";
import { isAnswer, type OrcaReply } from "./reply.ts";
import type { OrcaSource } from "./source.ts";

/** A call that is under way. A call passes from one session to the next, even across an upgrade, so never remove a field. */
export interface Call {
  reply: Promise<OrcaReply>;
  stop(): void;
}

/**
 * The length of one wait. Each time-out leaves a gap in which Orca may type into the terminal, which favours a long wait.
 * But a waiter that we cannot kill keeps the mailbox's slot for this long.
 */
export const WAIT_MS = 5 * 60_000;
/** These flags leave out `--types`, because with that flag Orca would type a pointer into the terminal for each heartbeat. */
export const WAIT_FLAGS = ["--wait", "--timeout-ms", String(WAIT_MS)];

export function isWait({ flags }: CheckRequest): boolean {
  return flags.includes("--wait");
}

export class Consumer {
  readonly #call: OrcaCall;
  readonly #calls: Map<string, Call>;
  readonly #pane: Pane;
  readonly #connection: Connection;
  readonly #source: OrcaSource;

  /** `calls` holds the calls that are under way in this process, by request id. Those calls outlive the session. */
  constructor(call: OrcaCall, calls: Map<string, Call>, pane: Pane, connection: Connection, source: OrcaSource) {
    this.#call = call;
    this.#calls = calls;
    this.#pane = pane;
    this.#connection = connection;
    this.#source = source;
  }

  open({ runId, terminal }: OrcaAddress, flags: string[]): CheckRequest {
    const request = { id: randomUUID(), runId, terminal, flags };
    this.#pane.open(request);
    return request;
  }

  /** Ends the process of a request's call. The request stays open. */
  stop({ id }: CheckRequest): void {
    this.#calls.get(id)?.stop();
  }

  /**
   * Makes or repeats the call, and saves what it consumed. The request stays open if Orca gave no answer, and if it gave a
   * Delivery, which the caller closes once that is stored.
   */
  async make(request: CheckRequest, isRepeat: boolean): Promise<OrcaReply> {
    if (request.isUnrepeatable) return this.#recover(request);
    const call = this.#calls.get(request.id) ?? this.#start(request);
    const reply = await call.reply;
    this.#connection.signal.throwIfAborted();
    this.#calls.delete(request.id);
    if (reply.ok) {
      // The answer may show that Orca has restarted, which must be known before its mail can be delivered.
      this.#connection.heard(reply);
      if (reply.deliveryId) return reply;
      this.#source.save(reply.messages, request.runId);
      await flushed();
      this.#pane.close(request);
      return reply;
    }
    const { isUnanswered, isIdRefused } = remedyFor(reply.code);
    if (reply.output !== undefined) this.#source.tell(unknownAnswerNotice(this.#connection.unknownAnswerPath));
    else if (reply.code === "operation_unknown") await this.#afterCrash(request);
    // Orca checks a call's flags before it does anything, so a first call with an invalid flag has consumed nothing.
    else if (isIdRefused && (isRepeat || reply.code !== "invalid_argument")) await this.#recover(request);
    else if (!isUnanswered) this.#pane.close(request);
    return reply;
  }

  #start(request: CheckRequest): Call {
    const stopper = new AbortController();
    const args = ["orchestration", ...checkOf(request, ...request.flags, "--retry-request", request.id)];
    const reply = this.#call(args, ANSWER_MS + (isWait(request) ? WAIT_MS : 0), stopper.signal);
    const call = { reply, stop: () => stopper.abort() };
    this.#calls.set(request.id, call);
    return call;
  }

  /**
   * Settles a request during whose call Orca died. The released Orca, which prints the short form, records a call in the
   * same step as it consumes the mail. So a call that it does not know has consumed nothing. A peek shows whether this is
   * that Orca.
   */
  async #afterCrash(request: CheckRequest): Promise<void> {
    const peek = await this.#connection.ask(checkOf(request, "--peek"));
    if (peek.ok && peek.isShort) this.#pane.close(request);
    else if (peek.ok || !remedyFor(peek.code).isUnanswered) await this.#recover(request);
  }

  /**
   * Recovers the mail of a call that cannot be repeated. `--all` lists the latest mail, read or not, and we save every
   * message that is newer than the last one that we know.
   */
  async #recover(request: CheckRequest): Promise<OrcaReply> {
    this.#pane.open({ ...request, isUnrepeatable: true });
    const all = await this.#connection.ask(checkOf(request, "--all"));
    if (!all.ok && remedyFor(all.code).isUnanswered) return all;
    // In the long form, a Run's mail comes as Deliveries, which Orca replays by itself.
    if (all.ok && (all.isShort || !request.runId)) {
      const known = this.#source.knownIds(request.runId);
      const last = all.messages.findIndex(({ id }) => known.has(id));
      const newer = all.messages.slice(0, last < 0 ? undefined : last).reverse();
      this.#source.save(all.isShort ? newer : newer.filter((message) => !isAnswer(message)), request.runId);
      await flushed();
    }
    this.#pane.close(request);
    return all.ok ? { ...all, messages: [], interrupted: "cancelled" } : all;
  }
}
