// log, show and cancel.
import { setTimeout as sleep } from "node:timers/promises";
import { shortMessageId } from "../message/id.ts";
import { MAX_MESSAGE_BYTES } from "../message/message.ts";
import { factLine, formatAge } from "../message/text.ts";
import {
  describeItem,
  describeMissing,
  flatten,
  jsonOfItem,
  type LogEntry,
  sinceOf,
  summaryOf,
} from "../reports/history.ts";
import * as history from "../reports/log.ts";
import { EXIT, openScript, print, type Run } from "./command.ts";
import { UsageError } from "./flags.ts";
import { bold, type Cell, dim, stateCell, Table } from "./table.ts";

const FOLLOW_MS = 200;
/** With no `--since`, a live view starts with this many threads. */
const FOLLOW_BACKLOG = 10;

const ageOf = (at: number): string => `${formatAge(at)} ago`;
/** An age would go stale in a live view. */
const timeOf = (at: number): string => new Date(at).toTimeString().slice(0, 8);

function rowOf(item: LogEntry, when: (at: number) => string): Cell[] {
  const { who, what } = summaryOf(item);
  const { at, headers, state, id, reason } = item;
  return [
    dim(when(at)),
    bold(headers["in-reply-to"] ? `↳ ${who}` : who),
    stateCell(state),
    what,
    dim(factLine(shortMessageId(id), reason)),
  ];
}

async function follow(backlog: LogEntry[], readNew: () => LogEntry[], isJson = false): Promise<never> {
  const table = new Table();
  if (backlog.length === 0 && process.stderr.isTTY) console.error("No mail yet. Watching; Ctrl+C stops.");
  for (let items = backlog; ; items = readNew()) {
    const lines = isJson
      ? items.map((item) => JSON.stringify(jsonOfItem({ ...item, replies: [] }))).join("\n")
      : table.format(items.map((item) => rowOf(item, timeOf)));
    if (lines) await print(lines);
    await sleep(FOLLOW_MS);
  }
}

export const log: Run = async ([path], { since, unanswered, follow: follows, json }) => {
  const mailbox = openScript(path);
  const from = since === undefined ? 0 : sinceOf(since);
  if (from === undefined) throw new UsageError(`--since takes a time such as 15m, 12h or 2026-12-24, not "${since}".`);
  if (follows && unanswered) throw new UsageError("Give --follow or --unanswered, not both.");
  const project = path && mailbox.self.project;
  const readNew = follows && history.events(mailbox.home, project);
  const threads = await history.log(mailbox, { project, since: from, unanswered });
  if (readNew) return follow(threads.slice(since ? 0 : -FOLLOW_BACKLOG).flatMap(flatten), readNew, json);
  if (json) return { json: threads.map(jsonOfItem) };
  const rows = threads.flatMap(flatten).map((item) => rowOf(item, ageOf));
  return { rows, text: rows.length === 0 ? "No mail matches." : undefined };
};

export const show: Run = async ([id]) => {
  if (id === undefined) throw new UsageError("A message id is missing.");
  const { item, path, text, exchange } = await history.show(openScript(), id, 2 * MAX_MESSAGE_BYTES);
  return {
    text: exchange.map(({ item, body = describeMissing(item) }) => `${describeItem(item)}\n\n${body}`).join("\n\n"),
    json: {
      ...jsonOfItem(item),
      path,
      text,
      exchange: exchange.map(({ item, path, text }) => ({ ...jsonOfItem({ ...item, replies: [] }), path, text })),
    },
  };
};

export const cancel: Run = async ([id]) => {
  if (id === undefined) throw new UsageError("A message id is missing.");
  const { item, isCancelled } = await history.cancel(openScript(), id);
  const json = { id: item.id, cancelled: isCancelled, state: item.state };
  if (isCancelled) return { text: `Cancelled ${shortMessageId(item.id)}. It is kept in .read/.discarded/.`, json };
  return { text: `Too late to cancel: ${describeItem(item)}`, json, status: EXIT.failed, isFailure: true };
};
