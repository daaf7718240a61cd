// The held files and claims that the user has let through. They are kept with the user's state, where no repository can write.
import { rmSync } from "node:fs";
import { join } from "node:path";
import type { ClaimRecord } from "../../delivery/source.ts";
import { digest, namesIn, statOf } from "../../store/files.ts";
import { writeRecord } from "../../store/record.ts";
import type { SpoolFile } from "../../store/spool.ts";
import { makePrivateDir } from "../../store/write.ts";

/** An approval that has not been used within this is forgotten at the next one. */
const KEPT_MS = 7 * 86_400_000;

/** Any change to the file's text ends its approval. A claim that is put back does not. */
function nameFor({ name, stats }: SpoolFile): string {
  return `${digest([stats.dev, stats.ino, stats.birthtimeMs, stats.size, stats.mtimeMs, name].join())}.json`;
}

export class Approvals {
  readonly #dir: string;

  constructor(stateDir: string) {
    this.#dir = join(stateDir, "released");
  }

  add(file: SpoolFile): void {
    this.#write(nameFor(file), file.name);
  }

  addClaim({ id }: ClaimRecord): void {
    this.#write(`${digest(id)}.json`, id);
  }

  hasClaim({ id }: ClaimRecord): boolean {
    return statOf(join(this.#dir, `${digest(id)}.json`)) !== undefined;
  }

  #write(fileName: string, name: string): void {
    makePrivateDir(this.#dir);
    for (const path of namesIn(this.#dir).map((name) => join(this.#dir, name))) {
      if (Date.now() - (statOf(path)?.mtimeMs ?? 0) > KEPT_MS) rmSync(path, { force: true });
    }
    writeRecord(join(this.#dir, fileName), { name });
  }

  /** Returns a test that is good for one listing. */
  read(): (file: SpoolFile) => boolean {
    const names = new Set(namesIn(this.#dir));
    return (file) => names.size > 0 && names.has(nameFor(file));
  }
}
