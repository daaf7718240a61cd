// The mailbox of a program that is no agent. It sends, and takes nothing but the answers to its own questions.
import { randomUUID } from "node:crypto";
import type { HopCount } from "../delivery/source.ts";
import { parsePart, partsOf } from "../message/envelope.ts";
import { parseHeaders } from "../message/headers.ts";
import { LAST_WORDS, type Outcome } from "../message/message.ts";
import { thisProcess } from "../store/owner.ts";
import { Mailbox, userOptions } from "./mailbox.ts";
import { projectAround } from "./talking/address.ts";
import type { Draft, Sent } from "./talking/outbox.ts";
import { Presence } from "./talking/presence.ts";
import type { AskOptions, WaitEnd } from "./talking/questions.ts";

export interface ScriptOptions {
  /** A real path. */
  cwd: string;
  name: string;
  /** The project to work in, if not the one around `cwd`. */
  project?: string;
  /** The ids of the sessions in whose shell it may be running, innermost first. It acts for the first that is running. */
  callers?: string[];
  /** Of what it sends, if no such session says. */
  travel?: HopCount;
  report(problem: string): void;
}

export interface Reply {
  text: string;
  from?: string;
  /** Set when the agent sent no reply. */
  outcome?: Outcome;
  /** Whether the text is the agent's own, as opposed to the cause of there being none. */
  isAnswer: boolean;
  /** The receipt. Without it, the text goes to a session once the script has gone. */
  keep(): void;
}

export class ScriptMailbox extends Mailbox {
  readonly #kept: Set<string>;

  constructor({ cwd, name, project, callers = [], travel, report }: ScriptOptions) {
    const options = userOptions(report);
    const running = new Presence(options.stateDir).list();
    const [caller] = callers.flatMap((id) => running.find((peer) => peer.id === id) ?? []);
    const identity = {
      agent: "script",
      id: randomUUID(),
      name,
      project: project ?? projectAround(cwd, running),
      owner: thisProcess(),
    };
    const kept = new Set<string>();
    super(
      { identity: () => identity, cwd, hasInMemory: ({ id }) => kept.delete(id), report },
      {
        ...options,
        loop: { given: caller?.travel ?? travel },
        actsFor: caller?.id,
      },
    );
    this.#kept = kept;
  }

  /** The receipt for an answer. */
  keep(deliveryId: string): void {
    this.#kept.add(deliveryId);
    this.queue.checkReceipts();
  }

  async askAndRead(
    address: string,
    draft: Draft,
    options: AskOptions,
  ): Promise<{ sent: Sent; end: WaitEnd["end"]; reply?: Reply }> {
    const result = await this.ask(address, draft, options);
    if (result.end !== "answer") return result;
    const { from, outcome, subject } = result.message.headers;
    const keep = (): void => this.keep(result.delivery.id);
    const { body: text } = parseHeaders(parsePart(partsOf(result.delivery.text)[0] ?? "")?.body ?? "");
    return {
      ...result,
      reply: {
        text,
        from,
        outcome: outcome as Outcome | undefined,
        isAnswer: !outcome || subject === LAST_WORDS,
        keep,
      },
    };
  }
}
