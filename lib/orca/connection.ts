// Makes our calls to Orca, and keeps what the answers show: whether Orca serves this terminal, which handle the terminal
// has, and what this Orca can do.
import { join } from "node:path";
import type { Clock } from "../delivery/clock.ts";
import { oneLine, shellWord } from "../message/text.ts";
import { statOf, writeAtomically } from "../store/door.ts";
import { digest, makePrivateDir } from "../store/files.ts";
import { VERSION } from "../store/package.ts";
import type { OrcaCall } from "./client.ts";
import type { OrcaAddress, Pane } from "./pane.ts";
import { remedyFor } from "./remedies.ts";
import type { OrcaReply, OrcaResult } from "./reply.ts";

export interface OrcaEnvironment {
  executable: string;
  call: OrcaCall;
  clock: Clock;
  env?: NodeJS.ProcessEnv;
  /** This signal is aborted when the session ends. */
  signal: AbortSignal;
  warn(problem: string): void;
  /** Warns the user of a problem only once, even across a reload or a new conversation. */
  report(problem: string): void;
}

/** The time that we allow for an answer. Orca's CLI normally starts in about 0.3 s. */
export const ANSWER_MS = 20_000;
export const LONGEST_RETRY_MS = 15_000;
const SHORTEST_RETRY_MS = 1000;
const NOTICE_MS = 60_000;

export function between(least: number, value: number, most: number): number {
  return Math.max(least, Math.min(value, most));
}

export function checkOf({ runId, terminal }: OrcaAddress, ...flags: string[]): string[] {
  return ["check", ...(runId ? ["--run", runId] : []), ...(terminal ? ["--terminal", terminal] : []), ...flags];
}

export class Connection {
  /** This signal ends every loop, when the session is over or Orca has answered in a shape that we do not understand. */
  readonly signal: AbortSignal;
  /**
   * The file that keeps an answer which we could not read. While the file exists, this release makes no call to this Orca.
   */
  readonly unknownAnswerPath: string;
  /** The reason why no mail can be read now, if there is one. */
  trouble?: string;
  /** Whether Orca prints its answers in the short form. The value is undefined until Orca has answered. */
  isShort?: boolean;
  /** The handle that a restarted Orca has given the pane, if that is not the one in the environment. */
  newHandle?: string;
  /** The capabilities that Orca's `status` lists. The value is undefined until Orca has been asked. */
  capabilities?: string[];
  readonly #orca: OrcaEnvironment;
  readonly #pane: Pane;
  readonly #version: string;
  readonly #stopper = new AbortController();
  #warnedAt = -Infinity;
  #retries?: { since: number; lastAt: number };
  #runtimeId?: string;
  /** The look-ups that we have made since the Orca app last started, so that each is made only once. */
  #lookUps: { handle?: Promise<void>; capabilities?: Promise<void> } = {};

  constructor(orca: OrcaEnvironment, pane: Pane) {
    const { ORCA_APP_VERSION, TERM_PROGRAM_VERSION } = orca.env ?? process.env;
    this.#orca = orca;
    this.#pane = pane;
    this.#version = oneLine(ORCA_APP_VERSION || TERM_PROGRAM_VERSION || "of an unknown version");
    this.signal = AbortSignal.any([orca.signal, this.#stopper.signal]);
    this.unknownAnswerPath = join(pane.dir, `unknown-answer-${digest(`${this.#version} ${VERSION}`, 8)}.txt`);
    if (statOf(this.unknownAnswerPath)) this.#standDown();
  }

  /**
   * Runs an `orchestration` command. `expects` lists the refusals that the caller deals with, and that the user is not told
   * of.
   */
  async ask(args: string[], { deadlineMs = ANSWER_MS, expects = [] as string[] } = {}): Promise<OrcaReply> {
    const reply = await this.#orca.call(["orchestration", ...args], deadlineMs, this.signal);
    if (!this.signal.aborted && (reply.ok || !expects.includes(reply.code))) this.heard(reply);
    this.signal.throwIfAborted();
    return reply;
  }

  /** Runs a command whose answer we can do without. Any failure gives undefined, and is not reported. */
  async lookUp(...args: string[]): Promise<OrcaResult | undefined> {
    const reply = await this.#orca.call(args, ANSWER_MS, this.signal);
    return reply.ok ? reply : undefined;
  }

  heard(reply: OrcaReply): void {
    if (reply.ok) {
      // The short form has no id for the app's start, so we take any outage for a possible restart.
      if (this.trouble || (this.#runtimeId && reply.runtimeId !== this.#runtimeId)) this.#lookUps = {};
      [this.trouble, this.isShort, this.#runtimeId] = [undefined, reply.isShort, reply.runtimeId];
    } else if (reply.output === undefined) this.failed(reply.code, reply.message);
    else {
      makePrivateDir(this.#pane.dir);
      writeAtomically(this.unknownAnswerPath, reply.output, { sync: true });
      this.#standDown();
    }
  }

  failed(code: string, message: string): void {
    const { clock, warn, report } = this.#orca;
    const { pause, tell } = remedyFor(code);
    const cause = code === "failed" ? message : `${code}: ${message}`;
    if (this.signal.aborted) return;
    this.trouble = tell || pause === "dormant" ? cause : undefined;
    if (tell === "once") {
      report(
        `Orca ${this.#version} refused our call (${code}). Update Orca or pi-inbox-monitor; its mail waits in Orca.`,
      );
    } else if (tell === "each minute" && clock.now() - this.#warnedAt >= NOTICE_MS) {
      this.#warnedAt = clock.now();
      warn(`Cannot read Orca's mail (${cause}). It waits in Orca, and arrives once Orca answers.`);
    }
  }

  /**
   * Returns how long to pause while Orca is away or another waiter has the mailbox. All loops share one schedule of
   * retries.
   */
  retryMs(): number {
    const now = this.#orca.clock.now();
    const isGoingOn = this.#retries && now - this.#retries.lastAt < LONGEST_RETRY_MS;
    const { since, lastAt } = (isGoingOn && this.#retries) || { since: now, lastAt: now };
    const at = Math.max(now, lastAt) + between(SHORTEST_RETRY_MS, (now - since) / 10, LONGEST_RETRY_MS);
    this.#retries = { since, lastAt: at };
    return at - now;
  }

  /** Asks Orca for the pane's current handle. Unless the handle `isStale`, this asks only once for each start of the app. */
  async lookUpHandle(isStale = false): Promise<void> {
    const ask = async (): Promise<void> => {
      const handle = (await this.lookUp("terminal", "list"))?.handles.get(this.#pane.key);
      if (handle) this.newHandle = handle === this.#pane.handle ? undefined : handle;
    };
    if (isStale || !this.#lookUps.handle) this.#lookUps.handle = ask();
    await this.#lookUps.handle;
  }

  /** Asks Orca what it can do, once for each start of the app. */
  async lookUpCapabilities(): Promise<void> {
    this.#lookUps.capabilities ??= this.lookUp("status").then((status) => {
      this.capabilities = status?.capabilities ?? this.capabilities ?? [];
    });
    await this.#lookUps.capabilities;
  }

  has(capability: string): boolean {
    return this.capabilities?.includes(`orchestration.${capability}.v1`) ?? false;
  }

  /** Returns the command with which the model replies to a message, without the `--id` and `--body` options. */
  replyCommand(): string {
    const from = this.newHandle ? ` --from ${shellWord(this.newHandle)}` : "";
    return `${shellWord(this.#orca.executable)} orchestration reply${from}`;
  }

  #standDown(): void {
    this.trouble = "its answers are in a shape that we do not understand";
    this.#stopper.abort();
    this.#orca.report(
      `Orca ${this.#version} answered in a shape that we do not understand, so its mail is left to Orca's own pointer. ` +
        `The answer is kept in ${this.unknownAnswerPath}. Update pi-inbox-monitor, or move that file and /reload to try again.`,
    );
  }
}
