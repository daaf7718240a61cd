// Works out who is calling the tool. A call from an agent's session is passed to the process that holds that session. Any
// other client has to fetch its mail.

import { homedir } from "node:os";
import { openHome, reporterOf } from "../../ledger/home.ts";
import { errorText, parseObject } from "../../message/text.ts";
import { projectAround } from "../../post/address.ts";
import { scriptOutbox } from "../../post/script-sender.ts";
import type { Answer, EventOptions } from "../../session/events.ts";
import { Fetcher } from "../../session/fetcher.ts";
import type { ToolResult } from "../../session/tool.ts";
import { callTool } from "../../session/tool.ts";
import { describeTool, TOOL, toolParamsOf } from "../../session/tool-schema.ts";
import { folderAt } from "../../store/files.ts";
import { AGENTS } from "../agents.ts";
import { askSession } from "../relay.mjs";

export type CallMeta = Record<string, unknown>;
/**
 * The longest that a call may wait. An agent gives up on a call after 300 s. MCP's own SDK gives up after 60 s unless it
 * is told of progress, so `UNTOLD_SECONDS` applies when we cannot report progress.
 */
const LONGEST_SECONDS = 290;
const UNTOLD_SECONDS = 50;
/**
 * How long we wait for a session's process, which may still be starting during the first run. A headless run has no such
 * process.
 */
const STARTING_MS = 5000;

const NO_PROJECT = {
  text: "No project is open, so there is no inbox. The user can start this server as: pi-inbox mcp <project>",
  isError: true,
};

const { properties } = TOOL.inputSchema;
const FETCHING_TOOL = {
  ...TOOL,
  description: describeTool(
    "Use read to get your mail and late answers; with timeoutSeconds it waits until there is some to read.",
  ),
  inputSchema: {
    ...TOOL.inputSchema,
    properties: { ...properties, action: { ...properties.action, enum: [...properties.action.enum, "read"] } },
  },
};

export class McpCaller {
  name = "mcp";
  readonly #sessions = new Set<string>();
  readonly #closer = new AbortController();
  readonly #notices: string[] = [];
  /** The folder that the client has open, if it has one. */
  #folder?: string;
  #fetcher?: Fetcher;

  /** Switches to the folder that the client now has open. Mail that waits in the previous folder stays there. */
  moveTo(folder: string | undefined): void {
    if (folder === this.#folder) return;
    void this.#fetcher?.close();
    this.#fetcher = undefined;
    this.#folder = folder;
  }

  get tool(): typeof TOOL {
    return AGENTS.some(({ mcpClient }) => mcpClient === this.name) ? TOOL : FETCHING_TOOL;
  }

  async call(input: unknown, meta: CallMeta, { signal: cancelled, onProgress }: EventOptions): Promise<ToolResult> {
    const signal = AbortSignal.any([cancelled ?? [], this.#closer.signal].flat());
    const [caller] = AGENTS.flatMap(({ callerIn }) => callerIn?.(meta) ?? []);
    const seconds = caller || onProgress ? LONGEST_SECONDS : UNTOLD_SECONDS;
    const { action, ...others } = (input ?? {}) as Record<string, unknown>;
    if (caller) return (await this.#askSession(input, caller, signal)) ?? this.#asScript(input, seconds, { signal });
    if (!this.#folder) {
      const needsProject = action === "read" || action === "reply" || /^\.(?![\w.])/.test(String(others.to));
      return needsProject ? NO_PROJECT : this.#asScript(input, seconds, { signal, onProgress });
    }
    if (action === "read") return this.#read(others, seconds, signal);
    // If this server was started from a running session's shell, the server acts for that session.
    const isInSession = AGENTS.some(({ sessionVariable = "" }) => process.env[sessionVariable]);
    if (isInSession && !this.#fetcher) return this.#asScript(input, seconds, { signal, onProgress });
    const fetcher = this.#open();
    const answer = await fetcher.call(input, seconds, { signal, onProgress });
    return { ...answer, settle: (isGiven) => fetcher.settle(answer, isGiven) };
  }

  stopWaiting(): void {
    this.#closer.abort();
  }

  async close(): Promise<void> {
    await this.#fetcher?.close();
  }

  #open(): Fetcher {
    const notice = (text: string): void => void this.#notices.push(text);
    if (!this.#fetcher) {
      const home = openHome(AGENTS, reporterOf({ reported: new Set() }, notice));
      const project = projectAround(this.#folder ?? homedir(), home.presence.list());
      this.#fetcher = new Fetcher({ home, project, name: this.name, hasTool: true });
    }
    return this.#fetcher;
  }

  async #read(input: object, longestSeconds: number, signal: AbortSignal): Promise<ToolResult> {
    try {
      const { timeoutSeconds = 0 } = toolParamsOf({ ...input, action: "list" });
      const fetcher = this.#open();
      const answer = await fetcher.read(0, signal, { withLow: timeoutSeconds === 0 });
      // Some clients abandon a call without saying so, and mail in the result of such a call would reach no model. So a
      // wait only says that mail has come, and the model has to read again.
      const waitMs = answer.delivery ? 0 : Math.min(timeoutSeconds, longestSeconds) * 1000;
      if (waitMs > 0 && (await fetcher.awaitMail(waitMs, signal)))
        return { text: 'Mail has come. Call "read" to get it.' };
      const more = answer.delivery && fetcher.waiting > 0 ? ["More mail waits."] : [];
      const text = [answer.text ?? "No mail waits.", ...more, ...this.#notices.splice(0)].join("\n");
      return { text, settle: (isGiven) => fetcher.settle(answer, isGiven) };
    } catch (error) {
      return { text: errorText(error), isError: true };
    }
  }

  async #asScript(input: unknown, timeoutSeconds: number, options: EventOptions): Promise<ToolResult> {
    const sender = {
      cwd: this.#folder ?? folderAt(homedir()) ?? homedir(),
      name: this.name,
      kind: "agent",
      env: process.env,
      signal: this.#closer.signal,
    } as const;
    return callTool(scriptOutbox(openHome(AGENTS, console.error), sender), { input, timeoutSeconds }, options);
  }

  /** Passes a call to the process that holds the session. Resolves to undefined if there is no such process. */
  async #askSession(
    input: unknown,
    { id, isSubagent }: { id: string; isSubagent: boolean },
    signal: AbortSignal,
  ): Promise<ToolResult | undefined> {
    const patienceMs = this.#sessions.has(id) ? 0 : STARTING_MS;
    const call = { input, isSubagent, timeoutSeconds: LONGEST_SECONDS };
    const answer = await askSession(id, { call }, { patienceMs, signal });
    this.#sessions.add(id);
    // A call that was cancelled must not be made again as a script's.
    if (answer === undefined && !signal.aborted) return undefined;
    const { text, isError } = parseObject<Answer>(answer ?? "");
    return text ? { text, isError } : { text: "The session's mailbox stopped during the call.", isError: true };
  }
}
