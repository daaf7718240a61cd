// The agent's `inbox` tool.
import type { AgentToolResult, ToolDefinition } from "@earendil-works/pi-coding-agent";
import { TOOL, toolParamsOf } from "../../../session/tool-schema.ts";
import type { Children } from "../children/offer.ts";
import type { Link } from "../link.ts";
import type { Scope } from "../scope.ts";

function resultOf(text: string, id?: string): AgentToolResult<{ id?: string }> {
  return { content: [{ type: "text", text }], details: { id } };
}

/**
 * Registers the tool. A call can be addressed to a child session, and `children` returns nothing until this session has
 * had one.
 */
export function registerInboxTool(scope: Scope, link: Link, children: () => Children | undefined): void {
  scope.pi.registerTool({
    name: TOOL.name,
    label: "Inbox",
    description: TOOL.description,
    parameters: TOOL.inputSchema as ToolDefinition["parameters"],
    // A result that goes to a codemode script is not in the session file, so an answer would have no receipt.
    exposure: "model-only",
    execute: async (_callId, input, signal, onUpdate) => {
      try {
        const answered = await children()?.answer(toolParamsOf(input), scope.signalWith(signal));
        if (answered) return resultOf(answered);
      } catch (error) {
        if (!(error instanceof Error) || error.name !== "LoopError") throw error;
        return { ...resultOf(error.message), isError: true, terminate: true };
      }
      const onProgress = (line: string): void => onUpdate?.(resultOf(line));
      const { text = "", id, isError, mustStop } = await link.tell({ type: "call", input }, { signal, onProgress });
      return { ...resultOf(text, id), isError, terminate: mustStop };
    },
  });
}
