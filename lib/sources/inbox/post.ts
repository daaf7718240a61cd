// Puts a message in a project's inbox: whole, or not at all.
import { closeSync, fsyncSync, futimesSync, openSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { formatHeaders, type Headers } from "../../message/headers.ts";
import { fileNameOf, newMessageId } from "../../message/id.ts";
import { causeOf, formatBytes } from "../../message/text.ts";
import { statOf } from "../../store/files.ts";
import { ensureFolder, hideFromGit, Spool } from "../../store/spool.ts";
import { inboxOf } from "./folder.ts";

export const MAX_MESSAGE_BYTES = 10 * 1024 * 1024;
/** Keeps the headers within the part of a file that receivers search for them. */
const MAX_SUBJECT_LENGTH = 500;

export interface Posted {
  id: string;
  path: string;
}

export function checkSize(bytes: number): void {
  if (bytes <= MAX_MESSAGE_BYTES) return;
  throw new Error(`The message is over the limit of ${formatBytes(MAX_MESSAGE_BYTES)}. Save it, and send its path.`);
}

export function post(project: string, headers: Headers, message: string | Buffer): Posted {
  const body = Buffer.from(message);
  checkSize(body.length);
  if (body.toString().trim() === "") throw new Error("The message is empty.");
  if ((headers.subject?.length ?? 0) > MAX_SUBJECT_LENGTH) {
    throw new Error(`The subject is over the limit of ${MAX_SUBJECT_LENGTH} characters.`);
  }
  const dir = inboxOf(project);
  const { id, sentAt } = newMessageId();
  const path = join(dir, fileNameOf(id));
  const draft = join(dir, `.${id}.tmp`);
  try {
    ensureFolder(dir);
    hideFromGit(dir);
    const fd = openSync(draft, "wx");
    try {
      writeFileSync(fd, Buffer.concat([Buffer.from(formatHeaders({ ...headers, id })), body]));
      futimesSync(fd, sentAt, sentAt);
      fsyncSync(fd);
      renameSync(draft, path);
    } catch (error) {
      rmSync(draft, { force: true });
      throw error;
    } finally {
      closeSync(fd);
    }
  } catch (error) {
    throw new Error(`Nothing was sent: cannot write to ${dir} (${causeOf(error)}).`);
  }
  return { id, path };
}

/** While a file has a second name, it is still in a claim and has only reserved this one. */
export function wasRead(project: string, id: string): boolean {
  return statOf(join(new Spool(inboxOf(project)).archive, fileNameOf(id)))?.nlink === 1;
}
