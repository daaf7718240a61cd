// Waits on one of Orca's mailboxes. Orca types into the terminal unless the mailbox has a waiter or an open Delivery, which
// is a batch that has not been acknowledged. So we always keep one of the two. Mail that a wait consumed is saved and the
// next wait begins, and a Delivery is held open until the agent has stored it.
import { causeOf } from "../message/text.ts";
import { between, checkOf, LONGEST_RETRY_MS } from "./connection.ts";
import { isWait, WAIT_FLAGS } from "./consumer.ts";
import type { CheckRequest, OrcaAddress } from "./pane.ts";
import type { SharedByLoops } from "./parts.ts";
import { remedyFor } from "./remedies.ts";
import { isRoutineHeartbeat, type OrcaMessage, type OrcaRefusal, type OrcaResult } from "./reply.ts";
import { Sleeper } from "./sleeper.ts";

export interface Supervisor {
  wants(address: OrcaAddress): boolean;
  /** Called when Orca says that the Run is not ours. Resolves once the supervisor has checked that. */
  doubt(runId: string): Promise<void>;
  lookAgain(): void;
}

/**
 * The time allowed for the call that confirms that a mailbox is ours. A delivery waits for that call, so the time is short.
 */
export const CONFIRM_ANSWER_MS = 5000;
export const DORMANT_MS = 30_000;
/**
 * A wait that has lasted this long counts as accepted. Orca says nothing until a wait ends, but it refuses one sooner than
 * this.
 */
const ACCEPTED_MS = 1000;

export class Listener {
  readonly address: OrcaAddress;
  /** The code with which Orca refuses to let this listener wait, if it does. */
  refusal?: string;
  /** Whether Orca accepted this listener's last wait. */
  isWaiting = true;
  /** The unread mail, as of when Orca last showed the mailbox to be ours. */
  unread?: OrcaMessage[];
  readonly #parts: SharedByLoops;
  readonly #supervisor: Supervisor;
  readonly #pause: Sleeper;
  #held?: OrcaResult;
  #ack?: string;
  /** Aborting this controller ends the current wait, or the holding of the Delivery that the wait returned. */
  #step = new AbortController();
  #refusals = 0;
  #wasFenced = false;

  constructor(parts: SharedByLoops, supervisor: Supervisor, address: OrcaAddress) {
    this.#parts = parts;
    this.#supervisor = supervisor;
    this.address = address;
    this.#pause = new Sleeper(parts.clock);
  }

  get isHolding(): boolean {
    return this.#held !== undefined;
  }

  /** The id of the Delivery that is stored and not yet acknowledged, if there is one. */
  get owedAck(): string | undefined {
    const held = this.#held;
    const isStored = held && this.#parts.source.unstored(held.messages, this.address.runId).length === 0;
    return isStored ? held.deliveryId : this.#ack;
  }

  /** Waits again and again, for as long as the mailbox is wanted or has an open request. */
  async run(): Promise<void> {
    const { connection, pane } = this.#parts;
    const { runId, terminal } = this.address;
    while (!connection.signal.aborted) {
      try {
        const open = pane.requests().find((each) => isWait(each) && each.runId === runId && each.terminal === terminal);
        if (!open && !this.#supervisor.wants(this.address)) return;
        await this.#wait(open);
      } catch (error) {
        connection.failed("failed", causeOf(error));
        await this.#pause.sleep(LONGEST_RETRY_MS);
      }
    }
  }

  /** Ends the current wait and starts another, because the listener's address may now mean a different mailbox. */
  restart(): void {
    this.#refusals = 0;
    this.#step.abort();
    if (this.refusal) this.#pause.wake();
  }

  /** Asks Orca whether the mailbox is still ours. The same call counts the mail that waits behind an open Delivery. */
  async confirm(): Promise<boolean> {
    const { connection, source } = this.#parts;
    const step = this.#step;
    const reply = await connection.ask(checkOf(this.address, "--peek"), { deadlineMs: CONFIRM_ANSWER_MS });
    if (step !== this.#step) return false;
    if (reply.ok) {
      this.unread = reply.messages;
      source.confirmed(this, reply.messages);
    } else if (remedyFor(reply.code).isMailboxLost) step.abort();
    return reply.ok;
  }

  async #wait(open: CheckRequest | undefined): Promise<void> {
    const { clock, connection, consumer, pane } = this.#parts;
    const [startedAt, acked] = [clock.now(), this.#ack];
    const request = open ?? consumer.open(this.address, [...WAIT_FLAGS, ...(acked ? ["--ack", acked] : [])]);
    this.#step = new AbortController();
    const step = this.#step.signal;
    step.addEventListener("abort", () => consumer.stop(request));
    const cancel = clock.after(ACCEPTED_MS, () => {
      [this.refusal, this.isWaiting] = [undefined, true];
      if (connection.trouble) this.#supervisor.lookAgain();
    });
    const reply = await consumer.make(request, open !== undefined).finally(cancel);
    const lastedMs = clock.now() - startedAt;
    if (lastedMs > LONGEST_RETRY_MS) this.#refusals = 0;
    if (!this.address.runId && (reply.ok ? !reply.interrupted : lastedMs > LONGEST_RETRY_MS)) {
      this.#wasFenced = false;
      pane.remember({ replacedIn: undefined });
    }
    if (!reply.ok) return step.aborted ? undefined : this.#refused(reply);

    const { deliveryId, messages, interrupted } = reply;
    this.#ack = this.refusal = undefined;
    if (interrupted && messages.length === 0) return this.#refused({ ok: false, code: interrupted, message: "" });
    this.unread = deliveryId ? messages : [];
    this.#parts.source.forgetOld(messages, this.address.runId);
    if (deliveryId) {
      await this.#hold(reply, open !== undefined);
      pane.close(request);
      if (!step.aborted) this.#ack = deliveryId;
    }
    const isNews = deliveryId ? deliveryId !== acked : messages.length > 0 || lastedMs > ACCEPTED_MS;
    if (isNews) this.#refusals = 0;
    else await this.#backOff();
  }

  /**
   * Offers a Delivery to the queue, and resolves when every message has a receipt or the mailbox is lost. `isStale` says
   * that the Delivery came from a repeated call, and so may be out of date.
   */
  async #hold(delivery: OrcaResult, isStale: boolean): Promise<void> {
    const { source, clock, connection } = this.#parts;
    const { messages } = delivery;
    if (messages.every(isRoutineHeartbeat) || this.#step.signal.aborted) return;
    const since = clock.now();
    const confirm = (): Promise<boolean> => this.confirm().catch(() => false);
    const keepConfirming = (): void => {
      cancel = clock.after(between(2000, (clock.now() - since) / 10, DORMANT_MS), keepConfirming);
      void confirm();
    };
    let cancel = clock.after(ACCEPTED_MS, keepConfirming);
    this.#held = delivery;
    await new Promise<void>((stored) => {
      this.#step.signal.addEventListener("abort", () => stored());
      source.hold(this, { runId: this.address.runId, messages, stored, confirm, isStale });
    });
    cancel();
    connection.signal.throwIfAborted();
    source.drop(this);
    this.#held = undefined;
  }

  async #refused(refusal: OrcaRefusal): Promise<void> {
    const { connection, source } = this.#parts;
    const { runId } = this.address;
    const { dropAck, isMailboxLost, pause } = remedyFor(refusal.code);
    // Orca also answers `consumer_fenced` when a mailbox changes during a wait. Only a second such answer in a row shows
    // that this worker has been replaced.
    const isReplaced = !runId && refusal.code === "consumer_fenced" && this.#wasFenced;
    this.#wasFenced = refusal.code === "consumer_fenced";
    this.isWaiting = pause === "back off" && !isReplaced;
    if (dropAck) this.#ack = undefined;
    if (isReplaced) source.replaced();
    // Outside a Run, the worker's peeks still bring the mail, so most refusals there are not reported.
    if (runId || pause === "retry" || refusal.output !== undefined) connection.heard(refusal);
    this.refusal = isReplaced || pause === "dormant" ? refusal.code : undefined;
    if (this.refusal) return this.#pause.sleep(runId ? DORMANT_MS : Infinity);
    if (pause === "retry") return this.#pause.sleep(connection.retryMs());
    if (runId && isMailboxLost) await this.#supervisor.doubt(runId);
    if (this.#supervisor.wants(this.address)) await this.#backOff();
  }

  /** Pauses after a refusal. The first refusal gets no pause, and from then on the pause doubles, so the loop never spins. */
  async #backOff(): Promise<void> {
    const refusals = this.#refusals++;
    if (refusals > 0) await this.#pause.sleep(Math.min(LONGEST_RETRY_MS, (ACCEPTED_MS / 2) * 2 ** refusals));
  }
}
