// Finds the message that a reply is for.
import { basename, join } from "node:path";
import { parsePart, partsOf } from "../message/envelope.ts";
import { type Headers, idOf, isQuestion, parseMessage } from "../message/headers.ts";
import { fileNameOf } from "../message/id.ts";
import { clip, factLine } from "../message/text.ts";
import { readHeaders } from "../sources/content.ts";
import { statOf } from "../store/files.ts";
import type { Spool } from "../store/spool.ts";

export interface Received {
  id: string;
  headers: Headers;
}

/** What a session has received and answered. The conversation is the record, so it survives a restart. */
export interface Correspondence {
  /** The texts put before the model, oldest first. */
  texts: string[];
  answered: Set<string>;
}

function filesIn(text: string): Received[] {
  return partsOf(text).flatMap((part) => {
    const file = parsePart(part);
    if (file?.kind !== "inbox") return [];
    const { headers } = parseMessage(file.body);
    return [{ id: idOf(headers, file.title), headers }];
  });
}

/** `id` may also be the file's name. */
export function findArchived(spool: Spool, id: string): Received | undefined {
  for (const name of id === basename(id) && !spool.unsafeReason() ? [fileNameOf(id), id] : []) {
    const path = join(spool.archive, name);
    const stats = statOf(path);
    const headers = stats?.isFile() && readHeaders(path, { name, stats });
    if (headers) return { id: idOf(headers, name), headers };
  }
  return undefined;
}

/** With no `id`, the candidates are the unanswered questions, and the unanswered messages of the latest delivery. */
export function findReceived({ texts, answered }: Correspondence, spool: Spool, id: string | undefined): Received {
  const deliveries = texts.map(filesIn).filter((files) => files.length > 0);
  const all = deliveries.flat();
  const named = id && (all.findLast((message) => message.id === id) ?? findArchived(spool, id));
  if (named) return named;

  const isOpen = ({ id, headers }: Received): boolean => headers["reply-to"] !== undefined && !answered.has(id);
  const open = [...all.filter(({ headers }) => isQuestion(headers)), ...(deliveries.at(-1) ?? [])].filter(isOpen);
  const candidates = [...new Map(open.map((message) => [message.id, message])).values()];
  if (!id && candidates[0] && candidates.length === 1) return candidates[0];
  const listing = candidates.slice(-20).map(({ id, headers: { from, subject } }) => {
    return `\n- ${clip(factLine(id, from && `from ${from}`, subject), 200)}`;
  });
  const problem = id ? `No received message has the id "${id}".` : "Give the id of the message to answer.";
  throw new Error(`${problem} ${listing.length > 0 ? `Unanswered:${listing.join("")}` : "None is unanswered."}`);
}

export function replyAddressOf({ id, headers }: Received): string {
  const address = headers["reply-to"];
  if (!address) throw new Error(`Message ${id} has no reply-to header, so there is nowhere to reply. Use send.`);
  return address;
}
