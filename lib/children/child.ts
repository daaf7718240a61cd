// One running child session. The events of the child's pi say when a spell of work has ended, and the child's
// transcript says how it ended.
import { setTimeout as sleep } from "node:timers/promises";
import { clip, errorText, oneLine, parseObject } from "../message/text.ts";
import { isTalk } from "../post/loop-guard.ts";
import { linesOf, sizeOfHistory } from "./history.ts";
import { TO_PARENT, type ToParent } from "./link.ts";
import { type Launch, RpcProcess, type RpcRecord } from "./process.ts";
import type { Result } from "./results.ts";
import { plus, summariseRun } from "./run-summary.ts";
import { NOTHING_SPENT, type Spent } from "./sidecars.ts";

export interface ChildListener {
  /**
   * Called when the child starts work, ends work or has a message for its parent. The function must not throw. `spent`
   * is given when the work ends. Work that the parent has stopped ends with no `result`.
   */
  changed(active: boolean, result?: Result, spent?: Spent): void;
  /** Carries the child's message to the person, and resolves to the result of the child's `inbox` tool. */
  tellUser?(message: ToParent, signal: AbortSignal): Promise<string>;
}

/** A spell of work whose result has not been stored yet. Prompts that come meanwhile belong to the same spell. */
interface Work {
  since: number;
  offset: number;
  prompts: string[];
  /** Remarks for the parent on events that the transcript does not show, such as a prompt that pi refused. */
  notes: string[];
  spent: Spent;
  wasRefused?: boolean;
  wasAborted?: boolean;
}

/** pi is ready in about a second, but eight may be starting at once on a small machine. */
const START_MS = 45_000;
const ABORT_MS = 10_000;
/**
 * A child's process is ended after this much idle time. An idle process holds about 105 MB, and starting it again takes
 * a second.
 */
const IDLE_MS = 2 * 60_000;
/**
 * An extension that stops a run in order to compact or redirect it starts the next run within this time. So a run that
 * was aborted or failed counts as the end of the work only after this pause.
 */
const RESUME_MS = 1500;
const DIALOGS = ["select", "confirm", "input", "editor"];

export class Child {
  readonly process: RpcProcess;
  readonly launch: Launch;
  /** Resolves to nothing once the child has started, or else to the reason why it did not start. */
  readonly started: Promise<string | undefined>;
  /** The id of the dialog in which the child waits for its parent's answer. */
  question?: string;
  readonly #listener: ChildListener;
  readonly #idleMs: number;
  readonly #tools = new Map<string, string>();
  #phase: "starting" | "up" | "stopping" | "gone" = "starting";
  #work?: Work;
  #running = false;
  #compacting = false;
  #aborting = false;
  #failedLast = false;
  /** Whether the child has used a tool, other than one for talking, since its parent last heard from it. */
  #usedTools = false;
  /** The prompts that pi has not yet acknowledged. `#queued` has those that wait in pi's own queue. */
  #unacknowledged: string[] = [];
  #queued: string[] = [];
  #timer?: NodeJS.Timeout;
  #askingUser?: AbortController;

  constructor(launch: Launch, listener: ChildListener, idleMs = IDLE_MS) {
    this.launch = launch;
    this.#listener = listener;
    this.#idleMs = idleMs;
    this.process = new RpcProcess(launch, (event) => this.#onEvent(event));
    void this.process.ended.then((how) => this.#onEnd(how));
    this.started = this.#awaitStart();
  }

  get active(): boolean {
    return this.#work !== undefined;
  }

  /** Whether the child's process can be ended now without losing any work. */
  get spare(): boolean {
    return this.#phase !== "starting" && !this.active;
  }

  get stopping(): boolean {
    return this.#phase === "stopping";
  }

  get doing(): string | undefined {
    if (this.#askingUser) return "waiting for the user's answer";
    if (this.question) return "waiting for its parent's answer";
    return this.#work && (this.#compacting ? "compacting" : [...this.#tools.values()].join("; ") || "thinking");
  }

  /** The time, tokens and money that the work under way has taken so far. */
  get spent(): Spent | undefined {
    return this.#work && { ...this.#work.spent, ms: Date.now() - this.#work.since };
  }

  prompt(message: string, isUrgent = false): void {
    const work = this.#begin();
    work.prompts.push(message);
    this.#unacknowledged.push(message);
    // A `follow_up` or `steer` command would only queue in an idle child.
    const streamingBehavior = isUrgent ? "steer" : "followUp";
    this.process.command({ type: "prompt", message, streamingBehavior }, ({ success, error, data }) => {
      this.#unacknowledged.splice(this.#unacknowledged.indexOf(message), 1);
      if (data?.disposition === "started") this.#running = true;
      work.wasRefused ||= !success;
      if (!success) work.notes.push(`pi refused the prompt "${clip(oneLine(message), 60)}": ${error}`);
      if (data?.disposition === "handled") work.notes.push("(An extension handled the prompt, and no run started.)");
      this.#settleSoon();
    });
  }

  answer(value: string): void {
    this.process.write({ type: "extension_ui_response", id: this.question, value });
    this.question = undefined;
  }

  /**
   * Stops the child's run, for which the parent then gets no result. Returns the prompts that were waiting behind the
   * run.
   */
  async abort(): Promise<string[]> {
    this.#aborting = true;
    // pi handles commands side by side, so an abort could overtake a prompt.
    const deadline = Date.now() + ABORT_MS;
    while (this.#unacknowledged.length > 0 && Date.now() < deadline) await sleep(20);
    const dropped = [...this.#queued, ...this.#unacknowledged];
    const obeyed =
      this.#unacknowledged.length === 0 &&
      (await this.process.answers("clear_queue", ABORT_MS)) &&
      (await this.process.answers("abort", ABORT_MS));
    if (!obeyed) await this.stop();
    if (this.#work) this.#settle();
    this.#aborting = false;
    return dropped;
  }

  /** Ends the child's process. This object reports no result for work that is cut off in this way. */
  stop(): Promise<void> {
    if (this.#phase !== "gone") this.#phase = "stopping";
    return this.process.stop();
  }

  async #awaitStart(): Promise<string | undefined> {
    if (await this.process.answers("get_state", START_MS)) {
      if (this.#phase === "starting") this.#phase = "up";
      this.process.forgetStderr();
      if (!this.#work) this.#rest();
      return undefined;
    }
    const hung = this.#phase === "starting" ? `It did not answer within ${START_MS / 1000} s. ` : "";
    if (hung) this.#work?.notes.push(hung);
    await this.process.stop();
    return hung + (await this.process.ended);
  }

  #begin(): Work {
    clearTimeout(this.#timer);
    this.#work ??= {
      since: Date.now(),
      offset: sizeOfHistory(this.launch.dir),
      prompts: [],
      notes: [],
      spent: NOTHING_SPENT,
    };
    return this.#work;
  }

  #onEvent(event: RpcRecord): void {
    const { type, message, toolCallId = "", toolName = "", args = {}, steering = [], followUp = [] } = event;
    const work = this.#work;
    if (type === "agent_start") {
      this.#begin();
      this.#running = true;
      // Another extension in the child has started this run.
      if (!work) this.#listener.changed(true);
    } else if (type === "agent_settled") {
      this.#running = false;
      if (work) work.wasAborted = event.aborted;
      this.#settleSoon();
    } else if (type === "compaction_start" || type === "compaction_end") {
      this.#compacting = type === "compaction_start";
      this.#settleSoon();
    } else if (type === "queue_update") {
      this.#queued = [...steering, ...followUp];
    } else if (type === "message_end" && message?.role === "assistant" && work) {
      work.spent = plus(work.spent, message.usage);
      this.#failedLast = message.stopReason === "error";
    } else if (type === "tool_execution_start") {
      this.#tools.set(toolCallId, clip(oneLine(`${toolName} ${args.command ?? args.path ?? args.pattern ?? ""}`), 100));
      this.#usedTools ||= !isTalk(toolName, args);
    } else if (type === "tool_execution_end") {
      this.#tools.delete(toolCallId);
    } else if (type === "extension_ui_request") {
      this.#onDialog(event);
    }
  }

  #onDialog({ id, method = "", title = "", placeholder = "" }: RpcRecord): void {
    if (title === TO_PARENT) {
      const { action = "send", to, message = "" } = parseObject<ToParent>(placeholder);
      if (to === "user") return void this.#tellUser(id, { action, message });
      this.question = id;
      if (action !== "ask") this.answer("Sent.");
      this.#listener.changed(true, this.#resultOf(action === "ask" ? "asks" : "says", [message]));
    } else if (DIALOGS.includes(method)) {
      this.process.write({ type: "extension_ui_response", id, cancelled: true });
      this.#work?.notes.push(
        `(A dialog was declined, since nobody is there to answer it: ${clip(oneLine(title), 200)})`,
      );
    }
  }

  async #tellUser(id: string | undefined, message: ToParent): Promise<void> {
    this.#askingUser = new AbortController();
    const value = await this.#listener.tellUser?.(message, this.#askingUser.signal).catch(errorText);
    this.#askingUser = undefined;
    this.process.write({ type: "extension_ui_response", id, value });
  }

  #resultOf(outcome: string, texts: string[], spent?: Spent): Result {
    const worked = this.#usedTools;
    this.#usedTools = false;
    return { outcome, text: texts.filter(Boolean).join("\n\n") || "(It said nothing.)", spent, worked };
  }

  #settleSoon(): void {
    if (!this.#work) return;
    clearTimeout(this.#timer);
    if (this.#running || this.#compacting || this.#unacknowledged.length > 0 || this.stopping) return;
    if (this.#work.wasAborted || this.#failedLast) this.#timer = setTimeout(() => this.#settle(), RESUME_MS).unref();
    else this.#settle();
  }

  /** Ends the current spell of work, and reports its result. If the child's process has died, `death` says how. */
  #settle(death?: string): void {
    const work = this.#work;
    if (!work) return;
    const summary = summariseRun(linesOf(this.launch.dir, work.offset), work.prompts, work.wasAborted);
    const spent = { ...summary.spent, ms: Date.now() - work.since };
    const lost = [...this.#queued, ...this.#unacknowledged].map((prompt) => `Not run: ${clip(oneLine(prompt), 200)}`);
    const outcome = death ? "died" : [summary.outcome, work.wasRefused && "failed"].filter(Boolean).join(", then ");
    const result = this.#resultOf(outcome || "finished", [...work.notes, summary.text, death ?? "", ...lost], spent);
    this.#work = this.question = undefined;
    this.#askingUser?.abort();
    this.#running = this.#failedLast = false;
    this.#tools.clear();
    this.#rest();
    this.#listener.changed(false, this.#aborting ? undefined : result, spent);
  }

  #rest(): void {
    clearTimeout(this.#timer);
    if (this.#phase !== "gone") this.#timer = setTimeout(() => void this.stop(), this.#idleMs).unref();
  }

  /**
   * Handles the end of the child's process. The parent is told only of a death during work: the end of an idle child is
   * no news, and the pool reports the work of a child that we stopped ourselves.
   */
  #onEnd(how: string): void {
    const wasStopped = this.stopping;
    this.#phase = "gone";
    this.#askingUser?.abort();
    clearTimeout(this.#timer);
    if (!wasStopped) this.#settle(how);
    this.#work = this.question = undefined;
    this.#unacknowledged = [];
  }
}
