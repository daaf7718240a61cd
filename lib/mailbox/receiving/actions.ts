// What the person can do with one message. Each action returns what to tell them.
import { chmodSync } from "node:fs";
import { join } from "node:path";
import { parseMessage } from "../../message/message.ts";
import { oneLine, someOf } from "../../message/text.ts";
import { describeContent, readContent } from "../../sources/content.ts";
import { unarchive } from "../../sources/inbox/archive.ts";
import { statOf, versionOf } from "../../store/files.ts";
import type { SpoolFile } from "../../store/spool.ts";
import type { Mailbox } from "../mailbox.ts";
import { SHOWN_BYTES } from "../reports/log.ts";
import type { InboxRow } from "../reports/overview.ts";
import { setAside } from "./housekeeping.ts";

export interface Action {
  /** Its subcommand. */
  verb: string;
  label: string;
  /** The files that it applies to, as an adjective. */
  takes: string;
  appliesTo(row: InboxRow): boolean;
  run(mailbox: Mailbox, row: InboxRow): string;
}

function deliverFirst({ inbox, releases }: Mailbox, file: SpoolFile): string {
  releases.add(file);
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
  run: ({ inbox, queue, releases, host }, { name, mail, held, path = "" }) => {
    if (held) {
      if (!queue.releaseByUser(held)) throw new Error(`${oneLine(name)} could not be put back: ${held.reason}.`);
    } else if (mail) {
      releases.add(mail);
      // From outside, a file event is the only way to tell the sessions.
      if (!host.agent && mail.stats.isFile() && mail.stats.uid === process.getuid?.()) chmodSync(path, mail.stats.mode);
    }
    inbox.changed();
    return `Released ${someOf(held?.claim.names ?? [name])}.`;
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
    appliesTo: ({ mail }) => mail?.verdict.kind === "deliver" || mail?.verdict.kind === "leave",
    run: (mailbox, { name, mail }) => {
      if (!mail) throw taken(name);
      return deliverFirst(mailbox, mail);
    },
  },
  {
    verb: "again",
    label: "Deliver it again",
    takes: "recently read",
    appliesTo: ({ state }) => state === "read",
    run: (mailbox, row) => deliverAgain(mailbox, row.name),
  },
  RELEASE,
  {
    verb: "discard",
    label: "Discard it",
    takes: "waiting or held",
    appliesTo: ({ mail }) => mail !== undefined,
    run: (mailbox, { name, mail }) => {
      const path = setAside(mailbox, mailbox.inbox.spool, mail?.message ?? parseMessage(name, ""), "discarded");
      if (!path) throw taken(name);
      mailbox.inbox.changed();
      return `Discarded. It is kept as ${oneLine(path)}`;
    },
  },
];

/** `archivedName` is the file's name in `.read/`. */
export function deliverAgain(mailbox: Mailbox, archivedName: string): string {
  const { spool } = mailbox.inbox;
  const name = unarchive(spool, archivedName);
  const stats = statOf(join(spool.dir, name));
  return stats ? deliverFirst(mailbox, { name, stats }) : `Another session took ${oneLine(name)}.`;
}

export function perform(action: Action, mailbox: Mailbox, row: InboxRow): string {
  const unsafeReason = mailbox.inbox.spool.unsafeReason();
  if (unsafeReason) throw new Error(`${unsafeReason}. Replace it with a real folder.`);
  if (row.path && !statOf(row.path)) throw taken(row.name);
  return action.run(mailbox, row);
}
