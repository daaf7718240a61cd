// Takes a delivery apart into what a person reads of each message: who, what and when, and then the body.

import { NOTES, parsePart, partsOf } from "../../../message/envelope.ts";
import { parseHeaders } from "../../../message/headers.ts";
import { sentAtOf } from "../../../message/id.ts";
import { gistOf, hasClosingWords, parseMessage } from "../../../message/message.ts";
import { durationOf } from "../../../message/text.ts";
import { NOT_FROM_USER, parseTitle, type Title } from "../../../message/title.ts";
import { parseEnvelope } from "../../../orca/envelope.ts";
import type { OrcaMessage } from "../../../orca/reply.ts";

export interface Card {
  kind: "mail" | "success" | "failure" | "retry";
  /** The sender and what it does, such as `api asks` or `tests finished`. */
  who?: string;
  what?: string;
  /** The card has no `what`, so the banner should show the body's first line instead. */
  wantsGist?: boolean;
  at?: number;
  body: string;
  /** The body is a log or plain text, and must not be rendered as Markdown. */
  isLiteral?: boolean;
  /** File names, ids and JSON, which show only when expanded. */
  details: string[];
  /** The details have text from the sender that the model has read, so the collapsed card says that there is more. */
  hasMore?: boolean;
}

const OUTCOME_VERBS: Record<string, string> = { finished: "finished", failed: "failed", held: "holds the question" };

/** Returns a message's body without the lines that we added for the model, and the time at which the message was written. */
function writtenPart(text: string, isQuestion: boolean, storedAt: number): { body: string; at: number } {
  const written = isQuestion ? text.replace(NOTES.howToAnswer.pattern, "") : text;
  const [, waited = "0s"] = NOTES.written.pattern.exec(written) ?? [];
  return { body: written.replace(NOTES.written.pattern, ""), at: storedAt - (durationOf(waited) ?? 0) };
}

function titledCard(
  { from, verb = "", about, subject, isNote }: Title,
  line: string,
  text: string,
  storedAt: number,
): Card {
  const outcome = OUTCOME_VERBS[verb];
  const what = subject ?? about;
  return {
    kind: outcome ? (verb === "finished" ? "success" : "failure") : "mail",
    who: `${from} ${outcome ?? (isNote ? "sends a note" : verb)}`.trim(),
    ...{ what, wantsGist: !what, details: [line] },
    ...writtenPart(text, verb === "asks", storedAt),
  };
}

function fileCard(title: string, text: string, storedAt: number): Card {
  const name = (title.endsWith(NOT_FROM_USER) ? title.slice(0, -NOT_FROM_USER.length) : title).replace(
    / \(continued\)$/,
    "",
  );
  const { headers, isQuestion } = parseMessage(name, text);
  const { body: whole } = parseHeaders(text);
  const frontMatter = text.slice(0, text.length - whole.length).trim();
  const { body, at } = writtenPart(whole, isQuestion, storedAt);
  const sentAt = sentAtOf(name);
  const outcome = Object.hasOwn(OUTCOME_VERBS, headers.outcome ?? "") && OUTCOME_VERBS[headers.outcome ?? ""];
  const verb = outcome || (isQuestion && "asks") || (headers["in-reply-to"] && "answers");
  // If the file has no `from` header, a file name that a person chose is the only hint of where the message is from.
  const sender = headers.from ?? (sentAt ? undefined : name);
  return {
    kind: outcome ? (outcome === "finished" ? "success" : "failure") : "mail",
    who: [sender, verb, title.endsWith(" (continued)") && "(continued)"].filter(Boolean).join(" "),
    what: hasClosingWords(headers) ? "its closing words" : headers.subject,
    wantsGist: !headers.subject,
    at: sentAt ?? at,
    body,
    isLiteral: /\.(log|txt|out|json)$/i.test(name),
    details: [title, frontMatter],
    hasMore: frontMatter.split("\n").filter((line) => /\p{L}/u.test(line)).length > Object.keys(headers).length,
  };
}

function childCard(title: string, text: string): Card {
  const [, label, id = "", outcome = ""] = /^(.*) \(([^()]+)\) ([a-z, ]+)$/.exec(title) ?? [];
  if (label === undefined) return { kind: "retry", what: title, body: text, details: [] };
  const asks = outcome === "asks";
  const isNote = asks || outcome === "says";
  return {
    kind: isNote ? "mail" : outcome === "finished" ? "success" : "failure",
    who: `${label} ${outcome}`,
    what: isNote ? undefined : NOTES.spent.pattern.exec(text)?.[1],
    wantsGist: isNote,
    body: text.replace(asks ? NOTES.howToAnswer.pattern : NOTES.spent.pattern, ""),
    details: [id],
  };
}

function orcaCard({ id, type, status, subject, from, at, body, payload, followUp = "" }: OrcaMessage): Card {
  const isDone = type === "worker_done";
  const verb = status ?? (isDone ? "finished" : { question: "asks", escalation: "escalates" }[type]);
  return {
    kind: status ? "failure" : isDone ? "success" : "mail",
    who: [from, verb].filter(Boolean).join(" "),
    what: subject,
    wantsGist: !subject,
    at: Date.parse(at) || undefined,
    body,
    details: [`Orca ${type} ${id}`, payload, followUp],
  };
}

/**
 * Returns a card for each message, or none if the text is not a delivery. `storedAt` is when the text entered the
 * conversation.
 */
export function cardsOf(delivery: string, storedAt: number): Card[] {
  return partsOf(delivery).flatMap((text) => {
    const part = parsePart(text);
    if (!part) return parseEnvelope(text).map(orcaCard);
    if (part.kind === "session") return childCard(part.title, part.body);
    const title = parseTitle(part.title);
    return title ? titledCard(title, part.title, part.body, storedAt) : fileCard(part.title, part.body, storedAt);
  });
}

/** Puts the body's first line into the card's banner. That line leaves the body if the banner has room for all of it. */
export function withGist(card: Card, fits: (card: Card) => boolean): Card {
  if (!card.wantsGist) return card;
  const gisted = { ...card, what: gistOf(card.body) };
  const [first = "", ...rest] = card.body.replace(/^\s*\n/, "").split("\n");
  const isWhole = first.replace(/^#+ /, "").trim() === gisted.what && !/^\d+[.)] |\|/.test(first);
  return isWhole && fits(gisted) ? { ...gisted, body: rest.join("\n") } : gisted;
}
