// A coordinator's loop: find this terminal's Run, wait for a Delivery, hold it until it is stored, and ack it with the
// next wait. While a Run is bound there is always a waiter or an open Delivery. With neither, Orca types into the terminal.
import { causeOf, oneLine, plural } from "../../message/text.ts";
import { ANSWER_MS } from "./connection.ts";
import { remedyFor } from "./remedies.ts";
import { isRoutineHeartbeat, type OrcaMessage, type Reply } from "./reply.ts";
import { Sleeper } from "./sleeper.ts";
import type { Parts } from "./terminal.ts";

/** A wait that is under way. It passes from one session to the next, also between releases, so fields are only added. */
export interface Waiter {
  runId: string;
  reply: Promise<Reply>;
  stop(): void;
}

/** Each time-out leaves a gap in which Orca may type, but a waiter that we cannot kill keeps its slot this long. */
const WAIT_MS = 5 * 60_000;
/** A reset does not wake a waiter, so we look this often. */
const CONFIRM_WAITING_MS = 60_000;
/** A delivery waits for this call, so it gets less time than the others. */
const CONFIRM_ANSWER_MS = 5000;
const DORMANT_MS = 30_000;
const SHORTEST_RETRY_MS = 100;
const LONGEST_RETRY_MS = 15_000;
/** After a quiet refusal. It doubles while refusals go on, so the loop never spins. */
const FIRST_BACK_OFF_MS = 500;

function between(least: number, value: number, most: number): number {
  return Math.max(least, Math.min(value, most));
}

export class Coordinator {
  /** Null once Orca has said that no Run is bound. */
  runId?: string | null;
  readonly #parts: Parts;
  readonly #pause: Sleeper;
  readonly #watch: Sleeper;
  #waiter?: Waiter;
  #held?: { since: number; deliveryId?: string; messages: OrcaMessage[] };
  #ack?: string;
  /** Aborts when the Run is lost. */
  #step = new AbortController();
  #mustProbe = false;
  /** Whether Orca has shown the Run to be ours, and how much unread mail it had then. */
  #seen?: { unread: OrcaMessage[] };
  #refusals = 0;
  #failingSince?: number;

  constructor(parts: Parts, inherited?: Waiter) {
    this.#parts = parts;
    this.#pause = new Sleeper(parts.clock);
    this.#watch = new Sleeper(parts.clock);
    this.#waiter = inherited;
    if (inherited) this.#seen = { unread: [] };
  }

  get isHolding(): boolean {
    return this.#held !== undefined;
  }

  async run(): Promise<void> {
    const { signal, pane, connection } = this.#parts;
    void this.#keepConfirming();
    while (!signal.aborted) {
      this.#step = new AbortController();
      try {
        // Going by the pane's last Run saves a call, during which Orca could type.
        if (this.runId === undefined) this.runId = this.#waiter?.runId ?? pane.memory.runId;
        await (this.#mustProbe || !this.runId ? this.#probe() : this.#wait(this.runId));
      } catch (error) {
        connection.failed("failed", causeOf(error));
        await this.#pause.sleep(LONGEST_RETRY_MS);
      }
    }
  }

  /** The Run may have changed. */
  lookAgain(): void {
    this.#watch.wake();
    if (!this.#waiter && !this.#held) this.#pause.wake();
  }

  /** Once the signal has aborted, the wait is the caller's to stop or pass on. */
  waiter(): Waiter | undefined {
    return this.#waiter;
  }

  /** Once the signal has aborted: acks what is stored, so that the next coordinator does not get it again. */
  async ackStored(): Promise<void> {
    const { call, source } = this.#parts;
    const { runId } = this;
    const held = this.#held;
    const isStored = runId && held && source.unstored(runId, held.messages).length === 0;
    const deliveryId = isStored ? held.deliveryId : this.#ack;
    if (!runId || !deliveryId) return;
    const args = ["orchestration", "check", "--run", runId, "--ack", deliveryId, "--peek"];
    await call(args, CONFIRM_ANSWER_MS, new AbortController().signal);
  }

  async #probe(): Promise<void> {
    const { connection, pane, signal, runChanged } = this.#parts;
    const reply = await connection.ask(["run-current"]);
    if (signal.aborted) return;
    if (!reply.ok) return this.#recover(reply.code);
    const { runId = null } = reply;
    if (this.runId !== runId) {
      if (this.runId) this.#sayLeft(this.runId, runId);
      this.#ack = this.#seen = undefined;
      this.runId = runId;
      runChanged();
    }
    if (runId) this.#seen ??= { unread: [] };
    this.#mustProbe = false;
    pane.remember({ runId: runId ?? undefined });
    // The worker's loop sees a new Run first, unless Orca refuses its calls.
    if (!runId) await this.#pause.sleep(WAIT_MS);
  }

  #sayLeft(old: string, next: string | null): void {
    if (!this.#seen) return;
    const unread = this.#parts.source.unstored(old, this.#seen.unread).length;
    const now = next ? `Run ${next} instead of` : "no Run, and no longer";
    const left =
      unread > 0 ? ` It left ${plural(unread, "message")} unread there, for whoever runs "run-use --id ${old}".` : "";
    this.#parts.warn(oneLine(`This Orca terminal now coordinates ${now} Run ${old}.${left}`));
  }

  #startWait(runId: string, acked: string | undefined): Waiter {
    const stopper = new AbortController();
    // No --types, or Orca types a pointer for each heartbeat. No --terminal, or a restarted Orca would not know us.
    const args = [
      "check",
      "--run",
      runId,
      "--wait",
      "--timeout-ms",
      String(WAIT_MS),
      ...(acked ? ["--ack", acked] : []),
    ];
    const reply = this.#parts.call(["orchestration", ...args], WAIT_MS + ANSWER_MS, stopper.signal);
    return { runId, reply, stop: () => stopper.abort() };
  }

  async #wait(runId: string): Promise<void> {
    const { clock, signal, connection } = this.#parts;
    const step = this.#step.signal;
    const startedAt = clock.now();
    const acked = this.#ack;
    this.#waiter ??= this.#startWait(runId, acked);
    step.addEventListener("abort", this.#waiter.stop);
    // A wait that has lasted was accepted, although Orca says nothing until it ends.
    const cancel = clock.after(2 * FIRST_BACK_OFF_MS, () => connection.trouble && this.#watch.wake());
    const reply = await this.#waiter.reply;
    cancel();
    if (signal.aborted) return;
    this.#waiter = undefined;
    if (step.aborted) return;
    await connection.heard(reply);
    if (clock.now() - startedAt > LONGEST_RETRY_MS) [this.#refusals, this.#failingSince] = [0, undefined];
    if (!reply.ok) return this.#recover(reply.code);
    this.#ack = undefined;
    const { deliveryId, messages, interrupted, timedOut } = reply;
    if (interrupted && messages.length === 0) return this.#recover(interrupted);

    this.#failingSince = undefined;
    if (messages.length > 0 || timedOut) await this.#hold(runId, messages, deliveryId);
    if (step.aborted || signal.aborted) return;
    if (deliveryId) this.#ack = deliveryId;
    const madeProgress = deliveryId ? deliveryId !== acked : clock.now() - startedAt > FIRST_BACK_OFF_MS * 2;
    if (madeProgress) this.#refusals = 0;
    else await this.#backOff();
  }

  /** Resolves when every message has a receipt, or the Run is lost. */
  async #hold(runId: string, messages: OrcaMessage[], deliveryId?: string): Promise<void> {
    const { source, clock } = this.#parts;
    // Orca replays its oldest unacked messages first, so what is stored and not among them has been acked.
    source.ledger.forgetAllBut(
      runId,
      messages.map(({ id }) => id),
    );
    this.#seen = { unread: messages };
    if (messages.every(isRoutineHeartbeat)) return;
    this.#held = { since: clock.now(), deliveryId, messages };
    const cancel = clock.after(2 * FIRST_BACK_OFF_MS, () => this.#watch.wake());
    await new Promise<void>((stored) => {
      this.#step.signal.addEventListener("abort", () => stored());
      source.hold({ mailbox: runId, label: runId, messages, stored, confirm: () => this.#confirm() });
    });
    cancel();
    if (this.#parts.signal.aborted) return;
    source.drop(runId);
    this.#held = undefined;
  }

  async #keepConfirming(): Promise<void> {
    const { clock, signal } = this.#parts;
    while (!signal.aborted) {
      const heldMs = this.#held && clock.now() - this.#held.since;
      await this.#watch.sleep(heldMs === undefined ? CONFIRM_WAITING_MS : between(2000, heldMs / 10, DORMANT_MS));
      if (this.#waiter || this.#held) await this.#confirm();
    }
  }

  /** Whether the Run is still ours. The same call counts the mail behind an open Delivery. */
  async #confirm(): Promise<boolean> {
    const { connection, source, signal } = this.#parts;
    const { runId } = this;
    const step = this.#step;
    if (!runId) return false;
    const reply = await connection.ask(["check", "--run", runId, "--peek"], { deadlineMs: CONFIRM_ANSWER_MS });
    if (signal.aborted || step !== this.#step) return false;
    if (reply.ok) {
      this.#seen = { unread: reply.messages };
      source.confirmed(runId, reply.messages);
    } else if (remedyFor(reply.code).isRunLost && (this.#waiter || this.#held)) {
      this.#mustProbe = true;
      step.abort();
    }
    return reply.ok;
  }

  #recover(code: string): Promise<void> {
    const { dropAck, probe, pause } = remedyFor(code);
    const now = this.#parts.clock.now();
    if (dropAck) this.#ack = undefined;
    if (probe) this.#mustProbe = true;
    if (pause !== "retry") return pause === "dormant" ? this.#pause.sleep(DORMANT_MS) : this.#backOff();
    // Orca may type from the moment that it is back, so the pause stays a hundredth of the time that it has been away.
    this.#failingSince ??= now;
    const soon = between(SHORTEST_RETRY_MS, (now - this.#failingSince) / 100, LONGEST_RETRY_MS);
    return this.#pause.sleep(this.runId ? soon : LONGEST_RETRY_MS);
  }

  /** The first refusal is followed up at once. */
  async #backOff(): Promise<void> {
    const refusals = this.#refusals++;
    if (refusals > 0) await this.#pause.sleep(Math.min(LONGEST_RETRY_MS, FIRST_BACK_OFF_MS * 2 ** refusals));
  }
}
