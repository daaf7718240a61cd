// A folder of message files, where a message's state is the folder that it is in:
// waiting in the spool, claimed in `.read/.claims/<delivery id>/`, delivered in `.read/`.

import { randomUUID } from "node:crypto";
import { join } from "node:path";
import type { Claim, ClaimRecord, Mark } from "../delivery/source.ts";
import { MAX_FILE_BYTES } from "../message/message.ts";
import { codeOf } from "../message/text.ts";
import {
  closeClaim,
  listClaims,
  MAX_CLAIMS,
  markClaim,
  marksOf,
  openClaim,
  type StoredClaim,
  writeClaim,
} from "./claims.ts";
import type { FileStats } from "./door.ts";
import {
  createFile,
  ensureFolder,
  inOneVisit,
  namesIn,
  notAFolder,
  readBytes,
  remove,
  rename,
  statOf,
  unlessGone,
} from "./door.ts";
import { link, moveInto, sameFile, suffixed } from "./files.ts";
import { inTurn } from "./turn.ts";

/** Keeps a folder out of `git status`, unless it has rules of its own. */
export function hideFromGit(dir: string): void {
  const path = join(dir, ".gitignore");
  try {
    if (!statOf(path)) createFile(path, "*\n", { mode: 0o666 });
  } catch (error) {
    if (codeOf(error) !== "EEXIST") throw error;
  }
}

export interface SpoolFile {
  name: string;
  stats: FileStats;
}

export interface LocatedFile extends SpoolFile {
  path: string;
}

/** How much of a file has been delivered. The digests show whether the file still starts with those bytes. */
export interface Extent {
  size: number;
  head?: string;
  tail: string;
  mtime?: number;
}

/** A claimed file, as its claim's record lists it. `born` tells it from a later file that gets its inode. */
export interface ClaimedFile extends Extent {
  name: string;
  ino: number;
  /** The inode's number is exact here, and may be rounded in `ino`. */
  inode: string;
  born: number;
  /** The file had a second hard link, through which it can be written anew. */
  isLinked?: boolean;
  /** The file was held, and the user let it through. That approval does not cover text that is added later. */
  wasHeld?: boolean;
  /** The `id` header of the file. */
  id?: string;
}

export type ClaimedExtent = Extent & Pick<ClaimedFile, "id" | "wasHeld">;
export type SpoolRecord = ClaimRecord & { files?: ClaimedFile[] };

export function oldestFirst(a: SpoolFile, b: SpoolFile): number {
  return a.stats.mtimeMs - b.stats.mtimeMs || (a.name < b.name ? -1 : 1);
}

function isUnchanged(now: FileStats | undefined, before: FileStats): boolean {
  return now?.size === before.size && now.mtimeMs === before.mtimeMs;
}

export class Spool {
  readonly dir: string;
  readonly archive: string;
  readonly claimsDir: string;
  /** Called before the files of a claim move to the archive, and again with their names there. */
  onCommit?: { before(claim: SpoolClaim): void; after(names: string[]): void };

  constructor(dir: string) {
    this.dir = dir;
    this.archive = join(dir, ".read");
    this.claimsDir = join(this.archive, ".claims");
  }

  /**
   * Returns the reason why no mail can be claimed here, if there is one. The door would refuse each move anyway, but this
   * lets us tell the user once.
   */
  unsafeReason(): string | undefined {
    return inOneVisit(() => {
      for (const path of [this.dir, this.archive, this.claimsDir]) {
        const stats = statOf(path);
        if (!stats?.isDirectory()) return stats && notAFolder(path).message;
      }
      return undefined;
    });
  }

  /** Makes the spool's folder if it is missing, and keeps it out of git. */
  ensure(): void {
    ensureFolder(this.dir);
    hideFromGit(this.dir);
  }

  ensureArchive(): void {
    ensureFolder(this.archive);
    hideFromGit(this.archive);
  }

  /** Calls `move`, which takes the file of this name into or out of the spool, while no other process may move that file. */
  inTurn<Result>(name: string, move: () => Result): Result {
    return inTurn(this.archive, name, move);
  }

  /**
   * Claims files by renaming them into a new claim's folder, which only one process can do. Files that another process
   * took, or that changed since they were screened, are left out. Returns undefined if no file is left.
   */
  claim<File extends SpoolFile & { extent?: ClaimedExtent }>(
    delivery: ClaimRecord,
    files: File[],
    failed: (file: File, error: unknown) => void,
  ): { claim: SpoolClaim; won: File[] } | undefined {
    const recordOf = (claimed: File[]): SpoolRecord => ({
      ...delivery,
      files: claimed.flatMap(({ name, stats, extent }) =>
        extent
          ? {
              name,
              ino: stats.ino,
              inode: stats.inode,
              born: stats.birthtimeMs,
              isLinked: stats.nlink > 1 || undefined,
              ...extent,
            }
          : [],
      ),
    });
    let dir: string;
    try {
      this.ensureArchive();
      ensureFolder(this.claimsDir);
      dir = openClaim(this.claimsDir, recordOf(files));
    } catch (error) {
      for (const file of files) failed(file, error);
      return undefined;
    }
    const moved = files.filter((file) => {
      const from = join(this.dir, file.name);
      try {
        const now = statOf(from);
        if (!sameFile(now, file.stats) || !isUnchanged(now, file.stats) || now?.ctimeMs !== file.stats.ctimeMs)
          return false;
        this.inTurn(file.name, () => rename(from, join(dir, file.name)));
        return true;
      } catch (error) {
        if (codeOf(error) !== "ENOENT") failed(file, error);
        return false;
      }
    });
    // The inodes are not compared here, because some network file systems renumber a file at a rename.
    const won = moved.filter(({ name, stats }) => isUnchanged(statOf(join(dir, name)), stats));
    // A file that changed just before its rename has not been screened, so it is no part of this claim.
    for (const { name } of moved.filter((file) => !won.includes(file)))
      moveInto(join(dir, name), this.dir, name, delivery.id);
    if (won.length === 0) return void closeClaim(dir);
    if (won.length < files.length) writeClaim(dir, recordOf(won));
    return { claim: new SpoolClaim(this, { dir, record: recordOf(won) }, won), won };
  }

  /** The names that a file may have been given in the archive by the commit of this delivery. */
  archivedPaths(name: string, deliveryId: string): string[] {
    return [suffixed(name, deliveryId), name].map((archived) => join(this.archive, archived));
  }

  claims(): SpoolClaim[] {
    return listClaims(this.claimsDir).map((stored) => new SpoolClaim(this, stored));
  }

  /**
   * Says whether a file is in the middle of a release, and so must not be taken yet. A release links the file into the
   * spool before it unlinks the file from its claim.
   */
  isHalfReleased(name: string, stats: FileStats): boolean {
    return stats.nlink > 1 && namesIn(this.claimsDir, MAX_CLAIMS).some((id) => this.#claimHolds(id, name, stats));
  }

  #claimHolds(id: string, name: string, stats: FileStats): boolean {
    const claim = statOf(join(this.claimsDir, id));
    return !claim || (claim.isDirectory() && sameFile(statOf(join(this.claimsDir, id, name)), stats));
  }
}

export class SpoolClaim implements Claim {
  readonly record: SpoolRecord;
  readonly names: string[];
  readonly marks: string[];
  untrustedReason?: string;
  project?: string;
  messages?: Claim["messages"];
  textOf?: Claim["textOf"];
  dir: string;
  readonly #spool: Spool;

  /** A claim that has just been made is given its `files`. For any other claim, we look in the claim's folder. */
  constructor(spool: Spool, { dir, record, untrustedReason }: StoredClaim, files?: SpoolFile[]) {
    this.#spool = spool;
    this.dir = dir;
    this.record = record;
    this.untrustedReason = untrustedReason;
    this.names = files?.map(({ name }) => name).sort() ?? namesIn(dir, MAX_CLAIMS);
    this.marks = files ? [] : marksOf(dir);
  }

  mark(mark: Mark): void {
    markClaim(this.dir, mark);
  }

  bytesOf(name: string): Buffer | undefined {
    const path = join(this.dir, name);
    const stats = statOf(path);
    return stats?.isFile() && stats.size <= MAX_FILE_BYTES ? unlessGone(() => readBytes(path, stats.size)) : undefined;
  }

  /** Returns the path that a claimed file will have once it is committed. A hard link reserves that name until then. */
  reserve(name: string): string {
    const path = join(this.#spool.archive, name);
    const isOurs = link(join(this.dir, name), path) || !statOf(path);
    return isOurs ? path : join(this.#spool.archive, suffixed(name, this.record.id));
  }

  commit(): void {
    const { archive, onCommit } = this.#spool;
    const archived = inOneVisit(() => {
      onCommit?.before(this);
      return this.#moveOut((name) => this.#move(name, archive));
    });
    closeClaim(this.dir);
    if (archived.length > 0) onCommit?.after(archived);
  }

  release(): void {
    // If the inbox has been deleted, the claim has gone with it.
    unlessGone(() => this.#spool.inTurn(`claim ${this.record.id}`, () => this.#putBack()));
  }

  #putBack(): void {
    // Several sessions may recover one claim at once. The rename leaves only one of them with a path to its files.
    const ours = join(this.#spool.claimsDir, randomUUID());
    unlessGone(() => {
      rename(this.dir, ours);
      this.dir = ours;
    });
    this.#moveOut((name) => {
      const reserved = join(this.#spool.archive, name);
      if (sameFile(statOf(reserved), statOf(join(this.dir, name)))) remove(reserved);
      return this.#move(name, this.#spool.dir);
    });
    closeClaim(this.dir);
  }

  #move(name: string, dir: string): string {
    return moveInto(join(this.dir, name), dir, name, this.record.id);
  }

  /** Moves out the files that are still here, and returns their new names. */
  #moveOut(move: (name: string) => string): string[] {
    return namesIn(this.dir).flatMap((name) => unlessGone(() => move(name)) ?? []);
  }
}
