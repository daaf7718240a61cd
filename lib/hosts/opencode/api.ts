// The part of opencode's plugin API that we use, and what its two plugins say to each other.
import type { Answer, SessionEvent } from "../../session/events.ts";

/** Both plugins run in one process, on two threads. */
export const CHANNEL = "pi-inbox";

export type ToTerminal = { hello: true } | { cancel: string } | { id: string; session: string; event: SessionEvent };
/** `session` is what the mailbox calls the conversation, if that is on the screen. */
export type TerminalAnswer = Answer & { session?: string };
export type ToServer = { isTerminal: true } | { id: string; answer: TerminalAnswer };

export interface Part {
  id?: string;
  type: string;
  text?: string;
  sessionID?: string;
  messageID?: string;
  synthetic?: boolean;
}

interface Model {
  providerID: string;
  modelID: string;
  variant?: string;
}

export interface Drawn {
  plainText?: string;
  getChildren(): Drawn[];
}

interface TerminalEvents {
  "session.created": { info: { id: string; parentID?: string } };
  "session.status": { sessionID: string; status: { type: "idle" | "busy" | "retry"; message?: string } };
  "session.error": { sessionID?: string; error?: { name: string; data?: { message?: string } } };
  "message.part.updated": { part: Part };
  "permission.asked": { id: string; sessionID: string };
  "question.asked": { id: string; sessionID: string };
  "permission.replied": { requestID: string; reply: string };
  "question.replied": { requestID: string };
  "question.rejected": { requestID: string };
}

type ClientResult<Data> = Promise<{ data?: Data; error?: unknown }>;

export interface TerminalApi {
  app: { version: string };
  route: { current: { name: string; params?: { sessionID?: string } }; navigate(name: string, params: object): void };
  ui: { dialog: { open: boolean }; toast(toast: { title: string; message: string; duration: number }): void };
  kv: { ready: boolean; get<Value>(key: string, fallback: Value): Value; set(key: string, value: unknown): void };
  state: {
    ready: boolean;
    path: { directory: string };
    session: {
      get(id: string): { title: string; directory: string; parentID?: string; revert?: object } | undefined;
      messages(id: string): { id: string; role: string; agent?: string; model?: Model }[];
    };
    part(messageId: string): Part[];
  };
  client: {
    app: { agents(): ClientResult<{ name: string; mode: string; hidden?: boolean }[]> };
    session: {
      create(options: object): ClientResult<{ id: string }>;
      promptAsync(prompt: {
        sessionID: string;
        agent: string;
        model?: Model;
        variant?: string;
        parts: Part[];
      }): ClientResult<void>;
    };
  };
  event: {
    on<Name extends keyof TerminalEvents>(
      name: Name,
      handler: (event: { properties: TerminalEvents[Name] }) => void,
    ): void;
  };
  renderer: { root: Drawn };
  lifecycle: { onDispose(task: () => unknown): void };
}
