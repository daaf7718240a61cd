// An inbox as a person sees it: each message with its state, reason, sender and age.

import { recentlyRead } from "../inbox/archive.ts";
import { readAsSent } from "../inbox/content.ts";
import { spoolOf } from "../inbox/folder.ts";
import type { Home } from "../ledger/home.ts";
import type { AgentSpec } from "../ledger/spec.ts";
import type { InboxRow, Standing } from "../ledger/standing.ts";
import { rowsOf } from "../ledger/standing.ts";
import { describeReason } from "../ledger/wording.ts";
import { notTheUser } from "../message/names.ts";
import { factLine, formatAge } from "../message/text.ts";
import type { Session } from "../session/session.ts";
import { ifReadable } from "../store/files.ts";

/** Adds the messages that were read lately to the rows of an inbox. */
export function withRecent(home: Home, project: string, rows: InboxRow[]): InboxRow[] {
  const recent = recentlyRead(spoolOf(project)).map((file): InboxRow => {
    const message = ifReadable(() => readAsSent(file, home.ledger.sentCopy(project, file.name)));
    return { state: "stored", name: file.name, at: file.stats.mtimeMs, message, file };
  });
  return [...rows, ...recent];
}

/**
 * The rows of a session's own inbox, with the claims of the session's other sources and the mail that was read lately.
 */
export async function overview({ home, inbox, queue }: Session): Promise<InboxRow[]> {
  await queue.sweep();
  return withRecent(
    home,
    inbox.project,
    await rowsOf(home, inbox, async () => queue.judged(), { obstacle: queue.obstacle() }),
  );
}

/**
 * The state under which a list shows a message. A message that is on its way into a conversation has none, and is not
 * listed.
 */
export function listedStateOf({ state }: Standing): "waiting" | "held" | "read" | undefined {
  return state === "stored" ? "read" : state === "waiting" || state === "held" ? state : undefined;
}

export function describeRow(row: InboxRow, spec?: AgentSpec): string {
  const { name, at, reason } = row;
  const { from, subject } = row.message?.headers ?? {};
  const facts = factLine(
    notTheUser(name, "file"),
    from && `from ${from}`,
    subject,
    `${formatAge(at)} ago`,
    reason && describeReason(reason, spec),
  );
  return `${listedStateOf(row)?.padEnd(7)} ${facts}`;
}
