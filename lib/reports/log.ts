// Gathers the data for `log` and `show`: the ledger's history, together with what only the inboxes know.

import { describeContent, readContent } from "../inbox/content.ts";
import { messageWord, sessionWord } from "../ledger/entry.ts";
import type { Mail } from "../ledger/fold.ts";
import { answerTo, Fold, isUnread, rootOf, threadOf } from "../ledger/fold.ts";
import type { Home } from "../ledger/home.ts";
import { firstWordsOf, locate, readWords, recogniseAll, wordsOfMail } from "../ledger/missing.ts";
import type { InboxRow } from "../ledger/standing.ts";
import { inspect } from "../ledger/standing.ts";
import { teamAround } from "../ledger/team.ts";
import { parseHeaders } from "../message/headers.ts";
import { fileNameOf, isCalled } from "../message/id.ts";
import { isQuestion } from "../message/message.ts";
import { oneLine, searchable } from "../message/text.ts";
import { askMachines, look } from "../post/following.ts";
import type { Outbox } from "../post/outbox.ts";
import { statOf } from "../store/door.ts";
import { ifReadable } from "../store/files.ts";
import type { LogEntry, LogFilter } from "./history.ts";
import { concerns, threadsOf } from "./history.ts";

/** The first words are looked up for this many of the latest messages, since each costs the reading of a file. */
const WORDED = 500;
/** Once an exchange has this many messages, we look for no further threads that it led to. */
const MAX_EXCHANGE = 200;

export interface Shown {
  item: LogEntry;
  /**
   * The path and text of the message, which are absent if its words are not kept. `body` is the text without its
   * headers.
   */
  path?: string;
  text?: string;
  body?: string;
}

/** The journal does not know of a dropped file until it is stored, so this makes a message of such a file's row. */
export function mailOfRow(project: string, { name, at, state, reason, message }: InboxRow): Mail {
  return { id: message?.id ?? name, name, project, at, headers: message?.headers ?? {}, state, reason, replies: [] };
}

/** The messages of a fold with their true states, and the dropped files that wait in their projects or in these. */
export async function currentMail(outbox: Outbox, read: () => Fold, projects: string[]): Promise<Mail[]> {
  for (const project of projects) recogniseAll(outbox.home, project);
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

/** Whether a message has this text in its subject or its words. With no text, every message counts. */
function mentions(home: Home, mail: Mail, text = ""): boolean {
  const has = (words = ""): boolean => searchable(words).includes(searchable(text));
  return has(mail.headers.subject) || has(ifReadable(() => wordsOfMail(home, mail)));
}

/**
 * Returns the threads that pass the filter, oldest first. `most` limits the history to that many of the journal's
 * latest entries.
 */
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
  }).filter((thread) => threadOf(thread).some((mail) => mentions(outbox.home, mail, filter.grep)));
  withFirstWords(outbox.home, threads.slice(-WORDED).flatMap(threadOf));
  return threads;
}

/** Returns a function that gives what has happened since its last call: an item for each event, at that event's time. */
export function events(home: Home, { project, grep }: LogFilter): () => LogEntry[] {
  const read = home.ledger.journal.followAll();
  return () => {
    const items = read().flatMap((entry) => [...new Fold([entry]).mails]);
    return withFirstWords(
      home,
      items.filter((item) => concerns(item, project) && mentions(home, item, grep)),
    );
  };
}

/**
 * The messages with this id or file name, each with its thread. The likeliest comes first, which is the latest one of this
 * project. A dropped file's name can be used again, so it may be followed by a tilde and the end of its delivery id.
 */
export async function findMail(outbox: Outbox, given: string): Promise<[Mail, ...Mail[]]> {
  const { home, self } = outbox;
  const { project } = self;
  const [, called = given, deliveryEnd] = /^(.+)~(\d{4})$/.exec(given) ?? [];
  const read = (): Fold =>
    home.ledger.foldThreads(home.ledger.journal.find(messageWord(called.replace(/^#/, ""))), "all");
  const [mail, ...others] = (await currentMail(outbox, read, [project]))
    .filter((each) => isCalled(each, called) && (!deliveryEnd || each.stored?.delivery?.endsWith(deliveryEnd)))
    .reverse()
    .sort((a, b) => Number(b.project === project) - Number(a.project === project));
  if (mail) return [mail, ...others];
  // Another side may have read the file, or the journal may have been pruned.
  for (const name of [fileNameOf(given), given]) {
    const place = locate(project, name);
    const state = place?.in === "archive" ? "stored" : "discarded";
    if (place) return [mailOfRow(project, { name, at: statOf(place.path)?.mtimeMs ?? 0, state })];
  }
  throw new Error(`There is no message "${oneLine(given)}". The log lists the ids.`);
}

export function shownOf(home: Home, item: Mail, limitBytes: number): Shown {
  const words = readWords(home, item, (file) => {
    const { path } = locate(item.project, item.name, item.stored?.delivery) ?? file;
    const text = describeContent(readContent(file.path, file, limitBytes), path);
    return { path, text, body: (item.headers.sender ? parseHeaders(text).body : text).trimEnd() };
  });
  return { item, ...words };
}

/** The threads that a worker began between storing a task and ending it, such as its questions to the person. */
function begunDuring({ ledger }: Home, task: Mail): Mail[] {
  const { session, at = 0, claimedAt = at } = task.stored ?? {};
  if (!session || !isQuestion(task)) return [];
  const until = answerTo(task)?.at ?? Infinity;
  const sent = ledger.journal
    .find(sessionWord(session))
    .filter((entry) => entry.event === "sent" && entry.session === session && !entry.headers["in-reply-to"])
    .filter((entry) => entry.at >= claimedAt && entry.at <= until);
  return [...ledger.foldThreads(sent.slice(0, MAX_EXCHANGE), "all").mails];
}

/** A message's thread, with the threads that its tasks led to, in order of time. */
export function exchangeOf(home: Home, mail: Mail): Mail[] {
  const keyOf = ({ project, name, at }: Mail): string => `${project} ${name} ${at}`;
  const all = new Map(threadOf(rootOf(mail)).map((each) => [keyOf(each), each]));
  for (const task of all.values()) {
    for (const each of all.size < MAX_EXCHANGE ? begunDuring(home, task) : [])
      if (!all.has(keyOf(each))) all.set(keyOf(each), each);
  }
  return [...all.values()].sort((a, b) => a.at - b.at);
}

/** A message, the whole exchange that it is part of, and the other messages that have the same name. */
export async function show(
  outbox: Outbox,
  id: string,
  limitBytes: number,
): Promise<Shown & { exchange: Shown[]; others: Mail[] }> {
  const { home } = outbox;
  const [found, ...others] = await findMail(outbox, id);
  const mails = exchangeOf(home, found);
  await look(
    outbox,
    mails.filter((mail) => rootOf(mail) !== rootOf(found)),
  );
  const exchange = mails.map((mail) => shownOf(home, mail, limitBytes));
  const shown = exchange.find(({ item }) => item === found) ?? { item: found };
  return { ...shown, exchange, others: withFirstWords(home, others) };
}
