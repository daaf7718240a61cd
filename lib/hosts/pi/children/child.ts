// One running child. It follows pi's events, and turns each stretch of work into one result.
import { setTimeout as sleep } from "node:timers/promises";
import { clip, oneLine } from "../../../message/text.ts";
import type { Result } from "../../../sources/children/results.ts";
import { textOf } from "../../../transcripts/pi.ts";
import { type Launch, RpcProcess, type RpcRecord } from "./process.ts";

export interface ChildListener {
  /** Must not throw. `result` is absent when the child only turned active or idle. */
  changed(active: boolean, result?: Result): void;
  gone(): void;
}

/** pi is ready in about a second, but eight may be starting at once on a small machine. */
const START_MS = 45_000;
const ABORT_MS = 10_000;
/** An idle process holds about 105 MB, and starting it again takes a second. */
const IDLE_MS = 2 * 60_000;
const DIALOGS = ["select", "confirm", "input", "editor"];

export class Child {
  readonly process: RpcProcess;
  /** Resolves to why it did not start, if so. */
  readonly started: Promise<string | undefined>;
  readonly #listener: ChildListener;
  readonly #idleMs: number;
  #phase: "starting" | "up" | "stopping" | "gone" = "starting";
  #running = false;
  #aborting = false;
  /** Prompts that pi has not yet acknowledged, and those in its queue. */
  #unacknowledged: string[] = [];
  #queued: string[] = [];
  #said: string[] = [];
  #failure?: string;
  #idleTimer?: NodeJS.Timeout;

  constructor(launch: Launch, listener: ChildListener, idleMs = IDLE_MS) {
    this.#listener = listener;
    this.#idleMs = idleMs;
    this.process = new RpcProcess(launch, (event) => this.#onEvent(event));
    void this.process.ended.then((how) => this.#onEnd(how));
    this.started = this.#awaitStart();
  }

  get active(): boolean {
    return this.#running || this.#unacknowledged.length > 0;
  }

  /** Nothing is lost if its process ends now. */
  get spare(): boolean {
    return this.#phase !== "starting" && !this.active;
  }

  get stopping(): boolean {
    return this.#phase === "stopping";
  }

  prompt(message: string): void {
    clearTimeout(this.#idleTimer);
    this.#unacknowledged.push(message);
    // A `follow_up` command would only queue in an idle child.
    this.process.command({ type: "prompt", message, streamingBehavior: "followUp" }, ({ success, error, data }) => {
      this.#unacknowledged.splice(this.#unacknowledged.indexOf(message), 1);
      if (data?.disposition === "started") this.#running = true;
      if (!success) this.#failure = `pi refused the prompt: ${error}`;
      if (data?.disposition === "handled") this.#said.push("(An extension handled the prompt, and no run started.)");
      if (!this.active) this.#settle();
    });
  }

  /** Stops the run, with no result. Returns the prompts that were waiting behind it. */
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
    this.#aborting = false;
    return dropped;
  }

  /** Ends the process, with no result. */
  stop(): Promise<void> {
    if (this.#phase !== "gone") this.#phase = "stopping";
    return this.process.stop();
  }

  async #awaitStart(): Promise<string | undefined> {
    if (await this.process.answers("get_state", START_MS)) {
      if (this.#phase === "starting") this.#phase = "up";
      this.#restIfIdle();
      return undefined;
    }
    const hung = this.#phase === "starting" ? `It did not answer within ${START_MS / 1000} s. ` : "";
    if (hung) this.#said.push(hung);
    await this.process.stop();
    return hung + (await this.process.ended);
  }

  #onEvent({ type, id, message, followUp, method = "", title = "" }: RpcRecord): void {
    if (type === "agent_start" && !this.#running) {
      // Another extension in the child started this run.
      clearTimeout(this.#idleTimer);
      this.#running = true;
      this.#listener.changed(true);
    } else if (type === "agent_settled") {
      this.#running = false;
      this.#settle();
    } else if (type === "queue_update") {
      this.#queued = followUp ?? [];
    } else if (type === "message_end" && message?.role === "assistant") {
      const { stopReason, errorMessage, content } = message;
      // A later success means that pi's own retry worked.
      this.#failure = stopReason === "error" || stopReason === "aborted" ? (errorMessage ?? stopReason) : undefined;
      if (stopReason !== "toolUse") this.#said.push(textOf(content));
    } else if (type === "extension_ui_request" && DIALOGS.includes(method)) {
      this.process.write({ type: "extension_ui_response", id, cancelled: true });
      this.#said.push(`(A dialog was declined, since nobody is there to answer it: ${clip(oneLine(title), 200)})`);
    }
  }

  #takeText(...last: (string | undefined)[]): string {
    return [...this.#said.splice(0), ...last].filter(Boolean).join("\n\n") || "(It said nothing.)";
  }

  #settle(): void {
    if (this.stopping) return;
    const result: Result = { outcome: this.#failure ? "failed" : "finished", text: this.#takeText(this.#failure) };
    this.#failure = undefined;
    this.#listener.changed(this.active, this.#aborting ? undefined : result);
    this.#restIfIdle();
  }

  #restIfIdle(): void {
    clearTimeout(this.#idleTimer);
    if (!this.active) this.#idleTimer = setTimeout(() => void this.stop(), this.#idleMs).unref();
  }

  #onEnd(how: string): void {
    // A child that fails to start with no work given is its creator's to report.
    const isNews = !this.stopping && (this.#phase === "up" || this.active);
    const lost = [...this.#queued, ...this.#unacknowledged].map((prompt) => `Not run: ${clip(oneLine(prompt), 200)}`);
    this.#phase = "gone";
    this.#running = false;
    this.#unacknowledged = [];
    clearTimeout(this.#idleTimer);
    if (isNews) this.#listener.changed(false, { outcome: "died", text: this.#takeText(how, ...lost) });
    this.#listener.gone();
  }
}
