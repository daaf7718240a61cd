// Small JSON records with a format version, private to the user and replaced in one step.

import { join } from "node:path";
import type { Clock } from "../delivery/clock.ts";
import { codeOf, parseObject } from "../message/text.ts";
import {
  createFile,
  namesIn,
  readBytes,
  remove,
  removeTree,
  setTime,
  statOf,
  unlessGone,
  writeAtomically,
} from "./door.ts";
import { digest, ifReadable, makePrivateDir } from "./files.ts";

/** Our own records are a few kilobytes at most. This limit is needed because anyone can put a file in an inbox. */
const MAX_RECORD_BYTES = 1024 * 1024;
const DECODER = new TextDecoder();

export function writeRecord(path: string, record: object, version = 1, mtime?: Date): void {
  writeAtomically(path, `${JSON.stringify({ version, ...record })}\n`, { mtime });
}

/** Reads a record, or returns undefined if there is none. Throws if the record is damaged, or is from a later release. */
export function readRecord<Shape>(path: string, latestVersion = 1): Shape | undefined {
  const bytes = unlessGone(() => readBytes(path, MAX_RECORD_BYTES));
  if (!bytes) return undefined;
  const { version, ...record } = parseObject<{ version: number }>(DECODER.decode(bytes));
  if (typeof version !== "number") throw new Error(`${path} is damaged`);
  if (version > latestVersion)
    throw new Error(`${path} has format ${version}, and this release reads ${latestVersion}`);
  return record as Shape;
}

/** Reads a record that we can do without. A record that is damaged or from a later release counts as missing. */
export function readRecordIfSound<Shape>(path: string, latestVersion = 1): Shape | undefined {
  return ifReadable(() => readRecord<Shape>(path, latestVersion));
}

/** The lifetimes of records. A week covers a weekend or a short holiday, and a season covers a project that is laid aside. */
export const DAY_MS = 86_400_000;
export const WEEK_MS = 7 * DAY_MS;
export const SEASON_MS = 90 * DAY_MS;

/** The time of this dot-file says when its folder was last searched for old entries. */
const TIDIED = ".tidied";

/** Returns the file name of the record for a key, which may be any text. */
export function recordName(key: string): string {
  return `${digest(key)}.json`;
}

/** Removes the entries of a folder that are older than `lifetimeMs`. Without `isForced`, this happens at most once a day. */
export function removeExpired(dir: string, lifetimeMs: number, now: number, isForced = false): void {
  const ageOf = (name: string): number => now - (statOf(join(dir, name))?.mtimeMs ?? -Infinity);
  if (!isForced && Math.abs(ageOf(TIDIED)) < DAY_MS) return;
  if (!statOf(dir)) return;
  writeAtomically(join(dir, TIDIED), "", { mtime: new Date(now) });
  for (const name of namesIn(dir)) if (ageOf(name) > lifetimeMs) removeTree(join(dir, name));
}

/**
 * A private folder of small records of one kind. A record expires once it has been neither written nor renewed for the
 * lifetime of its kind, so no such folder grows without a bound.
 */
export class Records<Shape extends object = object> {
  readonly dir: string;
  readonly #lifetimeMs: number;
  readonly #clock: Clock;

  readonly #beforeWrite?: () => void;

  constructor(dir: string, lifetimeMs: number, clock: Clock, beforeWrite?: () => void) {
    this.#beforeWrite = beforeWrite;
    this.dir = dir;
    this.#lifetimeMs = lifetimeMs;
    this.#clock = clock;
  }

  /** Returns the names of the records, including any that have expired and have yet to be removed. */
  names(): string[] {
    return ifReadable(() => namesIn(this.dir)) ?? [];
  }

  /** The time since a record was written or renewed. A record that is missing is infinitely old. */
  ageOf(name: string): number {
    return this.#clock.date() - this.timeOf(name);
  }

  timeOf(name: string): number {
    return ifReadable(() => statOf(join(this.dir, name)))?.mtimeMs ?? -Infinity;
  }

  has(name: string): boolean {
    return this.ageOf(name) <= this.#lifetimeMs;
  }

  /** A record that is damaged, or is from a later release, counts as missing. */
  get(name: string): Shape | undefined {
    return this.has(name) ? readRecordIfSound<Shape>(join(this.dir, name)) : undefined;
  }

  all(): [name: string, record: Shape][] {
    return this.names().flatMap((name): [string, Shape][] => {
      const record = this.get(name);
      return record ? [[name, record]] : [];
    });
  }

  set(name: string, record: Shape): void {
    this.#prepare();
    writeRecord(join(this.dir, name), record, 1, new Date(this.#clock.date()));
  }

  /** Writes a record unless there is one, and says whether it did. Of several processes, only one succeeds. */
  add(name: string, record: Shape): boolean {
    if (this.has(name)) return false;
    this.#prepare();
    if (this.ageOf(name) < Infinity && !this.has(name)) this.delete(name);
    try {
      const text = JSON.stringify({ version: 1, ...record });
      createFile(join(this.dir, name), text, { mtime: new Date(this.#clock.date()) });
      return true;
    } catch (error) {
      if (codeOf(error) === "EEXIST") return false;
      throw error;
    }
  }

  /**
   * Starts a record's lifetime afresh, and says whether the record is there. The file's time is changed at most once a day.
   */
  renew(name: string): boolean {
    const ageMs = this.ageOf(name);
    if (ageMs > DAY_MS) unlessGone(() => setTime(join(this.dir, name), new Date(this.#clock.date())));
    return ageMs < Infinity;
  }

  delete(name: string): void {
    remove(join(this.dir, name));
  }

  removeExpired(): void {
    removeExpired(this.dir, this.#lifetimeMs, this.#clock.date(), true);
  }

  #prepare(): void {
    this.#beforeWrite?.();
    makePrivateDir(this.dir);
    removeExpired(this.dir, this.#lifetimeMs, this.#clock.date());
  }
}
