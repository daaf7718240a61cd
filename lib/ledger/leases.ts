// A lease is a file by which a session shows in its own inbox that it is running. Leases are for those who see that
// folder but not the session's process or agent dir, such as a container. The file's mtime lies in the future, and says
// when the lease ends. Git cannot check out such a file, so a repository cannot bring a lease with it.

import { randomBytes } from "node:crypto";
import { join } from "node:path";
import type { Clock } from "../delivery/clock.ts";
import type { Owner } from "../delivery/source.ts";
import { spoolOf } from "../inbox/folder.ts";
import { isForeign } from "../inbox/screen.ts";
import type { FileStats } from "../store/door.ts";
import { ensureFolder, namesIn, remove, setTime, statOf } from "../store/door.ts";
import { digest, ifReadable } from "../store/files.ts";
import { lifeOf, thisProcess } from "../store/owner.ts";
import { readRecordIfSound, writeRecord } from "../store/records.ts";
import type { Peer } from "./states.ts";
import { fieldsOf, lineFrom, listOf, peerFrom } from "./untrusted.ts";

export interface Leased extends Peer {
  owner: Owner;
  /** The version of this package that the session runs. */
  release?: string;
  /**
   * The ids of the questions that the session has read, and has yet to end. Only a session that is known by its lease
   * has this field.
   */
  questions?: string[];
}

const LONGEST_BEAT_MS = 15_000;
const MISSED_BEATS = 3;
/**
 * The longest time that a lease lasts. Together with the pause that an asker allows for a restart, this limit ends the
 * questions of a dead container within 45 seconds.
 */
const LONGEST_LEASE_MS = 38_000;
const FORGOTTEN_MS = 86_400_000;
const MAX_LEASES = 1000;

export function beatOf({ sweepSeconds }: { sweepSeconds: number }): number {
  return Math.max(1000, Math.min(LONGEST_BEAT_MS, sweepSeconds * 1000));
}

export function leasesDir(project: string): string {
  return join(spoolOf(project).archive, ".peers");
}

/** Whether a file's times show that a session wrote it as a lease. The lease may have run out since. */
function isLease({ mtimeMs, ctimeMs }: FileStats): boolean {
  return mtimeMs - ctimeMs > 1000 && mtimeMs - ctimeMs < 2 * MISSED_BEATS * LONGEST_BEAT_MS;
}

export class Leases {
  /**
   * A digest of the host and the agent dir. Sessions with the same digest see each other in the agent dir, and so
   * ignore each other's leases.
   */
  readonly #side: () => string;
  #own?: { path: string; text: string };

  readonly #clock: Clock;
  /** How far the file system's clock is ahead of ours. Leases go by that clock, since it is the one that all sides share. */
  #skewMs = 0;

  constructor(stateDir: string, clock: Clock) {
    this.#clock = clock;
    this.#side = () => digest(thisProcess().host + stateDir);
  }

  /**
   * Writes or extends this session's lease, if the project has an inbox. The method never throws, because an inbox that
   * cannot be written is reported when a claim fails.
   */
  renew(project: string, self: Omit<Leased, "project">, beatMs: number): void {
    const spool = spoolOf(project);
    const dir = leasesDir(project);
    const lifeMs = Math.min(LONGEST_LEASE_MS, MISSED_BEATS * beatMs + 500);
    const until = (): Date => new Date(this.#now() + lifeMs);
    const text = JSON.stringify(self);
    try {
      // Each new lease file gets a new name, since git cannot restore a stash over a file that exists.
      if (!this.#own || !statOf(this.#own.path)) {
        if (!statOf(spool.dir)?.isDirectory()) return;
        spool.ensureArchive();
        ensureFolder(dir);
        this.forgetOld(project);
        this.#own = { path: join(dir, `${this.#side()}-${randomBytes(4).toString("hex")}.json`), text: "" };
      }
      if (this.#own.text === text) setTime(this.#own.path, until());
      else writeRecord(this.#own.path, self, 1, until());
      this.#own.text = text;
      const skewMs = (statOf(this.#own.path)?.ctimeMs ?? Number.NaN) - this.#clock.date();
      if (!(Math.abs(skewMs - this.#skewMs) > 1000)) return;
      this.#skewMs = skewMs;
      setTime(this.#own.path, until());
    } catch {}
  }

  /** Whether other sides can see a lease of this session with exactly these facts. A file that git has restored is no lease. */
  shows(self: Omit<Leased, "project">): boolean {
    const own = this.#own;
    const stats = own?.text === JSON.stringify(self) && ifReadable(() => statOf(own.path));
    return !!stats && this.#isInForce(stats);
  }

  end(): void {
    try {
      if (this.#own) remove(this.#own.path);
    } catch {
      // A lease that cannot be removed runs out by itself.
    }
    this.#own = undefined;
  }

  /** The sessions of other sides that are running in this project. */
  in(project: string): Leased[] {
    const spool = spoolOf(project);
    const dir = leasesDir(project);
    try {
      const names = namesIn(dir, MAX_LEASES).filter((name) => !name.startsWith(this.#side()));
      return names.flatMap((name) => {
        const stats = statOf(join(dir, name));
        if (!stats || !this.#isInForce(stats)) return [];
        if (isForeign(stats.uid, process.getuid?.(), statOf(spool.dir)?.uid)) return [];
        const record = fieldsOf(readRecordIfSound(join(dir, name)));
        const { host, pid, started } = fieldsOf(record.owner);
        const owner = { host: String(host), pid: Number(pid), started: String(started) };
        if (!(Number.isInteger(pid) && owner.pid > 0) || lifeOf(owner) === "dead") return [];
        const release = lineFrom(record.release, 20);
        const questions = listOf(record.questions).map(String);
        return peerFrom(record, project).map((peer) => ({ ...peer, owner, release, questions }));
      });
    } catch {
      return [];
    }
  }

  #isInForce(stats: FileStats): boolean {
    return stats.isFile() && isLease(stats) && stats.mtimeMs > this.#now();
  }

  #now(): number {
    return this.#clock.date() + this.#skewMs;
  }

  /** Removes the leases of sessions that ended long ago without removing their own. */
  forgetOld(project: string): void {
    const dir = leasesDir(project);
    for (const name of namesIn(dir, MAX_LEASES)) {
      const stats = statOf(join(dir, name));
      const keptMs = name.startsWith(this.#side()) ? 0 : FORGOTTEN_MS;
      if (stats && isLease(stats) && this.#now() - stats.mtimeMs > keptMs) remove(join(dir, name));
    }
  }
}
