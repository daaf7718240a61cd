// The receipt: a complete entry in a pi session file that puts the delivery id before the model.
import { realpathSync, statSync } from "node:fs";
import type { ClaimRecord } from "../delivery/source.ts";
import { carries } from "../message/envelope.ts";
import { parseObject } from "../message/text.ts";
import { readBytes } from "../store/files.ts";

interface Entry {
  type?: string;
  message?: { role?: string };
}

/** Another extension's private copy of the text is no receipt, since the model never sees it. */
export function isReceipt(entry: Entry, id: string): boolean {
  const role = entry.type === "message" ? entry.message?.role : undefined;
  const readByModel = entry.type === "custom_message" || role === "user" || role === "toolResult";
  return readByModel && carries(JSON.stringify(entry), id);
}

/** pi creates a session's file with its first message. */
export function sizeOf(sessionFile: string): number {
  return statSync(sessionFile, { throwIfNoEntry: false })?.size ?? 0;
}

/** Returns a check that reads only the lines added since its last call. */
export function fileReceipt({ id, sessionFile, offset = 0 }: ClaimRecord): () => boolean {
  let position = offset;
  return () => {
    if (!sessionFile) return false;
    const size = sizeOf(sessionFile);
    if (size < offset) throw new Error(`${sessionFile} has been removed or cut short`);
    if (size <= position) return false;
    const added = readBytes(realpathSync(sessionFile), size - position, position);
    for (let at = added.indexOf(id); at >= 0; at = added.indexOf(id, at + 1)) {
      const end = added.indexOf("\n", at);
      const line = added.toString("utf8", added.lastIndexOf("\n", at) + 1, end < 0 ? undefined : end);
      // A line cut short by a crash or a full disk is no entry: pi skips it too.
      if (isReceipt(parseObject<Entry>(line), id)) return true;
    }
    position += added.lastIndexOf("\n") + 1;
    return false;
  };
}
