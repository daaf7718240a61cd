// What the person can do with one message. Each action returns what to tell them.
import { join } from "node:path";
import { overview, type Row } from "../../../mailbox/overview.ts";
import { oneLine, someOf } from "../../../message/text.ts";
import { describeContent, readContent } from "../../../sources/content.ts";
import { discard, unarchive } from "../../../sources/inbox/archive.ts";
import { statOf, versionOf } from "../../../store/files.ts";
import type { Mailbox } from "../mailbox.ts";
import { reloadState } from "../reload-state.ts";

export interface Action {
  /** Its subcommand. */
  verb: string;
  label: string;
  /** The files that it applies to, as an adjective. */
  takes: string;
  appliesTo(row: Row): boolean;
  run(mailbox: Mailbox, row: Row): string;
}

/** More than this would bury the conversation. */
const SHOWN_BYTES = 64 * 1024;

export function rowsOf({ inbox, queue }: Mailbox): Promise<Row[]> {
  return overview(inbox, queue.held(), queue.obstacle() ?? "it is about to be delivered");
}

function deliverFirst({ inbox }: Mailbox, version: string, name: string): string {
  reloadState().released.add(version);
  inbox.hurry(version, "chosen");
  return `${oneLine(name)} goes at the agent's next turn.`;
}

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
    run: (mailbox, { name, mail }) => deliverFirst(mailbox, mail?.version ?? "", name),
  },
  {
    verb: "again",
    label: "Deliver it again",
    takes: "recently read",
    appliesTo: ({ state }) => state === "read",
    run: (mailbox, row) => {
      const { spool } = mailbox.inbox;
      const name = unarchive(spool, row.name);
      const stats = statOf(join(spool.dir, name));
      return stats ? deliverFirst(mailbox, versionOf(name, stats), name) : `Another session took ${oneLine(name)}.`;
    },
  },
  {
    verb: "release",
    label: "Release it to the agent",
    takes: "held",
    appliesTo: ({ state }) => state === "held",
    run: ({ inbox, queue }, { name, mail, held }) => {
      if (held) queue.release(held);
      if (mail) reloadState().released.add(mail.version);
      inbox.changed();
      return `Released ${someOf(held?.claim.names ?? [name])}.`;
    },
  },
  {
    verb: "discard",
    label: "Discard it",
    takes: "waiting or held",
    appliesTo: ({ mail }) => mail !== undefined,
    run: ({ inbox }, { name }) => {
      const path = discard(inbox.spool, name);
      inbox.changed();
      return `Discarded. It is kept as ${oneLine(path)}`;
    },
  },
];

export function perform(action: Action, mailbox: Mailbox, row: Row): string {
  const unsafeReason = mailbox.inbox.spool.unsafeReason();
  if (unsafeReason) throw new Error(`${unsafeReason}. Replace it with a real folder.`);
  if (row.path && !statOf(row.path)) throw new Error(`${oneLine(row.name)} has just been taken or removed.`);
  return action.run(mailbox, row);
}
