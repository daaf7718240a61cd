// What became of each message: the journal, read as a history, and the disk for where a message is now.
import { basename, join } from "node:path";
import type { Headers } from "../../message/headers.ts";
import { scriptDeadline, sessionPart } from "../../message/names.ts";
import { durationOf, factLine, formatAge } from "../../message/text.ts";
import { discardedDir } from "../../sources/inbox/archive.ts";
import { inboxOf } from "../../sources/inbox/folder.ts";
import { statOf } from "../../store/files.ts";
import type { JournalEntry } from "../../store/journal.ts";
import { Spool } from "../../store/spool.ts";
import { fileReceipt } from "../../transcripts/receipt.ts";
import { isQuestion, keyOf } from "../talking/correspondence.ts";

export type State =
  | "waiting"
  | "held"
  | "claimed"
  | "stored"
  | "answered"
  | "finished"
  | "failed"
  | "cancelled"
  | "replaced"
  | "discarded"
  | "gone";

export interface LogEntry {
  id: string;
  name: string;
  project: string;
  at: number;
  headers: Headers;
  /** Who stored it, or is expected to. */
  reader?: string;
  delivery?: string;
  state: State;
  /** Why it is waiting or held. */
  reason?: string;
  replies: LogEntry[];
}

export interface LogFilter {
  /** Only what was sent to or from this project. */
  project?: string;
  since?: number;
  unanswered?: boolean;
}

/** Where a message is now, going by the disk alone. */
export function whereIs(project: string, name: string, delivery = ""): { state: State; path?: string } {
  const spool = new Spool(inboxOf(project));
  if (spool.unsafeReason() || name !== basename(name)) return { state: "gone" };
  const at = (state: State, ...paths: string[]): { state: State; path: string } | undefined => {
    const path = paths.find(statOf);
    return path ? { state, path } : undefined;
  };
  const claimed = (): { state: State; path: string } | undefined => {
    const claim = spool
      .claims()
      .find(({ names, record }) => names.includes(name) && (!delivery || record.id === delivery));
    try {
      return claim && at(fileReceipt(claim.record)(false) === "found" ? "stored" : "claimed", join(claim.dir, name));
    } catch {
      return claim && at("claimed", join(claim.dir, name));
    }
  };
  // In the order of a message's life, so that one which moves on meanwhile is still found.
  return (
    (delivery ? undefined : at("waiting", join(spool.dir, name))) ??
    claimed() ??
    at("stored", ...spool.archivedPaths(name, delivery)) ??
    at("discarded", join(discardedDir(spool), name)) ?? { state: "gone" }
  );
}

/** One item for each message, oldest first. Each reply is also among the `replies` of what it answers. */
export function itemsOf(entries: JournalEntry[]): LogEntry[] {
  const items: LogEntry[] = [];
  const unread = new Map<string, LogEntry>();
  const byKey = new Map<string, LogEntry>();
  const byId = new Map<string, LogEntry>();
  for (const entry of entries) {
    const { event, id, name, project, at, headers, delivery } = entry;
    if (event === "stored" && byKey.has(keyOf(entry))) continue;
    const place = `${project}\n${id}`;
    let item = unread.get(place);
    if (!item) {
      const original = byKey.get(entry.answers ?? "") ?? byId.get(headers["in-reply-to"] ?? "");
      const reader = entry.reader ?? original?.headers.from;
      item = { id, name, project, at, headers, reader, state: "waiting", replies: [] };
      items.push(item);
      original?.replies.push(item);
      byId.set(id, item);
    }
    if (event === "sent") unread.set(place, item);
    else unread.delete(place);
    if (event !== "sent") item.state = event;
    if (event !== "stored") continue;
    Object.assign(item, { name, delivery, reader: entry.reader ?? basename(project) });
    byKey.set(keyOf(entry), item);
  }
  for (const item of items.filter(({ state }) => state === "stored")) item.state = endingOf(item) ?? item.state;
  return items;
}

export function endingOf({ replies }: LogEntry): State | undefined {
  if (replies.some(({ headers }) => !headers.outcome)) return "answered";
  const outcome = replies.at(-1)?.headers.outcome;
  return outcome === "finished" || outcome === "failed" ? outcome : undefined;
}

/** Whether it was sent to or from the project. With none, every message counts. */
export function concerns(item: LogEntry, project: string | undefined): boolean {
  return !project || item.project === project || !!item.headers["reply-to"]?.startsWith(`${project}#`);
}

/** The messages that answer no other, each with its replies. */
export function threadsOf(items: LogEntry[], { project, since = 0, unanswered }: LogFilter): LogEntry[] {
  const replies = new Set(items.flatMap((item) => item.replies));
  const isOpen = (item: LogEntry): boolean =>
    isQuestion(item) && !["answered", "cancelled", "replaced"].includes(item.state);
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
  return { from: headers.from ?? name, to: scriptDeadline(to) ? "a script" : (reader ?? (to || basename(project))) };
}

/** Who said what to whom. */
export function summaryOf(item: LogEntry): { who: string; what?: string } {
  const { from, to } = partiesOf(item);
  const { outcome, subject } = item.headers;
  return { who: `${from} ${isQuestion(item) ? "asks" : "→"} ${to}`, what: outcome ? `outcome: ${outcome}` : subject };
}

export function describeItem(item: LogEntry): string {
  const { id, at, state, reason } = item;
  const { who, what } = summaryOf(item);
  return factLine(`${formatAge(at)} ago`, who, what, reason ? `${state}: ${reason}` : state, id);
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
  // Without a time of day, JavaScript would take the date to be UTC's.
  const time =
    ago === undefined
      ? Date.parse(/^\d{4}-\d\d-\d\d(.*)/.test(text) ? text.replace(/^.{10}$/, "$&T00:00") : "")
      : Date.now() - ago;
  return Number.isNaN(time) ? undefined : time;
}
