// Codex's rollout. Mail is claimed during a turn, so it is stored before that turn ends or never.
import { carries } from "../message/envelope.ts";
import { parseObject } from "../message/text.ts";
import { type Format, unknownEntry } from "./format.ts";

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

export const codex: Format = (id) => {
  let isKnownFormat = false;
  return (line) => {
    const turn = turnEventOf(line);
    // Any turn that is not cut off has items. Without one, they are no longer where we look.
    if (turn?.type === "task_complete" && !isKnownFormat)
      throw new Error("its transcript shows nothing of the turn that took it");
    if (turn) return "missed";
    const { type, payload } = parseObject<{ type: string; payload: { role?: string; output?: unknown } }>(line);
    const isReadByModel = payload?.role === "user" || payload?.role === "developer" || payload?.output !== undefined;
    const isItem = type === "response_item";
    isKnownFormat ||= isItem;
    if (isItem && payload?.role === "assistant") return "passed";
    if (!carries(line, id) || type === "event_msg" || !line.endsWith("\n")) return undefined;
    if (isItem && isReadByModel) return "found";
    throw unknownEntry(type);
  };
};
