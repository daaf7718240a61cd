// Stores a message in a spool once, however often and by however many processes it is brought.
//
// The file is prepared in a folder, which is then renamed to `.read/.seen/<key>`. That rename fails if the name is taken, so
// only the first caller brings the file. Every caller then moves the winner's file into the spool, if it is still there.

import { randomUUID } from "node:crypto";
import { join } from "node:path";
import {
  createFile,
  ensureFolder,
  flushFile,
  makeDir,
  namesIn,
  removeTree,
  rename,
  statOf,
  unlessGone,
  writeAtomically,
} from "./door.ts";
import { DAY_MS, readRecordIfSound, removeExpired, WEEK_MS } from "./records.ts";
import type { Spool } from "./spool.ts";

/** How long a key is remembered. No message is brought again after a week, so its key is forgotten a day after that. */
const SEEN_MS = WEEK_MS + DAY_MS;
/** This file keeps a key's folder from being empty, and holds the winner's note. */
const NOTE = ".keep";

export interface Parcel {
  /** A plain file name that stands for the message. The message is accepted once for each key. */
  key: string;
  name: string;
  bytes: Buffer;
  mtime: Date;
  /** Any small record, which later callers with this key are given back. */
  note?: object;
  /** Called for the first caller alone, before anybody can take the message. */
  accepted?(): void;
}

export function seenDir(spool: Spool, key = ""): string {
  return join(spool.archive, ".seen", key);
}

/**
 * Stores a parcel, and returns the first caller's note, which is empty if it is damaged. The message is safe once
 * `flushed()` has resolved.
 */
export function put(spool: Spool, parcel: Parcel, now: number): Record<string, unknown> {
  const seen = seenDir(spool, parcel.key);
  spool.ensure();
  spool.ensureArchive();
  ensureFolder(seenDir(spool));
  const isFirst = !statOf(seen) && offer(spool, parcel);
  if (isFirst) parcel.accepted?.();
  for (const name of namesIn(seen, 2))
    unlessGone(() => spool.inTurn(name, () => rename(join(seen, name), join(spool.dir, name))));
  const path = join(spool.dir, parcel.name);
  // A power loss before the flush can have left the file empty. The sender then had no confirmation, and is now trying
  // again.
  if (statOf(path)?.size === 0) writeAtomically(path, parcel.bytes, { mode: 0o666, mtime: parcel.mtime });
  // A later caller flushes too, since the first may have died before it could.
  unlessGone(() => flushFile(path));
  const note = readRecordIfSound<Record<string, unknown>>(join(seen, NOTE));
  removeExpired(seenDir(spool), SEEN_MS, now);
  return note ?? {};
}

/**
 * Prepares the parcel in a folder, and tries to give that folder the key's name. Returns whether this caller is the first.
 */
function offer(spool: Spool, { key, name, bytes, mtime, note }: Parcel): boolean {
  const draft = seenDir(spool, `draft-${randomUUID()}`);
  try {
    makeDir(draft);
    createFile(join(draft, NOTE), JSON.stringify({ version: 1, ...note }), { mode: 0o666 });
    createFile(join(draft, name), bytes, { mode: 0o666, mtime });
    if (statOf(join(spool.dir, name)) && !statOf(seenDir(spool, key))) throw new Error(`there is another ${name}`);
    rename(draft, seenDir(spool, key));
    return true;
  } catch (error) {
    removeTree(draft);
    if (statOf(seenDir(spool, key))?.isDirectory()) return false;
    throw error;
  }
}
