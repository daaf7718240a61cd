// Which of opencode's conversations is on the screen, and in which mode.
import { randomUUID } from "node:crypto";
import { homedir } from "node:os";
import { join, resolve } from "node:path";
import type { SessionEvent } from "../../session/events.ts";
import type { Drawn, TerminalApi } from "./api.ts";

const IDS = "pi-inbox.ids";
const NAMES = "pi-inbox.names";
const UNTITLED = /^(New session - |$)/;
const REMEMBERED = 200;

function database(): string {
  const data = join(process.env.XDG_DATA_HOME || join(homedir(), ".local", "share"), "opencode");
  return resolve(data, process.env.OPENCODE_DB || "opencode.db");
}

function textsOf(node: Drawn): string[] {
  return node.plainText ? [node.plainText] : node.getChildren().flatMap(textsOf);
}

export class ShownConversation {
  readonly #api: TerminalApi;
  /** opencode's id for the conversation. On the home screen there is none yet. */
  session?: string;
  /** Our id for the conversation, which exists from the home screen on. */
  id: string = randomUUID();
  /** The conversation was created on the home screen, and opencode is about to show it. */
  #isAhead = false;
  #lastLook?: { session: string; title: string; hadDialog: boolean };

  constructor(api: TerminalApi) {
    this.#api = api;
  }

  rootOf(session: string): string {
    const { parentID } = this.#api.state.session.get(session) ?? {};
    return parentID ? this.rootOf(parentID) : session;
  }

  created(session: string): void {
    if (this.session || this.#api.route.current.name !== "home") return;
    this.#isAhead = true;
    this.#show(session, this.id);
  }

  /** A sub-agent's page, or a plugin's, leaves the conversation as it is. */
  opened(): Extract<SessionEvent, { type: "opened" }> {
    const { route, state, kv, app } = this.#api;
    const { name, params: { sessionID = "" } = {} } = route.current;
    const shown = name === "session" && state.session.get(sessionID) && this.rootOf(sessionID);
    if (shown) this.#isAhead = false;
    if (shown && shown !== this.session)
      this.#show(shown, kv.get<Record<string, string>>(IDS, {})[shown] ?? randomUUID());
    if (name === "home" && this.session && !this.#isAhead) [this.session, this.id] = [undefined, randomUUID()];
    const { directory = state.path.directory, title = "" } = state.session.get(this.session ?? "") ?? {};
    return {
      type: "opened",
      id: this.id,
      project: directory,
      transcript: `${database()}#${this.session ?? ""}`,
      name: this.#givenName(title),
      version: app.version,
    };
  }

  /** A model writes a conversation's first title, and only the user changes it. The user does that in a dialog. */
  #givenName(title: string): string | undefined {
    const { kv, ui } = this.#api;
    const { session = "" } = this;
    const last = this.#lastLook;
    this.#lastLook = { session, title, hadDialog: ui.dialog.open };
    const names = kv.get<Record<string, string>>(NAMES, {});
    const hasChanged = last?.session === session && last.title !== title && !UNTITLED.test(title);
    const isRenamed = hasChanged && (last.hadDialog || !UNTITLED.test(last.title));
    if (isRenamed) kv.set(NAMES, Object.fromEntries([...Object.entries(names), [session, title]].slice(-REMEMBERED)));
    return isRenamed || names[session] === title ? title : undefined;
  }

  /**
   * Left to itself, opencode would run our prompt in its default mode, which may edit. A mode that has been chosen with Tab
   * and not yet used shows only below the editor, as in `Plan · <model>`.
   */
  async mode(): Promise<string | undefined> {
    const { data: agents = [] } = await this.#api.client.app.agents();
    const texts = textsOf(this.#api.renderer.root).map((text) => text.toLowerCase());
    const shown = texts.flatMap((text, index) =>
      texts.slice(index + 1, index + 3).includes("·") ? agents.filter(({ name }) => name.toLowerCase() === text) : [],
    );
    return shown.at(-1)?.name ?? this.lastPrompt()?.agent;
  }

  lastPrompt(): ReturnType<TerminalApi["state"]["session"]["messages"]>[number] | undefined {
    return this.#api.state.session.messages(this.session ?? "").findLast(({ role }) => role === "user");
  }

  lastText(): string {
    const { session, part } = this.#api.state;
    const last = session.messages(this.session ?? "").at(-1);
    return (last?.role === "assistant" ? part(last.id) : [])
      .flatMap(({ type, text = "" }) => (type === "text" ? text : []))
      .join("\n");
  }

  #show(session: string, id: string): void {
    const { kv } = this.#api;
    const others = Object.entries(kv.get(IDS, {})).filter(([known]) => known !== session);
    kv.set(IDS, Object.fromEntries([...others.slice(-REMEMBERED), [session, id]]));
    this.session = session;
    this.id = id;
  }
}
