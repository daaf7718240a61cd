// `log`, `show` and `cancel`: the history, brought up to date from the inboxes.
import { fileNameOf } from "../../message/id.ts";
import { oneLine } from "../../message/text.ts";
import { describeContent, readContent } from "../../sources/content.ts";
import { inboxOf } from "../../sources/inbox/folder.ts";
import { statOf } from "../../store/files.ts";
import { Spool } from "../../store/spool.ts";
import type { Mailbox } from "../mailbox.ts";
import { setAside } from "../receiving/housekeeping.ts";
import { concerns, endingOf, itemsOf, type LogEntry, type LogFilter, threadsOf, whereIs } from "./history.ts";
import { inspect } from "./overview.ts";

/** More than this would bury a conversation. */
export const SHOWN_BYTES = 64 * 1024;

/** The journal knows neither of a dropped file that still waits, nor why a message is held. */
async function currentItems(mailbox: Mailbox, project: string | undefined, mentioning = ""): Promise<LogEntry[]> {
  const items = itemsOf(mailbox.journal.reader(mentioning)());
  const unread = items.filter(({ state }) => state === "waiting");
  for (const dir of new Set([project ?? mailbox.host.identity().project, ...unread.map((item) => item.project)])) {
    const rows = new Map(
      (await inspect(mailbox, dir)).filter(({ state }) => state !== "read").map((row) => [row.name, row]),
    );
    for (const item of unread.filter((item) => item.project === dir)) {
      const row = rows.get(item.name);
      rows.delete(item.name);
      const state = row ? (row.state === "held" ? "held" : "waiting") : whereIs(dir, item.name).state;
      Object.assign(item, { state: (state === "stored" && endingOf(item)) || state, reason: row?.reason });
    }
    for (const { name, at, state, reason, mail } of rows.values()) {
      const { id = name, headers = {} } = mail?.message ?? {};
      items.push({
        id,
        name,
        project: dir,
        at,
        headers,
        state: state === "held" ? state : "waiting",
        reason,
        replies: [],
      });
    }
  }
  return items.sort((a, b) => a.at - b.at);
}

export async function log(mailbox: Mailbox, filter: LogFilter): Promise<LogEntry[]> {
  return threadsOf(await currentItems(mailbox, filter.project), filter);
}

/** Returns a function that gives what has happened since its last call: an item for each event, at that event's time. */
export function events({ journal }: Mailbox, project: string | undefined): () => LogEntry[] {
  const read = journal.reader("", "end");
  return () =>
    read()
      .flatMap((entry) => itemsOf([entry]))
      .filter((item) => concerns(item, project));
}

/** The latest message with this id or file name. One of this project goes before one of another. */
async function find(mailbox: Mailbox, id: string): Promise<LogEntry> {
  const { project } = mailbox.host.identity();
  const matches = (await currentItems(mailbox, project, id.replace(/\.md$/, ""))).filter(
    (item) => item.id === id || item.name === id,
  );
  const item = matches.findLast((item) => item.project === project) ?? matches.at(-1);
  if (item) return item;
  for (const name of [fileNameOf(id), id]) {
    const { state, path } = whereIs(project, name);
    if (path) return { id, name, project, at: statOf(path)?.mtimeMs ?? 0, headers: {}, state, replies: [] };
  }
  throw new Error(`There is no message "${oneLine(id)}". The log lists the ids.`);
}

/** `text` is absent once the file has been deleted. */
export async function show(
  mailbox: Mailbox,
  id: string,
  limitBytes: number,
): Promise<{ item: LogEntry; path?: string; text?: string }> {
  const item = await find(mailbox, id);
  const { path } = whereIs(item.project, item.name, item.delivery);
  const stats = path && statOf(path);
  if (!stats) return { item };
  return { item, path, text: describeContent(readContent(path, { name: item.name, stats }, limitBytes), path) };
}

/** Takes back a message that still waits. It races with a claim, and exactly one wins. */
export async function cancel(mailbox: Mailbox, id: string): Promise<{ item: LogEntry; isCancelled: boolean }> {
  const item = await find(mailbox, id);
  const spool = new Spool(inboxOf(item.project));
  if (!["waiting", "held"].includes(item.state)) return { item, isCancelled: item.state === "cancelled" };
  const unsafeReason = spool.unsafeReason();
  if (unsafeReason) throw new Error(`${unsafeReason}. Replace it with a real folder.`);
  if (setAside(mailbox, spool, item, "cancelled"))
    return { item: { ...item, state: "cancelled", reason: undefined }, isCancelled: true };
  return { item: { ...item, state: whereIs(item.project, item.name).state, reason: undefined }, isCancelled: false };
}
