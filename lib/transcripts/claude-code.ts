// Reads Claude Code's transcript. The entries form a tree, and several kinds of entry repeat text that the model never
// gets.
import { carries } from "../message/envelope.ts";
import { parseObject } from "../message/text.ts";
import { type Format, unknownEntry } from "./format.ts";

interface ClaudeCodeEntry {
  type: string;
  uuid: string;
  parentUuid: string | null;
  isSidechain: boolean;
  attachment: { type?: string; hookEvent?: string };
}

/** These kinds of entry repeat a text whether or not the model gets it, so they are no receipts. */
const NO_RECEIPTS =
  /^(queue-operation|api-request.*|last-prompt|hook_(success|.*error|cancelled)|system|progress|.*title)$/;

/**
 * Says whether an entry is context that a hook added to a prompt. Claude Code drops such context together with the prompt
 * if the user presses Esc before the first token.
 */
function goesWithPrompt({ attachment }: Partial<ClaudeCodeEntry>): boolean {
  return attachment?.type === "hook_additional_context" && !/ToolUse|^Stop$/.test(attachment.hookEvent ?? "");
}

function isReadByModel({ type, attachment, isSidechain }: Partial<ClaudeCodeEntry>): boolean {
  const kinds = ["queued_command", "hook_additional_context"];
  return !isSidechain && (type === "user" || (type === "attachment" && kinds.includes(attachment?.type ?? "")));
}

/** Says whether the transcript has the prompt with this id, which is the id that hooks are given. */
export function hasPrompt(transcript: Buffer, id: string): boolean {
  return transcript.includes(`"promptId":"${id}"`);
}

export function toolCallsOf(line: string): { name: string; input: unknown }[] {
  const { type, message } = parseObject<{ type: string; message: { content: unknown } }>(line);
  const blocks = type === "assistant" && Array.isArray(message?.content) ? message.content : [];
  return blocks.filter((block) => block?.type === "tool_use");
}

/**
 * Returns a function that is given each new line. If the line is a prompt that branches off before the last entry, the
 * function returns the delivery ids on the branch that has been left.
 */
export function branchReader(): (line: string) => string {
  const entries = new Map<string, { parent?: string | null; deliveries: string }>();
  let tip: string | undefined;
  const branchOf = (uuid?: string | null): Set<string> => {
    const branch = new Set(uuid ? [uuid] : []);
    for (const each of branch) branch.add(entries.get(each)?.parent ?? each);
    return branch;
  };
  return (line) => {
    const entry = parseObject<ClaudeCodeEntry>(line.includes('"parentUuid":') ? line : "");
    const { type, uuid, parentUuid: parent, isSidechain } = entry;
    if (!uuid || isSidechain) return "";
    // The results of tools that ran side by side branch off too.
    const branchesOff = type === "user" && parent !== tip && !line.includes('"tool_result"');
    const kept = branchOf(branchesOff ? parent : undefined);
    const left = [...branchOf(branchesOff ? tip : undefined)].filter((each) => !kept.has(each));
    entries.set(uuid, { parent, deliveries: line.match(/\[delivery \d+\]/g)?.join() ?? "" });
    tip = uuid;
    return left.map((each) => entries.get(each)?.deliveries ?? "").join("");
  };
}

export const claudeCode: Format = (id) => {
  /** The entry with our text, and those that descend from it. */
  const branch = new Set<string | null | undefined>();
  return (line) => {
    if (branch.size === 0 && !line.includes(id) && !line.includes('"assistant"')) return undefined;
    const entry = parseObject<ClaudeCodeEntry>(line);
    const { type, uuid, attachment } = entry;
    if (branch.has(entry.parentUuid)) branch.add(uuid);
    // An answer on another branch may come from a second window, so an answer on our branch can still follow.
    if (type === "assistant") return entry.isSidechain ? undefined : branch.has(uuid) ? "found" : "passed";
    if (branch.size > 0 || Object.keys(entry).length === 0 || !carries(line, id)) return undefined;
    if (uuid && isReadByModel(entry)) {
      branch.add(uuid);
      return goesWithPrompt(entry) ? "provisional" : "found";
    }
    const kind = attachment?.type ?? type;
    if (!entry.isSidechain && !NO_RECEIPTS.test(kind ?? "")) throw unknownEntry(kind);
    return undefined;
  };
};
