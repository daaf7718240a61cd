// The plugin in opencode's terminal, which headless runs do not load. It reports on the conversation that is on the screen,
// and submits mail to it.
import type { RunEnd, SessionEvent } from "../../session/events.ts";
import { type Bridge, openBridge } from "../bridge.mjs";
import { CHANNEL, type TerminalAnswer, type TerminalApi, type ToServer, type ToTerminal } from "./api.ts";
import { ShownConversation } from "./screen.ts";

/** No event says that the screen shows something else. */
const LOOK_MS = 250;
const OFF_SCREEN = { isError: true, text: "This conversation is not on the screen, so it has no mailbox." };

class Terminal {
  readonly #api: TerminalApi;
  readonly #screen: ShownConversation;
  readonly #bridge: Bridge;
  readonly #busy = new Set<string>();
  /** The session of each open request for a permission or an answer. */
  readonly #requests = new Map<string, string>();
  /** The last event of each kind, since only a change is told. */
  readonly #told = new Map<string, string>();
  /** Our prompt, until it is stored. */
  #sent?: string;
  #ending?: Pick<RunEnd, "ending" | "cause">;

  constructor(api: TerminalApi) {
    this.#api = api;
    this.#screen = new ShownConversation(api);
    const variables = { PI_INBOX_AGENT_PID: String(process.pid), PI_INBOX_OPENCODE: process.execPath };
    this.#bridge = openBridge("opencode", variables, (command) => {
      if (command.type === "notice") api.ui.toast({ title: "inbox", message: command.text, duration: 15_000 });
      if (command.type === "submit") void this.#submit(command.delivery, command.text);
    });
    const timer = setInterval(() => this.look(), LOOK_MS);
    api.lifecycle.onDispose(() => {
      clearInterval(timer);
      return this.#bridge.close();
    });
    this.#followRuns();
    this.#followRequests();
  }

  /** Returns whether there is anything to look at yet. */
  look(): boolean {
    const { state, kv, ui } = this.#api;
    if (!state.ready || !kv.ready) return false;
    const before = this.#screen.id;
    const { name, ...opened } = this.#screen.opened();
    const { session = "" } = this.#screen;
    if (before !== opened.id) {
      this.#sent = undefined;
      this.#ending = undefined;
      this.#told.clear();
    }
    this.#tellIfNew("opened", opened);
    this.#tellIfNew("name", { type: "renamed", name });
    const isAsking = [...this.#requests.values()].some((asker) => this.#screen.rootOf(asker) === session);
    this.#tellIfNew("dialog", { type: "dialog", isOpen: ui.dialog.open || isAsking });
    // Any prompt would make the user's /undo final.
    this.#tellIfNew("undo", state.session.get(session)?.revert ? { type: "stopped" } : { type: "changed" });
    if (this.#busy.has(session)) this.#tellIfNew("run", { type: "run started" });
    return true;
  }

  /** Answers an event that the server plugin has passed on. */
  async answer(session: string, event: SessionEvent, signal: AbortSignal): Promise<TerminalAnswer> {
    if (!this.look() || this.#screen.rootOf(session) !== this.#screen.session) return OFF_SCREEN;
    const isSubagent = session !== this.#screen.session;
    if (event.type === "call") return this.#bridge.ask({ ...event, isSubagent }, signal);
    if (event.type === "prompt" && (isSubagent || event.text === this.#sent)) return {};
    if (event.type === "prompt") this.#bridge.tell({ type: "typed" });
    if (event.type === "tool ended" && isSubagent) return {};
    return { ...(await this.#bridge.ask(event, signal)), session: this.#screen.id };
  }

  #tellIfNew(kind: string, event: SessionEvent): void {
    if (this.#told.get(kind) !== JSON.stringify(event)) this.#bridge.tell(event);
    this.#told.set(kind, JSON.stringify(event));
  }

  async #submit(delivery: string, text: string): Promise<void> {
    const { client, route, state } = this.#api;
    const screen = this.#screen;
    const claimedFor = this.#told.get("opened");
    const refuse = (reason?: string): void => this.#bridge.tell({ type: "refused", delivery, reason });
    const agent = await screen.mode().catch(() => undefined);
    this.look();
    const { session: sessionID = "" } = screen;
    if (claimedFor !== this.#told.get("opened") || this.#busy.has(sessionID) || state.session.get(sessionID)?.revert)
      return refuse();
    if (!agent) return refuse("its mode is not known until you type a prompt");
    if (!sessionID) {
      // A claim names the conversation that will store it, so this batch goes back and comes again.
      const { data } = await client.session.create({ agent }).catch(() => ({ data: undefined }));
      if (data) screen.created(data.id);
      if (data) route.navigate("session", { sessionID: data.id });
      refuse(data ? undefined : "it could not start a conversation");
      return void this.look();
    }
    const { model } = screen.lastPrompt() ?? {};
    this.#sent = text;
    // If the call gets no answer at all, the prompt may still have been stored.
    const prompt = { sessionID, agent, model, variant: model?.variant, parts: [{ type: "text", text }] };
    const { error } = await client.session.promptAsync(prompt).catch(() => ({ error: undefined }));
    if (error) refuse(JSON.stringify(error));
  }

  #followRuns(): void {
    const { event } = this.#api;
    const isShown = (session?: string): boolean => this.look() && session === this.#screen.session;
    event.on("session.created", ({ properties: { info } }) => info.parentID || this.#screen.created(info.id));
    event.on("message.part.updated", ({ properties: { part } }) => {
      if (part.sessionID !== this.#screen.session) return;
      if (part.type === "step-start") this.#ending = undefined;
      if (part.type === "step-start") this.#bridge.tell({ type: "request ended" });
      if (this.#sent === undefined || part.text !== this.#sent) return;
      this.#bridge.tell({ type: "entered", text: this.#sent });
      this.#sent = undefined;
    });
    event.on("session.error", ({ properties: { sessionID, error } }) => {
      const ending = error?.name === "MessageAbortedError" ? "aborted" : "error";
      if (isShown(sessionID)) this.#ending = { ending, cause: error?.data?.message ?? error?.name };
    });
    event.on("session.status", ({ properties: { sessionID, status } }) => {
      if (status.type !== "idle") this.#busy.add(sessionID);
      const hasEnded = status.type === "idle" && this.#busy.delete(sessionID);
      for (const [id, asker] of hasEnded ? this.#requests : []) if (asker === sessionID) this.#requests.delete(id);
      if (!isShown(sessionID)) return;
      if (status.type === "retry") this.#bridge.tell({ type: "request ended", error: status.message });
      // The screen's state takes in events a moment after we do.
      if (hasEnded) setTimeout(() => isShown(sessionID) && !this.#busy.has(sessionID) && this.#endRun(), 30);
    });
  }

  #endRun(): void {
    const { ending = "completed", cause } = this.#ending ?? {};
    const mayStillStore = this.#sent !== undefined;
    this.#bridge.tell({ type: "run ended", ending, cause, lastText: this.#screen.lastText(), mayStillStore });
    this.#ending = undefined;
    this.#told.delete("run");
  }

  #followRequests(): void {
    const { event } = this.#api;
    const closed = (id: string, isRefused: boolean): void => {
      // A refusal ends the run with no error, unless the model goes on.
      if (isRefused && this.#requests.get(id) === this.#screen.session) this.#ending = { ending: "aborted" };
      this.#requests.delete(id);
      this.look();
    };
    for (const name of ["permission.asked", "question.asked"] as const)
      event.on(name, ({ properties: { id, sessionID } }) => this.#requests.set(id, sessionID));
    event.on("permission.replied", ({ properties }) => closed(properties.requestID, properties.reply === "reject"));
    event.on("question.replied", ({ properties }) => closed(properties.requestID, false));
    event.on("question.rejected", ({ properties }) => closed(properties.requestID, true));
  }
}

async function tui(api: TerminalApi): Promise<void> {
  const terminal = new Terminal(api);
  const channel = new BroadcastChannel(CHANNEL);
  const post = (message: ToServer): void => channel.postMessage(message);
  const open = new Map<string, AbortController>();
  channel.onmessage = async ({ data }) => {
    const request = data as ToTerminal;
    if ("hello" in request) return post({ isTerminal: true });
    if ("cancel" in request) return open.get(request.cancel)?.abort();
    const stopper = new AbortController();
    open.set(request.id, stopper);
    post({ id: request.id, answer: await terminal.answer(request.session, request.event, stopper.signal) });
    open.delete(request.id);
  };
  post({ isTerminal: true });
  api.lifecycle.onDispose(() => channel.close());
}

export default { id: "pi-inbox", tui };
