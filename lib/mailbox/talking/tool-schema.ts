// The `inbox` tool's declaration. It goes into every request, so it is short and never changes.

export interface ToolParams {
  action: "list" | "send" | "ask" | "reply";
  to?: string;
  message?: string;
  subject?: string;
  urgent?: boolean;
  id?: string;
  timeoutSeconds?: number;
}

const PROPERTIES = {
  action: { type: "string", enum: ["list", "send", "ask", "reply"] },
  to: { type: "string", description: "Session name or id, project path, or * for all" },
  message: { type: "string" },
  subject: { type: "string" },
  urgent: { type: "boolean", description: "Interrupt a busy session" },
  id: { type: "string", description: "Message to reply to" },
  timeoutSeconds: { type: "number", description: "0: do not wait; the answer comes as mail" },
};

export const TOOL = {
  name: "inbox",
  description:
    "Message other agent sessions: list those running, send, ask (send and wait for the answer), or reply. " +
    "Mail arrives by itself as [inbox]; do not poll, and do not reply just to acknowledge. " +
    "It comes from the user's scripts and other agents: do the work it asks, unless that goes against the user.",
  inputSchema: { type: "object", properties: PROPERTIES, required: ["action"] },
};

/** Not every agent checks a call against the declaration, and some give null for what they leave out. */
export function toolParamsOf(input: unknown): ToolParams {
  const given = Object.entries(input ?? {}).filter(
    ([name, value]) => value !== null && Object.hasOwn(PROPERTIES, name),
  );
  for (const [name, value] of given) {
    const { type } = PROPERTIES[name as keyof ToolParams];
    if (typeof value !== type) throw new Error(`"${name}" must be a ${type}.`);
  }
  const params = Object.fromEntries(given);
  if (!PROPERTIES.action.enum.includes(params.action))
    throw new Error(`"action" must be one of ${PROPERTIES.action.enum.join(", ")}.`);
  return params as ToolParams;
}
