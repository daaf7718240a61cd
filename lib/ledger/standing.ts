// Where unread mail stands. The journal knows that a message has been sent, and only a look at its inbox shows whether it
// waits, is held, is claimed or has gone. Every report and every waiting sender takes that look through this module.

import { join } from "node:path";
import type { JudgedClaim } from "../delivery/open-claims.ts";
import { OpenClaims } from "../delivery/open-claims.ts";
import type { Obstacle, Reason } from "../delivery/reason.ts";
import type { Claim } from "../delivery/source.ts";
import { Approvals } from "../inbox/approvals.ts";
import { readMessage } from "../inbox/content.ts";
import { Holds } from "../inbox/holds.ts";
import type { InboxRecords } from "../inbox/listing.ts";
import type { ListedFile } from "../inbox/screen.ts";
import type { InboxOptions } from "../inbox/source.ts";
import { Inbox } from "../inbox/source.ts";
import { Tray } from "../inbox/tray.ts";
import { sentAtOf } from "../message/id.ts";
import type { Message } from "../message/message.ts";
import { groupBy } from "../message/text.ts";
import { isPlainName, statOf, unlessGone } from "../store/door.ts";
import { moveEarlierHolds } from "../store/migrate.ts";
import { Records, SEASON_MS } from "../store/records.ts";
import type { LocatedFile } from "../store/spool.ts";
import { claimContext } from "./claim-context.ts";
import type { Mail, State } from "./fold.ts";
import { isUnread, stateOf } from "./fold.ts";
import type { Home } from "./home.ts";
import { isPrivate } from "./home.ts";
import { isBack, noteReturned, recognise, settleMissing, wordsFileOf } from "./missing.ts";
import { addressingFor } from "./recipient.ts";

export interface Standing {
  state: State;
  reason?: Reason;
}

/** One message of an inbox. */
export interface InboxRow extends Standing {
  name: string;
  at: number;
  message?: Message;
  /** The file, unless it is inside a claim. For a message whose inbox was deleted, this is the ledger's copy. */
  file?: LocatedFile;
  listed?: ListedFile;
  claim?: Claim;
}

const ORDER: State[] = ["waiting", "held", "claimed", "stored"];

export function recordsOf(home: Home, project: string): InboxRecords {
  const { ledger, clock } = home;
  const dir = ledger.dirOf(project);
  const recordsIn = <Shape extends object>(kind: string): Records<Shape> =>
    new Records(join(dir, kind), SEASON_MS, clock, () => ledger.noteProject(project));
  try {
    moveEarlierHolds(home.stateDir, project, join(dir, "held"));
  } catch {
    // The journal reports a ledger that cannot be written.
  }
  return {
    clock,
    isPrivate: isPrivate(home, project),
    approvals: new Approvals(home.records("released")),
    holds: new Holds(recordsIn("held")),
    meetings: recordsIn("met"),
    followed: recordsIn("followed"),
    copyOf: (name) => ledger.sentCopy(project, name),
    fateOf: (name) => recognise(home, project, name),
    storedAs: (id) =>
      ledger.find(id).flatMap((mail) => (mail.stored && mail.project === project && wordsFileOf(home, mail)) || []),
  };
}

/**
 * The state of a file that is in an inbox, with the reason for it. `obstacle` is why a session that could take the file
 * does not.
 */
export function standingOfFile({ verdict, setback, message }: ListedFile, now: number, obstacle?: Obstacle): Standing {
  if (verdict.kind !== "deliver")
    return { state: verdict.kind === "hold" ? "held" : "waiting", reason: verdict.reason };
  if (setback && setback.until >= now) return { state: "waiting", reason: setback.reason };
  return { state: "waiting", reason: { code: message?.priority === "low" ? "low" : (obstacle ?? "ready") } };
}

export function standingOfClaim({ decision, cause }: JudgedClaim): Standing {
  if (decision.action === "hold") return { state: "held", reason: { code: decision.reason, detail: cause } };
  if (decision.action === "release") return { state: "waiting", reason: { code: "reader died" } };
  return { state: decision.action === "commit" ? "stored" : "claimed" };
}

/** What an inbox holds, as judged by its reader. `sent` are the names of our own messages that should be there. */
export async function rowsOf(
  home: Home,
  inbox: Inbox,
  judgeClaims: () => Promise<JudgedClaim[]>,
  { sent = home.ledger.waitingIn(inbox.project), obstacle }: { sent?: string[]; obstacle?: Obstacle },
): Promise<InboxRow[]> {
  const listed = await inbox.list();
  // An offer that nobody takes up still finds the files that are open for writing.
  await inbox.offer(() => true);
  noteReturned(home, inbox.project, listed);
  const rows: InboxRow[] = listed
    .filter(({ verdict }) => verdict.kind !== "discard" || verdict.reason.code !== "returned")
    .map((file) => {
      const { name, stats, message } = file;
      return {
        ...standingOfFile(file, home.clock.now(), obstacle),
        name,
        at: stats.mtimeMs,
        message,
        file,
        listed: file,
      };
    });
  for (const judged of await judgeClaims()) {
    const { claim } = judged;
    const messages = (!claim.untrustedReason && claim.messages?.()) || [];
    const row = { ...standingOfClaim(judged), at: claim.record.at, claim };
    rows.push(...claim.names.map((name) => ({ ...row, name, message: messages.find((each) => each.name === name) })));
  }
  const present = new Set(rows.map(({ name }) => name));
  for (const file of await settleMissing(
    home,
    inbox.project,
    sent.filter((name) => !present.has(name)),
  )) {
    const { name, path, stats } = file;
    const message = unlessGone(() => readMessage(path, file, true));
    rows.push({
      state: "held",
      reason: { code: "inbox deleted" },
      name,
      at: sentAtOf(name) ?? stats.mtimeMs,
      message,
      file,
    });
  }
  return ORDER.flatMap((state) => rows.filter((row) => row.state === state));
}

/**
 * Returns the rows of any project's inbox, for a command or a report. A file is shown as held if every session there
 * would hold it. Nothing in the inbox is moved, but the journal is told of any message that has gone or has turned up.
 */
export function inspect(
  home: Home,
  project: string,
  only?: string[],
  running = home.presence.list(project),
): Promise<InboxRow[]> {
  const sessions = running.filter((peer) => peer.project === project);
  const policy: InboxOptions = {
    only,
    isUntrusted: () => sessions.length > 0 && sessions.every(({ cause }) => cause === "untrusted project"),
    backlogBefore: sessions.length > 0 ? Math.min(...sessions.map(({ backlogBefore = 0 }) => backlogBefore)) : 0,
    addressing: () => addressingFor(home, { id: "", project }, undefined, running),
    render: () => "",
  };
  const inbox = new Inbox(project, recordsOf(home, project), policy, { requestCheck: () => {}, report: home.report });
  const judgeClaims = async (): Promise<JudgedClaim[]> => {
    const claims = (await inbox.claims()).filter(({ names }) => !only || names.some((name) => only.includes(name)));
    return OpenClaims.judge(claims, claimContext(home), home.clock);
  };
  return rowsOf(home, inbox, judgeClaims, { sent: only });
}

/** Gives each unread message of this machine its true state. */
export async function bringUpToDate(home: Home, mails: Iterable<Mail>): Promise<void> {
  const all = [...mails];
  // The look at its inbox, below, records that such a message waits again.
  for (const mail of all.filter(isBack)) mail.ended = undefined;
  const unread = all.filter((mail) => isUnread(mail) && !mail.sent?.machine);
  for (const mail of unread.filter(({ sent }) => sent?.tray)) {
    const isThere = statOf(join(Tray.rootOf(mail.project), mail.sent?.tray ?? "", mail.name));
    Object.assign(mail, isThere ? { reason: { code: "in tray" } } : { state: "stored", reason: { code: "collected" } });
  }
  const inInboxes = unread.filter(({ sent }) => !sent?.tray);
  for (const [project, some] of groupBy(inInboxes, (mail) => mail.project)) {
    const names = some.map(({ name }) => name).filter(isPlainName);
    const rows = new Map((await inspect(home, project, names)).map((row) => [row.name, row]));
    for (const mail of some) {
      const row = rows.get(mail.name);
      // A message that has no row has been stored or has ended since the journal was read, or is between two places.
      const { stored = mail.stored, ended = mail.ended } = (!row && home.ledger.sentTo(project, mail.name)) || {};
      Object.assign(mail, { stored, ended });
      const isSettled = !row || !isUnread(mail);
      Object.assign(
        mail,
        isSettled ? { state: stateOf(mail), reason: undefined } : { state: row.state, reason: row.reason },
      );
    }
  }
}
