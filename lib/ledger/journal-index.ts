// Says where in the journal each word occurs, so that finding a message costs the same however long the history is.
//
// The index is disposable. Readers extend it when the journal has grown, and several may do so at once, since a line that
// is written twice does no harm. It belongs to one journal file, and `prune` replaces that file.

import { appendFileSync } from "node:fs";
import { join } from "node:path";
import type { FileStats } from "../store/door.ts";
import { namesIn, readBytes, removeTree, statOf, unlessGone } from "../store/door.ts";
import { makePrivateDir } from "../store/files.ts";
import { readRecordIfSound, writeRecord } from "../store/records.ts";
import type { JournalEntry } from "./entry.ts";
import { wordsOf } from "./entry.ts";

const BUCKETS = 512;

/** The FNV-1a hash of a word. Entries are checked after they are read, so a collision costs only a read. */
function hashOf(word: string): number {
  let hash = 0x811c9dc5;
  for (let index = 0; index < word.length; index++) hash = Math.imul(hash ^ word.charCodeAt(index), 0x01000193);
  return hash >>> 0;
}

export class JournalIndex {
  readonly #root: string;
  readonly #dir: string;

  constructor(root: string, journal: FileStats) {
    this.#root = root;
    this.#dir = join(
      root,
      `${journal.inode}-${Math.floor(journal.birthtimeMs === journal.ctimeMs ? 0 : journal.birthtimeMs)}`,
    );
  }

  /** The position in the journal up to which the index is complete. */
  end(): number {
    return readRecordIfSound<{ end: number }>(join(this.#dir, "end.json"))?.end ?? 0;
  }

  /** The positions of the lines that may have this word, in order. */
  positionsOf(word: string): number[] {
    const hash = hashOf(word);
    const bucket = unlessGone(() => readBytes(join(this.#dir, String(hash % BUCKETS)), Infinity))?.toString("latin1");
    const lines = bucket?.matchAll(new RegExp(`\\n${hash.toString(36)} (\\w+)(?=\\n)`, "g")) ?? [];
    return [...new Set(Array.from(lines, ([, position = ""]) => Number.parseInt(position, 36)))].sort((a, b) => a - b);
  }

  /**
   * Adds the entries that follow the index's end. `end` is called once they have been read, and gives the position in
   * the journal that they reach.
   */
  extend(entries: Iterable<{ entry: JournalEntry; start: number }>, end: () => number): void {
    if (!statOf(this.#dir)) this.clear();
    makePrivateDir(this.#dir);
    const buckets = new Map<number, string>();
    for (const { entry, start } of entries) {
      for (const hash of [...wordsOf(entry)].map(hashOf))
        buckets.set(
          hash % BUCKETS,
          `${buckets.get(hash % BUCKETS) ?? "\n"}${hash.toString(36)} ${start.toString(36)}\n`,
        );
    }
    for (const [bucket, lines] of buckets) appendFileSync(join(this.#dir, String(bucket)), lines, { mode: 0o600 });
    if (end() > this.end()) writeRecord(join(this.#dir, "end.json"), { end: end() });
  }

  /** Removes the indexes of earlier journal files. */
  clear(): void {
    for (const name of namesIn(this.#root))
      if (join(this.#root, name) !== this.#dir) removeTree(join(this.#root, name));
  }
}
