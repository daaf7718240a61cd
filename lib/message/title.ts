// The one line that stands for the headers of mail from our own senders, and its reading for the screen.
//
//   script ci #9f4k7bcn: Nightly tests
//   agent web asks #9f4k7bcn (urgent): Is this safe?
//   person user answers #9f4k7bcn "May I drop the table?"

import { shortMessageId } from "./id.ts";
import { hasClosingWords, isNote, type Message, OUTCOMES } from "./message.ts";

export interface Title {
  from: string;
  /**
   * The verb is `asks`, `answers` or an outcome. After any verb but `asks`, `id` is the id of the question that is
   * answered.
   */
  verb?: string;
  id: string;
  about?: string;
  subject?: string;
  isNote: boolean;
}

/** This text follows the name of a dropped file whose headers claim that the person wrote it. */
export const NOT_FROM_USER = " (not from the user)";

const CLOSING_WORDS = "it sent no reply, and these are its closing words";
const TITLE =
  /^(?:script|agent|person) (.*?)(?: (asks|answers|finished|failed|held))? #(\S+?)(?: ("(?:[^"\\]|\\.)*"))?( \(more may follow\))?(?: \(urgent\))?(?:: (.*))?$/;

export function titleOf({ id, headers, isQuestion, priority }: Message): string {
  const { sender, from = "unknown", about, subject, "in-reply-to": question } = headers;
  const outcome = OUTCOMES.find((known) => known === headers.outcome);
  const verb = outcome ?? (isQuestion ? "asks" : question && "answers");
  // A stranger chooses the id of their question, which must not put words into the title of the person's answer.
  const shownId = shortMessageId(question ?? id).replace(/[^\p{L}\p{N}._~-].*/su, "…");
  const words = [
    sender,
    from,
    verb,
    `#${shownId}`,
    about && JSON.stringify(about),
    isNote({ headers }) && "(more may follow)",
  ];
  const what = outcome ? hasClosingWords(headers) && CLOSING_WORDS : subject;
  return [...words, priority === "urgent" && "(urgent)"].filter(Boolean).join(" ") + (what ? `: ${what}` : "");
}

/** Parses a title. Returns undefined for any other line, such as the name of a dropped file. */
export function parseTitle(line: string): Title | undefined {
  const [, from, verb, id, about, more, subject] = TITLE.exec(line) ?? [];
  if (from === undefined || !id) return undefined;
  const isOutcome = verb !== undefined && verb !== "asks" && verb !== "answers";
  return {
    from,
    verb,
    id,
    about: about?.slice(1, -1).replace(/\\(.)/g, "$1"),
    subject: isOutcome ? undefined : subject,
    isNote: more !== undefined,
  };
}
