// Brings a reply that has been collected from a tray into our own inbox.

import { parseAddress } from "../../message/address.ts";
import { type Headers, parseHeaders } from "../../message/headers.ts";
import { fileNameOf } from "../../message/id.ts";
import { notTheUser } from "../../message/names.ts";
import { discard, discardedDir } from "../../sources/inbox/archive.ts";
import { inboxOf } from "../../sources/inbox/folder.ts";
import { writeMessage } from "../../sources/inbox/post.ts";
import { acceptOnce, isMessageId, MAX_FILE_BYTES } from "../../sources/inbox/tray.ts";
import { ensureFolder } from "../../store/door.ts";
import { makePrivateDir } from "../../store/files.ts";
import type { JournalEntry } from "../../store/journal.ts";
import { Spool } from "../../store/spool.ts";
import type { Home } from "../home.ts";
import { type Correspondence, entryOf } from "../talking/correspondence.ts";
import { originOf, type Route } from "./routes.ts";
import { headersFrom } from "./untrusted.ts";

export interface Collector {
  home: Home;
  correspondence: Correspondence;
  report(problem: string): void;
}

/** The last that we know of a message, if we sent it on this route. */
export function sentOn({ routes, journal }: Home, route: Route, id: unknown): JournalEntry | undefined {
  if (!isMessageId(id)) return undefined;
  const isIt = (entry: JournalEntry): boolean => entry.id === id && originOf(entry.headers)?.key === route.key;
  const ticket = routes.tickets(route).find(({ entry }) => isIt(entry));
  return ticket?.entry ?? journal.findLast(id, isIt);
}

/**
 * Whom it is for and where it came from are what we know, whatever it says, and it cannot start a conversation.
 * Returns what it answers, and its outcome if it is one.
 */
export function acceptReply(
  { home, correspondence, report }: Collector,
  route: Route,
  id: string,
  file: Buffer,
): { original?: JournalEntry; outcome?: string } {
  if (file.length > MAX_FILE_BYTES) throw new Error("a reply is over the size limit");
  const { headers: given, body } = parseHeaders(new TextDecoder().decode(file));
  const original = sentOn(home, route, given["in-reply-to"]);
  const replyTo = parseAddress(original?.headers["reply-to"]);
  const [theirs, prefix] = [headersFrom(given), route.machine ? `${route.machine}:` : ""];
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
    spool.ensureArchive();
    ensureFolder(discardedDir(spool));
    writeMessage(discardedDir(spool), headers, Buffer.from(body));
    report(`Mail from ${prefix}${route.project} answers nothing that we sent. It is kept in ${discardedDir(spool)}.`);
    return {};
  }
  const record = (event: JournalEntry["event"]): void =>
    correspondence.record(entryOf(event, project, { id, name, headers }));
  acceptOnce(project, id, headers, Buffer.from(body), () => record("sent"));
  if (home.scripts.takerOf(headers) === "nobody" && discard(spool, name)) record("discarded");
  return { original, outcome: headers.outcome };
}
