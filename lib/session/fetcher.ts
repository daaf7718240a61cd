// The session of a program that cannot be woken, and asks for its mail. Such a program has no transcript that we can read,
// so mail counts as stored once it has been written out to the program.

import type { Clock } from "../delivery/clock.ts";
import type { Claim } from "../delivery/source.ts";
import type { Home } from "../ledger/home.ts";
import { parseHeaders } from "../message/headers.ts";
import { replyIdOf } from "../message/id.ts";
import { digest } from "../store/files.ts";
import { thisProcess } from "../store/owner.ts";
import type { Answer, EventOptions, Port } from "./events.ts";
import type { Session } from "./session.ts";
import { Window } from "./window.ts";

export interface FetcherOptions {
  home: Home;
  project: string;
  name?: string;
  hasTool: boolean;
  /** The reader is a program that keeps running, and takes one whole message after another. */
  isProgram?: boolean;
  /** The reader is given every text whole, however long it is. A program always is. */
  takesLongText?: boolean;
  /** The folder in which the relative paths of a program start. */
  cwd?: string;
  /** The reader does not wait for mail, and so takes none from the pool. */
  isPassing?: boolean;
}

export interface Fetched {
  /** The id to give to `reply` in order to answer this message. */
  id: string;
  name: string;
  from?: string;
  /** The kind of sender. The kind is `person` only if the ledger shows that the person typed the message. */
  sender: string;
  subject?: string;
  question: boolean;
  inReplyTo?: string;
  outcome?: string;
  text: string;
}

/** The batch limit is low because agents cut a command's output at about 30,000 characters. */
const SPEC = { agent: "reader", title: "The reader", batchBytes: 24_000, wakes: "ring", fetches: true } as const;
/**
 * A program keeps running between two messages, so `fetches` is false: when the program ends, its open questions end too.
 */
const PROGRAM = { ...SPEC, batchMessages: 1, fetches: false };
/** The longest delay that Node's timers accept. */
const LONGEST_MS = 2 ** 31 - 1;

function messagesIn({ messages, textOf, record }: Claim): Fetched[] {
  return (messages?.() ?? []).map((message) => {
    const { name, headers, isQuestion: question } = message;
    const { from, sender = "script", subject, outcome, "in-reply-to": inReplyTo } = headers;
    const text = parseHeaders(textOf?.(name) ?? "").body.trimEnd();
    return { id: replyIdOf(message, record.id), name, from, sender, subject, question, inReplyTo, outcome, text };
  });
}

export class Fetcher {
  readonly #window: Window;
  readonly #clock: Clock;
  readonly #waits = new Set<(isRung: boolean) => void>();
  readonly #opened: Promise<unknown>;

  constructor({ home, project, name, hasTool, isProgram, takesLongText = isProgram, cwd, isPassing }: FetcherOptions) {
    const ring = async (): Promise<void> => {
      for (const end of this.#waits) end(true);
    };
    const isAway = (): boolean => this.#waits.size === 0;
    const port: Port = isProgram
      ? { ring, isBusy: isAway, hasInMemory: () => false }
      : { ring, obstacle: () => (isAway() ? "fetches" : undefined) };
    const spec = { ...(isProgram ? PROGRAM : SPEC), hasTool, takesLongText };
    const sending = isProgram ? ({ kind: "script", hasRuns: false, cwd } as const) : undefined;
    this.#window = new Window({ spec, home, owner: thisProcess(), port, sending, isPassing });
    this.#clock = home.clock;
    // The session's id is the same each time that the reader runs, so that a reply finds the reader again.
    const id = digest(`${project}\n${name?.toLowerCase() ?? ""}`).slice(0, 8);
    // The sweep puts back what an earlier run had claimed when it died, so that the mail keeps its order.
    this.#opened = this.#window.handle({ type: "opened", id, project, name }).then(() => this.session.queue.sweep());
  }

  /** Waits up to `waitMs` for mail, and resolves to whether any has come. No mail is claimed. */
  awaitMail(waitMs: number, signal?: AbortSignal): Promise<boolean> {
    return this.#rung(waitMs, signal);
  }

  /**
   * Waits up to `waitMs` for one batch, which the caller must then pass to `settle`. Low-priority mail does not end the
   * wait.
   */
  async read(waitMs: number, signal?: AbortSignal, { withLow = waitMs === 0 } = {}): Promise<Answer> {
    await this.#opened;
    await this.#window.session.inbox.list();
    for (const deadline = this.#clock.now() + waitMs; ; await this.#rung(deadline - this.#clock.now(), signal)) {
      const answer = await this.#window.handle({ type: "fetch", withLow }, { signal });
      this.#window.session.giveNotices();
      if (answer.delivery || signal?.aborted || this.#clock.now() >= deadline) return answer;
    }
  }

  async call(input: unknown, timeoutSeconds: number, options: EventOptions): Promise<Answer> {
    await this.#opened;
    return this.#window.handle({ type: "call", input, timeoutSeconds }, options);
  }

  /** The messages of a batch that has yet to be settled, as objects instead of one text. */
  messagesOf(delivery: string): Fetched[] {
    return this.session.queue.judged().flatMap(({ claim }) => (claim.record.id === delivery ? messagesIn(claim) : []));
  }

  get session(): Session {
    return this.#window.session;
  }

  get waiting(): number {
    return this.#window.session.inbox.tally().waiting;
  }

  settle({ delivery }: Answer, isWritten: boolean): void {
    if (delivery) void this.#window.handle({ type: isWritten ? "kept" : "refused", delivery });
  }

  async close(): Promise<void> {
    await this.#opened;
    await this.#window.handle({ type: "closed" });
    await this.#window.handle({ type: "disposed" });
  }

  /** Waits for the session to ring, and resolves to whether it did so before the time-out or the abort. */
  #rung(withinMs: number, signal?: AbortSignal): Promise<boolean> {
    return new Promise((resolve) => {
      const giveUp = (): void => end(false);
      const end = (isRung: boolean): void => {
        this.#waits.delete(end);
        cancel();
        clearInterval(keepAlive);
        signal?.removeEventListener("abort", giveUp);
        resolve(isRung);
      };
      const cancel = this.#clock.after(Math.min(withinMs, LONGEST_MS), giveUp);
      const keepAlive = setInterval(() => {}, LONGEST_MS);
      signal?.addEventListener("abort", giveUp);
      this.#waits.add(end);
      void this.#window.handle({ type: "changed" });
    });
  }
}
