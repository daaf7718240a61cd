// The plugin in opencode's server, which alone can add a tool and see prompts and tool calls. It passes each to the plugin in
// the terminal.
import { randomUUID } from "node:crypto";
import { isMainThread } from "node:worker_threads";
import type { SessionEvent } from "../../session/events.ts";
import { TOOL } from "../../session/tool-schema.ts";
import { PendingRequests } from "../bridge.mjs";
import { CHANNEL, type Part, type TerminalAnswer, type ToServer, type ToTerminal } from "./api.ts";

type ToolCall = { tool: string; sessionID: string };

function connect(): {
  ask(session: string, event: SessionEvent, signal?: AbortSignal): Promise<TerminalAnswer>;
  close(): void;
} {
  const channel = new BroadcastChannel(CHANNEL);
  const post = (message: ToTerminal): void => channel.postMessage(message);
  const requests = new PendingRequests();
  // Several instances of this plugin can share the channel, so each marks the ids of its own requests.
  const prefix = `${randomUUID()}:`;
  let hasTerminal = false;
  channel.onmessage = ({ data }) => {
    const message = data as ToServer;
    if (!("answer" in message)) hasTerminal ||= "isTerminal" in message;
    else if (message.id.startsWith(prefix)) requests.answered(Number(message.id.slice(prefix.length)), message.answer);
  };
  post({ hello: true });
  return {
    ask(session, event, signal) {
      if (!hasTerminal) return Promise.resolve({ isError: true });
      return requests.ask(event, {
        write: ({ event, id = 0, cancel }) =>
          post(event ? { id: `${prefix}${id}`, session, event } : { cancel: `${prefix}${cancel}` }),
        signal,
      });
    },
    close: () => channel.close(),
  };
}

async function server(): Promise<object> {
  // Only a terminal runs its server on a second thread.
  if (isMainThread) return {};
  const { ask, close } = connect();
  /** opencode cuts the end off a long result, and with it the delivery id. What a hook puts in its place stays whole. */
  const results = new Map<string, string>();
  const execute = async (
    input: object,
    { sessionID, abort }: { sessionID: string; abort: AbortSignal },
  ): Promise<string> => {
    const { text = "The mailbox is not running.", isError } = await ask(sessionID, { type: "call", input }, abort);
    if (isError) throw new Error(text);
    const standIn = randomUUID();
    results.set(standIn, text);
    return standIn;
  };
  return {
    tool: { [TOOL.name]: { description: TOOL.description, args: TOOL.inputSchema.properties, execute } },
    "tool.definition": async ({ toolID }: { toolID: string }, output: { jsonSchema?: object }) => {
      if (toolID === TOOL.name) output.jsonSchema = TOOL.inputSchema;
    },
    "chat.message": async ({ sessionID }: ToolCall, { message, parts }: { message: { id: string }; parts: Part[] }) => {
      const { text, delivery } = await ask(sessionID, { type: "prompt", text: parts[0]?.text });
      const id = `${parts.at(-1)?.id}z`;
      if (delivery) parts.push({ id, messageID: message.id, sessionID, type: "text", text, synthetic: true });
    },
    "tool.execute.before": async ({ tool, sessionID }: ToolCall, { args }: { args?: { command?: unknown } }) =>
      void (await ask(sessionID, { type: "tool started", name: tool, input: { command: args?.command } })),
    "shell.env": async ({ sessionID = "" }: Partial<ToolCall>, { env }: { env: Record<string, string> }) => {
      env.PI_INBOX_SESSION = (await ask(sessionID, { type: "changed" })).session ?? "none";
    },
    "tool.execute.after": async ({ sessionID }: ToolCall, result?: { output?: string }) => {
      // The result of an MCP tool has another shape.
      if (typeof result?.output !== "string") return;
      const own = results.get(result.output) ?? result.output;
      results.delete(result.output);
      const { text, delivery } = await ask(sessionID, { type: "tool ended" });
      result.output = delivery ? `${own}\n\n${text}` : own;
    },
    dispose: async () => close(),
  };
}

export default { id: "pi-inbox", server };
