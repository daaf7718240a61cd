// The process that holds a session for any agent other than pi. If a plugin talks to this process on stdio, the process
// ends when its input ends. If hooks and the MCP server talk to it on a socket, the process ends with the agent.

import { once } from "node:events";
import { rmSync, watch } from "node:fs";
import { createServer } from "node:net";
import { dirname } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import type { Home } from "../ledger/home.ts";
import { openHome, reporterOf } from "../ledger/home.ts";
import { errorText, parseObject } from "../message/text.ts";
import { freshState } from "../session/carried.ts";
import type { Answer, Port, SessionEvent } from "../session/events.ts";
import { TOOL } from "../session/tool-schema.ts";
import { Window } from "../session/window.ts";
import { makePrivateDir } from "../store/files.ts";
import { lineOf, onLines } from "../store/lines.ts";
import { lifeOf, thisProcess } from "../store/owner.ts";
import { pipeFor } from "../store/platform/system.mjs";
import { AGENTS } from "./agents.ts";
import type { PluginCommand, Request } from "./protocol.ts";
import { askSession, socketPath } from "./relay.mjs";
import { type AgentRow, type HookInput, hookOutput, type Shim } from "./shim.ts";

/** How often we poll, since nothing tells us when an agent is killed or its session is renamed. */
const NEWS_MS = 1000;

class Served {
  readonly #window: Window;
  readonly #report: Home["report"];
  readonly #shim: Shim;
  #isOpen = false;
  #transcript?: string;
  /** The session has been closed, so this process has nothing more to do. */
  hasEnded = false;

  constructor(spec: AgentRow, shim: Shim, port: Port, notice: (text: string) => void) {
    const { owner, writer, ring, isOpen } = shim;
    this.#shim = shim;
    const helper = owner.pid === process.pid ? undefined : thisProcess();
    const carried = freshState();
    this.#report = reporterOf(carried, notice);
    const home = openHome(AGENTS, this.#report);
    this.#window = new Window({ spec, home, owner, writer, helper, carried, port: { ...port, ring, isOpen } });
    if (shim.news) setInterval(() => this.catchUp(), NEWS_MS);
    try {
      if (shim.watched) watch(shim.watched, () => this.catchUp()).on("error", () => {});
    } catch {
      // Without a watcher, the poll still finds the news, up to a second late.
    }
  }

  catchUp(): void {
    if (this.#isOpen) for (const event of this.#shim.news?.(this.#transcript) ?? []) void this.#handle(event);
  }

  /** Handles a request's events, and resolves to the answer to the last of them. */
  async answer(request: Request, signal?: AbortSignal): Promise<Answer> {
    const { event, call } = request;
    const given: SessionEvent | undefined = event ?? (call && { type: "call", ...call });
    // The agent calls the MCP server only once the user has allowed the call, so any dialog about the call has closed.
    if (call) void this.#handle({ type: "dialog", isOpen: false });
    this.catchUp();
    const events = given ? [given] : this.#eventsOf(request);
    // We wait for `opened` to finish, because the later events must find the claims that a dead process has left.
    if (events.length > 1 && events[0]?.type === "opened") await this.#handle(events.shift() as SessionEvent);
    const answers = events.map((each) => this.#handle(each, signal));
    if (given?.type === "opened") this.catchUp();
    const answer = await answers.at(-1);
    if (request.hook_event_name && this.#isOpen) this.#window.session.giveNotices();
    return answer ?? {};
  }

  async close(): Promise<void> {
    if (this.#isOpen && !this.hasEnded) await this.#handle({ type: "closed" });
  }

  #eventsOf(input: HookInput): SessionEvent[] {
    try {
      const problem = this.#shim.problemOf?.(input);
      if (problem) this.#report(problem);
      return this.#shim.eventsOf?.(input) ?? [];
    } catch (error) {
      this.#report(errorText(error));
      return [];
    }
  }

  #handle(event: SessionEvent, signal?: AbortSignal): Promise<Answer> {
    this.#isOpen ||= event.type === "opened";
    if (event.type === "opened") this.#transcript = event.transcript;
    this.hasEnded = event.type === "closed" || (this.hasEnded && event.type !== "opened");
    return this.#window.handle(event, { signal }).catch((error) => {
      this.#report(errorText(error));
      return { isError: true };
    });
  }
}

export async function serveOnStdio(spec: AgentRow, shim: Shim): Promise<void> {
  const send = (command: PluginCommand): void => void process.stdout.write(lineOf(command));
  const served = new Served(
    spec,
    shim,
    {
      submit: ({ id, text }) => send({ type: "submit", delivery: id, text }),
      status: (text) => send({ type: "status", text }),
    },
    (text) => send({ type: "notice", text }),
  );
  const open = new Map<number, AbortController>();
  // A failed write means that the agent has gone. We ignore the error, since our input is about to end.
  process.stdout.on("error", () => {});
  send({ type: "ready", tool: TOOL });
  onLines(process.stdin, async (line) => {
    const request = parseObject<Request>(line);
    const { id, cancel } = request;
    if (cancel !== undefined) return open.get(cancel)?.abort();
    if (id === undefined) return void served.answer(request);
    const stopper = new AbortController();
    open.set(id, stopper);
    send({ type: "answer", id, answer: await served.answer(request, stopper.signal) });
    open.delete(id);
  });
  await Promise.race([once(process.stdin, "end"), ...["SIGTERM", "SIGHUP"].map((signal) => once(process, signal))]);
  // A claim with no receipt stays, for the next session to judge once the agent has gone.
  await served.close();
  process.exit();
}

/** Serves a session's hooks on a socket. `input` is the input of the hook that has started this process. */
export async function serveOnSocket(spec: AgentRow, shim: Shim, input: HookInput): Promise<void> {
  const { session_id: id = "" } = input;
  // The hook that has started this process reads our stderr only until we listen on the socket, so later writes may fail.
  process.stderr.on("error", () => {});
  // Only a hook can show the user anything, so notices wait for the next hook.
  const notices: string[] = [];
  const served = new Served(spec, shim, {}, (text) => notices.push(text));
  /**
   * Ends this process. `isHandedOver` says that another process goes on with the session, in which case the agent may yet
   * store what this process has claimed.
   */
  const end = async (isHandedOver = false): Promise<never> => {
    server.close();
    await served.close();
    if (!isHandedOver) await served.answer({ event: { type: "disposed" } });
    process.exit();
  };
  const server = createServer((socket) => {
    const stopper = new AbortController();
    socket.on("error", () => {}).on("close", () => stopper.abort());
    onLines(socket, async (line) => {
      const request = parseObject<Request>(line);
      const answer = await served.answer(request, stopper.signal);
      if (served.hasEnded) await end(request.event?.type === "closed" && request.event.isReload);
      const isShown = request.hook_event_name !== undefined && !request.agent_id;
      const output = isShown ? (shim.outputOf ?? hookOutput)(request, answer, notices) : answer.text && answer;
      if (isShown && output) notices.length = 0;
      socket.end(output ? lineOf(output) : "");
    });
  });
  const path = socketPath(id);
  const listen = (): Promise<unknown> => once(server.listen(path), "listening");
  if (!pipeFor(path)) makePrivateDir(dirname(path));
  await listen().catch(async () => {
    // The socket exists already. If somebody answers on it, the starting hook has run again in a session that has its
    // process. Otherwise a dead process has left the socket.
    if ((await askSession(id, {})) !== undefined) process.exit();
    rmSync(path, { force: true });
    await listen();
  });
  void served.answer(input);
  while (lifeOf(shim.writer ?? shim.owner) === "alive") await sleep(NEWS_MS);
  await end();
}
