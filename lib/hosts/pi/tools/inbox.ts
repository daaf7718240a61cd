// The agent's `inbox` tool. Its declaration goes into every request, so it is short and never changes.
import type { AgentToolResult, ToolDefinition } from "@earendil-works/pi-coding-agent";
import { clean } from "../../../message/text.ts";
import { lazy } from "../lazy.ts";
import type { Mailbox } from "../mailbox.ts";
import type { Scope } from "../scope.ts";
import type { Outcome, Params } from "../talk.ts";
import { renderInboxResult } from "../ui/display.ts";

const PARAMETERS = {
  type: "object",
  properties: {
    action: { type: "string", enum: ["list", "send", "ask", "reply"] },
    to: { type: "string", description: "Session name or id, or project path" },
    message: { type: "string" },
    subject: { type: "string" },
    urgent: { type: "boolean", description: "Interrupt a busy session" },
    id: { type: "string", description: "Message to reply to" },
    timeoutSeconds: { type: "number" },
  },
  required: ["action"],
};

function asResult({ text, details }: Outcome): AgentToolResult<Outcome["details"]> {
  return { content: [{ type: "text", text: clean(text) }], details };
}

export function registerInboxTool(scope: Scope, open: () => Promise<Mailbox>): void {
  const talk = lazy(() => Promise.all([open(), import("../talk.ts")]));
  scope.pi.registerTool({
    name: "inbox",
    label: "Inbox",
    description:
      "Message other agent sessions: list those running, send, ask (send and wait for the answer), or reply. " +
      "Mail for you arrives by itself as [inbox]; do not poll, and do not reply just to acknowledge.",
    parameters: PARAMETERS as ToolDefinition["parameters"],
    renderResult: renderInboxResult,
    execute: async (_callId, raw, signal, onUpdate) => {
      const params = raw as Params;
      const [mailbox, { act, ask }] = await talk();
      if (params.action !== "ask") return asResult(act(mailbox, params));
      const ended = scope.signalWith(signal);
      return asResult(await ask(mailbox, params, ended, (text) => onUpdate?.(asResult({ text }))));
    },
  });
}
