// What `serve.ts` and those who talk to it say to each other, as one JSON object a line. It has types alone.
import type { Answer, SessionEvent } from "../session/events.ts";
import type { HookInput } from "./shim.ts";

/** A process of one release may serve a hook of the next, so fields are only added. A command hook's input goes as it is. */
export interface Request extends HookInput {
  event?: SessionEvent;
  /** The event of that name, as the MCP server sends it. */
  call?: Omit<Extract<SessionEvent, { type: "call" }>, "type">;
  /** On stdio, a request with an id is answered, and can be cancelled. On a socket, each has a connection to itself. */
  id?: number;
  cancel?: number;
}

/** What the process that holds the session writes to its plugin, on stdio. */
export type PluginCommand =
  | { type: "ready"; tool: { name: string; description: string; inputSchema: object } }
  | { type: "answer"; id: number; answer: Answer }
  | { type: "submit"; delivery: string; text: string }
  | { type: "status"; text?: string }
  | { type: "notice"; text: string };
