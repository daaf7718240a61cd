// Our calls to Orca, and what they show: whether it serves this terminal, and under which handle.
import type { Clock } from "../../delivery/clock.ts";
import { shellWord } from "../../message/text.ts";
import type { OrcaCall } from "./client.ts";
import type { Pane } from "./pane.ts";
import { remedyFor } from "./remedies.ts";
import type { Reply } from "./reply.ts";

export interface CallOptions {
  deadlineMs?: number;
  /** Refusals that the caller deals with, and that are no news to the user. */
  expects?: string[];
}

export interface Surroundings {
  executable: string;
  call: OrcaCall;
  clock: Clock;
  warn(problem: string): void;
}

/** The CLI starts in about 0.3 s. */
export const ANSWER_MS = 20_000;
const NOTICE_MS = 60_000;

export class Connection {
  /** Why no mail can be read now, if so. */
  trouble?: string;
  /** The handle that a restarted Orca has given the pane, if that is not the one in the environment. */
  newHandle?: string;
  readonly #orca: Surroundings;
  readonly #pane: Pane;
  readonly #signal: AbortSignal;
  readonly #told = new Set<string>();
  #warnedAt = -Infinity;
  /** The start of the app that answered last, and the one whose handle we have looked up. */
  #runtimeId?: string;
  #lookedUpIn?: string;

  constructor(orca: Surroundings, pane: Pane, signal: AbortSignal) {
    this.#orca = orca;
    this.#pane = pane;
    this.#signal = signal;
  }

  async ask(args: string[], { deadlineMs = ANSWER_MS, expects }: CallOptions = {}): Promise<Reply> {
    return this.heard(await this.#orca.call(["orchestration", ...args], deadlineMs, this.#signal), expects);
  }

  /** Takes note of a reply, and returns it. */
  async heard(reply: Reply, expects: string[] = []): Promise<Reply> {
    if (this.#signal.aborted) return reply;
    if (!reply.ok) {
      if (!expects.includes(reply.code)) this.failed(reply.code, reply.message);
      return reply;
    }
    const wasRestarted = this.#runtimeId !== undefined && this.#runtimeId !== reply.runtimeId;
    this.trouble = undefined;
    this.#runtimeId = reply.runtimeId;
    // Only the reply to a question needs the true handle.
    const mayNeedHandle = wasRestarted || reply.messages.some(({ type }) => type === "question");
    if (mayNeedHandle && this.#lookedUpIn !== this.#runtimeId) await this.lookUpHandle();
    return reply;
  }

  async lookUpHandle(): Promise<void> {
    const reply = await this.#orca.call(["terminal", "list"], ANSWER_MS, this.#signal);
    const handle = reply.ok ? reply.handles.get(this.#pane.key) : undefined;
    if (!reply.ok || !handle) return;
    this.#lookedUpIn = reply.runtimeId;
    this.newHandle = handle === this.#pane.handle ? undefined : handle;
  }

  /** Without its id and body. */
  replyCommand(): string {
    const from = this.newHandle ? ` --from ${shellWord(this.newHandle)}` : "";
    return `${shellWord(this.#orca.executable)} orchestration reply${from}`;
  }

  failed(code: string, message: string): void {
    const { clock, warn } = this.#orca;
    const { pause, tell } = remedyFor(code);
    const cause = code === "failed" ? message : `${code}: ${message}`;
    this.trouble = tell || pause === "dormant" ? cause : undefined;
    if (tell === "once" && !this.#told.has(code)) {
      this.#told.add(code);
      warn(`Orca refused our call (${cause}). Update Orca or pi-inbox-monitor; its mail waits in Orca.`);
    } else if (tell === "each minute" && clock.now() - this.#warnedAt >= NOTICE_MS) {
      this.#warnedAt = clock.now();
      warn(`Cannot read Orca's mail (${cause}). It waits in Orca, and arrives once Orca answers.`);
    }
  }
}
