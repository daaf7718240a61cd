// How the plugin in opencode's server reaches the plugin in the terminal. The server may be a thread of the terminal, or a
// process that many terminals share. Either way the terminal listens on a private socket, and each request has a connection
// to itself. A conversation that no terminal shows has no socket, and so gets no mail.
import { randomUUID } from "node:crypto";
import { existsSync, rmSync } from "node:fs";
import { createServer, type Server, type Socket } from "node:net";
import { dirname } from "node:path";
import { causeOf, parseObject } from "../../message/text.ts";
import type { Answer, SessionEvent } from "../../session/events.ts";
import { digest, makePrivateDir } from "../../store/files.ts";
import { lineOf, onLines } from "../../store/lines.ts";
import { pipeFor } from "../../store/platform/system.mjs";
import { PendingRequests } from "../bridge.mjs";
import { askSession, socketPath } from "../relay.mjs";

/**
 * An event that the server passes to the terminal. `root` is the conversation in which, or in whose sub-agent, the event
 * has happened.
 */
export interface ServerEvent {
  root: string;
  isSubagent: boolean;
  event: SessionEvent;
}
/** The terminal's answer. `session` is the mailbox's id for the conversation, if the conversation is on the screen. */
export type TerminalAnswer = Answer & { session?: string };
type ToTerminal = Partial<ServerEvent> & { key?: string; cancelledKey?: string };

/**
 * The address of a terminal whose server is one of its own threads. Any other terminal's address is the id of the
 * conversation that it shows.
 */
export const OWN_PROCESS = `opencode ${process.pid}`;
export const OFF_SCREEN = { isError: true, text: "This conversation is not on the screen, so it has no mailbox." };
/** A new conversation can call the tool a moment before its terminal shows it. */
const CALL_PATIENCE_MS = 2000;

/**
 * Returns the function by which the server asks a terminal. `parentOf` names the conversation that has started a
 * sub-agent.
 */
export function connectToTerminals(
  parentOf: (session: string) => Promise<string | undefined>,
  fixedAddress?: string,
): (session: string, event: SessionEvent, signal?: AbortSignal) => Promise<TerminalAnswer> {
  /** Each terminal has its own table of pending requests, so that a suspended terminal holds up no other. */
  const tables = new Map<string, { requests: PendingRequests; prefix: string; open: number }>();
  const rootOf = async (session: string): Promise<string> => {
    const parent = await parentOf(session).catch(() => undefined);
    return parent ? rootOf(parent) : session;
  };
  return async (session, event, signal) => {
    const root = await rootOf(session);
    const address = fixedAddress ?? root;
    const table = tables.get(address) ?? { requests: new PendingRequests(), prefix: randomUUID(), open: 0 };
    tables.set(address, table);
    const send = async ({ event, id, cancel }: { event?: SessionEvent; id?: number; cancel?: number }) => {
      const request: ToTerminal = event
        ? { key: `${table.prefix} ${id}`, root, isSubagent: root !== session, event }
        : { cancelledKey: `${table.prefix} ${cancel}` };
      const patienceMs = event?.type === "call" ? CALL_PATIENCE_MS : 0;
      table.open++;
      const text = await askSession(digest(address), request, { patienceMs }).catch(() => undefined);
      if (id) table.requests.answered(id, text ? parseObject(text) : OFF_SCREEN);
      if (--table.open === 0) tables.delete(address);
    };
    return table.requests.ask(event, { write: (request) => void send(request), signal });
  };
}

/**
 * The terminal's end of the channel. If two terminals show one conversation, the first one listens, and the second takes
 * over when the first has gone.
 */
export class Listener {
  readonly #answer: (request: ServerEvent, signal: AbortSignal) => Promise<TerminalAnswer>;
  readonly #report: (problem: string) => void;
  readonly #open = new Map<string, AbortController>();
  #address?: string;
  #server?: Server;
  #isTrying = false;

  constructor(
    answer: (request: ServerEvent, signal: AbortSignal) => Promise<TerminalAnswer>,
    report: (problem: string) => void,
  ) {
    this.#answer = answer;
    this.#report = report;
  }

  get isListening(): boolean {
    return !!this.#server?.listening;
  }

  /**
   * Listens at this address from now on, or nowhere if it is undefined. If another terminal has the address, each call
   * tries again.
   */
  moveTo(address: string | undefined): void {
    if (address !== this.#address) {
      this.#server?.close();
      this.#server = undefined;
      this.#address = address;
      this.#isTrying = false;
    }
    if (address && !this.#server && !this.#isTrying) void this.#listen(address).catch((error) => this.#failed(error));
  }

  /**
   * Starts listening. A free address is taken in this tick, since the first prompt of a new conversation may be on its
   * way.
   */
  async #listen(address: string): Promise<void> {
    const path = socketPath(digest(address));
    this.#isTrying = true;
    if (existsSync(path)) {
      const isTaken = (await askSession(digest(address), {})) !== undefined;
      if (address !== this.#address || this.#server) return;
      this.#isTrying = !isTaken;
      if (isTaken) return;
      // Nobody answers on the socket, so it was left by a terminal that was killed.
      if (!pipeFor(path)) rmSync(path, { force: true });
    }
    if (!pipeFor(path)) makePrivateDir(dirname(path));
    this.#server = createServer((socket) => this.#serve(socket)).on("error", (error) => this.#failed(error));
    this.#server.listen(path);
  }

  #failed(error: unknown): void {
    this.#report(`Cannot listen to opencode's server (${causeOf(error)}). The inbox tool does not work here.`);
  }

  #serve(socket: Socket): void {
    const stopper = new AbortController();
    socket.on("error", () => {}).on("close", () => stopper.abort());
    onLines(socket, async (line) => {
      const { key = "", cancelledKey = "", root = "", isSubagent = false, event } = parseObject<ToTerminal>(line);
      this.#open.get(cancelledKey)?.abort();
      if (!event) return void socket.end();
      this.#open.set(key, stopper);
      const answer = await this.#answer({ root, isSubagent, event }, stopper.signal).catch(() => OFF_SCREEN);
      this.#open.delete(key);
      socket.end(lineOf(answer));
    });
  }
}
