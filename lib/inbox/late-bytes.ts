// Follows delivered files. What a writer adds to one after its claim, through a descriptor or a link that we did not see,
// becomes a new message in the inbox. What a formatter or a search-and-replace does to it is no mail.
//
// `.read/.followed/<batch>.json` is a committed claim's record. Each continuation is prepared in a folder, which is then
// renamed to `<batch>-<file>-<step>`. Only one process can win that name, and any process can move its message on.

import { randomUUID } from "node:crypto";
import { basename, join } from "node:path";
import { steadyNow } from "../delivery/clock.ts";
import { MAX_MESSAGE_BYTES } from "../message/message.ts";
import { shortId } from "../message/names.ts";
import { formatBytes, oneLine } from "../message/text.ts";
import { CLAIM_FORMAT, isWellFormed, MAX_CLAIMS } from "../store/claims.ts";
import type { FileStats } from "../store/door.ts";
import { makeDir, namesIn, readBytes, remove, removeTree, rename, setTime, statOf, unlessGone } from "../store/door.ts";
import { bornAt, versionOf } from "../store/files.ts";
import { readRecordIfSound, writeRecord } from "../store/record.ts";
import type { ClaimedFile, Spool, SpoolRecord } from "../store/spool.ts";
import { timeSlicer } from "../store/time-slice.ts";
import { readMessage } from "./content.ts";
import { characterStart, type Extent, endOf, extentOf, HEAD_BYTES } from "./extent.ts";
import { writeMessage } from "./post.ts";
import { OPEN_QUIET_MS, QUIET_MS } from "./screen.ts";
import { writersOf } from "./writers.ts";

/** Counted from the last write, or from when the file was last seen open for writing or under another name. */
export const FOLLOW_MS = 60 * 60_000;
/** Most late bytes come within moments, so a batch is checked at this interval first, and then ever more rarely. */
const FIRST_CHECK_MS = 250;
const RAREST_CHECK_MS = 15_000;
/** A writer that opened the name just before the claim may write the file anew within this. */
const RACE_MS = 250;
const STEP_RECORD = ".extent.json";

interface Followed {
  key: string;
  record: SpoolRecord;
  changedAt: number;
  checkAt: number;
}

interface Located {
  name: string;
  path: string;
  stats: FileStats;
}

const inodeOf = ({ inode, ino }: ClaimedFile): string => inode ?? String(ino);

export class LateBytes {
  readonly #spool: Spool;
  readonly #dir: string;
  readonly #isTrusted: (path: string) => Promise<boolean>;
  readonly #batches = new Map<string, Followed>();
  /** The latest batch that delivered each inode. After "deliver again", only that one follows it. */
  readonly #latest = new Map<string, Followed>();
  /** The version of each file that has nothing more to deliver. */
  readonly #done = new WeakMap<ClaimedFile, string>();
  /** What we have committed since the last listing. Whatever the first listing finds may have been ours too. */
  #ours?: Set<string>;
  #listAt = 0;
  #checkAt = 0;
  #isExpiring = false;

  /** `isTrusted` says that a record cannot have come with the repository. */
  constructor(spool: Spool, isTrusted: (path: string) => Promise<boolean>) {
    this.#spool = spool;
    this.#dir = join(spool.archive, ".followed");
    this.#isTrusted = isTrusted;
    spool.followedDir = this.#dir;
  }

  committed(id: string): void {
    this.#ours?.add(id);
    this.#listAt = this.#checkAt = Math.min(this.#checkAt, steadyNow() + FIRST_CHECK_MS);
  }

  records(): SpoolRecord[] {
    this.#list();
    return [...this.#batches.values()].map(({ record }) => record);
  }

  /** By path, how much of each followed file has been dealt with. It is -1 if more is due. */
  sizes(): Record<string, number> {
    const sizes = [...this.#batches.values()].flatMap((batch) =>
      (batch.record.files ?? []).flatMap((file) => {
        const located = this.#latest.get(inodeOf(file)) === batch && this.#locate(batch, file);
        return located ? [[located.path, Number.parseInt(this.#done.get(file) ?? "-1", 10)]] : [];
      }),
    );
    return Object.fromEntries(sizes);
  }

  /** Posts what has been added to delivered files, and returns in how many milliseconds to check again. */
  async check(): Promise<number> {
    const now = steadyNow();
    if (now >= this.#checkAt && !this.#spool.unsafeReason()) {
      this.#checkAt = now + RAREST_CHECK_MS;
      if (now >= this.#listAt) this.#list();
      const yieldIfDue = timeSlicer();
      const old = new Map<Followed, Located[]>();
      for (const batch of [...this.#batches.values()]) {
        const present = now >= batch.checkAt && (await this.#checkBatch(batch, yieldIfDue));
        if (present && this.#isOld(batch, present)) old.set(batch, present);
        this.#checkAt = Math.min(this.#checkAt, batch.checkAt);
      }
      // The search for writers is slow on a busy machine, so it is made once, and no mail waits for it.
      if (old.size > 0 && !this.#isExpiring) void this.#expire(old);
    }
    return this.#batches.size > 0 || this.#listAt === this.#checkAt
      ? Math.max(1, this.#checkAt - steadyNow())
      : Infinity;
  }

  #list(): void {
    this.#listAt = steadyNow() + RAREST_CHECK_MS;
    for (const name of namesIn(this.#dir).filter((name) => name.endsWith(".json"))) {
      const key = basename(name, ".json");
      if (this.#batches.has(key)) continue;
      const record = readRecordIfSound<SpoolRecord>(join(this.#dir, name), CLAIM_FORMAT);
      if (!record?.files || !isWellFormed(record)) continue;
      // The frequent first checks are left to the session that has committed it.
      const leastAge = this.#ours?.has(record.id) === false ? 2 * RAREST_CHECK_MS : 0;
      const changedAt = steadyNow() - Math.max(leastAge, Math.abs(Date.now() - record.at));
      const batch = { key, record, changedAt, checkAt: 0 };
      this.#batches.set(key, batch);
      for (const inode of record.files.map(inodeOf)) {
        if (record.at >= (this.#latest.get(inode)?.record.at ?? 0)) this.#latest.set(inode, batch);
      }
    }
    this.#ours = new Set();
  }

  async #checkBatch(batch: Followed, yieldIfDue: ReturnType<typeof timeSlicer>): Promise<Located[]> {
    const present: Located[] = [];
    for (const [index, file] of (batch.record.files ?? []).entries()) {
      await yieldIfDue();
      const located = this.#latest.get(inodeOf(file)) === batch && this.#locate(batch, file);
      if (!located) continue;
      present.push(located);
      const version = `${located.stats.size} ${located.stats.mtimeMs}`;
      if (this.#done.get(file) === version) continue;
      if (await this.#continue(batch, `${batch.key}-${index}`, file, located)) this.#done.set(file, version);
      else batch.changedAt = steadyNow();
    }
    const now = steadyNow();
    batch.checkAt = now + Math.min(RAREST_CHECK_MS, Math.max(FIRST_CHECK_MS, (now - batch.changedAt) / 2));
    return present;
  }

  #locate({ record }: Followed, file: ClaimedFile): Located | undefined {
    for (const path of this.#spool.archivedPaths(file.name, record.id)) {
      const stats = statOf(path);
      const isSame = stats && (file.inode ? stats.inode === file.inode : stats.ino === file.ino);
      if (isSame && stats.isFile() && (bornAt(stats) ?? file.born) === file.born)
        return { name: basename(path), path, stats };
    }
    return undefined;
  }

  /** Takes one step. Returns whether all of the file has been delivered. */
  async #continue(batch: Followed, prefix: string, file: ClaimedFile, located: Located): Promise<boolean> {
    const { path, stats } = located;
    const stepDir = (step: number): string => join(this.#dir, `${prefix}-${step}`);
    if (!statOf(stepDir(0)) && newsIn(located, file, file, batch.record.at) === "none") return true;
    if (!(await this.#isTrusted(join(this.#dir, `${batch.key}.json`)))) return false;

    let read: Extent = file;
    let step = 0;
    for (; statOf(stepDir(step)); step++) {
      // We make only folders here, so anything else is no step of ours.
      if (!statOf(stepDir(step))?.isDirectory()) continue;
      const recorded = readRecordIfSound<Extent>(join(stepDir(step), STEP_RECORD));
      // With a damaged record, the file starts with nothing that we know.
      read = recorded && Number.isSafeInteger(recorded.size) && recorded.size >= 0 ? recorded : { size: 0, tail: "" };
      this.#moveToInbox(stepDir(step));
    }
    const from = newsIn(located, read, file, batch.record.at);
    if (from === "none") return true;
    const quietMs = Math.abs(Date.now() - stats.mtimeMs);
    if (quietMs < QUIET_MS) return false;
    const isOpen = (await writersOf(this.#spool.archive, [located])).size > 0;
    if (isOpen && quietMs < OPEN_QUIET_MS) return false;
    // It may have been half rewritten when it was read.
    if (versionOf(path, statOf(path) ?? stats) !== versionOf(path, stats)) return false;
    const end = isOpen ? characterStart(path, stats.size) : stats.size;
    const bytes = from === "rewritten" ? undefined : additionOf(path, from, end);
    if (bytes?.length === 0) return true;

    const draft = join(this.#dir, `${batch.key}-draft-${randomUUID()}`);
    const { sessionId } = batch.record;
    const { headers = {} } = readMessage(path, located) ?? {};
    const to = headers.to ?? (sessionId && shortId(sessionId));
    const continues = headers.continues ?? file.name;
    makeDir(draft);
    try {
      if (bytes)
        writeMessage(
          draft,
          { continues, to, priority: headers.priority, unapproved: file.wasHeld ? "yes" : undefined },
          bytes,
        );
      writeRecord(join(draft, STEP_RECORD), extentOf(path, end, stats.mtimeMs));
      rename(draft, stepDir(step));
    } catch (error) {
      removeTree(draft);
      // Another process has won this step.
      if (!statOf(stepDir(step))) throw error;
    }
    this.#moveToInbox(stepDir(step));
    return false;
  }

  #moveToInbox(dir: string): void {
    for (const name of namesIn(dir, MAX_CLAIMS)) unlessGone(() => rename(join(dir, name), join(this.#spool.dir, name)));
  }

  #isOld(batch: Followed, present: Located[]): boolean {
    if (steadyNow() - batch.changedAt <= FOLLOW_MS) return false;
    const renewedAt = statOf(join(this.#dir, `${batch.key}.json`))?.mtimeMs ?? 0;
    return Math.abs(Date.now() - Math.max(renewedAt, ...present.map(({ stats }) => stats.mtimeMs))) >= FOLLOW_MS;
  }

  async #expire(old: Map<Followed, Located[]>): Promise<void> {
    this.#isExpiring = true;
    try {
      const open = await writersOf(this.#spool.archive, [...old.values()].flat());
      const steps = namesIn(this.#dir);
      const yieldIfDue = timeSlicer();
      for (const [batch, present] of old) {
        const path = join(this.#dir, `${batch.key}.json`);
        const hasChanged = (file: Located): boolean => statOf(file.path)?.mtimeMs !== file.stats.mtimeMs;
        if (present.some((file) => file.stats.nlink > 1 || open.has(file) || hasChanged(file))) {
          unlessGone(() => setTime(path, new Date()));
          continue;
        }
        // The record goes first: without its steps, it would deliver their bytes again.
        remove(path);
        for (const name of steps.filter((name) => name.startsWith(`${batch.key}-`))) removeTree(join(this.#dir, name));
        this.#batches.delete(batch.key);
        for (const inode of batch.record.files?.map(inodeOf) ?? [])
          if (this.#latest.get(inode) === batch) this.#latest.delete(inode);
        await yieldIfDue();
      }
    } catch {
      // They stay followed, and the next check tries again.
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

/** Where the news in a file starts. `rewritten` is a change that is no news, after which the file is followed as it now is. */
function newsIn(
  { path, stats }: Located,
  read: Extent,
  file: ClaimedFile,
  claimedAt: number,
): number | "none" | "rewritten" {
  const end = endOf(read, path, stats.size);
  const isLinked = file.isLinked || stats.nlink > 1;
  // Of a long file, we know only the start and the end.
  const mayDiffer =
    isLinked && stats.size > HEAD_BYTES && stats.size === read.size && stats.mtimeMs !== (read.mtime ?? stats.mtimeMs);
  const isNewText = isLinked || (read === file && Math.abs(stats.mtimeMs - claimedAt) < RACE_MS);
  const from = end === undefined || mayDiffer ? 0 : end;
  const added = stats.size - from <= HEAD_BYTES ? readBytes(path, HEAD_BYTES, from).toString().trim() : undefined;
  if (added === "") return "none";
  // A linter closes a last line with one of these.
  if (added === ";" || added === ",") return "rewritten";
  return end === undefined && !isNewText ? "rewritten" : characterStart(path, from);
}
