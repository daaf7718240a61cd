// `log`, `show` and `cancel`: the history, brought up to date from the inboxes.

import { join } from "node:path";
import { steadyNow } from "../delivery/clock.ts";
import { describeContent, readContent } from "../inbox/content.ts";
import { inboxOf } from "../inbox/folder.ts";
import { Tray } from "../inbox/tray.ts";
import type { Home } from "../ledger/home.ts";
import { firstWordsOf, locate, stateOf } from "../ledger/state.ts";
import { describeReason } from "../ledger/wording.ts";
import { parseHeaders } from "../message/headers.ts";
import { fileNameOf, isCalled, shortMessageId } from "../message/id.ts";
import { groupBy, oneLine } from "../message/text.ts";
import { entryOf, isQuestion } from "../post/correspondence.ts";
import type { Courier } from "../post/courier.ts";
import { FOLLOWED_MS, routeOf } from "../post/routes.ts";
import { setAside, type Teller } from "../post/set-aside.ts";
import { statOf } from "../store/door.ts";
import { Spool } from "../store/spool.ts";
import { concerns, flatten, itemsOf, type LogEntry, type LogFilter, threadsOf } from "./history.ts";
import { inspect } from "./overview.ts";

/** Whoever asks, and the project where they are. */
interface Viewer {
  home: Home;
  courier: Courier;
  self: { project: string; id?: string };
}

/** Each costs the reading of a file. */
const WORDED = 500;

const MACHINE_MS = 5000;

/** For news of what has gone to them and has not ended. Resolves to whether there was any such. */
async function askMachines(courier: Courier, items: LogEntry[]): Promise<boolean> {
  const isOpen = (item: LogEntry): boolean => item.state === "waiting" || (item.state === "stored" && isQuestion(item));
  const open = items.filter((item) => item.machine && isOpen(item) && Date.now() - item.at < FOLLOWED_MS);
  const routes = [...groupBy(open, ({ headers }) => headers.origin).values()];
  const idsOf = (some: LogEntry[]): string[] => some.map(({ id }) => id);
  await Promise.all(routes.map((some) => courier.refresh(routeOf(some[0]), idsOf(some), steadyNow() + MACHINE_MS)));
  return open.length > 0;
}

/** The journal knows neither of a dropped file that still waits, nor why a message is held. */
async function currentItems(viewer: Viewer, project = viewer.self.project, mentioning = ""): Promise<LogEntry[]> {
  const { home, courier } = viewer;
  const read = home.journal.reader(mentioning);
  const entries = read();
  let items = itemsOf(entries);
  if (await askMachines(courier, items)) items = itemsOf([...entries, ...read()]);
  const waiting = items.filter(({ state }) => state === "waiting");
  for (const item of waiting) {
    const { machine, tray, id, name } = item;
    const { state, text, failure } = machine ? courier.newsOf(id, machine) : ({} as ReturnType<Courier["newsOf"]>);
    if (machine)
      Object.assign(item, {
        state: state === "held" || state === "claimed" || state === "gone" ? state : "waiting",
        reason: failure ?? text,
      });
    const isThere = tray && statOf(join(Tray.rootOf(item.project), tray, name));
    if (tray)
      Object.assign(
        item,
        isThere
          ? { reason: "its addressee has yet to collect it" }
          : { state: "stored", reason: "collected by its addressee" },
      );
  }
  const unread = waiting.filter(({ machine, tray }) => !machine && !tray);
  for (const dir of new Set([project, ...unread.map((item) => item.project)])) {
    const unarchived = (await inspect(home, dir)).filter(({ listed, claim }) => listed ?? claim);
    const rows = new Map(unarchived.map((row) => [row.name, row]));
    for (const item of unread.filter((item) => item.project === dir)) {
      const found = rows.get(item.name) ?? locate(home, dir, item.name);
      const { state, reason } = found.state === "stored" ? stateOf({ in: "archive", replies: item.replies }) : found;
      rows.delete(item.name);
      Object.assign(item, { state, reason: reason && describeReason(reason) });
    }
    for (const { name, at, state, reason, message, claim } of rows.values()) {
      const { id = name, headers = {} } = message ?? {};
      if (claim && items.some((item) => item.delivery === claim.record.id && item.name === name)) continue;
      items.push({ id, name, project: dir, at, headers, state, reason: reason && describeReason(reason), replies: [] });
    }
  }
  return items.sort((a, b) => a.at - b.at);
}

export async function log(viewer: Viewer, filter: LogFilter): Promise<LogEntry[]> {
  const threads = threadsOf(await currentItems(viewer, filter.project), filter);
  withFirstWords(viewer.home, threads.slice(-WORDED).flatMap(flatten));
  return threads;
}

/** Returns a function that gives what has happened since its last call: an item for each event, at that event's time. */
export function events(home: Home, project: string | undefined): () => LogEntry[] {
  const read = home.journal.reader("", "end");
  return () =>
    withFirstWords(
      home,
      read()
        .flatMap((entry) => itemsOf([entry]))
        .filter((item) => concerns(item, project)),
    );
}

/** For the latest messages that have no subject of their own. */
export function withFirstWords(home: Home, items: LogEntry[]): LogEntry[] {
  for (const item of items.slice(-WORDED).filter(({ headers }) => !headers.subject || headers.outcome))
    item.gist = firstWordsOf(home, item);
  return items;
}

/** The latest message with this id or file name. One of this project goes before one of another. */
function findAmong(items: LogEntry[], { home, self: { project } }: Viewer, id: string): LogEntry {
  const matches = items.filter((item) => isCalled(item, id));
  const item = matches.findLast((item) => item.project === project) ?? matches.at(-1);
  if (item) return item;
  for (const name of [fileNameOf(id), id]) {
    const { state, path } = locate(home, project, name);
    if (path) return { id, name, project, at: statOf(path)?.mtimeMs ?? 0, headers: {}, state, replies: [] };
  }
  throw new Error(`There is no message "${oneLine(id)}". The log lists the ids.`);
}

interface Shown {
  item: LogEntry;
  /** These are absent once the file has been deleted. `body` is the text without its headers. */
  path?: string;
  text?: string;
  body?: string;
}

/** A message, and the whole exchange that it is part of. */
export async function show(viewer: Viewer, id: string, limitBytes: number): Promise<Shown & { exchange: Shown[] }> {
  const items = await currentItems(viewer);
  const found = findAmong(items, viewer, id);
  const read = (item: LogEntry): Shown => {
    const { path } = locate(viewer.home, item.project, item.name, item.delivery);
    const stats = path && statOf(path);
    if (!stats) return { item };
    const text = describeContent(readContent(path, { name: item.name, stats }, limitBytes), path);
    return { item, path, text, body: (item.headers.sender ? parseHeaders(text).body : text).trimEnd() };
  };
  const thread = threadsOf(items, {})
    .map(flatten)
    .find((messages) => messages.includes(found));
  return { ...read(found), exchange: (thread ?? [found]).map(read) };
}

/** Takes back a message that still waits. It races with a claim, and exactly one wins. */
export async function cancel(viewer: Viewer & Teller, id: string): Promise<{ item: LogEntry; isCancelled: boolean }> {
  const item = findAmong(await currentItems(viewer, undefined, id.replace(/^#|\.md$/g, "")), viewer, id);
  const spool = new Spool(inboxOf(item.project));
  if (!["waiting", "held"].includes(item.state)) return { item, isCancelled: item.state === "cancelled" };
  const unsafeReason = !item.machine && spool.unsafeReason();
  if (unsafeReason) throw new Error(`${unsafeReason}. Replace it with a real folder.`);
  // Whoever takes back their own question needs no outcome.
  const isSilent = viewer.correspondence.awaited().some((question) => question.id === item.id);
  if (item.machine) {
    const isCancelled = await viewer.courier.cancel(routeOf(item), item.id, isSilent);
    if (isCancelled)
      viewer.correspondence.record({ ...entryOf("cancelled", item.project, item), session: viewer.self.id });
    return { item: { ...item, state: isCancelled ? "cancelled" : "claimed", reason: undefined }, isCancelled };
  }
  const isCancelled = !!setAside(viewer, spool, item, "cancelled", { isSilent, by: viewer.self.id });
  const state = isCancelled ? "cancelled" : locate(viewer.home, item.project, item.name).state;
  return { item: { ...item, state, reason: undefined }, isCancelled };
}

/** As `cancel`, for an agent, which may take back only what it has sent. Resolves to what to tell it. */
export async function takeBack(viewer: Viewer & Teller, id = ""): Promise<string> {
  const { home, self, correspondence } = viewer;
  const mentions = id ? home.journal.reader(id.replace(/^#|\.md$/g, ""))() : [];
  const sent = mentions.find((entry) => entry.event === "sent" && entry.session === self.id && isCalled(entry, id));
  if (!sent) {
    const open = correspondence
      .awaited()
      .map((question) => `${shortMessageId(question.id)} (to ${question.addressee})`);
    throw new Error(`Give the id of a message that you sent. Open questions: ${oneLine(open.join(", ")) || "none"}.`);
  }
  const { item, isCancelled } = await cancel(viewer, sent.id);
  if (isCancelled) return "Taken back. It was never read.";
  throw new Error(`Too late: it is ${item.state}. To stop the work, send its reader an urgent message.`);
}
