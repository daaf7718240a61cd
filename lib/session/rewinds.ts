// An undo, a rewind or a picker can take delivered mail out of the conversation that is on the screen. The mail has been
// stored, so we never send it again unasked. We name it, and offer to.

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
  return `Unanswered mail is no longer in this conversation: ${names}. To deliver it again: ${command}`;
}

/**
 * Moves a read file back into its inbox, and returns it. `archivedName` is its name in `.read/`. No hold stands in its way
 * then, and no address in that of the session `chosenId`.
 */
export function putBack(home: Home, project: string, archivedName: string, chosenId = ""): SpoolFile | undefined {
  const spool = spoolOf(project);
  const choose = (dir: string, name: string): SpoolFile | undefined => {
    const stats = statOf(join(dir, name));
    if (stats) recordsOf(home, project).approvals.choose({ name, stats, path: join(dir, name) }, chosenId);
    return stats && { name, stats };
  };
  // The choice comes before the move, or another session would set the file aside as one that has come back.
  choose(spool.archive, archivedName);
  return choose(spool.dir, unarchive(spool, archivedName));
}

/** As `putBack`, for a message of the ledger. */
export function putBackMail(home: Home, { project, name, stored }: Mail, chosenId?: string): void {
  const place = stored && locate(project, name, stored.delivery ?? "none");
  if (place?.in !== "archive")
    throw new Error(`${messageWord(name)} is not among the read files of its inbox, so it cannot be delivered again.`);
  putBack(home, project, basename(place.path), chosenId);
}
