// Makes the text that the model reads for one file of an inbox. A dropped file is given as it was written, under its
// name. A message from one of our own senders gets a title in place of its headers.

import { NOTES, part } from "../message/envelope.ts";
import { parseHeaders } from "../message/headers.ts";
import { replyIdOf, sentAtOf } from "../message/id.ts";
import { notTheUser } from "../message/names.ts";
import { oneLine } from "../message/text.ts";
import { NOT_FROM_USER, titleOf } from "../message/title.ts";
import type { ListedFile } from "./screen.ts";

/** A message that is older than this gets a note of its age, since it may be out of date and the model has no clock. */
const OLD_MS = 5 * 60_000;

export function renderMail(
  { name, message, stats }: ListedFile,
  text: string,
  deliveryId: string,
  howToAnswer: (id: string) => string,
  now: number,
): string {
  const { continues, sender } = message?.headers ?? {};
  const ownTitle = continues
    ? `${asFileName(continues)} (continued)`
    : message && sender && sentAtOf(name) && titleOf(message);
  const lines = [
    (ownTitle ? parseHeaders(text).body : text).trimEnd(),
    now - stats.mtimeMs > OLD_MS && NOTES.written.of(stats.mtimeMs, now),
    message?.isQuestion && howToAnswer(replyIdOf(message, deliveryId)),
  ];
  return part(
    "inbox",
    ownTitle || asFileName(name) + (message?.posesAsUser ? NOT_FROM_USER : ""),
    lines.filter(Boolean).join("\n"),
  );
}

/** A file's name stands where our own title does, so a name that starts like a title is put in quotes. */
function asFileName(name: string): string {
  const line = oneLine(name);
  const marked = notTheUser(line, "file");
  return /^\p{Cf}*(script |agent |person)/iu.test(marked.normalize("NFKC")) ? `"${line}"` : marked;
}
