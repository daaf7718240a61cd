// Brings a reply that has been collected from a tray into our own inbox.

import { discard, discardedDir, ensureDiscardedDir } from "../inbox/archive.ts";
import { inboxOf } from "../inbox/folder.ts";
import { writeMessage } from "../inbox/post.ts";
import { acceptOnce, isMessageId, MAX_FILE_BYTES } from "../inbox/tray.ts";
import type { Home } from "../ledger/home.ts";
import type { JournalEntry } from "../ledger/journal.ts";
import { headersFrom } from "../ledger/untrusted.ts";
import { parseAddress } from "../message/address.ts";
import { type Headers, parseHeaders } from "../message/headers.ts";
import { fileNameOf } from "../message/id.ts";
import { MAX_MESSAGE_BYTES } from "../message/message.ts";
import { notTheUser } from "../message/names.ts";
import { formatBytes } from "../message/text.ts";
import { ensureFolder } from "../store/door.ts";
import { makePrivateDir } from "../store/files.ts";
import { Spool } from "../store/spool.ts";
import { type Correspondence, entryOf } from "./correspondence.ts";
import type { Collected } from "./routes.ts";
import { originOf, type Route } from "./routes.ts";

export interface Collector {
  home: Home;
  correspondence: Correspondence;
  report(problem: string): void;
}

/** Another side may send this much in reply to one message. An agent sends one reply, or a few notes and then one. */
const MAX_REPLIES = 50;
const MAX_REPLY_BYTES = 32 * 1024 * 1024;

export interface Acceptance {
  /** The message that the reply answers, if we sent one of that id on this route. */
  original?: JournalEntry;
  outcome?: string;
  /** Why the reply was not taken, in words for its sender. The reply is then still theirs to keep. */
  refusal?: string;
}

function refusalOf({ replies, bytes }: Collected, size: number): string | undefined {
  if (size > MAX_FILE_BYTES) return `a reply may have ${formatBytes(MAX_MESSAGE_BYTES)}`;
  if (replies >= MAX_REPLIES) return `one message may have ${MAX_REPLIES} replies`;
  return bytes + size > MAX_REPLY_BYTES
    ? `the replies to one message may have ${formatBytes(MAX_REPLY_BYTES)}`
    : undefined;
}

/** The last that we know of a message, if we sent it on this route. */
export function sentOn({ routes, journal }: Home, route: Route, id: unknown): JournalEntry | undefined {
  if (!isMessageId(id)) return undefined;
  const isIt = (entry: JournalEntry): boolean => entry.id === id && originOf(entry.headers)?.key === route.key;
  const ticket = routes.tickets(route).find(({ entry }) => isIt(entry));
  // A file that we have only received can name this route too.
  const wasSent = (): boolean => !!journal.findLast(id, (entry) => isIt(entry) && entry.event === "sent");
  return ticket?.entry ?? (wasSent() ? journal.findLast(id, isIt) : undefined);
}

/** Whom a reply is for and where it came from are what we know, whatever it says. It cannot start a conversation. */
export function acceptReply(
  { home, correspondence, report }: Collector,
  route: Route,
  id: string,
  file: Buffer,
): Acceptance {
  const { headers: given, body } = parseHeaders(new TextDecoder().decode(file));
  const original = sentOn(home, route, given["in-reply-to"]);
  const replyTo = parseAddress(original?.headers["reply-to"]);
  const [theirs, prefix] = [headersFrom(given), route.machine ? `${route.machine}:` : ""];
  const refusal = refusalOf(home.routes.collected(route, original?.id ?? ""), file.length);
  if (refusal) {
    report(`${prefix}${route.project} has sent more replies than we take, so the rest are refused and stay there.`);
    return { original, refusal };
  }
  // A repeat counts too, or the far side could keep us busy with two replies in turn.
  home.routes.countReply(route, original?.id ?? "", file.length);
  const [replier = ""] = /#[\w-]{1,100}$/.exec(given["reply-to"] ?? "") ?? [];
  const headers: Headers = {
    ...theirs,
    from: notTheUser(prefix + (theirs.from ?? "unknown"), "script"),
    to: replyTo.session,
    "reply-to": given["reply-to"] && prefix + route.project + replier,
  };
  const [name, project] = [fileNameOf(id), route.home || home.userDir];
  const spool = new Spool(inboxOf(project));
  if (project === home.userDir) makePrivateDir(project);
  if (!replyTo.path) {
    ensureFolder(spool.dir);
    writeMessage(ensureDiscardedDir(spool), headers, Buffer.from(body));
    report(`Mail from ${prefix}${route.project} answers nothing that we sent. It is kept in ${discardedDir(spool)}.`);
    return {};
  }
  const record = (event: JournalEntry["event"]): void =>
    correspondence.record(entryOf(event, project, { id, name, headers }));
  acceptOnce(project, id, headers, Buffer.from(body), () => record("sent"));
  if (home.scripts.takerOf(headers) === "nobody" && discard(spool, name)) record("discarded");
  return { original, outcome: headers.outcome };
}
