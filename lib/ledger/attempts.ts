// The backstop: how many runs each message has started that left no receipt. It is on disk, since mail may kill its reader.

import { join } from "node:path";
import type { Claim } from "../delivery/source.ts";
import { namesIn, remove, statOf } from "../store/door.ts";
import { digest, makePrivateDir } from "../store/files.ts";
import { writeRecord } from "../store/record.ts";

/** A name may be used again, for other mail. */
const KEPT_MS = 86_400_000;

export class Attempts {
  readonly #dir: string;

  constructor(stateDir: string) {
    this.#dir = join(stateDir, "attempts");
  }

  /** Of the claim's most tried message, not counting this claim. */
  before(claim: Claim): number {
    const earlier = namesIn(this.#dir).filter((name) => !name.endsWith(digest(claim.record.id)));
    return Math.max(0, ...keysOf(claim).map((key) => earlier.filter((name) => name.startsWith(key)).length));
  }

  add(claim: Claim): void {
    makePrivateDir(this.#dir);
    this.#remove((name) => Date.now() - (statOf(join(this.#dir, name))?.mtimeMs ?? 0) > KEPT_MS);
    for (const key of keysOf(claim)) writeRecord(join(this.#dir, `${key}-${digest(claim.record.id)}`), {});
  }

  clear(claim: Claim): void {
    let keys: string[] | undefined;
    this.#remove((name) => {
      keys ??= keysOf(claim);
      return keys.some((key) => name.startsWith(key));
    });
  }

  #remove(isDue: (name: string) => boolean): void {
    for (const name of namesIn(this.#dir).filter(isDue)) remove(join(this.#dir, name));
  }
}

function keysOf({ project, names }: Claim): string[] {
  return names.map((name) => digest(`${project}\n${name}`));
}
