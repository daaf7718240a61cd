// Follows delivered files. A writer may add to a file after its claim, through a descriptor or a link that we did not see,
// and what it adds becomes a new message in the inbox.
//
// At the commit, the writer's own inode gets a hidden name in `.read/.writers/`, and `.read/<name>` becomes a copy that we
// never read again. So a tool that edits delivered mail sends nothing. The record of each batch is in the ledger.

import { join } from "node:path";
import type { Clock } from "../delivery/clock.ts";
import type { Headers } from "../message/headers.ts";
import { newMessageId } from "../message/id.ts";
import { MAX_FILE_BYTES, MAX_MESSAGE_BYTES } from "../message/message.ts";
import { shortId } from "../message/names.ts";
import { codeOf, formatBytes, oneLine } from "../message/text.ts";
import { ensureFolder, hardLink, readBytes, remove, statOf, writeAtomically } from "../store/door.ts";
import { bornAt, digest, sameFile, versionOf } from "../store/files.ts";
import { writersOf } from "../store/platform/writers.ts";
import { put } from "../store/put.ts";
import type { Records } from "../store/records.ts";
import { recordName } from "../store/records.ts";
import type { ClaimedFile, Extent, LocatedFile, Spool, SpoolClaim, SpoolRecord } from "../store/spool.ts";
import { timeSlicer } from "../store/time-slice.ts";
import { readMessage } from "./content.ts";
import { writersDir } from "./folder.ts";
import { OPEN_QUIET_MS, QUIET_MS } from "./screen.ts";
import { compose } from "./write.ts";

/** A file is followed this long after its last write, and for as long as it is open for writing or has another name. */
export const FOLLOW_MS = 60 * 60_000;
/** Most late bytes come within moments, so a batch is checked at this interval first, and then ever more rarely. */
const FIRST_CHECK_MS = 250;
const RAREST_CHECK_MS = 15_000;
/** A writer that opened the name just before the claim may write the file anew within this time. */
const RACE_MS = 250;
/**
 * The two digests of an extent cover this much of a file's start and of its end. For nearly every message, the start is
 * the whole file.
 */
const HEAD_BYTES = 256 * 1024;
const TAIL_BYTES = 1024;

/** A committed claim's record. The extent of each file says how much has been delivered by now. */
export type FollowedBatch = SpoolRecord & { files: ClaimedFile[] };

interface Followed {
  record: FollowedBatch;
  changedAt: number;
  checkAt: number;
  /** For each file, the size and time at which it had nothing more to deliver. */
  done: Map<string, string>;
}

export function extentOf(path: string, size: number, mtime?: number): Extent {
  // Earlier releases took these digests of the bytes as Latin-1 text.
  const digestAt = (length: number, position: number): string =>
    digest(readBytes(path, length, position).toString("latin1"), 8);
  const tailStart = Math.max(0, size - TAIL_BYTES);
  return { size, head: digestAt(Math.min(size, HEAD_BYTES), 0), tail: digestAt(size - tailStart, tailStart), mtime };
}

/** Moves back from a position that may lie inside a UTF-8 character, to that character's start. */
export function characterStart(path: string, position: number): number {
  const before = readBytes(path, Math.min(3, position), Math.max(0, position - 3)).toString("latin1");
  return position - (/([\xc2-\xf4]|[\xe0-\xf4][\x80-\xbf]|[\xf0-\xf4][\x80-\xbf]{2})$/.exec(before)?.[0].length ?? 0);
}

export class LateBytes {
  readonly #spool: Spool;
  readonly #records: Records<FollowedBatch>;
  readonly #clock: Clock;
  readonly #batches = new Map<string, Followed>();
  #listAt = 0;
  #checkAt = 0;
  #isExpiring = false;

  constructor(spool: Spool, records: Records<FollowedBatch>, clock: Clock) {
    this.#spool = spool;
    this.#records = records;
    this.#clock = clock;
  }

  /** Starts to follow the files of a claim that is about to be committed. */
  take({ dir, record }: SpoolClaim): void {
    const { files = [] } = record;
    if (files.length === 0) return;
    this.add({ ...record, files });
    for (const file of files) {
      try {
        this.#detach(join(dir, file.name), record, file);
      } catch {
        // Without hard links or room for a copy, the file in the archive is itself followed.
      }
    }
  }

  add(record: FollowedBatch): void {
    const now = this.#clock.now();
    this.#batches.set(recordName(record.id), { record, changedAt: now, checkAt: 0, done: new Map() });
    this.#checkAt = Math.min(this.#checkAt, now + FIRST_CHECK_MS);
    try {
      this.#records.add(recordName(record.id), record);
    } catch {
      // This process still follows the files, for as long as it runs.
    }
  }

  /** Posts what has been added to delivered files, and returns in how many milliseconds to check again. */
  async check(): Promise<number> {
    const now = this.#clock.now();
    if (now >= this.#checkAt && !this.#spool.unsafeReason()) {
      this.#checkAt = now + RAREST_CHECK_MS;
      if (now >= this.#listAt) this.#list();
      const yieldIfDue = timeSlicer();
      const old = new Map<string, LocatedFile[]>();
      for (const [name, batch] of [...this.#batches]) {
        const present = now >= batch.checkAt && (await this.#checkBatch(batch, yieldIfDue));
        if (present && now - batch.changedAt > FOLLOW_MS) old.set(name, present);
        this.#checkAt = Math.min(this.#checkAt, batch.checkAt);
      }
      // The search for writers is slow on a busy machine, so it is made once, and no mail waits for it.
      if (old.size > 0 && !this.#isExpiring) void this.#expire(old);
    }
    return this.#batches.size > 0 ? Math.max(1, this.#checkAt - this.#clock.now()) : Infinity;
  }

  #hiddenPath({ id }: SpoolRecord, { name }: ClaimedFile): string {
    return join(writersDir(this.#spool), digest(`${id}/${name}`));
  }

  #detach(path: string, record: SpoolRecord, file: ClaimedFile): void {
    const stats = statOf(path);
    if (stats?.inode !== file.inode || stats.size > MAX_FILE_BYTES) return;
    const dir = writersDir(this.#spool);
    if (statOf(dir)?.isDirectory() === false) remove(dir);
    ensureFolder(dir);
    try {
      hardLink(path, this.#hiddenPath(record, file));
    } catch (error) {
      // Another session is committing this claim too, or died while it did. The copy must be made all the same.
      if (codeOf(error) !== "EEXIST") throw error;
    }
    // A file that went by reference has its place in the archive already.
    const reserved = join(this.#spool.archive, file.name);
    const copy = sameFile(statOf(reserved), stats) ? reserved : path;
    writeAtomically(copy, readBytes(path, file.size), { mode: stats.mode & 0o777, mtime: stats.mtime });
    if (copy === path) return;
    // The claim gets the copy too, so that the commit still finds the file and lists it as read.
    remove(path);
    hardLink(copy, path);
  }

  /**
   * Starts to follow the batches that other sessions have committed. The frequent first checks of a batch are left to
   * the session that committed it.
   */
  #list(): void {
    const now = this.#clock.now();
    this.#listAt = now + RAREST_CHECK_MS;
    for (const name of this.#records.names().filter((name) => !this.#batches.has(name))) {
      const record = this.#records.get(name);
      const changedAt = now - Math.max(2 * RAREST_CHECK_MS, this.#records.ageOf(name));
      if (record) this.#batches.set(name, { record, changedAt, checkAt: 0, done: new Map() });
    }
  }

  async #checkBatch(batch: Followed, yieldIfDue: ReturnType<typeof timeSlicer>): Promise<LocatedFile[]> {
    const present: LocatedFile[] = [];
    for (const file of batch.record.files) {
      await yieldIfDue();
      const located = this.#locate(batch.record, file);
      if (!located) continue;
      present.push(located);
      const version = `${located.stats.size} ${located.stats.mtimeMs}`;
      if (batch.done.get(file.name) === version) continue;
      if (await this.#continue(batch.record, file, located)) batch.done.set(file.name, version);
      else batch.changedAt = this.#clock.now();
    }
    const now = this.#clock.now();
    batch.checkAt = now + Math.min(RAREST_CHECK_MS, Math.max(FIRST_CHECK_MS, (now - batch.changedAt) / 2));
    return present;
  }

  #locate(record: SpoolRecord, file: ClaimedFile): LocatedFile | undefined {
    for (const path of [this.#hiddenPath(record, file), ...this.#spool.archivedPaths(file.name, record.id)]) {
      const stats = statOf(path);
      if (stats?.isFile() && stats.inode === file.inode && (bornAt(stats) ?? file.born) === file.born)
        return { name: file.name, path, stats };
    }
    return undefined;
  }

  /**
   * Posts what has been added to one file as a new message, if its writer has finished. Returns true if the file had
   * nothing more to deliver.
   */
  async #continue(record: FollowedBatch, file: ClaimedFile, located: LocatedFile): Promise<boolean> {
    const { path, stats } = located;
    if (stats.size === file.size && stats.mtimeMs === file.mtime) return true;
    Object.assign(
      file,
      this.#recordedFiles(record).find(({ name }) => name === file.name),
    );
    // Another check may post the same addition while we search for writers. As long as both start from the same extent,
    // the addition is posted once.
    const before = { ...file };
    const from = this.#newsIn(located, record, before);
    if (from === stats.size) return true;
    const quietMs = Math.abs(this.#clock.date() - stats.mtimeMs);
    if (quietMs < QUIET_MS) return false;
    const isOpen = (await writersOf([located])).size > 0;
    if (isOpen && quietMs < OPEN_QUIET_MS) return false;
    // The file may have been half rewritten when it was read.
    if (versionOf(path, statOf(path) ?? stats) !== versionOf(path, stats)) return false;
    const extent = extentOf(path, isOpen ? characterStart(path, stats.size) : stats.size, stats.mtimeMs);
    const bytes = from === undefined ? Buffer.alloc(0) : additionOf(path, from, extent.size);
    if (from !== undefined && bytes.toString().trim() === "") return true;
    Object.assign(file, from === undefined ? extent : this.#post(record, before, located, bytes, extent));
    // Another session may have got further with the batch's other files, so their extents are not taken from memory.
    const files = this.#recordedFiles(record).map((each) => (each.name === file.name ? file : each));
    this.#records.set(recordName(record.id), { ...record, files });
    return false;
  }

  #recordedFiles(record: FollowedBatch): ClaimedFile[] {
    return (this.#records.get(recordName(record.id)) ?? record).files;
  }

  /**
   * Returns the position at which a file's undelivered text starts. Returns nothing if the file was changed in a way
   * that is no mail, as by a formatter.
   */
  #newsIn(located: LocatedFile, record: FollowedBatch, file: ClaimedFile): number | undefined {
    const { path, stats } = located;
    if (this.#isToolsWork(located, record, file)) return undefined;
    const now = file.size <= stats.size && extentOf(path, file.size);
    // The digests leave out the middle of a long file.
    const mayDiffer =
      file.isLinked && stats.size > HEAD_BYTES && stats.size === file.size && stats.mtimeMs !== file.mtime;
    if (now && now.tail === file.tail && now.head === (file.head ?? now.head) && !mayDiffer) return file.size;
    return file.isLinked || Math.abs(stats.mtimeMs - record.at) < RACE_MS ? 0 : undefined;
  }

  /**
   * Whether the copy in the archive has just been changed in the same way as the file. A search-and-replace over the
   * project does that, and the file's writer never does.
   */
  #isToolsWork({ path, stats }: LocatedFile, record: FollowedBatch, { name, mtime = 0 }: ClaimedFile): boolean {
    const copyPath = this.#spool.archivedPaths(name, record.id).find(statOf);
    const copy = copyPath ? statOf(copyPath) : undefined;
    if (!copyPath || !copy?.isFile() || sameFile(copy, stats) || copy.size !== stats.size) return false;
    // A copy that nobody has changed is no newer than the delivered text, apart from rounding.
    if (copy.mtimeMs <= mtime + 1) return false;
    const [ours, theirs] = [extentOf(path, stats.size), extentOf(copyPath, stats.size)];
    return ours.head === theirs.head && ours.tail === theirs.tail;
  }

  /**
   * Posts an addition as a message, and returns the extent that has now been delivered. Several processes may post the
   * same addition, and all of them go on from where the first one's message ended.
   */
  #post(record: FollowedBatch, file: ClaimedFile, located: LocatedFile, body: Buffer, extent: Extent): Extent {
    const { headers: given = {} } = readMessage(located.path, located) ?? {};
    const headers: Headers = {
      continues: given.continues ?? file.name,
      to: given.to ?? (record.sessionId && shortId(record.sessionId)),
      priority: given.priority,
      unapproved: file.wasHeld ? "yes" : undefined,
    };
    const key = digest([record.id, file.name, file.size, file.tail, file.mtime].join());
    const now = this.#clock.date();
    const first = put(this.#spool, { ...compose(headers, body, newMessageId(now).id), key, note: extent }, now);
    const { size, head, tail, mtime } = first as Partial<Extent>;
    return Number.isSafeInteger(size) && Number(size) >= 0
      ? { size: Number(size), head, tail: String(tail), mtime }
      : extent;
  }

  async #expire(old: Map<string, LocatedFile[]>): Promise<void> {
    this.#isExpiring = true;
    try {
      const open = await writersOf([...old.values()].flat());
      const yieldIfDue = timeSlicer();
      for (const [name, present] of old) {
        const isInUse = (file: LocatedFile): boolean =>
          file.stats.nlink > 1 || open.has(file) || statOf(file.path)?.mtimeMs !== file.stats.mtimeMs;
        const batch = this.#batches.get(name);
        if (batch && present.some(isInUse)) {
          batch.changedAt = this.#clock.now() - FOLLOW_MS / 2;
          this.#records.renew(name);
          continue;
        }
        this.#records.delete(name);
        this.#batches.delete(name);
        for (const file of batch?.record.files ?? []) if (batch) remove(this.#hiddenPath(batch.record, file));
        await yieldIfDue();
      }
    } catch {
      // The batches stay followed, and the next check tries again.
    }
    this.#isExpiring = false;
  }
}

/** An addition that is too large for a message is described. A sparse file could otherwise have us fill the disk. */
function additionOf(path: string, from: number, end: number): Buffer {
  if (end - from <= MAX_MESSAGE_BYTES) return readBytes(path, end - from, from);
  return Buffer.from(
    `(By reference: ${formatBytes(end - from)} were added to ${oneLine(path)}, from byte ${from} on.)`,
  );
}
