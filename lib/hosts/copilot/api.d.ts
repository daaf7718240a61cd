// The part of Copilot's extension API that we use. Copilot ships its types only inside the program.

export interface CopilotEvent {
  id: string;
  type: string;
  /** The id of the sub-agent, if the event has happened in one. */
  agentId?: string;
  data: {
    content?: string;
    message?: string;
    aborted?: boolean;
    result?: { content?: string };
    /** The first event that a rewind has removed. */
    upToEventId?: string;
    source?: string;
    isAutopilotContinuation?: boolean;
    toolCallId?: string;
    toolName?: string;
    arguments?: { command?: unknown };
  };
}

export interface CopilotSession {
  sessionId: string;
  workspacePath?: string;
  capabilities: { ui?: { canvases?: boolean } };
  /** This connection is a private API, but no public API says which conversation is on the screen. */
  connection: { sendRequest(method: "session.getForeground", params: object): Promise<{ sessionId?: string }> };
  rpc: {
    metadata: {
      snapshot(): Promise<{ workingDirectory: string; workspace?: { name?: string; user_named?: boolean } | null }>;
    };
    permissions: { pendingRequests(): Promise<{ items: unknown[] }> };
  };
  on(handler: (event: CopilotEvent) => void): void;
  send(message: { prompt: string; mode?: "immediate" }): Promise<string>;
  log(message: string, options: { level: "warning" }): Promise<void>;
}

export interface CopilotTool {
  name: string;
  description: string;
  parameters: object;
  handler(input: unknown, call: { agentId?: string; signal?: AbortSignal }): Promise<object>;
}

export type JoinSession = (config: { tools?: CopilotTool[] }) => Promise<CopilotSession>;
