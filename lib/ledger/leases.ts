// A session's presence in its own inbox, for those who see that folder and not its process or its agent dir.
// The file's mtime lies in the future, and says when the lease ends. Git cannot check out such a file.

import { randomBytes } from "node:crypto";
import { join } from "node:path";
import type { Owner } from "../delivery/source.ts";
import { inboxOf } from "../inbox/folder.ts";
import { isForeign } from "../inbox/screen.ts";
import type { FileStats } from "../store/door.ts";
import { ensureFolder, namesIn, remove, setTime, statOf } from "../store/door.ts";
import { digest } from "../store/files.ts";
import { lifeOf, thisProcess } from "../store/owner.ts";
import { readRecordIfSound, writeRecord } from "../store/record.ts";
import { Spool } from "../store/spool.ts";
import type { Peer } from "./states.ts";
import { fieldsOf, lineFrom, listOf, peerFrom } from "./untrusted.ts";

export interface Leased extends Peer {
  owner: Owner;
  /** The version of this package that it runs. 0.1.0 does not say. */
  release?: string;
  /** The ids of the questions that it has read, and has yet to end. Only a session from elsewhere has this. */
  questions?: string[];
}

const LONGEST_BEAT_MS = 15_000;
const MISSED_BEATS = 3;
const FORGOTTEN_MS = 86_400_000;
const MAX_LEASES = 1000;

export function beatOf({ sweepSeconds }: { sweepSeconds: number }): number {
  return Math.max(1000, Math.min(LONGEST_BEAT_MS, sweepSeconds * 1000));
}

export function leasesDir(project: string): string {
  return join(new Spool(inboxOf(project)).archive, ".peers");
}

/** Whether a session wrote it, now or long ago. */
function isLease({ mtimeMs, ctimeMs }: FileStats): boolean {
  return mtimeMs - ctimeMs > 1000 && mtimeMs - ctimeMs < 2 * MISSED_BEATS * LONGEST_BEAT_MS;
}

export class Leases {
  /** Those with the same see each other in the agent dir. */
  readonly #side: () => string;
  #own?: { path: string; text: string };

  constructor(stateDir: string) {
    this.#side = () => digest(thisProcess().host + stateDir);
  }

  /** Does nothing where there is no inbox, and never throws: an inbox that cannot be written is reported by a claim. */
  renew(project: string, self: Omit<Leased, "project">, beatMs: number): void {
    const [spool, dir] = [new Spool(inboxOf(project)), leasesDir(project)];
    const until = new Date(Date.now() + MISSED_BEATS * beatMs + 500);
    const text = JSON.stringify(self);
    try {
      // A new name each time, since git cannot restore a stash over a file.
      if (!this.#own || !statOf(this.#own.path)) {
        if (!statOf(spool.dir)?.isDirectory()) return;
        spool.ensureArchive();
        ensureFolder(dir);
        this.#forgetOld(dir);
        this.#own = { path: join(dir, `${this.#side()}-${randomBytes(4).toString("hex")}.json`), text: "" };
      }
      if (this.#own.text === text) setTime(this.#own.path, until);
      else writeRecord(this.#own.path, self, 1, until);
      this.#own.text = text;
    } catch {}
  }

  end(): void {
    try {
      if (this.#own) remove(this.#own.path);
    } catch {
      // It runs out by itself.
    }
    this.#own = undefined;
  }

  /** The sessions of other sides that are running in this project. */
  in(project: string): Leased[] {
    const [spool, dir] = [new Spool(inboxOf(project)), leasesDir(project)];
    try {
      const names = namesIn(dir, MAX_LEASES).filter((name) => !name.startsWith(this.#side()));
      return names.flatMap((name) => {
        const stats = statOf(join(dir, name));
        if (!stats?.isFile() || !isLease(stats) || stats.mtimeMs < Date.now()) return [];
        if (isForeign(stats.uid, process.getuid?.(), statOf(spool.dir)?.uid)) return [];
        const record = fieldsOf(readRecordIfSound(join(dir, name)));
        const { host, pid, started } = fieldsOf(record.owner);
        const owner = { host: String(host), pid: Number(pid), started: String(started) };
        if (!(Number.isInteger(pid) && owner.pid > 0) || lifeOf(owner) === "dead") return [];
        const [release, questions] = [lineFrom(record.release, 20), listOf(record.questions).map(String)];
        return peerFrom(record, project).map((peer) => ({ ...peer, owner, release, questions }));
      });
    } catch {
      return [];
    }
  }

  #forgetOld(dir: string): void {
    for (const name of namesIn(dir, MAX_LEASES)) {
      const stats = statOf(join(dir, name));
      const keptMs = name.startsWith(this.#side()) ? 0 : FORGOTTEN_MS;
      if (stats && isLease(stats) && Date.now() - stats.mtimeMs > keptMs) remove(join(dir, name));
    }
  }
}
