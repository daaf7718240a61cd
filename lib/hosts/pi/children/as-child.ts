// What this extension does inside a child session. The child gets only one tool, with which it can ask its parent.
import type { ExtensionAPI, ToolDefinition } from "@earendil-works/pi-coding-agent";
import { type Briefing, CHILD_VARIABLE, TO_PARENT, type ToParent } from "../../../children/link.ts";

const PARAMETERS = {
  type: "object",
  properties: {
    action: { type: "string", enum: ["ask", "send"] },
    to: { type: "string", enum: ["parent", "user"] },
    message: { type: "string" },
  },
  required: ["action", "message"],
};

export function serveAsChild(pi: ExtensionAPI): void {
  const { key }: Briefing = JSON.parse(process.env[CHILD_VARIABLE] ?? "{}");
  delete process.env[CHILD_VARIABLE];
  // We escape the key, because pi would run a key that starts with `!` as a command, and would expand a `$` in it.
  if (key) pi.registerProvider(key.provider, { apiKey: key.apiKey.replace(/^!|\$/g, "$$$&") });
  pi.registerTool({
    name: "inbox",
    label: "Inbox",
    description:
      "Ask your parent, the agent that gave you this task, and wait for its answer; or send it a note. For what only a person can decide, set to: user. " +
      "Your last message reaches it by itself.",
    parameters: PARAMETERS as ToolDefinition["parameters"],
    executionMode: "sequential",
    execute: async (_callId, params, signal, _onUpdate, { ui }) => {
      const { action, to, message } = params as ToParent;
      const text = await ui.input(TO_PARENT, JSON.stringify({ action, to, message }), { signal });
      return { content: [{ type: "text", text: text ?? "Stopped waiting." }], details: {} };
    },
  });
}
