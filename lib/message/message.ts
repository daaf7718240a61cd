// A message as every layer sees it: its headers, and what they mean.

import { HEADER_BYTES, type Headers, parseHeaders } from "./headers.ts";
import { notTheUser } from "./names.ts";
import { clip, factLine, oneLine } from "./text.ts";

export interface Message {
  /** The id by which a reply names the message. This is the `id` header, or else the file's name. */
  id: string;
  /** The name of the message's file. */
  name: string;
  headers: Headers;
  /** The first line of the text, which stands in for a subject. */
  gist?: string;
  priority: "urgent" | "normal" | "low";
  isQuestion: boolean;
  /** The message wants a run of its own. */
  isAlone: boolean;
  hops: number;
  /** What is wrong with the message's headers, in words for the user. */
  problem?: string;
  /** The problem hides whom the message is for or when it is due, so no session may take the message unasked. */
  isMisaddressed?: boolean;
  /** A `to` line that stands outside any front matter, and so may be ordinary text. */
  probablyTo?: string;
  /** The file claims that the person wrote it, and nothing has shown that to be true. The claim is removed from `headers`. */
  posesAsUser?: boolean;
}

/** How a question ended without a reply. */
export const OUTCOMES = ["finished", "failed", "held"] as const;
export type Outcome = (typeof OUTCOMES)[number];

export type SenderKind = "script" | "agent" | "person";

/** The parts of a message by which it is recorded and answered. */
export type Named = Pick<Message, "id" | "name" | "headers">;

export function isQuestion({ headers }: { headers: Headers }): boolean {
  return headers.expects === "reply" && headers["reply-to"] !== undefined && !headers.outcome;
}

/**
 * Says whether an outcome's text is the agent's own words, and not the cause of a failure. Only then can it be replied to.
 */
export function hasClosingWords(headers: Headers): boolean {
  return headers.outcome === "finished" && headers["reply-to"] !== undefined;
}

/**
 * A note is what a worker sends to its asker while it still works. A note may be the answer, but does not end the question.
 */
export function isNote({ headers }: { headers: Headers }): boolean {
  return headers.interim === "yes" && !headers.outcome;
}

/** What a list shows of a message. The subject of an outcome is a fixed phrase, so its first words are shown instead. */
export function topicOf({ outcome, subject }: Headers = {}, gist?: string): string | undefined {
  return outcome ? factLine(`outcome: ${outcome}`, gist) : (subject ?? gist);
}

/** Says whether an outcome only confirms that the worker's notes were its answer. Such an outcome wakes nobody. */
export function confirmsNotes({ headers }: { headers: Headers }): boolean {
  return headers.interim === "final" && headers.outcome === "finished";
}

export const MAX_MESSAGE_BYTES = 10 * 1024 * 1024;
export const MAX_FILE_BYTES = MAX_MESSAGE_BYTES + HEADER_BYTES;
const MAX_ID_LENGTH = 255;
const MAX_GIST_LENGTH = 200;

/** The first line that says something, without the marks of a heading or of emphasis. */
export function gistOf(body: string): string | undefined {
  const [line] = /^(?! *(?:```|~~~)).*[\p{L}\p{N}].*/mu.exec(body) ?? [];
  // The copy lets go of the rest of the body, which a slice would keep in memory.
  return line && [...clip(oneLine(line.replace(/^#+ |\*\*/g, "")), MAX_GIST_LENGTH)].join("");
}

/** Returns the headers without any claim that the person wrote the message, for mail whose writer we cannot verify. */
export function withoutUser(headers: Headers): Headers {
  const { sender, from } = headers;
  const kind = sender === "agent" ? sender : "script";
  return { ...headers, ...(sender && { sender: kind }), ...(from && { from: notTheUser(from, kind) }) };
}

/** Parses a message from the cleaned start of its text. The message can count as the person's only if `isTyped` is set. */
export function parseMessage(name: string, text: string, isTyped = false): Message {
  const { headers: given, body, ...faults } = parseHeaders(text);
  const headers = isTyped ? given : withoutUser(given);
  const { priority } = headers;
  // Mail that wants a run of its own has to start one, so its priority cannot be low.
  const isAlone = headers.batch === "alone";
  return {
    id: oneLine(headers.id ?? name).slice(0, MAX_ID_LENGTH),
    name,
    headers,
    gist: gistOf(body),
    priority: priority === "urgent" || (priority === "low" && !isAlone) ? priority : "normal",
    isQuestion: isQuestion({ headers }),
    isAlone,
    hops: Math.max(0, Number.parseFloat(headers.hops ?? "") || 0),
    ...faults,
    ...((headers.sender !== given.sender || headers.from !== given.from) && { posesAsUser: true }),
  };
}
