// The requests that a plugin has made of its session, and that have no answer yet. The wait for each is bounded, so a
// mailbox process that hangs cannot hang the agent.
// Every plugin uses this table. The file lies here, and uses nothing of Node's, because Claude Code lets a mod import only
// from its plugin's own folder. The other plugins get the table through `bridge.mjs`.
// Name types only with `@import` tags. If a file of the mod has the text of a dynamic import, even in a comment, Claude Code
// restarts the mod at each `/cd`, and the session forgets its former folders.

/** @import { Answer, SessionEvent } from "../../../../session/events.ts" */
/** @import { PluginCommand } from "../../../protocol.ts" */
/** @typedef {(request: { event?: SessionEvent, id?: number, cancel?: number }) => void} WriteRequest */

/** An event is answered in milliseconds, or after a few seconds if the transcript lags or git is slow. */
export const EVENT_MS = 20_000;
/** A call of the tool may have to reach another machine, which takes up to 30 s, and then send 10 MiB there. */
export const CALL_MS = 120_000;
/** The first start after an install compiles the sources, which is slow on a busy machine. */
export const START_MS = 60_000;

const NOT_ANSWERING = "The mailbox does not answer, so mail waits. If that lasts, restart this agent.";
const MAY_HAVE_RUN = "The mailbox did not answer in time. It may still carry out this call, so do not repeat it.";
const DID_NOT_RUN = "Nothing was done, because the mailbox does not answer.";

export class PendingRequests {
  /** @type {Map<number, (answer: Answer) => void>} */
  #awaited = new Map();
  /** @type {Map<number, WriteRequest>} The requests that have timed out. While there is one, every new request fails. */
  #overdue = new Map();
  #lastId = 0;

  /**
   * Resolves to the session's answer, or to an error if none comes in time. The tool's `ask` action waits on purpose, so
   * its time limit starts only when `signal` aborts.
   * @param {SessionEvent} event
   * @param {{ write: WriteRequest, notice?(text: string): void, signal?: AbortSignal, eventMs?: number }} options
   * @returns {Promise<Answer>}
   */
  ask(event, { write, notice, signal, eventMs = EVENT_MS }) {
    const isCall = event.type === "call";
    // Only a call of the tool gets an error text, because a host would treat the text of any other answer as mail.
    const failure = (/** @type {string} */ text) => (isCall ? { isError: true, text } : { isError: true });
    if (this.#overdue.size > 0) return Promise.resolve(failure(DID_NOT_RUN));
    const id = ++this.#lastId;
    return new Promise((resolve) => {
      /** @type {ReturnType<typeof setTimeout> | undefined} */
      let timer;
      const settle = (/** @type {Answer} */ answer) => {
        clearTimeout(timer);
        signal?.removeEventListener("abort", cancel);
        this.#awaited.delete(id);
        resolve(answer);
      };
      const giveUp = () => {
        settle(failure(MAY_HAVE_RUN));
        this.#overdue.set(id, write);
        write({ cancel: id });
        if (this.#overdue.size === 1) notice?.(NOT_ANSWERING);
      };
      const cancel = () => {
        clearTimeout(timer);
        timer = setTimeout(giveUp, eventMs);
        write({ cancel: id });
      };
      const isLongWait = isCall && Object(event.input).action === "ask";
      if (!isLongWait) timer = setTimeout(giveUp, isCall ? CALL_MS : eventMs);
      this.#awaited.set(id, settle);
      write({ event, id });
      if (signal?.aborted) cancel();
      else signal?.addEventListener("abort", cancel);
    });
  }

  /**
   * Takes the answer to a request. The agent will never get mail that comes too late, so that mail is given back.
   * @param {number} id
   * @param {Answer} answer
   */
  answered(id, answer) {
    const { delivery } = answer;
    if (delivery) this.#overdue.get(id)?.({ event: { type: "refused", delivery } });
    this.#overdue.delete(id);
    this.#awaited.get(id)?.(answer);
  }

  /** Ends every wait with an error. Call this when the session's process has gone. */
  failAll() {
    for (const settle of this.#awaited.values()) settle({ isError: true });
  }
}

/**
 * Waits for a promise, but for no longer than this time.
 * @param {number} limitMs
 * @param {Promise<unknown>} promise
 * @returns {Promise<void>}
 */
export function waitAtMost(limitMs, promise) {
  return new Promise((resolve) => {
    const timer = setTimeout(resolve, limitMs);
    const end = () => {
      clearTimeout(timer);
      resolve();
    };
    promise.then(end, end);
  });
}

/**
 * Returns the commands among the lines that the session's process has printed. A wrapper around Node may print other lines.
 * @param {string[]} lines
 * @returns {PluginCommand[]}
 */
export function commandsIn(lines) {
  return lines.flatMap((line) => {
    try {
      const command = JSON.parse(line);
      return command.type ? [command] : [];
    } catch {
      return [];
    }
  });
}
