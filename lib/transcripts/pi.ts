import { carries } from "../message/envelope.ts";
import { parseObject } from "../message/text.ts";
import { type Format, unknownEntry } from "./format.ts";

interface PiEntry {
  type?: string;
  message?: { role?: string };
}

/** These roles and types of entry can quote a delivery, but are no receipts. */
const NO_RECEIPTS = [
  "custom",
  "compaction",
  "branch_summary",
  "context_edit",
  "label",
  "session_info",
  "bashExecution",
];

export type MessageContent = string | readonly { type: string; text?: string; name?: string; arguments?: unknown }[];

export function textOf(content: MessageContent | undefined): string {
  if (typeof content === "string") return content;
  return (content ?? []).flatMap((block) => (block.type === "text" ? (block.text ?? []) : [])).join("\n");
}

/**
 * Says whether an entry is a delivery's receipt. Another extension's private copy of the text is none: the model never sees
 * it.
 */
export function isReceipt(entry: PiEntry, id: string): boolean {
  const role = entry.type === "message" ? entry.message?.role : undefined;
  const readByModel = entry.type === "custom_message" || role === "user" || role === "toolResult";
  return readByModel && carries(JSON.stringify(entry), id);
}

/** A line cut short by a crash or a full disk is no entry: pi skips it too. */
export const pi: Format = (id) => (line) => {
  const entry = line.includes(id) || line.includes('"assistant"') ? parseObject<PiEntry>(line) : {};
  const { type, message } = entry;
  if (isReceipt(entry, id)) return "found";
  if (type === "message" && message?.role === "assistant") return "passed";
  if (Object.keys(entry).length > 0 && carries(line, id) && !NO_RECEIPTS.includes(message?.role ?? type ?? ""))
    throw unknownEntry(type);
  return undefined;
};
