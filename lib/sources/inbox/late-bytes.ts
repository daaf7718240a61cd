// Follows delivered files. Whatever reaches one after its claim, through a descriptor or a link that we did not see,
// becomes a new message in the inbox.
//
// `.read/.followed/<batch>.json` is a committed claim's record. Each continuation is prepared in a folder, which is then
// renamed to `<batch>-<file>-<step>`. Only one process can win that name, and any process can move its message on.
import { randomUUID } from "node:crypto";
import { mkdirSync, renameSync, rmSync, type Stats, utimesSync } from "node:fs";
import { basename, join } from "node:path";
import { steadyNow } from "../../delivery/clock.ts";
import { MAX_MESSAGE_BYTES } from "../../message/message.ts";
import { shortId } from "../../message/names.ts";
import { CLAIM_FORMAT } from "../../store/claims.ts";
import { namesIn, readBytes, statOf, unlessGone } from "../../store/files.ts";
import { readRecord, readRecordIfSound, writeRecord } from "../../store/record.ts";
import { type ClaimedFile, type Extent, extentOf, type Spool, type SpoolRecord } from "../../store/spool.ts";
import { timeSlicer } from "../../store/time-slice.ts";
import { readMessage } from "../content.ts";
import { writeMessage } from "./post.ts";
import { OPEN_QUIET_MS, QUIET_MS } from "./screen.ts";
import { writersOf } from "./writers.ts";

/** Counted from the last write, or from when the file was last seen open for writing or under another name. */
export const FOLLOW_MS = 60 * 60_000;
/** Most late bytes come within moments, so a batch is checked at this interval first, and then ever more rarely. */
const FIRST_CHECK_MS = 250;
const RAREST_CHECK_MS = 15_000;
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
  stats: Stats;
}

export class LateBytes {
  readonly #spool: Spool;
  readonly #dir: string;
  readonly #isTrusted: (path: string) => Promise<boolean>;
  readonly #batches = new Map<string, Followed>();
  /** The latest batch that delivered each inode. After "deliver again", only that one follows it. */
  readonly #latest = new Map<number, Followed>();
  /** The version of each file that has nothing more to deliver. */
  readonly #done = new WeakMap<ClaimedFile, string>();
  #listAt = 0;
  #checkAt = 0;

  /** `isTrusted` says that a record cannot have come with the repository. */
  constructor(spool: Spool, isTrusted: (path: string) => Promise<boolean>) {
    this.#spool = spool;
    this.#dir = join(spool.archive, ".followed");
    this.#isTrusted = isTrusted;
    spool.followedDir = this.#dir;
  }

  /** A batch has been committed. */
  changed(): void {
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
        const located = this.#latest.get(file.ino) === batch && this.#locate(batch, file);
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
      for (const batch of [...this.#batches.values()]) {
        if (now >= batch.checkAt) await this.#checkBatch(batch);
        this.#checkAt = Math.min(this.#checkAt, batch.checkAt);
        await yieldIfDue();
      }
    }
    return this.#batches.size > 0 || this.#listAt === this.#checkAt
      ? Math.max(1, this.#checkAt - steadyNow())
      : Infinity;
  }

  #list(): void {
    this.#listAt = steadyNow() + RAREST_CHECK_MS;
    for (const name of namesIn(this.#dir).filter((name) => name.endsWith(".json"))) {
      const key = basename(name, ".json");
      const record = !this.#batches.has(key) && readRecordIfSound<SpoolRecord>(join(this.#dir, name), CLAIM_FORMAT);
      if (!record || !Array.isArray(record.files)) continue;
      const batch = { key, record, changedAt: steadyNow() - Math.abs(Date.now() - record.at), checkAt: 0 };
      this.#batches.set(key, batch);
      for (const { ino } of record.files) {
        if (record.at >= (this.#latest.get(ino)?.record.at ?? 0)) this.#latest.set(ino, batch);
      }
    }
  }

  async #checkBatch(batch: Followed): Promise<void> {
    const present: Located[] = [];
    for (const [index, file] of (batch.record.files ?? []).entries()) {
      const located = this.#latest.get(file.ino) === batch && this.#locate(batch, file);
      if (!located) continue;
      present.push(located);
      const version = `${located.stats.size} ${located.stats.mtimeMs}`;
      if (this.#done.get(file) === version) continue;
      if (await this.#continue(batch, `${batch.key}-${index}`, file, located)) this.#done.set(file, version);
      else batch.changedAt = steadyNow();
    }
    const now = steadyNow();
    batch.checkAt = now + Math.min(RAREST_CHECK_MS, Math.max(FIRST_CHECK_MS, (now - batch.changedAt) / 2));
    if (now - batch.changedAt > FOLLOW_MS) await this.#expire(batch, present);
  }

  #locate({ record }: Followed, { name, ino, born }: ClaimedFile): Located | undefined {
    for (const path of this.#spool.archivedPaths(basename(String(name)), record.id)) {
      const stats = statOf(path);
      if (stats?.isFile() && stats.ino === ino && stats.birthtimeMs === born)
        return { name: basename(path), path, stats };
    }
    return undefined;
  }

  /** Takes one step. Returns whether all of the file has been delivered. */
  async #continue(batch: Followed, prefix: string, file: ClaimedFile, located: Located): Promise<boolean> {
    const { path, stats } = located;
    const isAt = ({ size, tail }: Extent): boolean => size <= stats.size && extentOf(path, size).tail === tail;
    const stepDir = (step: number): string => join(this.#dir, `${prefix}-${step}`);
    if (file.size === stats.size && !statOf(stepDir(0)) && isAt(file)) return true;
    if (!(await this.#isTrusted(join(this.#dir, `${batch.key}.json`)))) return false;

    let read: Extent = file;
    let step = 0;
    for (; statOf(stepDir(step)); step++) {
      read = readRecord<Extent>(join(stepDir(step), STEP_RECORD)) ?? read;
      this.#moveToInbox(stepDir(step));
    }
    const from = isAt(read) ? read.size : 0;
    const bytes = readBytes(path, Math.min(MAX_MESSAGE_BYTES, stats.size - from), from);
    if (from + bytes.length === stats.size && bytes.toString().trim() === "") return true;
    const quietMs = Math.abs(Date.now() - stats.mtimeMs);
    if (quietMs < QUIET_MS) return false;
    if (quietMs < OPEN_QUIET_MS && (await writersOf(this.#spool.archive, [located])).size > 0) return false;

    const draft = join(this.#dir, `${batch.key}-draft-${randomUUID()}`);
    const { sessionId } = batch.record;
    const { headers = {} } = readMessage(path, located) ?? {};
    const to = headers.to ?? (sessionId && shortId(sessionId));
    mkdirSync(draft);
    try {
      writeMessage(draft, { continues: headers.continues ?? file.name, to, priority: headers.priority }, bytes);
      writeRecord(join(draft, STEP_RECORD), extentOf(path, from + bytes.length));
      renameSync(draft, stepDir(step));
    } catch (error) {
      rmSync(draft, { recursive: true, force: true });
      // Another process has won this step.
      if (!statOf(stepDir(step))) throw error;
    }
    this.#moveToInbox(stepDir(step));
    return false;
  }

  #moveToInbox(dir: string): void {
    for (const name of namesIn(dir)) unlessGone(() => renameSync(join(dir, name), join(this.#spool.dir, name)));
  }

  async #expire(batch: Followed, present: Located[]): Promise<void> {
    const path = join(this.#dir, `${batch.key}.json`);
    const lastWrite = Math.max(statOf(path)?.mtimeMs ?? 0, ...present.map(({ stats }) => stats.mtimeMs));
    if (Math.abs(Date.now() - lastWrite) < FOLLOW_MS) return;
    if (present.some(({ stats }) => stats.nlink > 1) || (await writersOf(this.#spool.archive, present)).size > 0) {
      unlessGone(() => utimesSync(path, new Date(), new Date()));
      return;
    }
    // The record goes first: without its steps, it would deliver their bytes again.
    rmSync(path, { force: true });
    for (const name of namesIn(this.#dir).filter((name) => name.startsWith(`${batch.key}-`))) {
      rmSync(join(this.#dir, name), { recursive: true, force: true });
    }
    this.#batches.delete(batch.key);
    for (const { ino } of batch.record.files ?? []) if (this.#latest.get(ino) === batch) this.#latest.delete(ino);
  }
}
