// Codex's rollout. Mail is claimed during a turn, so it is stored before that turn ends or never.
import { carries } from "../message/envelope.ts";
import { parseObject } from "../message/text.ts";
import type { Format } from "./format.ts";

export interface TurnEvent {
  type: "task_started" | "task_complete" | "turn_aborted";
  last_agent_message?: string | null;
  error?: { message?: string };
}

const TURN_EVENT = /"(task_started|task_complete|turn_aborted)"/;

export function turnEventOf(line: string): TurnEvent | undefined {
  if (!TURN_EVENT.test(line)) return undefined;
  const { type, payload } = parseObject<{ type: string; payload: TurnEvent }>(line);
  return type === "event_msg" && TURN_EVENT.test(`"${payload?.type}"`) ? payload : undefined;
}

function isReceipt(line: string, id: string): boolean {
  const { type, payload } = parseObject<{ type: string; payload: { role?: string; output?: unknown } }>(line);
  const isReadByModel = payload?.role === "user" || payload?.role === "developer" || payload?.output !== undefined;
  return type === "response_item" && isReadByModel && carries(line, id);
}

export const codex: Format = (id) => (line) => {
  if (line.includes(id) && isReceipt(line, id)) return "found";
  return turnEventOf(line) && "missed";
};
