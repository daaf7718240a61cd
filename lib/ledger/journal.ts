// This user's record of what was sent and stored on this machine: one JSON line for each event, and no bodies.
// Delivery never depends on it, so nothing here but `prune` throws.

import { appendFileSync } from "node:fs";
import { open } from "node:fs/promises";
import { dirname, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import type { Owner } from "../delivery/source.ts";
import type { Headers } from "../message/headers.ts";
import { fileNameOf, sentAtOf } from "../message/id.ts";
import { codeOf, parseObject } from "../message/text.ts";
import { statOf, writeAtomically } from "../store/door.ts";
import { makePrivateDir, readLines } from "../store/files.ts";

export interface JournalEntry {
  version: 1;
  at: number;
  event: "sent" | "stored" | "cancelled" | "replaced" | "discarded" | "expired";
  /** The project whose inbox the message was written to, and its id and file name there. */
  project: string;
  id: string;
  name: string;
  headers: Headers;
  /** The session that sent or stored it. */
  session?: string;
  /** The name of the session that stored it, or to which a question was sent. */
  reader?: string;
  /** For `stored`: the delivery id, and when it was claimed. */
  delivery?: string;
  claimedAt?: number;
  /** The process of the session that stored it, or that sent a question. */
  owner?: Owner;
  /** For `sent`: the received message that it answers, as `<delivery id>/<file name>`. */
  answers?: string;
  /** For a question that is `sent`: whether a session was running that could take it. */
  hadReader?: boolean;
  /** It went to this machine, and `project` is `<machine>:<path>`. */
  machine?: string;
  /** It is a reply that was left in the tray of this key, in the replier's own project. */
  tray?: string;
  /** For a message that the person typed: a digest of its file, by which a receiver knows that it is genuine. */
  digest?: string;
  /** For a reply that is `discarded`: why its addressee on another machine would not take it. */
  refusal?: string;
}

/** An entry is in the file within this time of its `at`. */
const APPEND_MS = 10_000;
/** Far longer than lies between opening the file and writing to it. */
const STRAGGLERS_MS = 250;
/** Some hundreds of entries. */
const RECENT_BYTES = 256 * 1024;

function entryOf(line: string): JournalEntry | undefined {
  const entry = parseObject<JournalEntry>(line);
  return entry.version === 1 && entry.headers && typeof entry.id === "string" ? (entry as JournalEntry) : undefined;
}

export class Journal {
  readonly #path: string;

  constructor(stateDir: string) {
    this.#path = join(stateDir, "journal.jsonl");
  }

  append(entries: JournalEntry[]): void {
    try {
      makePrivateDir(dirname(this.#path));
      // The first line break keeps a torn line from taking ours with it.
      appendFileSync(this.#path, `\n${entries.map((entry) => `${JSON.stringify(entry)}\n`).join("")}`, { mode: 0o600 });
    } catch {
      // The mail itself has been sent or stored.
    }
  }

  size(): number {
    return this.#end()?.size ?? 0;
  }

  /** Returns a function that gives the entries added since its last call, from up to `limit` bytes. After a prune, it may repeat some. */
  reader(mentioning = "", from: "start" | "recent" | "end" = "start"): (limit?: number) => JournalEntry[] {
    const needle = JSON.stringify(mentioning).slice(1, -1);
    let place = from === "start" ? undefined : this.#end();
    // The line that this cuts is no entry.
    if (place && from === "recent") place.size = Math.max(0, place.size - RECENT_BYTES);
    let readAt = Date.now();
    return (limit) => {
      const entries: JournalEntry[] = [];
      const end = this.#end();
      if (!end) return entries;
      const isReplaced = place !== undefined && (place.ino !== end.ino || place.size > end.size);
      const notBefore = isReplaced ? readAt - APPEND_MS : 0;
      if (!place || isReplaced) place = { ino: end.ino, size: 0 };
      readAt = Date.now();
      try {
        for (const line of end.size > place.size
          ? readLines(this.#path, place.size, { mentioning: needle, limit })
          : []) {
          const entry = line.isEnded && line.text.includes(needle) && entryOf(line.text);
          if (entry && entry.at >= notBefore) entries.push(entry);
          place.size = line.end;
        }
      } catch {
        // The next call tries again.
      }
      return entries;
    };
  }

  /** The latest entry that passes the test, among those that mention this text. Recent entries are searched first. */
  findLast(mentioning: string, test: (entry: JournalEntry) => boolean): JournalEntry | undefined {
    return this.reader(mentioning, "recent")().findLast(test) ?? this.reader(mentioning)().findLast(test);
  }

  /** The record of our having written this message to this project's inbox, if we did. */
  sentEntry(project: string, id: string): JournalEntry | undefined {
    if (!sentAtOf(fileNameOf(id))) return undefined;
    return this.findLast(id, (entry) => entry.event === "sent" && entry.id === id && entry.project === project);
  }

  /** Forgets the entries from before this time. Others go on appending meanwhile, for a moment even to the old file. */
  async prune(before: number): Promise<void> {
    const old = await open(this.#path).catch((error) =>
      codeOf(error) === "ENOENT" ? undefined : Promise.reject(error),
    );
    if (!old) return;
    try {
      const text = await old.readFile("utf8");
      const whole = text.lastIndexOf("\n") + 1;
      const lines = text.slice(0, whole).split("\n").filter(Boolean);
      const kept = lines.filter((line) => (parseObject<JournalEntry>(line).at ?? 0) >= before);
      if (kept.length === lines.length) return;
      if ((await old.stat()).ino !== this.#end()?.ino) throw new Error("Another prune is at work. Try again.");
      writeAtomically(this.#path, kept.map((line) => `${line}\n`).join(""));
      await sleep(STRAGGLERS_MS);
      const late = text.slice(whole) + (await old.readFile("utf8"));
      if (late) appendFileSync(this.#path, `\n${late}`);
    } finally {
      await old.close();
    }
  }

  #end(): { ino: number; size: number } | undefined {
    try {
      const stats = statOf(this.#path);
      return stats && { ino: stats.ino, size: stats.size };
    } catch {
      return undefined;
    }
  }
}
