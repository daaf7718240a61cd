// Reads Codex's transcript, which Codex calls a rollout. Mail is claimed during a turn, so it is either stored before that
// turn ends or never stored.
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

/**
 * Updates `tasks`, the commands and sub-agents that outlive their tool calls, from one line. Returns whether `tasks`
 * changed.
 */
export function noteBackground(tasks: Record<string, string>, line: string): boolean {
  const { payload } = parseObject<{
    payload: {
      output?: unknown;
      item?: { process_id?: string; tool?: string; prompt?: string; receiver_thread_ids?: string[] };
      content?: { text?: string }[];
    };
  }>(/running with session|"process_id"|"CollabAgentToolCall"|<subagent_notification>/.test(line) ? line : "");
  const { output, item, content } = payload ?? {};
  const [, command] = /^Process running with session ID (\d+)$/m.exec(typeof output === "string" ? output : "") ?? [];
  const [, reported] = /^<subagent_notification>\s*\{"agent_path":"([^"]+)"/.exec(content?.[0]?.text ?? "") ?? [];
  const before = Object.keys(tasks).join();
  if (command) tasks[command] = "a command";
  for (const id of item?.receiver_thread_ids ?? []) {
    if (item?.tool === "spawn_agent") tasks[id] = "a sub-agent";
    else if (item?.tool === "close_agent") delete tasks[id];
  }
  delete tasks[item?.process_id ?? reported ?? ""];
  return Object.keys(tasks).join() !== before;
}

export const codex: Format = (id) => {
  let isKnownFormat = false;
  return (line) => {
    const turn = turnEventOf(line);
    // Every turn that is not cut off has response items. If we have seen none, Codex has changed its format.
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
