// A rollout is Codex's transcript file. When the user goes back to an earlier prompt, Codex continues in a new rollout. The
// new file starts by naming the previous rollout, and the offset up to which the previous rollout still counts.

import { join } from "node:path";
import { MAX_MESSAGE_BYTES } from "../../message/message.ts";
import { namesIn, readBytes } from "../../store/door.ts";

export interface HistoryBase {
  thread_id?: string;
  end_byte_offset?: number;
}

/**
 * Finds the rollout whose name ends with this id. The id encodes a time, and the file lies in the folder of that local
 * day.
 */
export function rolloutCalled(codexHome: string, id: string): string | undefined {
  const madeAt = new Date(Number.parseInt(id.replaceAll("-", "").slice(0, 12), 16));
  const folder = join(codexHome, "sessions", ...madeAt.toLocaleDateString("sv").split("-"));
  const name = namesIn(folder).find((each) => each.endsWith(`${id}.jsonl`));
  return name && join(folder, name);
}

/**
 * The text that a rewind has taken out of this thread. For a fork the text is empty, because a fork starts from another
 * thread, which keeps all of its text.
 */
export function textTakenOut(codexHome: string, threadId: string, base: HistoryBase = {}): string {
  const path = base.thread_id && rolloutCalled(codexHome, base.thread_id);
  if (!path?.includes(threadId) || base.end_byte_offset === undefined) return "";
  return readBytes(path, MAX_MESSAGE_BYTES, base.end_byte_offset).toString();
}
