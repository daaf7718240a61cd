// Connects one session to its Orca terminal. This file starts the loops that read the terminal's mail, makes the source
// that those loops feed, and says what the model is told.
import { factLine, plural } from "../message/text.ts";
import { thisProcess } from "../store/owner.ts";
import { Bindings } from "./bindings.ts";
import { Connection, checkOf, type OrcaEnvironment } from "./connection.ts";
import { type Call, Consumer } from "./consumer.ts";
import { NO_ANSWER_BY_MAIL, newHandleNote, promptSection } from "./envelope.ts";
import { CONFIRM_ANSWER_MS } from "./listener.ts";
import { Pane } from "./pane.ts";
import { OrcaSource } from "./source.ts";
import { Worker } from "./worker.ts";

export interface TerminalHost extends OrcaEnvironment {
  stateDir: string;
  /** The calls that are under way in this process, by request id. A call goes on after its session has ended. */
  calls: Map<string, Call>;
  requestCheck(): void;
  isBusy(): boolean;
}

const BINDS_RUN = /\b(run-create|run-use|worker-start)\b|\borchestration\s+reset\b/;
const ASKS = /\borchestration\s+ask\b/;
const MESSAGE_ID = /\bmsg_\w+/;

export class OrcaTerminal {
  readonly source: OrcaSource;
  readonly #host: TerminalHost;
  readonly #pane: Pane;
  readonly #connection: Connection;
  readonly #bindings: Bindings;
  readonly #worker: Worker;

  constructor(host: TerminalHost) {
    const { stateDir, clock, warn, calls } = host;
    const pane = new Pane(stateDir, host.env);
    const connection = new Connection(host, pane);
    const source = new OrcaSource(stateDir, pane, host.requestCheck, () => this.#handleNote());
    const consumer = new Consumer(host.call, calls, pane, connection, source);
    const parts = { clock, warn, pane, connection, source, consumer };
    this.source = source;
    this.#host = host;
    this.#pane = pane;
    this.#connection = connection;
    this.#bindings = new Bindings(parts, () => this.#worker.lookNow());
    this.#worker = new Worker(parts, this.#bindings, host.isBusy);
    pane.remember({ reader: thisProcess() });
    connection.signal.addEventListener("abort", () => {
      if (host.signal.aborted) return;
      stopCalls(calls);
      source.drop();
    });
    void this.#bindings.run();
    void this.#worker.run();
  }

  /** Whether Orca has yet to say anything of this terminal. */
  get isStarting(): boolean {
    return !this.#connection.capabilities && !this.#connection.trouble;
  }

  /** Returns the instructions for the model, but only while we are reading its Orca mail for it. */
  instructions(): string | undefined {
    if (this.#bindings.current === undefined || this.#trouble()) return undefined;
    const connection = this.#connection;
    return promptSection(connection.replyCommand(), {
      askWaits: !connection.has("ask-returns-at-once"),
      reportsStops: connection.has("worker-turn-stop-reports"),
    });
  }

  /** Called when the agent gets a prompt. A Dispatch comes as a prompt, and changes which mailbox is the pane's own. */
  prompted(): void {
    for (const listener of this.#bindings.listeners("own")) listener.restart();
    this.#worker.lookNow();
  }

  /**
   * Called before the agent runs a shell command. An `ask` that resumes a question gets the answer itself, so we stop
   * looking.
   */
  running(command: string): void {
    const { questions } = this.#pane.memory;
    if (ASKS.test(command)) this.#pane.remember({ questions: questions?.filter((id) => !command.includes(id)) });
  }

  /** Called after the agent has run a shell command. Returns any text to add to the command's output. */
  async ran(command: string, output: string, isError = false): Promise<string | undefined> {
    if (BINDS_RUN.test(command)) this.#bindings.lookAgain();
    const mayBeUnanswered = ASKS.test(command) && (isError || /"timedOut": ?true/.test(output));
    if (mayBeUnanswered && !this.#connection.has("ask-returns-at-once")) {
      const [id] = MESSAGE_ID.exec(output) ?? MESSAGE_ID.exec(command) ?? [];
      if (!id) return NO_ANSWER_BY_MAIL;
      this.#pane.remember({ questions: [...(this.#pane.memory.questions ?? []), id] });
      this.#worker.lookNow();
    }
    const isStale = /\borchestration\s+reply\b/.test(command) && /stable_pane_required|stable pane/i.test(output);
    return isStale ? this.#handleNote(true) : undefined;
  }

  /**
   * Called when the session ends for good. Acknowledges the stored mail, so that the next coordinator does not get it
   * again.
   */
  async quit(): Promise<void> {
    const { call, calls } = this.#host;
    stopCalls(calls);
    for (const { address, owedAck } of this.#bindings.listeners("Runs")) {
      const args = ["orchestration", ...checkOf(address, "--ack", owedAck ?? "", "--peek")];
      if (owedAck) await call(args, CONFIRM_ANSWER_MS, new AbortController().signal);
    }
  }

  status(): string {
    const { waiting } = this.source.tally();
    const trouble = this.#trouble();
    const dispatchId = this.#pane.memory.dispatchIds?.at(-1);
    const runs = this.#bindings.listeners("Runs");
    const isListening = this.#bindings.listeners("own").some(({ isWaiting }) => isWaiting);
    const looking = isListening ? "waiting for mail" : `looking every ${this.#worker.pauseMs() / 1000} s`;
    return `Orca: ${factLine(
      this.isStarting && "looking for a Run",
      ...runs.map(
        ({ address, isHolding }) => `Run ${address.runId}, ${isHolding ? "holding a Delivery" : "waiting for mail"}`,
      ),
      dispatchId ? `Dispatch ${dispatchId}, ${looking}` : this.#bindings.current === null && `no Run, ${looking}`,
      waiting > 0 && `${plural(waiting, "message")} waiting`,
      trouble && `not answering (${trouble})`,
    )}`;
  }

  #trouble(): string | undefined {
    return this.#connection.trouble ?? this.#bindings.listeners("Runs").find(({ refusal }) => refusal)?.refusal;
  }

  /**
   * Returns a note with the reply command, if the terminal's handle has changed. Only a reply to a question needs the new
   * handle.
   */
  async #handleNote(isStale = false): Promise<string | undefined> {
    await this.#connection.lookUpHandle(isStale);
    return this.#connection.newHandle && newHandleNote(this.#connection.replyCommand());
  }
}

/** Stops every call that is under way. The requests stay on disk, for the pane's next session to repeat. */
export function stopCalls(calls: Map<string, Call>): void {
  for (const call of calls.values()) call.stop();
  calls.clear();
}
