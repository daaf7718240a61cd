// The mailbox of a program that is no agent. It sends, and takes nothing but the answers to its own questions.
import { randomUUID } from "node:crypto";
import type { HopCount } from "../delivery/source.ts";
import type { Home } from "../ledger/home.ts";
import { nameOf, type PeerRecord } from "../ledger/presence.ts";
import type { AgentSpec } from "../ledger/spec.ts";
import { hasClosingWords, type Outcome, type Sender } from "../message/message.ts";
import { USER } from "../message/names.ts";
import { projectAround } from "../post/address.ts";
import { isTalk } from "../post/loop-guard.ts";
import type { Draft, Sent } from "../post/outbox.ts";
import { thisProcess } from "../store/owner.ts";
import { Mailbox } from "./mailbox.ts";
import type { AskOptions, WaitEnd } from "./questions.ts";

export interface ScriptOptions {
  home: Home;
  /** It stands in for a sender that comes again, and has the questions of that id. */
  id?: string;
  /** A real path. */
  cwd: string;
  /** By default, that of the session for which it acts. */
  name?: string;
  /** In an agent's shell, it is the agent whatever this says. */
  sender?: Sender;
  /** The project to work in, if not the one around `cwd`. */
  project?: string;
  /** The environment, if it may be an agent's shell. The script then acts for that agent's session. */
  env?: NodeJS.ProcessEnv;
  /** The session for which it acts, if that is known. */
  session?: PeerRecord;
  /** It asks for a sub-agent, whose late answers are none of the conversation's business. */
  isSubagent?: boolean;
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

/** Of what this session would send now. */
function hopCountOf({ agent, travel, ifWorked }: PeerRecord, agents: AgentSpec[]): HopCount | undefined {
  const { toolCallsIn } = agents.find((spec) => spec.agent === agent && spec.toolCallsIn) ?? {};
  const calls = ifWorked && toolCallsIn?.(ifWorked.since.path, ifWorked.since.offset);
  return calls?.some(({ name, input }) => !isTalk(name, input)) ? ifWorked?.travel : travel;
}

export class ScriptMailbox extends Mailbox {
  readonly #kept: Set<string>;

  constructor({
    home,
    id,
    cwd,
    name,
    project,
    env = {},
    session,
    isSubagent,
    report,
    sender = "script",
  }: ScriptOptions) {
    const { agents } = home;
    const here = project ?? projectAround(cwd, home.presence.list());
    const running = home.presence.list(here);
    // An agent that runs in the shell of another inherits its variable, and later rows are more often the inner ones.
    const callers = agents.toReversed().flatMap(({ sessionVariable = "" }) => env[sessionVariable] ?? []);
    // Of two windows on a session, the one that runs a command is busy.
    const busyFirst = running.toSorted((a, b) => Number(b.busy) - Number(a.busy));
    const [caller] = session ? [session] : callers.flatMap((id) => busyFirst.find((peer) => peer.id === id) ?? []);
    const inherited = { hops: Number.parseFloat(env.PI_INBOX_HOPS ?? "") || 0, worked: false };
    const isAgent = !!caller || callers.length > 0;
    const fallback = sender === "person" && !isAgent ? USER : "pi-inbox";
    const kept = new Set<string>();
    super({
      ...{ home, cwd, report },
      self: {
        agent: "script",
        id: id ?? randomUUID(),
        name: (sender === "person" && isAgent ? undefined : name) ?? (caller ? nameOf(caller) : fallback),
        project: here,
        owner: thisProcess(),
      },
      carried: { pause: {}, loop: { given: (caller && hopCountOf(caller, agents)) ?? inherited } },
      sender: isAgent ? "agent" : sender,
      actsFor: id ?? caller?.id,
      heir: isSubagent ? undefined : caller,
      hasInMemory: ({ id }) => kept.delete(id),
    });
    this.#kept = kept;
  }

  /** The receipt for an answer. */
  keep(deliveryId: string): void {
    this.#kept.add(deliveryId);
    this.queue.checkReceipts();
  }

  /** Puts back an answer that has not been kept. */
  close(): void {
    this.stop();
    this.queue.dropped();
  }

  async askAndRead(
    address: string,
    draft: Draft,
    options: AskOptions,
  ): Promise<{ sent: Sent; end: WaitEnd["end"]; reply?: Reply }> {
    const result = await this.questions.ask(address, draft, options);
    if (result.end !== "answer") return result;
    const { from, outcome } = result.message.headers;
    const keep = (): void => this.keep(result.delivery.id);
    const isAnswer = !outcome || hasClosingWords(result.message.headers);
    return { ...result, reply: { text: result.body, from, outcome: outcome as Outcome | undefined, isAnswer, keep } };
  }
}
