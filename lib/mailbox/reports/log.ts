// `log`, `show` and `cancel`: the history, brought up to date from the inboxes.
import { fileNameOf } from "../../message/id.ts";
import { oneLine } from "../../message/text.ts";
import { describeContent, readContent } from "../../sources/content.ts";
import { inboxOf } from "../../sources/inbox/folder.ts";
import { statOf } from "../../store/files.ts";
import { Spool } from "../../store/spool.ts";
import type { Home } from "../home.ts";
import { setAside, type Teller } from "../receiving/set-aside.ts";
import { describeReason } from "../wording.ts";
import { concerns, itemsOf, type LogEntry, type LogFilter, threadsOf } from "./history.ts";
import { inspect } from "./overview.ts";
import { locate, stateOf } from "./state.ts";

/** Whoever asks, and the project where they are. */
interface Viewer {
  home: Home;
  self: { project: string };
}

/** The journal knows neither of a dropped file that still waits, nor why a message is held. */
async function currentItems({ home, self }: Viewer, project = self.project, mentioning = ""): Promise<LogEntry[]> {
  const items = itemsOf(home.journal.reader(mentioning)());
  const unread = items.filter(({ state }) => state === "waiting");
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
  return threadsOf(await currentItems(viewer, filter.project), filter);
}

/** Returns a function that gives what has happened since its last call: an item for each event, at that event's time. */
export function events({ journal }: Home, project: string | undefined): () => LogEntry[] {
  const read = journal.reader("", "end");
  return () =>
    read()
      .flatMap((entry) => itemsOf([entry]))
      .filter((item) => concerns(item, project));
}

/** The latest message with this id or file name. One of this project goes before one of another. */
async function find(viewer: Viewer, id: string): Promise<LogEntry> {
  const { project } = viewer.self;
  const matches = (await currentItems(viewer, project, id.replace(/\.md$/, ""))).filter(
    (item) => item.id === id || item.name === id,
  );
  const item = matches.findLast((item) => item.project === project) ?? matches.at(-1);
  if (item) return item;
  for (const name of [fileNameOf(id), id]) {
    const { state, path } = locate(viewer.home, project, name);
    if (path) return { id, name, project, at: statOf(path)?.mtimeMs ?? 0, headers: {}, state, replies: [] };
  }
  throw new Error(`There is no message "${oneLine(id)}". The log lists the ids.`);
}

/** `text` is absent once the file has been deleted. */
export async function show(
  viewer: Viewer,
  id: string,
  limitBytes: number,
): Promise<{ item: LogEntry; path?: string; text?: string }> {
  const item = await find(viewer, id);
  const { path } = locate(viewer.home, item.project, item.name, item.delivery);
  const stats = path && statOf(path);
  if (!stats) return { item };
  return { item, path, text: describeContent(readContent(path, { name: item.name, stats }, limitBytes), path) };
}

/** Takes back a message that still waits. It races with a claim, and exactly one wins. */
export async function cancel(viewer: Viewer & Teller, id: string): Promise<{ item: LogEntry; isCancelled: boolean }> {
  const item = await find(viewer, id);
  const spool = new Spool(inboxOf(item.project));
  if (!["waiting", "held"].includes(item.state)) return { item, isCancelled: item.state === "cancelled" };
  const unsafeReason = spool.unsafeReason();
  if (unsafeReason) throw new Error(`${unsafeReason}. Replace it with a real folder.`);
  if (setAside(viewer, spool, item, "cancelled"))
    return { item: { ...item, state: "cancelled", reason: undefined }, isCancelled: true };
  return {
    item: { ...item, state: locate(viewer.home, item.project, item.name).state, reason: undefined },
    isCancelled: false,
  };
}
