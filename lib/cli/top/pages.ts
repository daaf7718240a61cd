// The text that `top` shows for a row: beside the lists as a preview, and as a page of its own behind Enter.

import { describeContent, readBody, readContent } from "../../inbox/content.ts";
import type { Mail } from "../../ledger/fold.ts";
import { rootOf, threadOf } from "../../ledger/fold.ts";
import type { Home } from "../../ledger/home.ts";
import type { PeerRecord } from "../../ledger/presence.ts";
import { describeState, nameOf } from "../../ledger/presence.ts";
import type { InboxRow } from "../../ledger/standing.ts";
import { describeUnprompted } from "../../ledger/unprompted.ts";
import { describeReason } from "../../ledger/wording.ts";
import { sentAtOf, shortMessageId } from "../../message/id.ts";
import { isQuestion, MAX_MESSAGE_BYTES } from "../../message/message.ts";
import { shortId } from "../../message/names.ts";
import { factLine, formatAgo, oneLine } from "../../message/text.ts";
import { Correspondence } from "../../post/correspondence.ts";
import { describeExchange, describeItem } from "../../reports/history.ts";
import { exchangeOf, mailOfRow, shownOf, withFirstWords } from "../../reports/log.ts";
import { SHOWN_BYTES } from "../../session/actions.ts";
import { describeForYou } from "../../session/person.ts";
import { type Item, titleOf } from "./items.ts";

export const HELP = `Moving
  ↑ ↓, j k      Select a row. They go on from one part to the next.
  Tab           Go to the next part, or with Shift to the one before.
  PgUp PgDn     Go a page up or down.
  Home End      Go to the start or the end of the part.
  Enter         Read the row in full. Esc or q goes back.
  /             Show only the rows that have a text. Esc shows all again.
  q             Quit.

Mail for you
  r  Reply.   d  Dismiss it.   D  Dismiss all the notices.
Held mail
  a  Allow it.   b  Allow the project's whole backlog.   d  Discard it.
A session
  s  Send it a message.   a  Ask it. The answer comes under "For you".
Traffic
  c  Cancel a message that still waits.

Typing
  The keys of a shell's prompt work. Enter sends, and Esc cancels.
  Ctrl+J starts a new line, and Ctrl+G opens the text in $EDITOR.`;

/** A session's page has this many messages of its queue and of its latest exchange. A preview of a thread has as many. */
const LISTED = 8;

function describeMails(home: Home, mails: Mail[], limitBytes: number): string {
  return describeExchange(mails.map((mail) => shownOf(home, mail, limitBytes)));
}

function sessionPage(home: Home, peer: PeerRecord, queue: InboxRow[]): string {
  const correspondence = new Correspondence(home.ledger, peer.id);
  const open = correspondence.openQuestions();
  const tasks = open.length > 0 ? open : peer.busy ? correspondence.received().slice(-1) : [];
  const latest = correspondence.latest();
  const section = (title: string, mails: Mail[]): string => {
    const lines = withFirstWords(home, mails.slice(0, LISTED)).map(describeItem);
    const more = mails.length > LISTED ? [`and ${mails.length - LISTED} more`] : [];
    return mails.length > 0 ? [`${title}:`, ...lines, ...more].join("\n  ") : `${title}: none`;
  };
  const waiting = queue.map((row) => {
    // These two reasons only say that a message is ready or is for this session, which is no news on the session's page.
    const reason = ["ready", "for other"].includes(row.reason?.code ?? "") ? undefined : row.reason;
    return { ...mailOfRow(peer.project, row), reason, gist: row.message?.gist };
  });
  // A session's own entries only say when it stored a message, which for a program is after it has replied.
  const sentAt = ({ name, at }: Mail): number => sentAtOf(name) ?? at;
  const thread = latest ? threadOf(rootOf(latest)).sort((a, b) => sentAt(a) - sentAt(b)) : [];
  const exchange = describeMails(home, thread.slice(-LISTED), SHOWN_BYTES / LISTED);
  return [
    factLine(nameOf(peer), titleOf(home, peer), peer.branch, describeState(peer, 0)),
    factLine(peer.project, `id ${shortId(peer.id)}`),
    "",
    section(tasks.some(isQuestion) || tasks.length === 0 ? "Task" : "Last given", tasks),
    section("Queue", waiting),
    "",
    exchange ? `Latest exchange:\n\n${exchange}` : "Latest exchange: none",
  ].join("\n");
}

/**
 * Returns a row's text. A preview has only the start and the end of a long text, and leaves out the threads that a task led
 * to.
 */
export function textOf(home: Home, item: Item, isPreview: boolean): string {
  const limitBytes = isPreview ? SHOWN_BYTES : 2 * MAX_MESSAGE_BYTES;
  switch (item.kind) {
    case "mail": {
      const { message, stats, copy } = item.mail;
      const { about } = message.headers;
      const facts = factLine(describeForYou(message), formatAgo(stats.mtimeMs), shortMessageId(message.id));
      const body = readBody(copy ?? item.mail, undefined, limitBytes) ?? "It has gone.";
      return `${facts}${about ? `\nIt answers: ${oneLine(about)}` : ""}\n\n${body}`;
    }
    case "held": {
      const { project, row } = item;
      const { name, reason, file } = row;
      const text = file
        ? describeContent(readContent(file.path, file, limitBytes), file.path)
        : shownOf(home, mailOfRow(project, row), limitBytes).text;
      return `${factLine(name, project, reason && describeReason(reason))}\n\n${text ?? ""}`;
    }
    case "stuck":
    case "session":
      return sessionPage(home, item.peer, item.queue);
    case "unprompted":
      return `${describeUnprompted(item.terminal)}\n\nIt needs one after its start, and after each new or resumed conversation.\n${oneLine(item.terminal.project)}`;
    case "problem":
      return `${item.text}\n\nCorrect "notify" in inbox-monitor.json. pi-inbox doctor then tests it.`;
    case "traffic": {
      if (!isPreview) return describeMails(home, exchangeOf(home, item.mail), limitBytes);
      const thread = threadOf(rootOf(item.mail));
      const start = Math.max(0, thread.indexOf(item.mail));
      const earlier = withFirstWords(home, thread.slice(0, start).slice(-LISTED)).map(
        (mail) => `${describeItem(mail)}\n\n`,
      );
      return earlier.join("") + describeMails(home, thread.slice(start, start + LISTED), limitBytes / LISTED);
    }
  }
}
