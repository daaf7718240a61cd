// What the person can do with one message. Each action returns what to tell them.

import { OpenClaims } from "../delivery/open-claims.ts";
import { isBacklog } from "../delivery/reason.ts";
import { describeContent, readContent } from "../inbox/content.ts";
import { inboxOf, spoolOf } from "../inbox/folder.ts";
import type { Inbox } from "../inbox/source.ts";
import { claimContext } from "../ledger/claim-context.ts";
import { messageWord } from "../ledger/entry.ts";
import type { Home } from "../ledger/home.ts";
import { writeAgain } from "../ledger/missing.ts";
import type { InboxRow } from "../ledger/standing.ts";
import { recordsOf } from "../ledger/standing.ts";
import { isCalled } from "../message/id.ts";
import { parseMessage } from "../message/message.ts";
import { oneLine, someOf } from "../message/text.ts";
import type { Outbox } from "../post/outbox.ts";
import { setAside } from "../post/set-aside.ts";
import { INBOX, raiseEvent, statOf, unlessGone } from "../store/door.ts";
import { versionOf } from "../store/files.ts";
import type { SpoolFile } from "../store/spool.ts";
import { SpoolClaim } from "../store/spool.ts";
import { putBack } from "./rewinds.ts";
import type { Session } from "./session.ts";

export interface Action {
  /** The subcommand of `/inbox`. */
  verb: string;
  label: string;
  /** An adjective for the files that the action applies to, such as "held". */
  takes: string;
  appliesTo(row: InboxRow): boolean;
  run(session: Session, row: InboxRow): string;
}

/** The most bytes of a message that we show the person. A longer text would bury the conversation. */
export const SHOWN_BYTES = 64 * 1024;

function taken(name: string): Error {
  return new Error(`${oneLine(name)} has just been taken or removed.`);
}

function hasChanged({ name, file }: InboxRow): boolean {
  const stats = file && statOf(file.path);
  return !!file && (!stats || versionOf(name, stats) !== versionOf(name, file.stats));
}

/**
 * Throws if the row's file has gone or changed since it was listed. A new file can take the name of an earlier one, and
 * an action must not affect a file that the person has not seen.
 */
export function checkUnchanged(row: InboxRow): void {
  if (row.file && !statOf(row.file.path)) throw taken(row.name);
  if (hasChanged(row)) throw new Error(`${oneLine(row.name)} has changed since it was listed. Look at it again.`);
}

/** Lifts the one hold that the row shows, and returns the names of the files that this lets through. */
export function releaseRow(home: Home, project: string, row: InboxRow): string[] {
  const { name, listed, claim, reason, file } = row;
  const { approvals, holds } = recordsOf(home, project);
  const unsafeReason = spoolOf(project).unsafeReason();
  if (unsafeReason) throw new Error(`${unsafeReason}. Replace it with a real folder.`);
  checkUnchanged(row);
  if (file && reason?.code === "inbox deleted") writeAgain(home, project, file);
  if (listed && reason) approvals.lift(listed, reason.code);
  // We raise a file event, because that is the only way to tell the running sessions of the release.
  if (listed?.stats.isFile() && listed.stats.uid === process.getuid?.()) unlessGone(() => raiseEvent(listed.path));
  if (!claim) return [name];
  // An untrusted claim may have been planted. The user has chosen only one of its files, so the other files stay held.
  const others = claim.untrustedReason ? claim.names.filter((other) => other !== name) : [];
  if (claim instanceof SpoolClaim) holds.keep(claim.dir, others);
  // If the claim's owner is alive, the owner learns of the release from this approval.
  approvals.addClaim(claim.record);
  const context = { ...claimContext(home), receiptFound: () => {}, report: home.report };
  if (!new OpenClaims(context, home.clock).releaseByUser(claim))
    throw new Error(`${oneLine(name)} could not be put back.`);
  return claim.names.filter((each) => !others.includes(each));
}

/** Releases those of the rows that are held as backlog, and returns their names. A file that has changed since is left held. */
export function releaseBacklog(home: Home, project: string, rows: InboxRow[]): string[] {
  const backlog = rows.filter(({ state, reason }) => state === "held" && isBacklog(reason));
  if (backlog.length === 0) throw new Error(`No backlog is held in ${oneLine(inboxOf(project))}.`);
  return backlog.filter((row) => !hasChanged(row)).flatMap((row) => releaseRow(home, project, row));
}

export function describeReleased(names: string[]): string {
  return names.length > 0
    ? `Released ${someOf(names.map(messageWord))}.`
    : "Nothing was released: the files have changed. Look again.";
}

/** Discards the row's message, and returns the path at which the message is kept. */
export function discardRow(outbox: Outbox, project: string, row: InboxRow): string {
  const { name, message } = row;
  checkUnchanged(row);
  const path = setAside(outbox, project, message ?? parseMessage(name, ""), "discarded");
  if (!path) throw taken(name);
  return path;
}

function goesFirst(inbox: Inbox, { name, stats }: SpoolFile): string {
  inbox.prioritise(versionOf(name, stats), "chosen");
  return `${oneLine(name)} goes at the agent's next turn.`;
}

function deliverAgain({ home, inbox, self }: Session, archivedName: string): string {
  const file = putBack(home, inbox.project, archivedName, self.id);
  return file ? goesFirst(inbox, file) : `Another session took ${oneLine(archivedName)}.`;
}

export const ACTIONS: Action[] = [
  {
    verb: "read",
    label: "Read it",
    takes: "waiting, held or recently read",
    appliesTo: ({ file }) => file !== undefined,
    run: (_, { name, file, listed }) => {
      const words = listed?.copy ?? file;
      const text = words ? describeContent(readContent(words.path, words, SHOWN_BYTES), words.path).trimEnd() : "";
      return `${oneLine(name)}\n${text}`;
    },
  },
  {
    verb: "deliver",
    label: "Deliver it now",
    takes: "complete, waiting",
    appliesTo: ({ listed }) => listed?.verdict.kind === "deliver" || listed?.verdict.kind === "leave",
    run: ({ inbox, self }, { name, listed }) => {
      if (!listed) throw taken(name);
      inbox.records.approvals.choose(listed, self.id);
      return goesFirst(inbox, listed);
    },
  },
  {
    verb: "again",
    label: "Deliver it again",
    takes: "recently read",
    appliesTo: ({ state, file }) => state === "stored" && file !== undefined,
    run: (session, row) => deliverAgain(session, row.name),
  },
  {
    verb: "release",
    label: "Release it to the agent",
    takes: "held",
    appliesTo: ({ state }) => state === "held",
    run: ({ home, inbox }, row) => describeReleased(releaseRow(home, inbox.project, row)),
  },
  {
    verb: "discard",
    label: "Discard it",
    takes: "waiting or held",
    appliesTo: ({ state, file }) => state !== "stored" && file !== undefined,
    run: ({ outbox, inbox }, row) => `Discarded. It is kept as ${oneLine(discardRow(outbox, inbox.project, row))}`,
  },
];

export function perform(action: Action, session: Session, row: InboxRow): string {
  const { inbox, queue } = session;
  const unsafeReason = inbox.spool.unsafeReason();
  if (unsafeReason) throw new Error(`${unsafeReason}. Replace it with a real folder.`);
  if (row.file && !statOf(row.file.path)) throw taken(row.name);
  const text = action.run(session, row);
  queue.checkReceipts();
  inbox.changed();
  return text;
}

/**
 * Finds a row by its file's name, or else by its message's id. The name comes first, because a file states its own id and
 * so can borrow the id of another message.
 */
export function rowCalled(rows: InboxRow[], called: string): InboxRow | undefined {
  const byName = rows.find(({ name, file }) => [name, oneLine(name), file?.path, `${INBOX}/${name}`].includes(called));
  const [byId, another] = rows.filter(({ name, message }) => isCalled(message ?? { id: name, name }, called));
  if (!byName && another) throw new Error(`Several messages have the id "${oneLine(called)}". Give a file's name.`);
  return byName ?? byId;
}
