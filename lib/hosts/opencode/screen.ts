// What we need of opencode's terminal in either major version, and which conversation is on its screen.
import { randomUUID } from "node:crypto";
import { homedir } from "node:os";
import { join, resolve } from "node:path";
import { SYSTEM_CLOCK } from "../../delivery/clock.ts";
import { RECORD_KINDS } from "../../ledger/home.ts";
import type { SessionEvent } from "../../session/events.ts";
import { digest, ifReadable } from "../../store/files.ts";
import { Records, recordName } from "../../store/records.ts";
import { defaultAgentDir, stateDir } from "../../store/settings.ts";

/** The mode and the model in which the user's next prompt would run. opencode calls a mode an agent. */
export interface Choice {
  agent: string;
  model: { providerID: string; id: string; variant?: string };
}

export interface Conversation {
  title: string;
  directory: string;
  createdAt: number;
  parentID?: string;
  /** The first message that `/undo` has taken back, until the user's next prompt makes that final. */
  undoneFrom?: string;
}

/** What we remember of a conversation: our id for it, and the title that the user has given it. */
interface Remembered {
  id: string;
  name?: string;
}

/** opencode's terminal, with one implementation for each major version. A `session` is opencode's id for a conversation. */
export interface Screen {
  version: string;
  /** Whether opencode's server is a thread of this process. */
  hasOwnServer: boolean;
  /**
   * The id of the conversation or sub-agent whose page is open. The result is "" on the home screen, and undefined on any
   * other page.
   */
  page(): string | undefined;
  /** The folder in which a new conversation would start. The result is undefined while opencode is starting. */
  directory(): string | undefined;
  conversation(session: string): Conversation | undefined;
  /** What follows the database's path in the name of a transcript. */
  transcriptOf(session: string): string;
  /** What our releases up to 0.3 remembered of a conversation, which they kept in opencode's own store. */
  rememberedEarlier?(session: string): Remembered | undefined;
  /** The messages that are loaded, each with what the model has said in it and what the model was given. */
  messages(session: string): { id: string; said?: string; given?: string }[];
  isWorking(session: string): boolean;
  /** Whether opencode's own queue has mail that it may yet store. */
  hasQueuedMail?(session: string): boolean;
  /**
   * Everything that the conversation has running in the background, as a label for each id. Undefined if we cannot tell
   * now.
   */
  background?(session: string): Record<string, string> | undefined;
  /** Whether the conversation or one of its sub-agents waits for a permission or an answer. */
  isAsking(session: string): boolean;
  isDialogOpen(): boolean;
  choice(session: string | undefined): Promise<Choice | undefined>;
  /** Starts a conversation, and opens its page. */
  create(choice: Choice): Promise<void>;
  /**
   * Sends a prompt, and throws if that fails. Resolves to false, without sending, if the conversation has just turned
   * busy.
   */
  prompt(session: string, text: string, choice: Choice): Promise<boolean>;
  toast(toast: { title: string; message: string; duration: number }): void;
}

export interface Drawn {
  plainText?: string;
  getChildren(): Drawn[];
}

function textsOf(node: Drawn): string[] {
  return node.plainText ? [node.plainText] : node.getChildren().flatMap(textsOf);
}

/**
 * Reads the line below the editor, such as `Plan · <model> <provider> · <variant>`. A mode that has been chosen and not
 * yet used shows nowhere else. Returns the one of `modes` that the line names, and the texts that follow the first dot.
 */
export function readFooter<Mode>(
  root: Drawn,
  modes: Mode[],
  nameOf: (mode: Mode) => string,
): { mode: Mode; rest: string[] } | undefined {
  const texts = textsOf(root);
  const sightings = texts.flatMap((text, index) => {
    const dot = texts.slice(index + 1, index + 3).indexOf("·");
    const named = dot < 0 ? [] : modes.filter((mode) => nameOf(mode).toLowerCase() === text.toLowerCase());
    return named.map((mode) => ({ mode, rest: texts.slice(index + dot + 2, index + dot + 6) }));
  });
  return sightings.at(-1);
}

const UNTITLED = /^(New session - |$)/;

function database(): string {
  const data = join(process.env.XDG_DATA_HOME || join(homedir(), ".local", "share"), "opencode");
  return resolve(data, process.env.OPENCODE_DB || "opencode.db");
}

/** Our id for a conversation that began without us. The id has the shape of a UUID, and is the same in every window. */
function idFor(session: string): string {
  return digest(session, 32).replace(/^(.{8})(.{4})(.{4})(.{4})/, "$1-$2-$3-$4-");
}

export class ShownConversation {
  readonly #screen: Screen;
  /** These records are shared by all windows, since two windows that show one conversation must use the same id for it. */
  readonly #records = new Records<Remembered>(
    join(stateDir(defaultAgentDir()), "conversations"),
    RECORD_KINDS.conversations,
    SYSTEM_CLOCK,
  );
  /** opencode's id for the conversation. On the home screen there is none yet. */
  session?: string;
  /** Our id for the conversation, which exists from the home screen on. */
  id: string = randomUUID();
  #name?: string;
  /** When the home screen appeared. A conversation that has begun since then keeps the id that the home screen had. */
  #homeSince?: number;
  /** The conversation was created on the home screen, and opencode is about to show it. */
  #isAhead = false;
  #lastLook?: { session: string; title: string; hadDialog: boolean };

  constructor(screen: Screen) {
    this.#screen = screen;
  }

  /**
   * Notes that a server which serves only this window has received a prompt. If the prompt starts a new conversation, we
   * adopt that conversation now, although the screen may not show it yet.
   */
  prompted(session: string): void {
    const page = this.#screen.page();
    if (this.session || (page !== "" && page !== session) || this.#remembered(session)) return;
    this.#isAhead = true;
    this.#show(session, { id: this.id });
  }

  /**
   * The `opened` event for the conversation on the screen, or undefined until opencode shows something. Opening the page
   * of a sub-agent or a plugin does not change the conversation.
   */
  opened(): Extract<SessionEvent, { type: "opened" }> | undefined {
    const screen = this.#screen;
    const startsIn = screen.directory();
    if (!startsIn) return undefined;
    this.#follow(screen.page());
    if (!this.session && this.#homeSince === undefined) return undefined;
    const { session = "" } = this;
    const { directory = startsIn, title = "" } = screen.conversation(session) ?? {};
    return {
      type: "opened",
      id: this.id,
      project: directory,
      transcript: `${database()}#${screen.transcriptOf(session)}`,
      name: this.#givenName(title),
      version: screen.version,
    };
  }

  #follow(page: string | undefined): void {
    if (page === "" && !this.#isAhead && this.#homeSince === undefined) {
      if (this.session) this.id = randomUUID();
      this.session = undefined;
      this.#name = undefined;
      this.#homeSince = Date.now();
    }
    if (!page || !this.#screen.conversation(page)) return;
    const root = this.#rootOf(page);
    this.#isAhead = false;
    if (root === this.session) return;
    const { createdAt = 0 } = this.#screen.conversation(root) ?? {};
    const isFromHome = createdAt >= (this.#homeSince ?? Infinity);
    this.#show(root, this.#remembered(root) ?? { id: isFromHome ? this.id : idFor(root) });
  }

  #rootOf(session: string): string {
    const { parentID } = this.#screen.conversation(session) ?? {};
    return parentID ? this.#rootOf(parentID) : session;
  }

  /**
   * Returns the title if the user gave it. A model writes a conversation's first title, so a title is the user's only if
   * it replaces an earlier title, or appears just after a dialog.
   */
  #givenName(title: string): string | undefined {
    const { session = "", id } = this;
    const last = this.#lastLook;
    this.#lastLook = { session, title, hadDialog: this.#screen.isDialogOpen() };
    const hasChanged = last?.session === session && last.title !== title && !UNTITLED.test(title);
    if (hasChanged && (last.hadDialog || !UNTITLED.test(last.title))) this.#show(session, { id, name: title });
    return this.#name === title ? title : undefined;
  }

  #remembered(session: string): Remembered | undefined {
    return this.#records.get(recordName(session)) ?? this.#screen.rememberedEarlier?.(session);
  }

  #show(session: string, { id, name }: Remembered): void {
    ifReadable(() => this.#records.set(recordName(session), { id, name }));
    this.session = session;
    this.id = id;
    this.#name = name;
    this.#homeSince = undefined;
  }
}
