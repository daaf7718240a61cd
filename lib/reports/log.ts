// `log` and `show`: the ledger's history, together with what only the inboxes know.

import { describeContent, readContent } from "../inbox/content.ts";
import { messageWord } from "../ledger/entry.ts";
import type { Mail } from "../ledger/fold.ts";
import { Fold, isUnread, rootOf, threadOf } from "../ledger/fold.ts";
import type { Home } from "../ledger/home.ts";
import { firstWordsOf, locate, wordsFileOf } from "../ledger/missing.ts";
import type { InboxRow } from "../ledger/standing.ts";
import { inspect } from "../ledger/standing.ts";
import { teamAround } from "../ledger/team.ts";
import { parseHeaders } from "../message/headers.ts";
import { fileNameOf, isCalled } from "../message/id.ts";
import { oneLine } from "../message/text.ts";
import { askMachines, look } from "../post/following.ts";
import type { Outbox } from "../post/outbox.ts";
import { statOf } from "../store/door.ts";
import type { LogEntry, LogFilter } from "./history.ts";
import { concerns, threadsOf } from "./history.ts";

/** The first words are looked up for this many of the latest messages, since each costs the reading of a file. */
const WORDED = 500;

export interface Shown {
  item: LogEntry;
  /** These are absent if the words are not kept. `body` is the text without its headers. */
  path?: string;
  text?: string;
  body?: string;
}

/** The journal does not know of a dropped file until it is stored, so this makes a message of such a file's row. */
function mailOfRow(project: string, { name, at, state, reason, message }: InboxRow): Mail {
  return { id: message?.id ?? name, name, project, at, headers: message?.headers ?? {}, state, reason, replies: [] };
}

/** The messages of a fold with their true states, and the dropped files that wait in their projects or in these. */
export async function currentMail(outbox: Outbox, read: () => Fold, projects: string[]): Promise<Mail[]> {
  const first = read();
  const mails = [...((await askMachines(outbox, first.mails)) ? read() : first).mails];
  await look(outbox, mails);
  const unread = mails.filter((mail) => isUnread(mail) && !mail.sent?.machine && !mail.sent?.tray);
  for (const project of new Set([...projects, ...unread.map((mail) => mail.project)])) {
    const isKnown = ({ name, claim, listed }: InboxRow): boolean =>
      listed
        ? listed.fate !== "unknown"
        : !claim ||
          !!outbox.home.ledger.sentCopy(project, name) ||
          mails.some(({ stored }) => stored?.delivery === claim.record.id && stored.name === name);
    const rows = await inspect(outbox.home, project);
    mails.push(...rows.filter((row) => !isKnown(row)).map((row) => mailOfRow(project, row)));
  }
  return mails.sort((a, b) => a.at - b.at);
}

/** Looks up the first words of the latest messages that have no subject of their own. */
export function withFirstWords(home: Home, items: LogEntry[]): LogEntry[] {
  for (const item of items.slice(-WORDED).filter(({ headers }) => !headers.subject || headers.outcome))
    item.gist ??= firstWordsOf(home, item);
  return items;
}

/** `most` limits the history to that many of the journal's latest entries. */
export async function log(outbox: Outbox, filter: LogFilter & { most?: number }): Promise<LogEntry[]> {
  const { ledger } = outbox.home;
  const { since = 0, most, project = outbox.self.project } = filter;
  const read = (): Fold => {
    const entries = ledger.journal.since(since, most);
    return since || most ? ledger.foldThreads(entries, "earlier") : new Fold(entries);
  };
  const threads = threadsOf(await currentMail(outbox, read, [project]), {
    ...filter,
    pool: teamAround(outbox.home, project)?.pool,
  });
  withFirstWords(outbox.home, threads.slice(-WORDED).flatMap(threadOf));
  return threads;
}

/** Returns a function that gives what has happened since its last call: an item for each event, at that event's time. */
export function events(home: Home, project: string | undefined): () => LogEntry[] {
  const read = home.ledger.journal.followAll();
  return () => {
    const items = read().flatMap((entry) => [...new Fold([entry]).mails]);
    return withFirstWords(
      home,
      items.filter((item) => concerns(item, project)),
    );
  };
}

/** The latest message with this id or file name, with its thread. One of this project goes before one of another. */
export async function findMail(outbox: Outbox, called: string): Promise<Mail> {
  const { home, self } = outbox;
  const { project } = self;
  const read = (): Fold =>
    home.ledger.foldThreads(home.ledger.journal.find(messageWord(called.replace(/^#/, ""))), "all");
  const matches = (await currentMail(outbox, read, [project])).filter((mail) => isCalled(mail, called));
  const mail = matches.findLast((each) => each.project === project) ?? matches.at(-1);
  if (mail) return mail;
  // Another side may have read the file, or the journal may have been pruned.
  for (const name of [fileNameOf(called), called]) {
    const place = locate(project, name);
    const state = place?.in === "archive" ? "stored" : "discarded";
    if (place) return mailOfRow(project, { name, at: statOf(place.path)?.mtimeMs ?? 0, state });
  }
  throw new Error(`There is no message "${oneLine(called)}". The log lists the ids.`);
}

export function shownOf(home: Home, item: Mail, limitBytes: number): Shown {
  const file = wordsFileOf(home, item);
  if (!file) return { item };
  const { path } = locate(item.project, item.name, item.stored?.delivery) ?? file;
  const text = describeContent(readContent(file.path, file, limitBytes), path);
  return { item, path, text, body: (item.headers.sender ? parseHeaders(text).body : text).trimEnd() };
}

/** A message, and the whole exchange that it is part of. */
export async function show(outbox: Outbox, id: string, limitBytes: number): Promise<Shown & { exchange: Shown[] }> {
  const found = await findMail(outbox, id);
  const exchange = threadOf(rootOf(found)).map((mail) => shownOf(outbox.home, mail, limitBytes));
  return { ...(exchange.find(({ item }) => item === found) ?? { item: found }), exchange };
}
