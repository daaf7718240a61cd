// Remembers which files have been held for their origin, so that a hold outlasts its cause: git may forget a file, and
// a formatter gives a file a new owner and new times. A held file is remembered by its traits, such as its name, and
// each trait is the name of one empty record.

import { join } from "node:path";
import type { Reason } from "../delivery/reason.ts";
import { statOf } from "../store/door.ts";
import { digest } from "../store/files.ts";
import type { Records } from "../store/records.ts";
import { DAY_MS } from "../store/records.ts";
import type { SpoolFile } from "../store/spool.ts";
import type { ListedFile } from "./screen.ts";

/**
 * The holds that are remembered. Any other hold ends with its cause, which only the user or a correction of the file
 * can remove.
 */
const LASTING: Reason["code"][] = ["tracked", "foreign", "came with folder", "backlog", "not a file", "held before"];
/** A trait with this prefix outlasts its file, because git takes a file away and brings it back in a stash or a rebase. */
const AWAY = "away-";

/**
 * Returns two traits by which a file is recognised later. An edit keeps the file's name, and a rename keeps its inode,
 * size and time.
 */
function traitsOf({ name, stats }: SpoolFile): string[] {
  return [digest(name), digest(`${stats.inode} ${stats.size} ${stats.mtimeMs}`)];
}

function awayTraitOf({ name, stats }: SpoolFile): string {
  return AWAY + digest(`${name} ${stats.size}`);
}

function holdOf({ verdict }: ListedFile): Reason["code"] | undefined {
  return verdict.kind === "hold" && LASTING.includes(verdict.reason.code) ? verdict.reason.code : undefined;
}

export class Holds {
  readonly #records: Records;
  /**
   * A summary of the listing for which the records were last updated. Held files lie in an inbox for weeks and every
   * sweep lists them, so an unchanged listing must cost no writing.
   */
  #settled?: string;

  constructor(records: Records) {
    this.#records = records;
  }

  /** Returns a function that says whether a file has been held before. The function is good for one listing. */
  read(): (file: SpoolFile) => boolean {
    let known: Set<string> | undefined;
    return (file) => {
      known ??= new Set(this.#records.names());
      return known.size > 0 && [...traitsOf(file), awayTraitOf(file)].some((trait) => known?.has(trait));
    };
  }

  /** Forgets the holds that no session has seen for 90 days, and returns whether any are left. */
  prune(): boolean {
    this.#records.removeExpired();
    return this.#records.names().length > 0;
  }

  /**
   * Remembers these files of another folder as held, so that they are held once they have been moved into the inbox.
   */
  keep(dir: string, names: string[]): void {
    for (const name of names) {
      const stats = statOf(join(dir, name));
      if (stats) this.#records.add(awayTraitOf({ name, stats }), {});
    }
  }

  /**
   * Updates the records from a listing of the whole inbox. A file that has gone, or has been released, is forgotten.
   */
  update(files: ListedFile[], now: number): void {
    const held = files.filter(holdOf);
    const folderTime = statOf(this.#records.dir)?.mtimeMs;
    if (!folderTime && held.length === 0) return;
    const versions = files.map((file) => `${file.version} ${holdOf(file)} ${!!file.approval}`);
    const facts = `${folderTime} ${Math.floor(now / DAY_MS)} ${versions}`;
    if (facts !== this.#settled) this.#remember(files, held);
    this.#settled = facts;
  }

  #remember(files: ListedFile[], held: ListedFile[]): void {
    const records = this.#records;
    const brought = held.filter((file) => holdOf(file) === "tracked" || holdOf(file) === "came with folder");
    for (const trait of [...held.flatMap(traitsOf), ...brought.map(awayTraitOf)])
      if (!records.renew(trait)) records.add(trait, {});
    const isReleased = (file: ListedFile): boolean => !!file.approval && !holdOf(file);
    const present = new Set(files.filter((file) => !isReleased(file)).flatMap(traitsOf));
    const released = new Set(files.filter(isReleased).map(awayTraitOf));
    for (const trait of records.names())
      if (trait.startsWith(AWAY) ? released.has(trait) : !present.has(trait)) records.delete(trait);
  }
}
