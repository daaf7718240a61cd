// Brings a reply that has been collected from a tray into our own inbox.

import { join } from "node:path";
import { discardedDir, ensureDiscardedDir } from "../inbox/archive.ts";
import { spoolOf } from "../inbox/folder.ts";
import { compose } from "../inbox/write.ts";
import { accept } from "../ledger/accept.ts";
import type { JournalEntry } from "../ledger/entry.ts";
import type { Home } from "../ledger/home.ts";
import { headersFrom } from "../ledger/untrusted.ts";
import { parseAddress } from "../message/address.ts";
import { type Headers, parseHeaders } from "../message/headers.ts";
import { isMessageId, newMessageId } from "../message/id.ts";
import { isNote, MAX_FILE_BYTES, MAX_MESSAGE_BYTES } from "../message/message.ts";
import { notTheUser } from "../message/names.ts";
import { formatBytes } from "../message/text.ts";
import { writeAtomically } from "../store/door.ts";
import { makePrivateDir } from "../store/files.ts";
import type { Collected, Routes } from "./routes.ts";
import { originOf, type Route } from "./routes.ts";

/**
 * The most replies, and the most bytes, that another side may send in reply to one message. An agent normally sends one
 * reply, or a few notes and then one reply.
 */
const MAX_REPLIES = 50;
const MAX_REPLY_BYTES = 32 * 1024 * 1024;

export interface Acceptance {
  /** The message that the reply answers, if we sent one of that id on this route. */
  original?: JournalEntry;
  outcome?: string;
  /** The reply is a note, so its question is still open. */
  isInterim?: boolean;
  /** Why the reply was not taken, in words for its sender. A refused reply stays on its sender's side. */
  refusal?: string;
}

function refusalOf({ replies, bytes }: Collected, size: number): string | undefined {
  if (size > MAX_FILE_BYTES) return `a reply may have ${formatBytes(MAX_MESSAGE_BYTES)}`;
  if (replies >= MAX_REPLIES) return `one message may have ${MAX_REPLIES} replies`;
  return bytes + size > MAX_REPLY_BYTES
    ? `the replies to one message may have ${formatBytes(MAX_REPLY_BYTES)}`
    : undefined;
}

/**
 * The `sent` entry of a message, if we sent the message on this route. A file that we have only received can name the
 * route too, so no other kind of entry counts.
 */
export function sentOn({ ledger }: Home, routes: Routes, route: Route, id: unknown): JournalEntry | undefined {
  if (!isMessageId(id)) return undefined;
  const isIt = (entry?: JournalEntry): boolean => entry?.id === id && originOf(entry.headers)?.key === route.key;
  const ticket = routes.tickets(route).find(({ entry }) => isIt(entry));
  return ticket?.entry ?? ledger.find(id).find(({ sent }) => isIt(sent))?.sent;
}

/**
 * Puts a collected reply into our inbox. The reply's addressee and origin come from our own records, whatever its headers
 * say. A file that answers nothing that we sent is set aside, so the other side cannot start a conversation.
 */
export function acceptReply(home: Home, routes: Routes, route: Route, id: string, file: Buffer): Acceptance {
  const { headers: given, body } = parseHeaders(new TextDecoder().decode(file));
  const original = sentOn(home, routes, route, given["in-reply-to"]);
  const replyTo = parseAddress(original?.headers["reply-to"]);
  const theirs = headersFrom(given);
  const prefix = route.machine ? `${route.machine}:` : "";
  const refusal = refusalOf(routes.collected(route, original?.id ?? ""), file.length);
  if (refusal) {
    home.report(
      `${prefix}${route.project} has sent more replies than we take, so the rest are refused and stay there.`,
    );
    return { original, refusal };
  }
  // A repeated reply counts towards the limits too. Otherwise the far side could keep us busy by sending two replies in
  // turn.
  routes.countReply(route, original?.id ?? "", file.length);
  const [replier = ""] = /#[\w-]{1,100}$/.exec(given["reply-to"] ?? "") ?? [];
  const headers: Headers = {
    ...theirs,
    from: notTheUser(prefix + (theirs.from ?? "unknown"), "script"),
    to: replyTo.session,
    "reply-to": given["reply-to"] && prefix + route.project + replier,
  };
  const project = route.home || home.userDir;
  if (!replyTo.path) {
    const spool = spoolOf(project);
    if (project === home.userDir) makePrivateDir(project);
    spool.ensure();
    const { name, bytes, mtime } = compose(headers, Buffer.from(body), newMessageId(home.clock.date()).id);
    writeAtomically(join(ensureDiscardedDir(spool), name), bytes, { mode: 0o666, mtime, sync: true });
    home.report(
      `Mail from ${prefix}${route.project} answers nothing that we sent. It is kept in ${discardedDir(spool)}.`,
    );
    return {};
  }
  accept(home, project, { id, headers, body: Buffer.from(body) });
  return { original, outcome: headers.outcome, isInterim: isNote({ headers }) };
}
