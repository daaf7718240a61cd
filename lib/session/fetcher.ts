// The session of a program that cannot be woken, and asks for its mail. It has no transcript that we can read, so its receipt
// is that the mail has been written out.

import { join } from "node:path";
import { steadyNow } from "../delivery/clock.ts";
import { readBody, readMessage } from "../inbox/content.ts";
import type { Home } from "../ledger/home.ts";
import { typedCheck } from "../ledger/home.ts";
import type { AgentSpec } from "../ledger/spec.ts";
import { replyIdOf } from "../message/id.ts";
import { parseMessage } from "../message/message.ts";
import { statOf } from "../store/door.ts";
import { digest } from "../store/files.ts";
import { thisProcess } from "../store/owner.ts";
import { oldestFirst } from "../store/spool.ts";
import type { Answer, EventOptions } from "./events.ts";
import { Session } from "./session.ts";

interface Options {
  home: Home;
  project: string;
  name?: string;
  hasTool: boolean;
  notice(text: string): void;
}

export interface Fetched {
  /** What `reply` takes. */
  id: string;
  name: string;
  from?: string;
  subject?: string;
  question: boolean;
  inReplyTo?: string;
  outcome?: string;
  text: string;
}

/** Agents cut a command's output at about 30,000 characters. */
const SPEC = { agent: "reader", title: "The reader", batchBytes: 24_000, wakes: "ring", fetches: true } as const;
/** `setTimeout` takes no more. */
const LONGEST_MS = 2 ** 31 - 1;

export class Fetcher {
  readonly #session: Session;
  readonly #written = new Set<string>();
  readonly #waits = new Set<() => void>();
  readonly #opened: Promise<unknown>;

  constructor({ home, project, name, hasTool, notice }: Options) {
    const spec: AgentSpec = { ...SPEC, hasTool };
    this.#session = new Session({
      ...{ spec, home, owner: thisProcess() },
      port: {
        notice,
        ring: async () => {
          for (const end of this.#waits) end();
        },
        isBusy: () => false,
        obstacle: () => (this.#waits.size > 0 ? undefined : "fetches"),
        hasInMemory: ({ id }) => this.#written.delete(id),
      },
    });
    // The same at each run, so that a reply finds it again.
    const id = digest(`${project}\n${name?.toLowerCase() ?? ""}`).slice(0, 8);
    this.#opened = this.#session.handle({ type: "opened", id, project, name });
  }

  /** One batch, which must then be settled. Low mail ends no wait. */
  async read(waitMs: number, signal?: AbortSignal): Promise<Answer> {
    await this.#opened;
    await this.#session.mailbox.inbox.list();
    for (const deadline = steadyNow() + waitMs; ; await this.#rung(deadline - steadyNow(), signal)) {
      const answer = await this.#session.handle({ type: "fetch", withLow: waitMs === 0 }, { signal });
      this.#session.rest();
      if (answer.delivery || signal?.aborted || steadyNow() >= deadline) return answer;
    }
  }

  async call(input: unknown, timeoutSeconds: number, options: EventOptions): Promise<Answer> {
    await this.#opened;
    return this.#session.handle({ type: "call", input, timeoutSeconds }, options);
  }

  /** A batch that has yet to be settled, as data. */
  messagesOf(delivery: string): Fetched[] {
    const { home, self, inbox } = this.#session.mailbox;
    const { spool } = inbox;
    const { dir = "", names = [] } = spool.claims().find(({ record }) => record.id === delivery) ?? {};
    const files = names.flatMap((name) => {
      const stats = statOf(join(dir, name));
      return stats ? { name, stats } : [];
    });
    return files.sort(oldestFirst).map((file) => {
      const path = join(dir, file.name);
      const message = readMessage(path, file, typedCheck(home, self.project, true)) ?? parseMessage(file.name, "");
      const { from, subject, outcome, "in-reply-to": inReplyTo } = message.headers;
      const id = replyIdOf(message, delivery);
      const text = readBody(path, file, spool.archivedPaths(file.name, delivery).find(statOf)) ?? "";
      return { id, name: file.name, from, subject, question: message.isQuestion, inReplyTo, outcome, text };
    });
  }

  get waiting(): number {
    return this.#session.mailbox.inbox.tally().waiting;
  }

  settle({ delivery }: Answer, isWritten: boolean): void {
    if (!delivery) return;
    if (isWritten) this.#written.add(delivery);
    void this.#session.handle(isWritten ? { type: "model spoke" } : { type: "refused", delivery });
  }

  async close(): Promise<void> {
    await this.#opened;
    await this.#session.handle({ type: "closed" });
    await this.#session.handle({ type: "disposed" });
  }

  #rung(withinMs: number, signal?: AbortSignal): Promise<void> {
    return new Promise((resolve) => {
      const end = (): void => {
        this.#waits.delete(end);
        clearTimeout(timer);
        signal?.removeEventListener("abort", end);
        resolve();
      };
      const timer = setTimeout(end, Math.min(withinMs, LONGEST_MS));
      signal?.addEventListener("abort", end);
      this.#waits.add(end);
      void this.#session.handle({ type: "changed" });
    });
  }
}
