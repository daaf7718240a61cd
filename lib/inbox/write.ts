// Writes a message into a spool: whole, or not at all.

import { join } from "node:path";
import type { Clock } from "../delivery/clock.ts";
import type { Headers } from "../message/headers.ts";
import { formatHeaders } from "../message/headers.ts";
import { fileNameOf, sentAtOf } from "../message/id.ts";
import { MAX_MESSAGE_BYTES } from "../message/message.ts";
import { formatBytes } from "../message/text.ts";
import { createFile, remove, rename } from "../store/door.ts";
import { ifReadable } from "../store/files.ts";
import { whileBusy } from "../store/platform/files.ts";
import { flushed } from "../store/platform/flush.ts";
import { whyNotText } from "./content.ts";

/** The longest subject or key. The limit keeps the headers within the part of a file that receivers search for them. */
const MAX_HEADER_LENGTH = 500;

/** A message file that is ready to be written. Its mtime is the time in its name, which shows that it is complete. */
export interface Composed {
  name: string;
  bytes: Buffer;
  mtime: Date;
}

export function checkSize(bytes: number): void {
  if (bytes <= MAX_MESSAGE_BYTES) return;
  throw new Error(`The message is over the limit of ${formatBytes(MAX_MESSAGE_BYTES)}. Save it, and send its path.`);
}

export function checkMessage(headers: Headers, body: Buffer): void {
  checkSize(body.length);
  const notText = whyNotText(body);
  if (notText) throw new Error(`Nothing was sent: the message is ${notText}. Save it to a file, and attach that.`);
  if (body.toString().trim() === "") throw new Error("The message is empty.");
  const long = (["subject", "key"] as const).find((key) => (headers[key]?.length ?? 0) > MAX_HEADER_LENGTH);
  if (long) throw new Error(`The ${long} is over the limit of ${MAX_HEADER_LENGTH} characters.`);
}

export function compose(headers: Headers, body: Buffer, id: string): Composed {
  const name = fileNameOf(id);
  const bytes = Buffer.concat([Buffer.from(formatHeaders({ ...headers, id })), body]);
  return { name, bytes, mtime: new Date(sentAtOf(name) ?? 0) };
}

/** The name that a message has while it is being written. Receivers ignore it. */
export function draftNameOf(name: string): string {
  return `.${name}.tmp`;
}

/**
 * Writes the file under its hidden name, calls `beforeRename`, and then lets receivers see the file. Resolves to the flush
 * that is still running then. A virus scanner often holds a new file for a moment, so the rename is tried again.
 */
export async function writeMessage(
  clock: Clock,
  dir: string,
  { name, bytes, mtime }: Composed,
  beforeRename: () => void,
): Promise<{ flush: Promise<void> }> {
  const draft = join(dir, draftNameOf(name));
  createFile(draft, bytes, { mode: 0o666, mtime, sync: true });
  const flush = flushed();
  // The caller looks at the flush only if the rename succeeds.
  flush.catch(() => {});
  try {
    beforeRename();
    await whileBusy(clock, () => rename(draft, join(dir, name)));
    return { flush };
  } catch (error) {
    ifReadable(() => remove(draft));
    throw error;
  }
}
