// Whose call of the tool this is. A session's goes to its own process, and any other client is served as a script.
import type { Answer } from "../../mailbox/events.ts";
import { openHome } from "../../mailbox/home.ts";
import { ScriptMailbox } from "../../mailbox/script.ts";
import { callTool } from "../../mailbox/talking/tool.ts";
import { parseObject } from "../../message/text.ts";
import { folderAt } from "../../store/files.ts";
import { AGENTS } from "../agents.ts";
import { askSession } from "../relay.mjs";

export type CallMeta = Record<string, unknown>;

/** An agent gives up on a call after 300 s. */
const TIMEOUT_SECONDS = 290;
/** How long a session's process may take to start in its first run. A headless run has none. */
const STARTING_MS = 5000;

export class Caller {
  name = "mcp";
  readonly #sessions = new Set<string>();
  readonly #closer = new AbortController();

  /** `settle` is to be told whether the client was given the result. */
  async call(
    input: unknown,
    meta: CallMeta,
    cancelled: AbortSignal,
  ): Promise<Answer & { settle?(isGiven: boolean): void }> {
    const signal = AbortSignal.any([cancelled, this.#closer.signal]);
    const answer = await this.#askSession(input, meta, signal);
    if (answer !== undefined) {
      const { text, isError } = parseObject<Answer>(answer);
      return text ? { text, isError } : { text: "The session's mailbox stopped during the call.", isError: true };
    }
    const cwd = folderAt(".") ?? process.cwd();
    const mailbox = new ScriptMailbox({
      home: openHome(AGENTS, console.error),
      cwd,
      name: this.name,
      sender: "agent",
      env: process.env,
      report: console.error,
    });
    const result = await callTool(mailbox, () => undefined, { input, timeoutSeconds: TIMEOUT_SECONDS }, { signal });
    const settle = (isGiven: boolean): void => {
      if (isGiven && result.delivery) mailbox.keep(result.delivery);
      mailbox.close();
    };
    return { ...result, settle };
  }

  stopWaiting(): void {
    this.#closer.abort();
  }

  async #askSession(input: unknown, meta: CallMeta, signal: AbortSignal): Promise<string | undefined> {
    const [caller] = AGENTS.flatMap(({ callerIn }) => callerIn?.(meta) ?? []);
    if (!caller) return undefined;
    const { id, isSubagent } = caller;
    const patienceMs = this.#sessions.has(id) ? 0 : STARTING_MS;
    const call = { input, isSubagent, timeoutSeconds: TIMEOUT_SECONDS };
    const answer = await askSession(id, { call }, { patienceMs, signal });
    this.#sessions.add(id);
    // A call that was cancelled must not be made again as a script's.
    return answer ?? (signal.aborted ? "" : undefined);
  }
}
