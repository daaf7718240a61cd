// The history of mail, in words and as JSON.

import { basename, join, sep } from "node:path";
import type { Mail } from "../ledger/fold.ts";
import { answerTo, stateWord, threadOf } from "../ledger/fold.ts";
import { describeReason } from "../ledger/wording.ts";
import { parseAddress, sessionPart } from "../message/address.ts";
import { shortMessageId } from "../message/id.ts";
import { isQuestion, topicOf } from "../message/message.ts";
import { notTheUser, scriptDeadline, USER } from "../message/names.ts";
import { dateOf, durationOf, factLine, formatAge } from "../message/text.ts";
import { stateDir } from "../store/settings.ts";

/** A message of the history, with its first words where they have been looked up. */
export type LogEntry = Mail & { gist?: string };

export interface LogFilter {
  /** Only the mail that was sent to or from this project is shown. */
  project?: string;
  /**
   * The pool of that project's repository. The pool's open mail is shown too, since it may yet be answered in the
   * project.
   */
  pool?: string;
  since?: number;
  unanswered?: boolean;
  /**
   * Only the threads that have this text in a subject or in a message's words are shown. Upper and lower case count as
   * the same.
   */
  grep?: string;
}

/** How the path of the person's own folder ends, on this machine or another. */
const USER_DIR_ENDING = join(stateDir(sep), USER);

/** Whether a message was sent to or from the project. With no project, every message counts. */
export function concerns(item: LogEntry, project: string | undefined): boolean {
  return !project || item.project === project || parseAddress(item.headers["reply-to"]).path === project;
}

/** The first message of each thread that passes the filter. Each of these messages has its replies. */
export function threadsOf(mails: Mail[], { project, pool, since = 0, unanswered }: LogFilter): LogEntry[] {
  const isOpen = (mail: Mail): boolean =>
    isQuestion(mail) && ["waiting", "held", "claimed", "stored"].includes(mail.state);
  return mails.filter((mail) => {
    const thread = mail.original ? [] : threadOf(mail);
    return (
      thread.some((each) => concerns(each, project) || (each.project === pool && !answerTo(each))) &&
      thread.some(({ at }) => at >= since) &&
      (!unanswered || thread.some(isOpen))
    );
  });
}

function partiesOf({ headers, sent, stored, original, project, name }: LogEntry): { from: string; to: string } {
  const reader = stored?.reader ?? (stored?.session ? basename(project) : (sent?.reader ?? original?.headers.from));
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
  return { who: `${from} ${isQuestion(item) ? "asks" : "→"} ${to}`, what: topicOf(item.headers, item.gist) };
}

export function describeItem(item: LogEntry): string {
  const { id, at, state, reason } = item;
  const { who, what } = summaryOf(item);
  return factLine(
    `${formatAge(at)} ago`,
    who,
    what,
    reason ? `${stateWord(state)}: ${describeReason(reason)}` : stateWord(state),
    shortMessageId(id),
  );
}

/** What is shown in place of a message's text, when neither its copy nor its file is there. */
function describeMissing({ sent }: LogEntry): string {
  if (sent?.machine) return `Its text is on ${sent.machine}.`;
  return sent?.tray
    ? "Its text is with its addressee."
    : "Its text is not kept: the ledger has no copy, and its file has been deleted.";
}

/** The text of an exchange, in which each message has a line that describes it, and then its words. */
export function describeExchange(exchange: { item: LogEntry; body?: string }[]): string {
  return exchange.map(({ item, body = describeMissing(item) }) => `${describeItem(item)}\n\n${body}`).join("\n\n");
}

export function describeThreads(threads: LogEntry[]): string {
  const lines = threads.flatMap((thread) =>
    threadOf(thread).map((item) => `${item === thread ? "" : "  ↳ "}${describeItem(item)}`),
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
    reason: reason && describeReason(reason),
    replies: replies.map(jsonOfItem),
  };
}

/** The time that `15m` or a date stands for. */
export function sinceOf(text: string, now: number): number | undefined {
  const ago = durationOf(text);
  return ago === undefined ? dateOf(text) : now - ago;
}
