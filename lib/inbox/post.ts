// Puts a message in a project's inbox: whole, or not at all.
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { formatHeaders, type Headers } from "../message/headers.ts";
import { fileNameOf, newMessageId } from "../message/id.ts";
import { MAX_MESSAGE_BYTES } from "../message/message.ts";
import { causeOf, codeOf, formatBytes } from "../message/text.ts";
import { ensureFolder, writeAtomically } from "../store/door.ts";
import { hideFromGit } from "../store/spool.ts";
import { whyNotText } from "./content.ts";
import { inboxOf } from "./folder.ts";

/** Keeps the headers within the part of a file that receivers search for them. */
const MAX_HEADER_LENGTH = 500;
/** A virus scanner or an indexer holds a new file for a moment. These waits add up to about two seconds. */
const RETRY_MS = [25, 50, 100, 200, 400, 600, 600];

export interface Posted {
  id: string;
  path: string;
}

export function checkSize(bytes: number): void {
  if (bytes <= MAX_MESSAGE_BYTES) return;
  throw new Error(`The message is over the limit of ${formatBytes(MAX_MESSAGE_BYTES)}. Save it, and send its path.`);
}

/**
 * The file's mtime is the time in its name, which shows a receiver that it is complete. `written` is called before any
 * receiver can see the file.
 */
export function writeMessage(
  dir: string,
  headers: Headers,
  body: Buffer,
  { id, sentAt } = newMessageId(),
  written?: (as: Posted, bytes: Buffer) => void,
): Posted {
  const posted = { id: headers.id ?? id, path: join(dir, fileNameOf(id)) };
  const bytes = Buffer.concat([Buffer.from(formatHeaders({ id, ...headers })), body]);
  const beforeRename = (): void => written?.(posted, bytes);
  writeAtomically(posted.path, bytes, { mode: 0o666, mtime: sentAt, sync: true, beforeRename });
  return posted;
}

export function checkMessage(headers: Headers, body: Buffer): void {
  checkSize(body.length);
  const notText = whyNotText(body);
  if (notText) throw new Error(`Nothing was sent: the message is ${notText}. Save it to a file, and attach that.`);
  if (body.toString().trim() === "") throw new Error("The message is empty.");
  const long = (["subject", "key"] as const).find((key) => (headers[key]?.length ?? 0) > MAX_HEADER_LENGTH);
  if (long) throw new Error(`The ${long} is over the limit of ${MAX_HEADER_LENGTH} characters.`);
}

/**
 * The first attempt is made in the caller's tick, so a burst keeps its order. `written` is called once, before any receiver
 * can see the message. `folder` makes the folder to write to, if that is not the inbox itself.
 */
export async function post(
  project: string,
  headers: Headers,
  message: string | Buffer,
  written?: (as: Posted, bytes: Buffer) => void,
  folder?: () => string,
): Promise<Posted> {
  const body = Buffer.from(message);
  checkMessage(headers, body);
  const dir = inboxOf(project);
  const id = newMessageId();
  let isTold = false;
  const tellOnce: typeof written = (as, bytes) => {
    if (!isTold) written?.(as, bytes);
    isTold = true;
  };
  for (let attempt = 0; ; attempt++) {
    try {
      ensureFolder(dir);
      hideFromGit(dir);
      return writeMessage(folder?.() ?? dir, headers, body, id, tellOnce);
    } catch (error) {
      const retryMs = ["EPERM", "EBUSY"].includes(codeOf(error) ?? "") && RETRY_MS[attempt];
      if (!retryMs) throw new Error(`Nothing was sent: cannot write to ${dir} (${causeOf(error)}).`);
      await sleep(retryMs);
    }
  }
}
