// The journal: one JSON line for each thing that has happened to a message on this side. Delivery never depends on it, so
// only `prune` throws. Any other failure is reported.

import { randomUUID } from "node:crypto";
import { appendFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { setImmediate } from "node:timers/promises";
import type { Clock } from "../delivery/clock.ts";
import { causeOf, parseObject } from "../message/text.ts";
import type { FileStats } from "../store/door.ts";
import { createFile, hardLink, readBytes, remove, rename, statOf } from "../store/door.ts";
import { makePrivateDir, readLines, sameFile, sizeOf } from "../store/files.ts";
import { lineOf } from "../store/lines.ts";
import { whileBusy } from "../store/platform/files.ts";
import type { JournalEntry } from "./entry.ts";
import { parseEntry, wordsOf } from "./entry.ts";
import { JournalIndex } from "./journal-index.ts";

/** An entry reaches the file within this time of its `at`, so no entry is out of order by more than this time. */
const APPEND_MS = 10_000;
/**
 * How long `prune` waits for writers that still append to the old file. The wait is far longer than a writer takes
 * between opening the file and writing to it.
 */
const STRAGGLERS_MS = 250;
/**
 * The journal is read in chunks of this size. The end of the journal that the index does not cover yet is searched
 * directly, until it is longer than one chunk.
 */
const CHUNK_BYTES = 512 * 1024;
const MAX_LINE_BYTES = 16 * 1024;
/** A search gives the latest of the entries that have its word, up to this many. */
const MAX_FOUND = 6000;

interface Place {
  inode: string;
  position: number;
}

function isFromLaterRelease(line: string): boolean {
  return Number(parseObject<{ version: number }>(line).version) > 1;
}

export class Journal {
  readonly path: string;
  readonly #clock: Clock;
  readonly #report: (problem: string) => void;
  /** Entries that could not be written. This process still finds them. */
  #unwritten: JournalEntry[] = [];

  constructor(stateDir: string, clock: Clock, report: (problem: string) => void) {
    this.path = join(stateDir, "journal.jsonl");
    this.#clock = clock;
    this.#report = report;
  }

  append(entries: JournalEntry[]): void {
    if (entries.length === 0) return;
    try {
      makePrivateDir(dirname(this.path));
      // The leading line break keeps our entry apart from a half line that a crashed writer may have left.
      appendFileSync(this.path, `\n${entries.map(lineOf).join("")}`, { mode: 0o600 });
    } catch (error) {
      this.#unwritten = [...this.#unwritten, ...entries].slice(-MAX_FOUND);
      this.#report(`Cannot write to ${this.path} (${causeOf(error)}). Mail still goes, but the log will lack it.`);
    }
  }

  /** The entries that have this word among their `wordsOf`, oldest first. */
  find(word: string): JournalEntry[] {
    return this.follow(word)();
  }

  /** Returns a function that first gives what `find` does, and then what has been added since its last call. */
  follow(word: string): () => JournalEntry[] {
    let readNew: (() => JournalEntry[]) | undefined;
    return () => {
      let indexed: JournalEntry[] = [];
      if (!readNew) {
        const place = this.#guarded((stats) => {
          for (const _ of this.#extendIndex(stats));
          const index = this.#indexOf(stats);
          const position = Math.min(index.end(), stats.size);
          indexed = this.#entriesAt(index.positionsOf(word).slice(-MAX_FOUND));
          return { inode: stats.inode, position };
        });
        readNew = this.#reader(place, JSON.stringify(word).slice(1, -1));
      }
      return [...indexed, ...readNew()].filter((entry) => wordsOf(entry).has(word));
    };
  }

  /** Returns a function that gives the entries that have been added since its last call. */
  followAll(): () => JournalEntry[] {
    return this.#reader(this.#guarded(({ inode, size }) => ({ inode, position: size })));
  }

  /** Reads backward from the end, until the entries are older than `time` or there are `most` of them. */
  since(time: number, most = Infinity): JournalEntry[] {
    const chunks: JournalEntry[][] = [];
    this.#guarded(({ size }) => {
      for (let end = size, count = 0; end > 0 && count < most; ) {
        const cut = Math.max(0, end - CHUNK_BYTES / 4);
        const start = cut === 0 ? 0 : cut + readBytes(this.path, end - cut - 1, cut).indexOf(10) + 1;
        const chunk = Array.from(this.#scan({ position: start }, end), ({ entry }) => entry);
        chunks.unshift(chunk);
        count += chunk.length;
        end = chunk[0] && chunk[0].at < time - APPEND_MS ? 0 : start;
      }
    });
    return [...chunks.flat(), ...this.#unwritten].filter(({ at }) => at >= time).slice(-most);
  }

  /** Brings the index up to date a slice at a time, so that the agent can work in between. */
  async prepare(): Promise<void> {
    const steps = this.#guarded((stats) => this.#extendIndex(stats));
    for (const _ of steps ?? []) await setImmediate();
  }

  /**
   * Keeps only the entries that pass the test, and the lines of later releases. Other processes go on appending meanwhile,
   * for a moment even to the old file.
   */
  async prune(isKept: (entry: JournalEntry) => boolean): Promise<void> {
    const stats = statOf(this.path);
    if (!stats) return;
    const draft = join(dirname(this.path), `.${randomUUID()}.tmp`);
    // Windows cannot replace a file that is open, so the old journal is kept within reach by a second name.
    const old = `${draft}.old`;
    try {
      const place = { position: 0 };
      hardLink(this.path, old);
      createFile(draft, "");
      for (let before = -1; place.position > before; await setImmediate()) {
        before = place.position;
        let kept = "";
        for (const { entry, text } of this.#lines(place, before + CHUNK_BYTES))
          if (entry ? isKept(entry) : isFromLaterRelease(text)) kept += text;
        appendFileSync(draft, kept);
      }
      await whileBusy(this.#clock, () => {
        if (!sameFile(stats, statOf(this.path))) throw new Error("Another prune is at work. Try again.");
        rename(draft, this.path);
      });
      await this.#clock.sleep(STRAGGLERS_MS);
      const late = readBytes(old, Infinity, place.position).toString();
      if (late) appendFileSync(this.path, `\n${late}`);
      this.#guarded((now) => this.#indexOf(now).clear());
    } finally {
      remove(draft);
      remove(old);
    }
    await this.prepare();
  }

  #guarded<Result>(read: (stats: FileStats) => Result): Result | undefined {
    try {
      const stats = statOf(this.path);
      return stats && read(stats);
    } catch (error) {
      this.#report(`Cannot read ${this.path} (${causeOf(error)}). Mail still goes, but the log is incomplete.`);
      return undefined;
    }
  }

  #indexOf(stats: FileStats): JournalIndex {
    return new JournalIndex(join(dirname(this.path), "index"), stats);
  }

  *#extendIndex(stats: FileStats): Generator<void> {
    const index = this.#indexOf(stats);
    try {
      for (let start = index.end(); stats.size - start > CHUNK_BYTES; yield) {
        const place = { position: start };
        index.extend(this.#scan(place, start + 4 * CHUNK_BYTES), () => place.position);
        start = Math.max(start + 1, index.end());
      }
    } catch {
      // Without an index, a search reads the rest of the journal.
    }
  }

  #entriesAt(positions: number[]): JournalEntry[] {
    return positions.flatMap((position) => {
      const bytes = readBytes(this.path, MAX_LINE_BYTES, position);
      return parseEntry(bytes.toString("utf8", 0, bytes.indexOf(10))) ?? [];
    });
  }

  /**
   * Returns a function that gives the entries that have been added after `from` or after its last call. After a prune,
   * the function starts again in the new file, and may repeat the latest entries.
   */
  #reader(from: Place | undefined, mentioning = ""): () => JournalEntry[] {
    let place = from;
    let readAt = this.#clock.date();
    const given = new WeakSet<JournalEntry>();
    return () => {
      const entries = this.#guarded(({ inode, size }) => {
        const isReplaced = place !== undefined && (place.inode !== inode || place.position > size);
        const notBefore = isReplaced ? readAt - APPEND_MS : 0;
        if (!place || isReplaced) place = { inode, position: 0 };
        readAt = this.#clock.date();
        return Array.from(this.#scan(place, size, mentioning), ({ entry }) => entry).filter(
          ({ at }) => at >= notBefore,
        );
      });
      const unwritten = this.#unwritten.filter((entry) => !given.has(entry) && given.add(entry));
      return [...(entries ?? []), ...unwritten];
    };
  }

  /** Gives the entries of the whole lines from `place` to `end`, and moves `place` along. */
  *#scan(place: { position: number }, end: number, mentioning = ""): Generator<{ entry: JournalEntry; start: number }> {
    for (const { entry, start } of this.#lines(place, end, mentioning)) if (entry) yield { entry, start };
  }

  /**
   * Gives the whole lines from `place` to `end`, each with its entry. A line that is damaged, or is from a later
   * release, has no entry.
   */
  *#lines(
    place: { position: number },
    end: number,
    mentioning = "",
  ): Generator<{ entry?: JournalEntry; text: string; start: number }> {
    for (let before = -1; place.position < end && place.position > before; ) {
      before = place.position;
      const limit = Math.min(CHUNK_BYTES, end - before);
      for (const line of readLines(this.path, before, { mentioning, limit })) {
        place.position = line.end;
        if (!line.isEnded || line.text.length === 1 || !line.text.includes(mentioning)) continue;
        const entry = parseEntry(line.text);
        yield { entry: entry?.version === 1 ? entry : undefined, text: line.text, start: line.start };
        if (!entry && !isFromLaterRelease(line.text))
          this.#report(
            `${this.path} has a damaged line, so the log may lack a message. pi-inbox prune removes the line.`,
          );
      }
      // No entry is as long as a chunk, so this line is damaged.
      if (place.position === before && limit === CHUNK_BYTES && sizeOf(this.path) > before + limit)
        place.position += limit;
    }
  }
}
