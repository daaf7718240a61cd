// The messages between `serve.ts` and the plugins and hooks that talk to it, as one JSON object a line. This file has only
// types.
import type { Answer, SessionEvent } from "../session/events.ts";
import type { HookInput } from "./shim.ts";

/**
 * A request to the process that holds the session. A command hook's input is sent as it is. A process of one release may
 * serve a hook of the next, so fields may only be added.
 */
export interface Request extends HookInput {
  event?: SessionEvent;
  /** A `call` event, in the form in which the MCP server sends it. */
  call?: Omit<Extract<SessionEvent, { type: "call" }>, "type">;
  /**
   * On stdio, a request with an `id` is answered, and can be cancelled by that id. On a socket, each request has its own
   * connection.
   */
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
