// The plugin that opencode 1 loads in its server. Only a plugin there can add a tool and see prompts and tool calls. This
// plugin passes each of those events to the plugin in the terminal.
import { randomUUID } from "node:crypto";
import { isMainThread } from "node:worker_threads";
import { TOOL } from "../../session/tool-schema.ts";
import type { Part, ServerApi } from "./api.ts";
import { connectToTerminals, OWN_PROCESS } from "./channel.ts";

type ToolCall = { tool: string; sessionID: string };

async function server({ client }: ServerApi): Promise<object> {
  // A terminal runs its own server on a second thread, or attaches to a server that `serve` or `web` has started. Any other
  // server belongs to a headless run, which gets no mail.
  const command = process.argv.find((word) => ["run", "serve", "web"].includes(word)) ?? "run";
  if (isMainThread && command === "run") return {};
  const parentOf = async (id: string): Promise<string | undefined> =>
    (await client.session.get({ path: { id } })).data?.parentID;
  const ask = connectToTerminals(parentOf, isMainThread ? undefined : OWN_PROCESS);
  /**
   * The tool's real results, by their placeholders. opencode cuts the end off a long result, and with it the delivery id.
   * So the tool returns a placeholder, which the hook after the tool replaces, since a hook's text stays whole.
   */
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
      const typed = parts.find(({ type, synthetic }) => type === "text" && !synthetic);
      const { text, delivery } = await ask(sessionID, { type: "prompt", text: typed?.text });
      const id = `${parts.at(-1)?.id}z`;
      if (delivery) parts.push({ id, messageID: message.id, sessionID, type: "text", text, synthetic: true });
    },
    "tool.execute.before": async ({ tool, sessionID }: ToolCall, { args }: { args?: { command?: unknown } }) =>
      void (await ask(sessionID, { type: "tool started", name: tool, input: { command: args?.command } })),
    "shell.env": async ({ sessionID }: Partial<ToolCall>, { env }: { env: Record<string, string> }) => {
      env.PI_INBOX_SESSION = (sessionID && (await ask(sessionID, { type: "changed" })).session) || "none";
    },
    "tool.execute.after": async ({ sessionID }: ToolCall, result?: { output?: string }) => {
      // The result of an MCP tool has another shape.
      if (typeof result?.output !== "string") return;
      const own = results.get(result.output) ?? result.output;
      results.delete(result.output);
      const { text, delivery } = await ask(sessionID, { type: "tool ended" });
      result.output = delivery ? `${own}\n\n${text}` : own;
    },
  };
}

export default { id: "pi-inbox", server };
