// Mail that has left the inbox: what was read lately, what was discarded, and the clearing of both.

import { randomUUID } from "node:crypto";
import { join } from "node:path";
import { ensureFolder, isPlainName, namesIn, remove, rename, statOf, unlessGone } from "../store/door.ts";
import { moveInto, suffixed } from "../store/files.ts";
import { seenDir } from "../store/put.ts";
import { readRecord, removeExpired, SEASON_MS, writeRecord } from "../store/records.ts";
import type { LocatedFile, Spool } from "../store/spool.ts";
import { writersDir } from "./folder.ts";

/**
 * The file that names the messages which were read lately. We keep this list because `.read/` may hold too many files
 * to list.
 */
const RECENT = ".recent.json";
const RECENT_COUNT = 20;
/** The most entries of one folder that `prune` looks at in one call. */
const MAX_PRUNED = 2_000_000;
const DISCARDED = ".discarded";
export const ATTACHED = ".attached";

function recentNames(spool: Spool): string[] {
  try {
    const { names = [] } = readRecord<{ names?: string[] }>(join(spool.archive, RECENT)) ?? {};
    return names.filter(isPlainName).slice(0, RECENT_COUNT);
  } catch {
    return [];
  }
}

export function noteRead(spool: Spool, names: string[]): void {
  try {
    const newestFirst = new Set([...names.toReversed(), ...recentNames(spool)]);
    writeRecord(join(spool.archive, RECENT), { names: [...newestFirst].slice(0, RECENT_COUNT) });
  } catch {
    // The list is a convenience. The commit has succeeded, and must not look as if it had failed.
  }
}

export function recentlyRead(spool: Spool): LocatedFile[] {
  return recentNames(spool).flatMap((name) => {
    const path = join(spool.archive, name);
    const stats = statOf(path);
    return stats && !stats.isDirectory() ? [{ name, path, stats }] : [];
  });
}

/** Moves a read file back into the inbox, and returns its name there. */
export function unarchive(spool: Spool, name: string): string {
  return moveInto(join(spool.archive, name), spool.dir, name, "again");
}

export function discardedDir(spool: Spool): string {
  return join(spool.archive, DISCARDED);
}

export function ensureDiscardedDir(spool: Spool): string {
  spool.ensureArchive();
  ensureFolder(discardedDir(spool));
  return discardedDir(spool);
}

/**
 * Sets a waiting file aside undelivered, and returns its new path, or nothing if the file has gone. Setting a file
 * aside is one rename, as a claim is, so only one of the two can win.
 */
export function discard(spool: Spool, name: string): string | undefined {
  const dir = ensureDiscardedDir(spool);
  const path = join(dir, statOf(join(dir, name)) ? suffixed(name, randomUUID()) : name);
  return unlessGone(() => {
    spool.inTurn(name, () => rename(join(spool.dir, name), path));
    return path;
  });
}

/** Deletes read and discarded files last written before `before`, and returns how many. */
export function pruneArchive(spool: Spool, before: number, now: number): number {
  const unsafeReason = spool.unsafeReason();
  if (unsafeReason) throw new Error(unsafeReason);
  const old = [spool.archive, discardedDir(spool), join(spool.archive, ATTACHED)]
    .flatMap((dir) => namesIn(dir, MAX_PRUNED).map((name) => join(dir, name)))
    .filter((path) => {
      const stats = statOf(path);
      return stats && !stats.isDirectory() && stats.mtimeMs < before;
    });
  for (const path of old) remove(path);
  for (const dir of [seenDir(spool), writersDir(spool)]) removeExpired(dir, SEASON_MS, now, true);
  return old.length;
}
