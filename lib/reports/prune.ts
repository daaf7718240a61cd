// `prune`: forgets old mail, and every record of a project, container or route that has gone.

import { pruneArchive } from "../inbox/archive.ts";
import { spoolOf } from "../inbox/folder.ts";
import type { Home, RecordKind } from "../ledger/home.ts";
import { RECORD_KINDS } from "../ledger/home.ts";
import { settleMissing } from "../ledger/missing.ts";
import { Routes } from "../post/routes.ts";
import { removeTree, statOf } from "../store/door.ts";
import { removeEarlierRecords } from "../store/migrate.ts";

/** Returns how many files were deleted from the project's archive. */
export async function pruneAll(home: Home, project: string, before: number): Promise<number> {
  const { ledger, clock, stateDir } = home;
  const deleted = pruneArchive(spoolOf(project), before, clock.date());
  for (const gone of ledger.projects().filter((each) => !statOf(each))) {
    await settleMissing(home, gone, ledger.waitingIn(gone));
    removeTree(ledger.dirOf(gone));
  }
  await ledger.prune(before);
  for (const kind of Object.keys(RECORD_KINDS) as RecordKind[]) {
    const records = home.records<{ project?: string; folder?: string }>(kind);
    records.removeExpired();
    for (const [name, { project, folder = project }] of kind === "peers" ? [] : records.all())
      if (folder && !statOf(folder)) records.delete(name);
  }
  // A listing removes the records of sessions that have died.
  home.presence.list();
  for (const each of new Set([project, ...ledger.projects()]))
    if (!spoolOf(each).unsafeReason()) home.presence.leases.forgetOld(each);
  new Routes(home).prune();
  removeEarlierRecords(stateDir, clock.date());
  return deleted;
}
