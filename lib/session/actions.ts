// What the person can do with one message. Each action returns what to tell them.

import { dirname, join } from "node:path";
import type { DeliveryQueue } from "../delivery/queue.ts";
import { isBacklog } from "../delivery/reason.ts";
import type { Claim } from "../delivery/source.ts";
import { unarchive } from "../inbox/archive.ts";
import { describeContent, readContent } from "../inbox/content.ts";
import { Holds } from "../inbox/holds.ts";
import type { Inbox } from "../inbox/source.ts";
import type { Home } from "../ledger/home.ts";
import { isCalled } from "../message/id.ts";
import { parseMessage } from "../message/message.ts";
import { oneLine, someOf } from "../message/text.ts";
import { setAside, type Teller } from "../post/set-aside.ts";
import type { InboxRow } from "../reports/overview.ts";
import { INBOX, raiseEvent, statOf, unlessGone } from "../store/door.ts";
import { versionOf } from "../store/files.ts";
import type { SpoolFile } from "../store/spool.ts";
import { SpoolClaim } from "../store/spool.ts";

interface Parts extends Teller {
  home: Pick<Home, "approvals" | "stateDir">;
  self: { id: string };
  inbox: Inbox;
  queue: DeliveryQueue;
}

export interface Action {
  /** Its subcommand. */
  verb: string;
  label: string;
  /** The files that it applies to, as an adjective. */
  takes: string;
  appliesTo(row: InboxRow): boolean;
  run(parts: Parts, row: InboxRow): string;
}

/** More than this would bury a conversation. */
export const SHOWN_BYTES = 64 * 1024;

function deliverFirst({ inbox, home, self }: Parts, file: SpoolFile): string {
  home.approvals.choose(join(inbox.spool.dir, file.name), file, self.id);
  inbox.prioritise(versionOf(file.name, file.stats), "chosen");
  return `${oneLine(file.name)} goes at the agent's next turn.`;
}

function taken(name: string): Error {
  return new Error(`${oneLine(name)} has just been taken or removed.`);
}

export const RELEASE: Action = {
  verb: "release",
  label: "Release it to the agent",
  takes: "held",
  appliesTo: ({ state }) => state === "held",
  run: ({ inbox, queue, home }, { name, listed, claim, reason, path = "" }) => {
    // The other files of a claim that may have been planted have not been chosen, so they stay held.
    const others = claim?.untrustedReason ? claim.names.filter((other) => other !== name) : [];
    if (claim instanceof SpoolClaim) new Holds(home.stateDir, dirname(inbox.spool.dir)).keep(claim.dir, others);
    // The approval is how a live owner of the claim learns of this.
    if (claim) home.approvals.addClaim(claim.record);
    if (claim && !queue.releaseByUser(claim)) throw new Error(`${oneLine(name)} could not be put back.`);
    if (listed && reason) home.approvals.lift(path, listed, reason.code);
    // A file event is the only way to tell the other sessions.
    if (listed?.stats.isFile() && listed.stats.uid === process.getuid?.()) unlessGone(() => raiseEvent(path));
    inbox.changed();
    return describeReleased(namesReleasedBy(name, claim));
  },
};

export const ACTIONS: Action[] = [
  {
    verb: "read",
    label: "Read it",
    takes: "waiting, held or recently read",
    appliesTo: ({ file }) => file !== undefined,
    run: (_, { name, file, path = "" }) =>
      `${oneLine(name)}\n${file ? describeContent(readContent(path, file, SHOWN_BYTES), path).trimEnd() : ""}`,
  },
  {
    verb: "deliver",
    label: "Deliver it now",
    takes: "complete, waiting",
    appliesTo: ({ listed }) => listed?.verdict.kind === "deliver" || listed?.verdict.kind === "leave",
    run: (parts, { name, listed }) => {
      if (!listed) throw taken(name);
      return deliverFirst(parts, listed);
    },
  },
  {
    verb: "again",
    label: "Deliver it again",
    takes: "recently read",
    appliesTo: ({ state, file }) => state === "stored" && file !== undefined,
    run: (parts, row) => deliverAgain(parts, row.name),
  },
  RELEASE,
  {
    verb: "discard",
    label: "Discard it",
    takes: "waiting or held",
    appliesTo: ({ listed }) => listed !== undefined,
    run: (parts, { name, message }) => {
      const path = setAside(parts, parts.inbox.spool, message ?? parseMessage(name, ""), "discarded");
      if (!path) throw taken(name);
      parts.inbox.changed();
      return `Discarded. It is kept as ${oneLine(path)}`;
    },
  },
];

/** `archivedName` is the file's name in `.read/`. */
export function deliverAgain(parts: Parts, archivedName: string): string {
  const { spool } = parts.inbox;
  const name = unarchive(spool, archivedName);
  const stats = statOf(join(spool.dir, name));
  return stats ? deliverFirst(parts, { name, stats }) : `Another session took ${oneLine(name)}.`;
}

export function perform(action: Action, parts: Parts, row: InboxRow): string {
  const unsafeReason = parts.inbox.spool.unsafeReason();
  if (unsafeReason) throw new Error(`${unsafeReason}. Replace it with a real folder.`);
  const { name, path } = row;
  if (path && !statOf(path)) throw taken(name);
  if (action === RELEASE && hasChanged(row))
    throw new Error(`${oneLine(name)} has changed since it was listed. Look at it again.`);
  return action.run(parts, row);
}

/** Releases those of the rows that are held as backlog, and returns their names. A file that has changed since is left held. */
export function releaseBacklog(parts: Parts, rows: InboxRow[]): string[] {
  const backlog = rows.filter(({ state, reason }) => state === "held" && isBacklog(reason));
  if (backlog.length === 0) throw new Error(`No backlog is held in ${oneLine(parts.inbox.spool.dir)}.`);
  const unchanged = backlog.filter((row) => !hasChanged(row));
  for (const row of unchanged) RELEASE.run(parts, row);
  return unchanged.map(({ name }) => name);
}

export function describeReleased(names: string[]): string {
  return names.length > 0 ? `Released ${someOf(names)}.` : "Nothing was released: the files have changed. Look again.";
}

function hasChanged({ name, path, file }: InboxRow): boolean {
  const stats = path && statOf(path);
  return !!file && (!stats || versionOf(name, stats) !== versionOf(name, file.stats));
}

/** A batch that a session of ours has claimed is released whole. */
export function namesReleasedBy(name: string, claim: Claim | undefined): string[] {
  return claim && !claim.untrustedReason ? claim.names : [name];
}

/** Finds a row by its file's name, or else by its message's id. A file chooses its own id, so it can borrow another's. */
export function rowCalled(rows: InboxRow[], called: string): InboxRow | undefined {
  const byName = rows.find(({ name, path }) => [name, oneLine(name), path, `${INBOX}/${name}`].includes(called));
  const [byId, another] = rows.filter(({ name, message }) => isCalled(message ?? { id: name, name }, called));
  if (!byName && another) throw new Error(`Several messages have the id "${oneLine(called)}". Give a file's name.`);
  return byName ?? byId;
}
