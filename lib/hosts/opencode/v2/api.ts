// The part of opencode 2's plugin API that we use. The whole API is in the npm package `@opencode/plugin`.
import type { Choice, Drawn } from "../screen.ts";

interface Location {
  directory: string;
}

interface Session extends Partial<Choice> {
  id: string;
  title?: string;
  location: Location;
  time: { created: number };
  parentID?: string;
  revert?: { messageID: string };
}

interface Message {
  id: string;
  type: string;
  text?: string;
  content?: { type: string; text?: string; state?: { content?: { text?: string }[] } }[];
}

/** A prompt or a synthetic message that waits in the conversation's queue, which opencode calls its inbox. */
interface Queued {
  type: string;
  payload: { text?: string };
}

/** The element that has the focus. Only a text editor has `insertText`. */
interface Editor {
  plainText?: string;
  /** The marks for the pasted texts and attachments in the draft. */
  extmarks?: { getAll(): object[] };
  insertText?(text: string): void;
  clear(): void;
}

type About = { sessionID: string };
type Failure = About & { error: { message: string } };

interface TerminalEvents {
  "session.inbox.enqueued": About & { inboxID: string; item: Queued };
  "session.inbox.delivered": About & { inboxID: string };
  "session.inbox.cancelled": About & { inboxID: string };
  "session.execution.started": About;
  "session.execution.succeeded": About;
  "session.execution.failed": Failure;
  "session.execution.interrupted": About & { reason: string };
  "session.step.started": About;
  "session.retry.scheduled": Failure;
  "permission.replied": About & { reply: string };
  "form.cancelled": About;
}

export interface TerminalApi {
  app: { version: string };
  /** The folder that the terminal works in, which is undefined until the terminal has reached its server. */
  location?: Location;
  renderer: { root: Drawn; currentFocusedRenderable?: Editor | null };
  keymap: { mode: { current(): string } };
  ui: {
    router: { current(): { type: string; sessionID?: string }; navigate(route: { type: string } & About): void };
    model: { current(): { providerID: string; modelID: string; variant?: string } | undefined };
    toast: { show(toast: object): void };
    slot(claim: { append: string; render(): null }): void;
  };
  data: {
    on<Name extends keyof TerminalEvents>(name: Name, handler: (event: { data: TerminalEvents[Name] }) => void): void;
    session: {
      get(id: string): Session | undefined;
      family(id: string): string[];
      status(id: string): "idle" | "running";
      message: { list(id: string): Message[] };
      pending: { list(id: string): Queued[] };
      permission: { list(id: string): object[] | undefined };
      form: { list(id: string): object[] | undefined };
    };
    shell: { list(location?: Location): { id: string; status: string; command: string; metadata: Partial<About> }[] };
    location: { agent: { list(location?: Location): { id: string; name: string; mode: string }[] | undefined } };
  };
  client: {
    session: {
      active(): Promise<Record<string, object>>;
      get(input: About): Promise<Session>;
      create(input: Choice & { location?: Location }): Promise<Session>;
      switchAgent(input: About & Pick<Choice, "agent">): Promise<void>;
      switchModel(input: About & Pick<Choice, "model">): Promise<void>;
      prompt(input: About & { text: string }): Promise<object>;
    };
  };
}

type ToolCall = About & { id: string; tool: string; input?: { command?: unknown } };
type Hook<Name, Event> = (name: Name, handler: (event: Event) => Promise<void>) => Promise<object>;

interface Tool {
  name: string;
  description: string;
  input: object;
  options: { codemode: boolean };
  execute(input: object, context: About & { signal: AbortSignal }): Promise<{ content: string; metadata: object }>;
}

export interface ServerApi {
  session: {
    get(input: About): Promise<Session>;
    synthetic(input: About & { text: string; description: string; resume: boolean }): Promise<object>;
    hook: Hook<"prompt", About & { prompt: { text: string } }>;
  };
  tool: {
    transform(edit: (tools: { add(tool: Tool): void }) => void): Promise<object>;
    hook: Hook<"execute.before", ToolCall> & Hook<"execute.after", ToolCall & { status: string }>;
  };
  shell: { hook: Hook<"create.before", { command: string; env: Record<string, string | undefined> }> };
}
