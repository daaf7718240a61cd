// An undo, a rewind or a picker can take delivered mail out of the conversation that is on the screen. The mail has been
// stored, so we never send it again unasked. We tell the user which mail it is, and offer to deliver it again.

import { basename, join } from "node:path";
import { unarchive } from "../inbox/archive.ts";
import { spoolOf } from "../inbox/folder.ts";
import { messageWord } from "../ledger/entry.ts";
import type { Mail } from "../ledger/fold.ts";
import type { Home } from "../ledger/home.ts";
import { locate } from "../ledger/missing.ts";
import type { AgentSpec } from "../ledger/spec.ts";
import { recordsOf } from "../ledger/standing.ts";
import { deliveriesIn } from "../message/envelope.ts";
import { shellWord, someOf } from "../message/text.ts";
import { statOf } from "../store/door.ts";
import type { SpoolFile } from "../store/spool.ts";

/** The messages of this project that `text` delivered, and that the agent has not answered with a reply. */
export function mailLeftIn({ ledger }: Home, project: string, text: string): Mail[] {
  const deliveries = deliveriesIn(text);
  const entries = deliveries.flatMap((id) => ledger.journal.find(id));
  return [...ledger.foldThreads(entries, "all").mails].filter(
    (mail) => mail.project === project && mail.state !== "answered" && deliveries.includes(mail.stored?.delivery ?? ""),
  );
}

export function describeLeft(mails: Mail[], { hasSlashCommand }: AgentSpec): string {
  const [only = "", another] = mails.map(({ name }) => messageWord(name));
  const command = hasSlashCommand ? "/inbox again <file>" : `pi-inbox again ${another ? "<id>" : shellWord(only)}`;
  const names = someOf(mails.map(({ name }) => messageWord(name)));
  return `Mail is no longer in this conversation: ${names}. To deliver it again: ${command}`;
}

/**
 * Moves a delivered file back into its inbox, and returns the file. `archivedName` is the file's name in `.read/`. No
 * hold applies to the file afterwards, and the session `chosenId` may take it whomever it is addressed to.
 */
export function putBack(home: Home, project: string, archivedName: string, chosenId = ""): SpoolFile | undefined {
  const spool = spoolOf(project);
  const choose = (dir: string, name: string): SpoolFile | undefined => {
    const stats = statOf(join(dir, name));
    if (stats) recordsOf(home, project).approvals.choose({ name, stats, path: join(dir, name) }, chosenId);
    return stats && { name, stats };
  };
  // We record the user's choice before the move. Otherwise another session would take the file for delivered mail that a
  // tool has restored, and would set it aside.
  choose(spool.archive, archivedName);
  return choose(spool.dir, unarchive(spool, archivedName));
}

/** Finds the delivered file of a message in the ledger, and moves the file back into its inbox with `putBack`. */
export function putBackMail(home: Home, { project, name, stored }: Mail, chosenId?: string): void {
  if (!stored)
    throw new Error(
      `${messageWord(name)} has not been read, so it cannot be delivered again. pi-inbox show has its state and its words.`,
    );
  const place = locate(project, name, stored.delivery ?? "none");
  if (place?.in !== "archive")
    throw new Error(`${messageWord(name)} is not among the read files of its inbox, so it cannot be delivered again.`);
  putBack(home, project, basename(place.path), chosenId);
}
