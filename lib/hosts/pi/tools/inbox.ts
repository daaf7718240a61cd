// The agent's `inbox` tool.
import type { AgentToolResult, ToolDefinition } from "@earendil-works/pi-coding-agent";
import { TOOL, toolParamsOf } from "../../../mailbox/talking/tool-schema.ts";
import { lazy } from "../lazy.ts";
import type { Session } from "../session.ts";

function resultOf(text: string, id?: string): AgentToolResult<{ id?: string }> {
  return { content: [{ type: "text", text }], details: { id } };
}

export function registerInboxTool(session: Session): void {
  const { scope, open } = session;
  const load = lazy(() => Promise.all([open(), import("../../../mailbox/talking/tool.ts")]));
  scope.pi.registerTool({
    name: TOOL.name,
    label: "Inbox",
    description: TOOL.description,
    parameters: TOOL.inputSchema as ToolDefinition["parameters"],
    // A result that goes to a codemode script is not in the session file, so an answer would have no receipt.
    exposure: "model-only",
    execute: async (_callId, params, signal, onUpdate) => {
      const [mailbox, { runTool }] = await load();
      try {
        const answered = await session.children?.answer(toolParamsOf(params), scope.signalWith(signal));
        if (answered) return resultOf(answered);
        const onProgress = (line: string): void => onUpdate?.(resultOf(line));
        const { text, id } = await runTool(mailbox, params, { signal, onProgress });
        return resultOf(text, id);
      } catch (error) {
        if (!(error instanceof Error) || error.name !== "LoopError") throw error;
        return { ...resultOf(error.message), isError: true, terminate: true };
      }
    },
  });
}
