// Remembers which files have been held for their origin, so that a hold outlasts its cause: git may forget a file, and a
// formatter gives it a new owner and new times. Each memory is an empty file, named after a trait of the held one.

import { join } from "node:path";
import type { Reason } from "../delivery/reason.ts";
import { namesIn, remove, statOf, writeAtomically } from "../store/door.ts";
import { digest, makePrivateDir } from "../store/files.ts";
import type { SpoolFile } from "../store/spool.ts";
import type { ListedFile } from "./screen.ts";

/** The other holds end with their cause, which only the user or a correction of the file can remove. */
const LASTING: Reason["code"][] = ["tracked", "foreign", "came with folder", "backlog", "not a file", "held before"];
/** Git takes a file away and brings it back, as in a stash or a rebase. */
const AWAY_MS = 7 * 86_400_000;
const AWAY = "away-";

/** Its name is what an edit keeps, and the rest what a rename keeps. */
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
  readonly #dir: string;
  /** What the memories were last made from. Held files lie there for weeks, and every sweep lists them. */
  #settled?: string;

  constructor(stateDir: string, project: string) {
    this.#dir = join(stateDir, "held", digest(project));
  }

  /** Returns a test that is good for one listing. */
  read(): (file: SpoolFile) => boolean {
    let known: Set<string> | undefined;
    return (file) => {
      known ??= new Set(namesIn(this.#dir));
      return known.size > 0 && [...traitsOf(file), awayTraitOf(file)].some((trait) => known?.has(trait));
    };
  }

  /** Holds these files of another folder once they have been moved into the inbox. */
  keep(dir: string, names: string[]): void {
    for (const name of names) {
      const stats = statOf(join(dir, name));
      makePrivateDir(this.#dir);
      if (stats) writeAtomically(join(this.#dir, awayTraitOf({ name, stats })), "");
    }
  }

  /** Given all that is in the inbox. What has gone, or has been approved, is forgotten. */
  update(files: ListedFile[]): void {
    const held = files.filter(holdOf);
    const folderTime = statOf(this.#dir)?.mtimeMs;
    if (!folderTime && held.length === 0) return;
    const facts = `${folderTime} ${files.map((file) => `${file.version} ${holdOf(file)} ${!!file.approval}`)}`;
    if (facts !== this.#settled) this.#remember(files, held);
    this.#settled = facts;
  }

  #remember(files: ListedFile[], held: ListedFile[]): void {
    const known = new Set(namesIn(this.#dir));
    if (known.size + held.length === 0) return;
    const brought = held.filter((file) => holdOf(file) === "tracked" || holdOf(file) === "came with folder");
    const wanted = [...held.flatMap(traitsOf), ...brought.map(awayTraitOf)];
    const isReleased = (file: ListedFile): boolean => !!file.approval && !holdOf(file);
    const present = new Set(files.filter((file) => !isReleased(file)).flatMap(traitsOf));
    const approved = new Set(files.filter(isReleased).map(awayTraitOf));
    makePrivateDir(this.#dir);
    for (const trait of wanted.filter((trait) => !known.has(trait))) writeAtomically(join(this.#dir, trait), "");
    const gone = [...known].filter((trait) => !trait.startsWith(AWAY) && !present.has(trait));
    for (const trait of gone) remove(join(this.#dir, trait));
    if (gone.length + approved.size === 0) return;
    for (const trait of [...known].filter((trait) => trait.startsWith(AWAY))) {
      const path = join(this.#dir, trait);
      if (approved.has(trait) || Date.now() - (statOf(path)?.mtimeMs ?? 0) > AWAY_MS) remove(path);
    }
  }
}
