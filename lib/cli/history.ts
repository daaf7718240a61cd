// The commands `log`, `show`, `cancel` and `again`.

import { basename } from "node:path";
import type { Clock } from "../delivery/clock.ts";
import { threadOf } from "../ledger/fold.ts";
import { describeReason } from "../ledger/wording.ts";
import { replyIdOf, shortMessageId } from "../message/id.ts";
import { MAX_MESSAGE_BYTES } from "../message/message.ts";
import { factLine, formatAge, oneLine } from "../message/text.ts";
import { takeBackMail } from "../post/following.ts";
import type { LogEntry } from "../reports/history.ts";
import { describeExchange, describeItem, jsonOfItem, sinceOf, summaryOf } from "../reports/history.ts";
import * as history from "../reports/log.ts";
import { putBackMail } from "../session/rewinds.ts";
import type { Run, Shell } from "./command.ts";
import { EXIT, openOutbox } from "./command.ts";
import { UsageError } from "./flags.ts";
import { bold, type Cell, dim, stateCell, Table } from "./table.ts";

const FOLLOW_MS = 200;
/** With no `--since`, a live view starts with this many threads. */
const FOLLOW_BACKLOG = 10;
const FOLLOW_ENTRIES = 1000;
/** `show` lists this many of the other messages that a name fits. */
const CANDIDATES = 20;

const ageOf = (at: number): string => `${formatAge(at)} ago`;
/** Formats the time of day for a live view, in which an age would go stale. */
const timeOf = (at: number): string => new Date(at).toTimeString().slice(0, 8);

function rowOf(item: LogEntry, when: (at: number) => string): Cell[] {
  const { who, what } = summaryOf(item);
  const { at, headers, state, id, reason } = item;
  return [
    dim(when(at)),
    bold(headers["in-reply-to"] ? `↳ ${who}` : who),
    stateCell(state),
    what,
    dim(factLine(shortMessageId(id), reason && describeReason(reason))),
  ];
}

async function follow(
  shell: Shell,
  clock: Clock,
  backlog: LogEntry[],
  readNew: () => LogEntry[],
  isJson = false,
): Promise<never> {
  const table = new Table();
  if (backlog.length === 0 && process.stderr.isTTY) console.error("No mail yet. Watching; Ctrl+C stops.");
  for (let items = backlog; ; items = readNew()) {
    const lines = isJson
      ? items.map((item) => JSON.stringify(jsonOfItem({ ...item, replies: [] }))).join("\n")
      : table.format(items.map((item) => rowOf(item, timeOf)));
    if (lines) await shell.print(lines);
    await clock.sleep(FOLLOW_MS);
  }
}

export const log: Run = async ([path], { since, unanswered, grep, follow: follows, json }, shell) => {
  const outbox = openOutbox(shell, path);
  const { home } = outbox;
  const from = since === undefined ? 0 : sinceOf(since, home.clock.date());
  if (from === undefined) throw new UsageError(`--since takes a time such as 15m, 12h or 2026-12-24, not "${since}".`);
  if (follows && unanswered) throw new UsageError("Give --follow or --unanswered, not both.");
  const project = path && outbox.self.project;
  const readNew = follows && history.events(home, { project, grep });
  const threads = await history.log(outbox, {
    project,
    since: from,
    unanswered,
    grep,
    most: follows && !since ? FOLLOW_ENTRIES : undefined,
  });
  if (readNew)
    return follow(shell, home.clock, threads.slice(since ? 0 : -FOLLOW_BACKLOG).flatMap(threadOf), readNew, json);
  if (json) return { json: threads.map(jsonOfItem) };
  const rows = threads.flatMap(threadOf).map((item) => rowOf(item, ageOf));
  return { rows, text: rows.length === 0 ? "No mail matches." : undefined };
};

export const show: Run = async ([id], _, shell) => {
  if (id === undefined) throw new UsageError("A message id is missing.");
  const { item, path, text, exchange, others } = await history.show(openOutbox(shell), id, 2 * MAX_MESSAGE_BYTES);
  const candidates = others.slice(0, CANDIDATES).map((other) => {
    const { delivery } = other.stored ?? {};
    return { ...other, id: delivery ? replyIdOf(other, delivery) : other.name };
  });
  const list = candidates.map((other) => `\n  ${factLine(describeItem(other), `in ${basename(other.project)}`)}`);
  const more =
    others.length > CANDIDATES ? `\n  and ${others.length - CANDIDATES} older ones, which the log lists` : "";
  const note = `"${oneLine(id)}" also fits other messages. To see one, give its id:${list.join("")}${more}`;
  return {
    text: describeExchange(exchange) + (others.length > 0 ? `\n\n${note}` : ""),
    json: {
      ...jsonOfItem(item),
      path,
      text,
      exchange: exchange.map(({ item, path, text }) => ({ ...jsonOfItem({ ...item, replies: [] }), path, text })),
      candidates: candidates.map((other) => jsonOfItem({ ...other, replies: [] })),
    },
  };
};

export const cancel: Run = async ([id], _, shell) => {
  if (id === undefined) throw new UsageError("A message id is missing.");
  const outbox = openOutbox(shell);
  const [item] = await history.findMail(outbox, id);
  const isCancelled = await takeBackMail(outbox, item);
  const json = { id: item.id, cancelled: isCancelled, state: item.state };
  if (isCancelled) return { text: `Cancelled ${shortMessageId(item.id)}. pi-inbox show still has its words.`, json };
  return { text: `Too late to cancel: ${describeItem(item)}`, json, status: EXIT.failed, isFailure: true };
};

export const again: Run = async ([id], _, shell) => {
  if (id === undefined) throw new UsageError("A message id is missing.");
  const outbox = openOutbox(shell);
  const [mail] = await history.findMail(outbox, id);
  putBackMail(outbox.home, mail);
  return {
    text: `${shortMessageId(mail.id)} waits in ${basename(mail.project)} again.`,
    json: { id: mail.id, state: "waiting" },
  };
};
