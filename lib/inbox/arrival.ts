// Tells which files came with their folder, as from an archive or a copy. Git cannot show that, but the files' times can.

import { dirname, join } from "node:path";
import type { FileStats } from "../store/door.ts";
import { entriesIn, INBOX, inOneVisit, statOf } from "../store/door.ts";
import { birthOf } from "../store/platform.ts";
import { trackedEntriesOf } from "./git.ts";

/** When one of this user's sessions first saw an inbox. */
export interface Meeting {
  /** By the file system's clock, if that is ahead of ours. */
  at: number;
  /** The user has had an inbox in this very folder before. Git makes a new one at `git stash pop`, for example. */
  isFolderKnown?: boolean;
}

/** A program that copies or unpacks a folder makes one entry within this time of the last. */
const MOMENT_MS = 500;
/** Our own sender sets a file's time too, up to about two seconds before it writes the file. */
const SET_BY_TOOL_MS = 5000;

const MAX_DEPTH = 20;

interface Birth {
  name: string;
  stats: FileStats;
  at: number;
}

function hasTimeSetByTool(stats: FileStats): boolean {
  return stats.mtimeMs < birthOf(stats) - SET_BY_TOOL_MS || stats.mtimeMs > stats.ctimeMs + SET_BY_TOOL_MS;
}

function birthsIn(dir: string): Birth[] {
  const names = entriesIn(dir);
  return inOneVisit(() =>
    names.flatMap((name) => {
      const stats = statOf(join(dir, name));
      return stats ? { name, stats, at: birthOf(stats) } : [];
    }),
  );
}

/** A file that is empty, or was written long after its birth, is no copy. It can be the agent's own log. */
function mayBeCopy({ stats, at }: Birth): boolean {
  return !stats.isFile() || (stats.size > 0 && stats.mtimeMs <= at + MOMENT_MS);
}

/** Copying a large folder takes long, and ends with its newest entry, at whatever depth that is. */
function lastBirthBefore(time: number, dir: string, births: Birth[], depth = MAX_DEPTH): number {
  const [last] = births.filter(({ at }) => at <= time).sort((a, b) => b.at - a.at);
  if (!last?.stats.isDirectory() || depth === 0) return last?.at ?? -Infinity;
  const below = join(dir, last.name);
  try {
    return Math.max(last.at, lastBirthBefore(time, below, birthsIn(below), depth - 1));
  } catch {
    return last.at;
  }
}

/** If the inbox was born together with other entries of its folder, returns when the last of them all was born. */
async function endOfCopying(inbox: string): Promise<number> {
  const [project, stats] = [dirname(inbox), statOf(inbox)];
  if (!stats) return -Infinity;
  const others = birthsIn(project).filter(({ name }) => name !== INBOX && name !== ".git");
  const born = birthOf(stats);
  const previous = others.filter(({ at }) => at <= born).sort((a, b) => b.at - a.at)[0];
  const endOf = (entry: Birth): number => (entry === previous ? lastBirthBefore(born, project, [entry]) : entry.at);
  const twins = others.filter((entry) => mayBeCopy(entry) && Math.abs(endOf(entry) - born) <= MOMENT_MS);
  // A fresh clone or worktree has only what git tracks, and an inbox that is made there at once is the user's own.
  const tracked = twins.length > 0 ? await trackedEntriesOf(project) : new Set();
  if (twins.every(({ name }) => tracked.has(name.normalize()))) return -Infinity;
  const births = [...others, ...birthsIn(inbox)].map(({ at }) => at).sort((a, b) => a - b);
  return births.reduce((end, at) => (at > end && at - end <= MOMENT_MS ? at : end), born);
}

export class Arrival {
  readonly #inbox: string;
  readonly #meet: (inbox: FileStats) => Meeting;
  #copying?: { meeting: Meeting; end: number };

  constructor(inbox: string, meet: (inbox: FileStats) => Meeting) {
    this.#inbox = inbox;
    this.#meet = meet;
  }

  /** Returns those of the files that came with the folder. A file that was born after the first meeting never did. */
  async among<File extends { stats: FileStats }>(files: File[]): Promise<Set<File>> {
    const inbox = statOf(this.#inbox);
    if (!inbox?.isDirectory()) return new Set();
    const meeting = this.#meet(inbox);
    const early = files.filter(({ stats }) => birthOf(stats) <= meeting.at + MOMENT_MS);
    const end = early.length > 0 && !meeting.isFolderKnown ? await this.#endOfCopying(meeting) : -Infinity;
    return new Set(early.filter(({ stats }) => hasTimeSetByTool(stats) || birthOf(stats) <= end + MOMENT_MS));
  }

  async #endOfCopying(meeting: Meeting): Promise<number> {
    if (this.#copying?.meeting === meeting) return this.#copying.end;
    // While the copying may still be going on, the answer can change.
    const isSettled = Date.now() > meeting.at + MOMENT_MS;
    const end = await endOfCopying(this.#inbox);
    if (isSettled) this.#copying = { meeting, end };
    return end;
  }
}
