// Counts the runs that each message has started and that left no receipt, so that no message is delivered again without
// end. The count is on disk, since a message may be what kills its reader.

import type { Claim } from "../delivery/source.ts";
import { digest } from "../store/files.ts";
import type { Records } from "../store/records.ts";

export class Attempts {
  readonly #records: Records;

  constructor(records: Records) {
    this.#records = records;
  }

  /** The number of runs that the claim's most tried message has started, leaving out this claim. */
  before(claim: Claim): number {
    const records = this.#records;
    const earlier = records.names().filter((name) => !name.endsWith(digest(claim.record.id)) && records.has(name));
    return Math.max(0, ...keysOf(claim).map((key) => earlier.filter((name) => name.startsWith(key)).length));
  }

  add(claim: Claim): void {
    for (const key of keysOf(claim)) this.#records.set(`${key}-${digest(claim.record.id)}`, {});
  }

  clear(claim: Claim): void {
    const names = this.#records.names();
    const keys = names.length > 0 ? keysOf(claim) : [];
    for (const name of names) if (keys.some((key) => name.startsWith(key))) this.#records.delete(name);
  }
}

function keysOf({ project, names }: Claim): string[] {
  return names.map((name) => digest(`${project}\n${name}`));
}
