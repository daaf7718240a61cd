// The held files and claims that the user has let through. They are kept with the user's state, where no repository can write.

import { createHash } from "node:crypto";
import { join } from "node:path";
import type { Reason } from "../delivery/reason.ts";
import type { ClaimRecord } from "../delivery/source.ts";
import { MAX_MESSAGE_BYTES } from "../message/message.ts";
import { namesIn, readBytes, readLink, remove, statOf } from "../store/door.ts";
import { digest, makePrivateDir } from "../store/files.ts";
import { readRecordIfSound, writeRecord } from "../store/record.ts";
import type { SpoolFile } from "../store/spool.ts";
import type { Approval } from "./screen.ts";

interface ApprovalRecord {
  name: string;
  /** Absent up to version 0.2. */
  content?: string;
  /** The holds that the user has lifted. Without this, they have lifted all of them. */
  lifts?: Reason["code"][];
  /** The session to which the user has asked for the file to be delivered. */
  session?: string;
}

/** An approval that has not been used within this is forgotten at the next one. */
const KEPT_MS = 7 * 86_400_000;

/** A claim that is put back changes none of this. Up to version 0.2, the birth time was part of it. */
function fileNameFor({ name, stats }: SpoolFile, ...born: number[]): string {
  return `${digest([stats.dev, stats.inode, ...born, stats.size, stats.mtimeMs, name].join())}.json`;
}

/** A file's owner can change its text and keep its size and time. */
function contentOf(path: string, { stats }: SpoolFile): string {
  try {
    const bytes = stats.isSymbolicLink() ? readLink(path) : stats.isFile() ? readBytes(path, MAX_MESSAGE_BYTES) : "";
    return createHash("sha256").update(bytes).digest("hex");
  } catch {
    return "unreadable";
  }
}

export class Approvals {
  readonly #dir: string;
  #isTidy = false;

  constructor(stateDir: string) {
    this.#dir = join(stateDir, "released");
  }

  /** Lifts one more hold from the file as it is now. */
  lift(path: string, file: SpoolFile, hold: Reason["code"]): void {
    const { lifts = [] } = this.#find(path, file) ?? {};
    this.#write(fileNameFor(file), { name: file.name, content: contentOf(path, file), lifts: [...lifts, hold] });
  }

  /** The user has picked the file for this session, so no hold and no address stands in its way there. */
  choose(path: string, file: SpoolFile, session: string): void {
    this.#write(fileNameFor(file), { name: file.name, content: contentOf(path, file), session });
  }

  addClaim({ id }: ClaimRecord): void {
    this.#write(`${digest(id)}.json`, { name: id });
  }

  hasClaim({ id }: ClaimRecord): boolean {
    return statOf(join(this.#dir, `${digest(id)}.json`)) !== undefined;
  }

  /** Returns a way to look up approvals that is good for one listing of this folder by this session. */
  read(dir: string, sessionId?: string): (file: SpoolFile) => Approval | undefined {
    const names = new Set(namesIn(this.#dir));
    return (file) => {
      const record = names.size > 0 && this.#find(join(dir, file.name), file, names);
      if (!record) return undefined;
      const { lifts, session } = record;
      return { lifts: (hold) => lifts?.includes(hold) ?? true, isChosen: !!session && session === sessionId };
    };
  }

  #find(path: string, file: SpoolFile, names?: Set<string>): ApprovalRecord | undefined {
    const name = [fileNameFor(file), fileNameFor(file, file.stats.birthtimeMs)].find(
      (each) => names?.has(each) ?? true,
    );
    const record = name ? readRecordIfSound<ApprovalRecord>(join(this.#dir, name)) : undefined;
    return !record?.content || record.content === contentOf(path, file) ? record : undefined;
  }

  #write(fileName: string, approval: ApprovalRecord): void {
    makePrivateDir(this.#dir);
    // A whole backlog is released in one go, and one search for old approvals serves for all of it.
    for (const path of this.#isTidy ? [] : namesIn(this.#dir).map((name) => join(this.#dir, name))) {
      if (Date.now() - (statOf(path)?.mtimeMs ?? 0) > KEPT_MS) remove(path);
    }
    this.#isTidy = true;
    writeRecord(join(this.#dir, fileName), approval);
  }
}
