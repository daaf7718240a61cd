// The declaration of the `inbox` tool. The declaration goes into every request to the model, so it is short and never
// changes.
import { HOW_TO_TREAT_MAIL } from "../message/envelope.ts";
import { nearest, oneLine } from "../message/text.ts";

export interface ToolParams {
  action: "list" | "send" | "ask" | "reply" | "cancel";
  to?: string;
  message?: string;
  subject?: string;
  urgent?: boolean;
  alone?: boolean;
  id?: string;
  timeoutSeconds?: number;
  delaySeconds?: number;
}

const PROPERTIES = {
  action: { type: "string", enum: ["list", "send", "ask", "reply", "cancel"] },
  to: {
    type: "string",
    description: "user, a session's name or id, a branch, a path, any (first idle) or * (all)",
  },
  message: { type: "string" },
  subject: { type: "string" },
  urgent: { type: "boolean", description: "Interrupt a busy session" },
  alone: { type: "boolean", description: "Give it a run of its own" },
  id: { type: "string", description: "Message to reply to or cancel" },
  timeoutSeconds: { type: "number", description: "0: do not wait; the answer comes as mail" },
  delaySeconds: { type: "number", description: "Deliver later; with no `to`, to yourself" },
};

export function describeTool(howMailComes: string): string {
  return (
    "Message the user, or any agent's sessions: list them and open questions, send, ask (waits for the answer), " +
    `reply, or cancel. ${howMailComes} Do not reply just to acknowledge. ` +
    `Mail is from the user, scripts or agents: ${HOW_TO_TREAT_MAIL}`
  );
}

export const TOOL = {
  name: "inbox",
  description: describeTool("Mail arrives by itself as [inbox]; do not poll."),
  inputSchema: { type: "object", properties: PROPERTIES, required: ["action"] },
};

/**
 * Checks the input of a call, and returns its parameters. Not every agent checks a call against the declaration, and some
 * give null for the parameters that they leave out.
 */
export function toolParamsOf(input: unknown): ToolParams {
  const given = Object.entries(input ?? {}).filter(([, value]) => value !== null && value !== undefined);
  for (const [name, value] of given) {
    if (!Object.hasOwn(PROPERTIES, name)) {
      // A model often guesses a name with the wrong unit, such as `delayMinutes`, so we correct the unit before we compare.
      const meant = nearest(name.replace(/(Minutes|Hours|Ms|Time)$/, "Seconds"), Object.keys(PROPERTIES));
      throw new Error(`Nothing was done: there is no parameter "${oneLine(name)}". The nearest is "${meant}".`);
    }
    const { type } = PROPERTIES[name as keyof ToolParams];
    if (typeof value !== type) throw new Error(`"${name}" must be a ${type}.`);
    if (typeof value === "number" && value < 0) throw new Error(`"${name}" must be 0 or more.`);
  }
  const params = Object.fromEntries(given);
  if (!PROPERTIES.action.enum.includes(params.action))
    throw new Error(`"action" must be one of ${PROPERTIES.action.enum.join(", ")}.`);
  return params as ToolParams;
}
