// The held files and claims that the user has let through. They are kept with the user's state, where no repository can write.

import { createHash } from "node:crypto";
import { join } from "node:path";
import type { ClaimRecord } from "../../delivery/source.ts";
import { MAX_MESSAGE_BYTES } from "../../message/message.ts";
import { namesIn, readBytes, readLink, remove, statOf } from "../../store/door.ts";
import { digest, makePrivateDir } from "../../store/files.ts";
import { readRecordIfSound, writeRecord } from "../../store/record.ts";
import type { SpoolFile } from "../../store/spool.ts";

interface Approval {
  name: string;
  /** Absent up to version 0.2. */
  content?: string;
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

  constructor(stateDir: string) {
    this.#dir = join(stateDir, "released");
  }

  add(path: string, file: SpoolFile): void {
    this.#write(fileNameFor(file), { name: file.name, content: contentOf(path, file) });
  }

  addClaim({ id }: ClaimRecord): void {
    this.#write(`${digest(id)}.json`, { name: id });
  }

  hasClaim({ id }: ClaimRecord): boolean {
    return statOf(join(this.#dir, `${digest(id)}.json`)) !== undefined;
  }

  /** Returns a test that is good for one listing of this folder. */
  read(dir: string): (file: SpoolFile) => boolean {
    const names = new Set(namesIn(this.#dir));
    return (file) => {
      const name =
        names.size > 0 &&
        [fileNameFor(file), fileNameFor(file, file.stats.birthtimeMs)].find((each) => names.has(each));
      const approval = name && readRecordIfSound<Approval>(join(this.#dir, name));
      return !!approval && (!approval.content || approval.content === contentOf(join(dir, file.name), file));
    };
  }

  #write(fileName: string, approval: Approval): void {
    makePrivateDir(this.#dir);
    for (const path of namesIn(this.#dir).map((name) => join(this.#dir, name))) {
      if (Date.now() - (statOf(path)?.mtimeMs ?? 0) > KEPT_MS) remove(path);
    }
    writeRecord(join(this.#dir, fileName), approval);
  }
}
