// The part of Claude Code's mod API that we use. Claude Code ships its types only inside the program.

export interface Engine {
  plugin: { root: string };
  env: {
    get(name: string): Promise<string | undefined>;
    set(name: string, value: string | undefined): Promise<unknown>;
  };
  session: {
    id(): Promise<string>;
    root(): Promise<string>;
    version(): Promise<{ version: string }>;
    info(): Promise<{ transcriptPath: string }>;
  };
  prompt: { submit(prompt: { text: string; asUser: true }): Promise<{ drop?: string }> };
  tool: { register(tool: object): Promise<unknown> };
  ui: { status(text: string | undefined): void; log(text: string): void };
  process: {
    hookEnv(): Promise<Record<string, string>>;
    open(command: { argv: string[]; env: Record<string, string> }): Promise<{ token: string }>;
    send(input: { token: string; text: string }): Promise<void>;
    read(child: { token: string }): Promise<{ stream?: string; text?: string }>;
  };
}

interface ModEvents {
  "session.start": { isInteractive: boolean };
  "session.state": { status: "idle" | "busy" | "waiting" };
  "session.stop": object;
  "session.end": object;
  "classic.SessionStart": { session_id: string; transcript_path: string };
  "classic.UserPromptSubmit": { prompt: string };
  "classic.Stop": { background_tasks?: { id: string; description: string }[] };
  "turn.start": { agentId?: string };
  "turn.complete": { agentId?: string; reason: string; answer: string };
  "prompt.submit": { origin: { kind: string }; command?: object; context?: string[] };
  "tool.call": { agentId?: string; tool: string; tool_use_id?: string; command?: unknown };
}

type Next<Event> = ((e: Event) => Promise<{ drop?: string; deny?: string; context?: string[] }>) & {
  signal: AbortSignal;
};
type Hook<Event> = ($: Engine, e: Event, next: Next<Event>) => unknown;

export interface On {
  <Name extends keyof ModEvents>(event: Name, hook: Hook<ModEvents[Name]>): void;
  <Name extends keyof ModEvents>(event: Name, matcher: Partial<ModEvents[Name]>, hook: Hook<ModEvents[Name]>): void;
}
