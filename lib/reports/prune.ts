// `prune`: forgets old mail, and every record of a project, container or route that has gone.

import { dirname, join } from "node:path";
import { pruneArchive } from "../inbox/archive.ts";
import { isMessageName, spoolOf } from "../inbox/folder.ts";
import type { Home, RecordKind } from "../ledger/home.ts";
import { RECORD_KINDS } from "../ledger/home.ts";
import { settleMissing } from "../ledger/missing.ts";
import { recordsOf } from "../ledger/standing.ts";
import { poolsDir } from "../ledger/team.ts";
import { ANY } from "../message/address.ts";
import { Routes } from "../post/routes.ts";
import { namesIn, removeTree, statOf } from "../store/door.ts";
import { removeEarlierRecords } from "../store/migrate.ts";
import { DAY_MS } from "../store/records.ts";

/**
 * Forgets the mail and records from before the time `before`, and returns how many files were deleted from the
 * project's archive.
 */
export async function pruneAll(home: Home, project: string, before: number): Promise<number> {
  const { ledger, clock, stateDir } = home;
  const deleted = pruneArchive(spoolOf(project), before, clock.date());
  for (const gone of ledger.projects().filter((each) => !statOf(each))) {
    await settleMissing(home, gone, ledger.waitingIn(gone));
    // The project may only be on a disk that is not plugged in, and its held files must not be delivered when it is back.
    if (!recordsOf(home, gone).holds.prune()) removeTree(ledger.dirOf(gone));
  }
  prunePools(home, before);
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

/** A pool is removed once it has no mail and no session reads it. The ledger keeps the words of what has been in it. */
function prunePools(home: Home, before: number): void {
  const inUse = new Set(home.presence.list().map(({ pool }) => pool));
  for (const pool of namesIn(poolsDir(home)).map((name) => join(poolsDir(home), name, ANY))) {
    const spool = spoolOf(pool);
    pruneArchive(spool, before, home.clock.date());
    const hasMail = namesIn(spool.dir).some(isMessageName) || spool.claims().length > 0;
    const isQuiet = (statOf(spool.dir)?.mtimeMs ?? 0) < Math.min(before, home.clock.date() - DAY_MS);
    if (!hasMail && isQuiet && !inUse.has(pool))
      for (const dir of [spool.archive, dirname(pool), home.ledger.dirOf(pool)]) removeTree(dir);
  }
}
