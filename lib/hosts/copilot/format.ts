// Finds receipts in Copilot's transcript, `events.jsonl`. Copilot's sub-agents write to the same file.
import { carries } from "../../message/envelope.ts";
import { parseObject } from "../../message/text.ts";
import { type Format, unknownEntry } from "../../transcripts/format.ts";

interface CopilotEntry {
  type: string;
  agentId: string;
  data: { content?: string; transformedContent?: string; result?: { content?: string } };
}

/** The kinds of entry that may quote mail, and that the model does not read as such. */
const ECHO = /^(assistant|session|hook|permission|external_tool|subagent|system|tool|user)\./;

export const format: Format = (id) => (line) => {
  const { type = "", agentId, data = {} } = parseObject<CopilotEntry>(line);
  if (agentId) return undefined;
  if (type === "assistant.message") return "passed";
  const read = {
    "user.message": data.transformedContent ?? data.content,
    "tool.execution_complete": data.result?.content,
  }[type];
  if (!line.endsWith("\n") || !carries(line, id)) return undefined;
  if (typeof read === "string" && carries(read, id)) return "found";
  if (ECHO.test(type) && type !== "user.message") return undefined;
  throw unknownEntry(type);
};
