// What became of each message, as the journal tells it.

import { basename, join, sep } from "node:path";
import type { JournalEntry } from "../ledger/journal.ts";
import { type State, stateOf } from "../ledger/state.ts";
import { parseAddress, sessionPart } from "../message/address.ts";
import type { Headers } from "../message/headers.ts";
import { shortMessageId } from "../message/id.ts";
import { notTheUser, scriptDeadline, USER } from "../message/names.ts";
import { dateOf, durationOf, factLine, formatAge } from "../message/text.ts";
import { isQuestion, keyOf } from "../post/correspondence.ts";
import { stateDir } from "../store/settings.ts";

export interface LogEntry {
  id: string;
  name: string;
  project: string;
  at: number;
  headers: Headers;
  /** Who stored it, or is expected to. */
  reader?: string;
  delivery?: string;
  machine?: string;
  tray?: string;
  state: State;
  /** Why it is waiting or held. */
  reason?: string;
  /** Its first words, where they have been looked up. */
  gist?: string;
  replies: LogEntry[];
}

export interface LogFilter {
  /** Only what was sent to or from this project. */
  project?: string;
  since?: number;
  unanswered?: boolean;
}

/** How the path of the person's own folder ends, on this machine or another. */
const USER_DIR_ENDING = join(stateDir(sep), USER);

/** One item for each message, oldest first. Each reply is also among the `replies` of what it answers. */
export function itemsOf(entries: JournalEntry[]): LogEntry[] {
  const items: LogEntry[] = [];
  const unread = new Map<string, LogEntry>();
  const byKey = new Map<string, LogEntry>();
  const byId = new Map<string, LogEntry>();
  // A prune can leave a few out of order.
  for (const entry of entries.toSorted((a, b) => a.at - b.at)) {
    const { event, id, name, project, at, headers, delivery } = entry;
    if (event === "stored" && byKey.has(keyOf(entry))) continue;
    const place = `${project}\n${id}`;
    let item = unread.get(place);
    if (!item) {
      const original = byKey.get(entry.answers ?? "") ?? byId.get(headers["in-reply-to"] ?? "");
      const reader = entry.reader ?? original?.headers.from;
      item = {
        id,
        name,
        project,
        at,
        headers,
        reader,
        machine: entry.machine,
        tray: entry.tray,
        state: "waiting",
        replies: [],
      };
      items.push(item);
      original?.replies.push(item);
      byId.set(id, item);
    }
    if (event === "sent") unread.set(place, item);
    else unread.delete(place);
    if (event !== "sent")
      item.state = stateOf(event === "stored" ? { in: "archive" } : { in: "discarded", as: event }).state;
    if (entry.refusal) item.reason = `its addressee refused it, because ${entry.refusal}`;
    if (event !== "stored") continue;
    Object.assign(item, { name, delivery, reader: entry.reader ?? basename(project) });
    byKey.set(keyOf(entry), item);
  }
  for (const item of items.filter(({ state }) => state === "stored"))
    item.state = stateOf({ in: "archive", replies: item.replies }).state;
  return items;
}

/** Whether it was sent to or from the project. With none, every message counts. */
export function concerns(item: LogEntry, project: string | undefined): boolean {
  return !project || item.project === project || parseAddress(item.headers["reply-to"]).path === project;
}

/** The messages that answer no other, each with its replies. */
export function threadsOf(items: LogEntry[], { project, since = 0, unanswered }: LogFilter): LogEntry[] {
  const replies = new Set(items.flatMap((item) => item.replies));
  const isOpen = (item: LogEntry): boolean =>
    isQuestion(item) && !["answered", "cancelled", "replaced", "expired"].includes(item.state);
  return items.filter((item) => {
    const thread = replies.has(item) ? [] : flatten(item);
    return (
      thread.some((each) => concerns(each, project)) &&
      thread.some(({ at }) => at >= since) &&
      (!unanswered || thread.some(isOpen))
    );
  });
}

/** A message and everything that followed from it, in order of time. */
export function flatten(item: LogEntry): LogEntry[] {
  const all = [item];
  for (const { replies } of all) all.push(...replies);
  return all.sort((a, b) => a.at - b.at);
}

function partiesOf({ headers, reader, project, name }: LogEntry): { from: string; to: string } {
  const to = sessionPart(headers.to ?? "");
  const receiver = scriptDeadline(to) ? "a script" : (reader ?? (to || basename(project)));
  return {
    from: headers.from ?? notTheUser(name, "file"),
    to: project.endsWith(USER_DIR_ENDING) ? receiver : notTheUser(receiver, "agent"),
  };
}

/** Who said what to whom. */
export function summaryOf(item: LogEntry): { who: string; what?: string } {
  const { from, to } = partiesOf(item);
  const { outcome, subject } = item.headers;
  return {
    who: `${from} ${isQuestion(item) ? "asks" : "→"} ${to}`,
    what: outcome ? factLine(`outcome: ${outcome}`, item.gist) : (subject ?? item.gist),
  };
}

export function describeItem(item: LogEntry): string {
  const { id, at, state, reason } = item;
  const { who, what } = summaryOf(item);
  return factLine(`${formatAge(at)} ago`, who, what, reason ? `${state}: ${reason}` : state, shortMessageId(id));
}

/** In place of the text of a message that has no file here. */
export function describeMissing({ machine, tray }: LogEntry): string {
  if (machine) return `Its text is on ${machine}.`;
  return tray ? "Its text is with its addressee." : "Its file has been deleted.";
}

export function describeThreads(threads: LogEntry[]): string {
  const lines = threads.flatMap((thread) =>
    flatten(thread).map((item) => `${item === thread ? "" : "  ↳ "}${describeItem(item)}`),
  );
  return lines.join("\n") || "No mail matches.";
}

export function jsonOfItem(item: LogEntry): object {
  const { id, name, project, at, headers, state, reason, replies } = item;
  const { subject, outcome, "in-reply-to": inReplyTo } = headers;
  const about = { subject, question: isQuestion(item), inReplyTo, outcome };
  return {
    id,
    name,
    project,
    at: new Date(at),
    ...partiesOf(item),
    ...about,
    state,
    reason,
    replies: replies.map(jsonOfItem),
  };
}

/** The time that `15m` or a date stands for. */
export function sinceOf(text: string): number | undefined {
  const ago = durationOf(text);
  return ago === undefined ? dateOf(text) : Date.now() - ago;
}
