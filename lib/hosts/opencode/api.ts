// The part of opencode 1's plugin API that we use.
import type { Choice, Drawn } from "./screen.ts";

export interface Part {
  id?: string;
  type: string;
  text?: string;
  sessionID?: string;
  messageID?: string;
  synthetic?: boolean;
  state?: { output?: string };
}

interface Model {
  providerID: string;
  modelID: string;
  variant?: string;
}

interface Session extends Partial<Choice> {
  title: string;
  directory: string;
  time: { created: number };
  parentID?: string;
  revert?: { messageID: string };
}

interface TerminalEvents {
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
  ui: { dialog: { open: boolean }; toast(toast: object): void };
  kv: { ready: boolean; get<Value>(key: string, fallback: Value): Value };
  state: {
    ready: boolean;
    path: { directory: string };
    provider: { id: string; name: string; models: Record<string, { name: string; variants?: object }> }[];
    session: {
      get(id: string): Session | undefined;
      status(id: string): { type: string } | undefined;
      messages(id: string): { id: string; role: string; agent?: string; model?: Model; summary?: true | object }[];
    };
    part(messageId: string): Part[];
  };
  client: {
    app: { agents(): ClientResult<{ name: string; mode: string }[]> };
    session: {
      create(choice: Choice): ClientResult<{ id: string }>;
      promptAsync(prompt: {
        sessionID: string;
        agent: string;
        model: Model;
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

export interface ServerApi {
  client: { session: { get(options: { path: { id: string } }): ClientResult<Session> } };
}
