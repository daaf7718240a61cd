// One session's place in an Orca terminal: the two loops that read its mail, and the source that they feed.
import type { QueueHandle } from "../../delivery/source.ts";
import { factLine, plural } from "../../message/text.ts";
import { Connection, type Surroundings } from "./connection.ts";
import { Coordinator, type Waiter } from "./coordinator.ts";
import { newHandleNote, promptSection } from "./envelope.ts";
import { Pane } from "./pane.ts";
import { OrcaSource } from "./source.ts";
import { Worker } from "./worker.ts";

export interface TerminalHost extends Surroundings {
  stateDir: string;
  env?: NodeJS.ProcessEnv;
  /** Ends both loops, but not a wait that is under way. */
  signal: AbortSignal;
  queue: Pick<QueueHandle, "requestCheck">;
  isBusy(): boolean;
}

/** What the loops share. */
export interface Parts extends TerminalHost {
  pane: Pane;
  connection: Connection;
  source: OrcaSource;
  runChanged(): void;
}

export class OrcaTerminal {
  readonly source: OrcaSource;
  readonly coordinator: Coordinator;
  readonly #worker: Worker;
  readonly #connection: Connection;
  readonly #pane: Pane;

  /** `inherited` is the wait of the session before this one. */
  constructor(host: TerminalHost, inherited?: Waiter) {
    const pane = new Pane(host.stateDir, host.env);
    const connection = new Connection(host, pane, host.signal);
    this.source = new OrcaSource(host.stateDir, pane.key, host.queue, () => this.#handleNote());
    const parts = { ...host, pane, connection, source: this.source, runChanged: () => this.#worker.lookNow() };
    this.coordinator = new Coordinator(parts, inherited);
    this.#worker = new Worker(parts, this.coordinator);
    this.#connection = connection;
    this.#pane = pane;
    void this.coordinator.run();
    void this.#worker.run();
  }

  /** Whether Orca has yet to say anything of this terminal. */
  get isStarting(): boolean {
    return this.coordinator.runId === undefined && !this.#connection.trouble;
  }

  /** What the model must know, for as long as we read its mail for it. */
  instructions(): string | undefined {
    return this.isStarting || this.#connection.trouble ? undefined : promptSection(this.#connection.replyCommand());
  }

  /** A Dispatch comes as a prompt. */
  prompted(): void {
    this.#worker.lookNow();
  }

  /** Sees a shell command that the agent has run, and returns what to add to its output. */
  async ran(command: string, output: string): Promise<string | undefined> {
    if (/\brun-(create|use)\b|\borchestration\s+reset\b/.test(command)) this.coordinator.lookAgain();
    if (!/\borchestration\s+reply\b/.test(command) || !/stable_pane_required|stable pane/i.test(output))
      return undefined;
    await this.#connection.lookUpHandle();
    return this.#handleNote();
  }

  status(): string {
    const { runId, isHolding } = this.coordinator;
    const { trouble } = this.#connection;
    const { waiting } = this.source.tally();
    const dispatchId = this.#pane.memory.dispatchIds?.at(-1);
    const looking = `looking every ${this.#worker.pauseMs() / 1000} s`;
    return `Orca: ${factLine(
      this.isStarting && "looking for a Run",
      !!runId && `Run ${runId}, ${isHolding ? "holding a Delivery" : "waiting for mail"}`,
      dispatchId ? `Dispatch ${dispatchId}, ${looking}` : runId === null && `no Run or Dispatch, ${looking}`,
      waiting > 0 && `${plural(waiting, "message")} waiting`,
      trouble && `not answering (${trouble})`,
    )}`;
  }

  #handleNote(): string | undefined {
    return this.#connection.newHandle && newHandleNote(this.#connection.replyCommand());
  }
}
