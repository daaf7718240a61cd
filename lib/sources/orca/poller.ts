// The loop: find this terminal's Run, wait for a Delivery, hold it until it is stored, and ack it with the next wait.
// While a Run is bound there is always a waiter or an open Delivery. With neither, Orca types into the terminal.
import type { Clock } from "../../delivery/clock.ts";
import { causeOf } from "../../message/text.ts";
import type { OrcaCall } from "./client.ts";
import type { OrcaMessage, Reply } from "./reply.ts";

export interface PollerListener {
  /** These are all of the Run's unacked messages. Resolves when the Delivery may be acked. */
  hold(runId: string, messages: OrcaMessage[]): Promise<void>;
  warn(problem: string): void;
}

/** Each time-out leaves a gap in which Orca may type, but a waiter that we cannot kill keeps its slot this long. */
const WAIT_MS = 5 * 60_000;
/** The CLI starts in about 0.3 s. */
const ANSWER_MS = 20_000;
const PROBE_MS = 30_000;
const RETRY_MS = 15_000;
const NOTICE_MS = 60_000;
/** After a quiet refusal. It doubles up to RETRY_MS while refusals go on, so the loop never spins. */
const FIRST_BACK_OFF_MS = 500;

interface Remedy {
  dropAck?: true;
  /** Ask `run-current` before waiting again. */
  probe?: true;
  pause: "back off" | "retry" | "dormant";
  tell?: "once" | "each minute";
}

const LOST_RUN: Remedy = { dropAck: true, probe: true, pause: "back off" };
const DORMANT: Remedy = { probe: true, pause: "dormant" };
const FAILURE: Remedy = { pause: "retry", tell: "each minute" };

const REMEDIES = new Map<string, Remedy>([
  ["waiter_exists", { pause: "back off" }],
  ["runtime_busy", { pause: "retry" }],
  ["cancelled", { probe: true, pause: "back off" }],
  ["consumer_fenced", LOST_RUN],
  ["run_not_found", LOST_RUN],
  ["stale_delivery", { dropAck: true, pause: "back off" }],
  ["stable_pane_required", DORMANT],
  ["no_active_sender_terminal", DORMANT],
  ["legacy_read_only", DORMANT],
  ["invalid_argument", { ...DORMANT, tell: "once" }],
  ["orchestration_migration_required", { ...DORMANT, tell: "once" }],
]);

export class Poller {
  runId?: string;
  state = "looking for a Run";
  readonly #call: OrcaCall;
  readonly #clock: Clock;
  readonly #listener: PollerListener;
  readonly #told = new Set<string>();
  #ack?: { runId: string; deliveryId: string };
  #step = new AbortController();
  #mustProbe = true;
  #refusals = 0;
  #warnedAt = -Infinity;

  constructor(call: OrcaCall, clock: Clock, listener: PollerListener) {
    this.#call = call;
    this.#clock = clock;
    this.#listener = listener;
  }

  async run(signal: AbortSignal): Promise<void> {
    signal.addEventListener("abort", () => this.#step.abort());
    while (!signal.aborted) {
      this.#step = new AbortController();
      try {
        await (this.#mustProbe || !this.runId ? this.#probe() : this.#wait(this.runId));
      } catch (error) {
        await this.#recover("failed", causeOf(error));
      }
    }
  }

  /** The Run may have changed. Ends a wait or a pause; a Delivery that is held is still seen through. */
  probeNow(): void {
    this.#mustProbe = true;
    this.#step.abort();
  }

  async #probe(): Promise<void> {
    const reply = await this.#ask(["run-current"], ANSWER_MS);
    if (!reply?.ok) return;
    this.#mustProbe = false;
    this.runId = reply.runId;
    if (this.runId) return;
    this.state = "no Run is bound";
    await this.#sleep(PROBE_MS);
  }

  async #wait(runId: string): Promise<void> {
    this.state = "waiting for mail";
    const startedAt = this.#clock.now();
    const acked = this.#ack?.runId === runId ? this.#ack.deliveryId : undefined;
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
    const reply = await this.#ask(args, WAIT_MS + ANSWER_MS);
    if (this.#clock.now() - startedAt > RETRY_MS) this.#refusals = 0;
    if (!reply?.ok) return;
    this.#ack = undefined;
    const { deliveryId, messages, interrupted, timedOut } = reply;
    if (interrupted && messages.length === 0) return this.#recover(interrupted, "the wait was interrupted");

    if (messages.length > 0 || timedOut) {
      this.state = "holding a Delivery";
      await this.#listener.hold(runId, messages);
    }
    if (deliveryId) this.#ack = { runId, deliveryId };
    const madeProgress = deliveryId ? deliveryId !== acked : this.#clock.now() - startedAt > FIRST_BACK_OFF_MS * 2;
    if (madeProgress) this.#refusals = 0;
    else await this.#backOff();
  }

  /** Applies the remedy if the call fails. Undefined if it was cut short by us, unless it brought mail first. */
  async #ask(args: string[], deadlineMs: number): Promise<Reply | undefined> {
    const { signal } = this.#step;
    const reply = await this.#call(args, deadlineMs, signal);
    if (signal.aborted && !(reply.ok && reply.messages.length > 0)) return undefined;
    if (!reply.ok) await this.#recover(reply.code, reply.message);
    return reply;
  }

  #recover(code: string, message: string): Promise<void> {
    const { dropAck, probe, pause, tell } = REMEDIES.get(code) ?? FAILURE;
    if (dropAck) this.#ack = undefined;
    if (probe) this.#mustProbe = true;
    const cause = code === "failed" ? message : `${code}: ${message}`;
    this.state = `${pause === "dormant" ? "dormant" : "about to retry"} (${cause})`;

    const now = this.#clock.now();
    if (tell === "once" && !this.#told.has(code)) {
      this.#told.add(code);
      this.#listener.warn(`Orca refused our call (${cause}). Update Orca or pi-inbox-monitor; its mail waits in Orca.`);
    } else if (tell === "each minute" && now - this.#warnedAt >= NOTICE_MS) {
      this.#warnedAt = now;
      this.#listener.warn(`Cannot read Orca's mail (${cause}). It waits in Orca; retrying every ${RETRY_MS / 1000} s.`);
    }
    return pause === "back off" ? this.#backOff() : this.#sleep(pause === "dormant" ? PROBE_MS : RETRY_MS);
  }

  #backOff(): Promise<void> {
    return this.#sleep(Math.min(RETRY_MS, FIRST_BACK_OFF_MS * 2 ** this.#refusals++));
  }

  #sleep(ms: number): Promise<void> {
    const { signal } = this.#step;
    return new Promise((resolve) => {
      if (signal.aborted) return resolve();
      const cancel = this.#clock.after(ms, resolve);
      signal.addEventListener("abort", () => resolve(cancel()));
    });
  }
}
