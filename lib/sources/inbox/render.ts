// An inbox file as the model reads it.
import { NOTES, part } from "../../message/envelope.ts";
import { parseHeaders } from "../../message/headers.ts";
import { replyIdOf } from "../../message/id.ts";
import type { ListedFile } from "./screen.ts";

/** Older news may be out of date, and the model has no clock. */
const OLD_MS = 5 * 60_000;

export function renderMail(
  { name, message, stats }: ListedFile,
  text: string,
  deliveryId: string,
  howToAnswer: (id: string) => string,
): string {
  const continued = message?.headers.continues;
  const lines = [
    (continued ? parseHeaders(text).body : text).trimEnd(),
    Date.now() - stats.mtimeMs > OLD_MS && NOTES.written.of(stats.mtimeMs),
    message?.isQuestion && howToAnswer(replyIdOf(message, deliveryId)),
  ];
  return part("inbox", continued ? `${continued} (continued)` : name, lines.filter(Boolean).join("\n"));
}
