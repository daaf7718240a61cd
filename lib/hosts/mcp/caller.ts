// Whose call of the tool this is. A Codex thread's goes to its own mailbox, and any other client is served as a script.
import { ScriptMailbox } from "../../mailbox/script.ts";
import { parseObject } from "../../message/text.ts";
import { folderAt } from "../../store/files.ts";
import { askWatcher } from "../codex/link.mjs";
import type { WatcherRequest } from "../codex/watcher.ts";
import { callingSessions } from "../talk.ts";
import { type CallResult, callTool } from "../tool-call.ts";

/** Codex's. In a sub-agent, the two differ. */
export interface CallMeta {
  threadId?: string;
  sessionId?: string;
}

/** Codex gives up on a call after 300 s. */
const TIMEOUT_SECONDS = 290;
/** How long the watcher of a thread's first turn may take to start. Under `codex exec`, none does. */
const STARTING_MS = 5000;

export class Caller {
  name = "mcp";
  readonly #threads = new Set<string>();
  readonly #closer = new AbortController();

  /** `settle` is to be told whether the client was given the result. */
  async call(
    input: unknown,
    meta: CallMeta,
    cancelled: AbortSignal,
  ): Promise<CallResult & { settle?(isGiven: boolean): void }> {
    const signal = AbortSignal.any([cancelled, this.#closer.signal]);
    const answer = await this.#askThread(input, meta, signal);
    if (answer !== undefined) {
      const { text, isError } = parseObject<CallResult>(answer);
      return text ? { text, isError } : { text: "The session's mailbox stopped during the call.", isError: true };
    }
    const cwd = folderAt(".") ?? process.cwd();
    const mailbox = new ScriptMailbox({ cwd, name: this.name, callers: callingSessions(), report: console.error });
    const result = await callTool(mailbox, input, { signal, timeoutSeconds: TIMEOUT_SECONDS });
    const settle = (isGiven: boolean): void => {
      if (isGiven && result.delivery) mailbox.keep(result.delivery);
      mailbox.stop();
      mailbox.queue.dropped();
    };
    return { ...result, settle };
  }

  stopWaiting(): void {
    this.#closer.abort();
  }

  async #askThread(
    input: unknown,
    { threadId, sessionId = threadId }: CallMeta,
    signal: AbortSignal,
  ): Promise<string | undefined> {
    if (typeof threadId !== "string" || typeof sessionId !== "string") return undefined;
    const patienceMs = this.#threads.has(sessionId) ? 0 : STARTING_MS;
    const request: WatcherRequest = {
      call: { input, isSubagent: threadId !== sessionId, timeoutSeconds: TIMEOUT_SECONDS },
    };
    const answer = await askWatcher(sessionId, request, { patienceMs, signal });
    this.#threads.add(sessionId);
    // A call that was cancelled must not be made again as a script's.
    return answer ?? (signal.aborted ? "" : undefined);
  }
}
