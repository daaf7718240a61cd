// Summarises a part of a child's transcript for its parent: how each prompt ended, what the child said in the end, and
// what the work cost.
import { clip, oneLine, parseObject } from "../message/text.ts";
import { type MessageContent, textOf } from "../transcripts/pi.ts";
import { NOTHING_SPENT, type Spent } from "./sidecars.ts";

export interface Usage {
  totalTokens?: number;
  cost?: { total?: number };
}

interface Entry {
  id: string;
  type: string;
  usage: Usage;
  message: { role: string; content?: MessageContent; stopReason?: string; errorMessage?: string; usage?: Usage };
  targetId: string;
  replacement: unknown;
}

/** A prompt and the replies to it. */
interface Task {
  prompt: string;
  replies: (Entry["message"] & { isWithdrawn: boolean })[];
}

export interface RunSummary {
  /**
   * How the work ended, such as `finished`, or `failed, then finished` for several prompts. The outcome is undefined if
   * the transcript has no prompt.
   */
  outcome?: string;
  text: string;
  spent: Spent;
}

const ENDINGS: Record<string, string> = { stop: "finished", length: "was cut off", error: "failed" };
const STOPPED = "was stopped";

export function plus(spent: Spent, usage: Usage = {}): Spent {
  return { ...spent, tokens: spent.tokens + (usage.totalTokens ?? 0), cost: spent.cost + (usage.cost?.total ?? 0) };
}

/**
 * Groups a transcript's entries into tasks. A prompt starts no new task if it entered a run that was under way, since
 * it then corrects that run's task. Nor does a prompt that an extension sent and the parent did not, since it carries
 * the task on.
 */
function tasksOf(entries: Partial<Entry>[], given: string[]): Task[] {
  const edits = entries.filter(({ type, replacement }) => type === "context_edit" && replacement === null);
  const withdrawn = new Set(edits.map(({ targetId }) => targetId));
  const hasOthers = entries.filter(({ message }) => message?.role === "user").length > given.length;
  const tasks: Task[] = [];
  for (const { id, message } of entries) {
    const last = tasks.at(-1);
    if (message?.role === "assistant" && !last) tasks.push({ prompt: "", replies: [] });
    if (message?.role === "assistant") tasks.at(-1)?.replies.push({ ...message, isWithdrawn: withdrawn.has(id) });
    if (message?.role !== "user") continue;
    const prompt = textOf(message.content);
    const hasEnded = (last?.replies.at(-1)?.stopReason ?? "toolUse") !== "toolUse";
    if (!last || (hasEnded && (!hasOthers || given.some((text) => prompt.includes(text)))))
      tasks.push({ prompt, replies: [] });
  }
  return tasks;
}

function endingOf({ replies }: Task, wasStopped: boolean): string {
  const reason = replies.at(-1)?.stopReason ?? "aborted";
  // A request that is aborted can end as an error, and a tool can end a run on purpose.
  if (wasStopped && reason !== "stop") return STOPPED;
  return ENDINGS[reason] ?? (reason === "aborted" ? STOPPED : "finished");
}

function wordsOf({ replies }: Task, ending: string): string {
  const last = replies.at(-1);
  // The words of a failed request are left out, because pi threw them away with the request.
  const said = replies.filter(
    (reply) => (reply === last || !reply.isWithdrawn) && reply.stopReason !== "error" && textOf(reply.content).trim(),
  );
  const standing = said.filter((reply) => reply.stopReason === "stop" || reply === said.at(-1));
  const cause = { failed: last?.errorMessage, "was cut off": "(It reached the model's token limit.)" }[ending];
  return [...standing.map(({ content }) => textOf(content)), cause].filter(Boolean).join("\n\n");
}

/** `given` are the prompts that the parent sent. `wasStopped` says that the last run was aborted. */
export function summariseRun(lines: string[], given: string[], wasStopped = false): RunSummary {
  const entries = lines.map((line) => parseObject<Entry>(line));
  const tasks = tasksOf(entries, given);
  const endings = tasks.map((task) => endingOf(task, wasStopped && task === tasks.at(-1)));
  const areAlike = new Set(endings).size === 1;
  const texts = tasks.map((task, index) => {
    const label = areAlike ? "" : `"${clip(oneLine(task.prompt), 60)}" ${endings[index]}:\n`;
    return label + wordsOf(task, endings[index] ?? "");
  });
  return {
    outcome: endings.filter((ending, index) => ending !== endings[index - 1]).join(", then ") || undefined,
    text: texts.filter(Boolean).join("\n\n"),
    spent: entries.reduce((spent, { usage, message }) => plus(spent, usage ?? message?.usage), NOTHING_SPENT),
  };
}
