// Tells which files came with their folder, as from an archive or a copy. Git cannot show that, but the files' times can.

import { dirname, join } from "node:path";
import type { Clock } from "../delivery/clock.ts";
import type { FileStats } from "../store/door.ts";
import { entriesIn, INBOX, inOneVisit, statOf } from "../store/door.ts";
import { ifReadable } from "../store/files.ts";
import { birthOf } from "../store/platform/files.ts";
import type { Records } from "../store/records.ts";
import { trackedEntriesOf } from "./git.ts";

/** When one of this user's sessions first saw an inbox. Only what was there by then can have come with its folder. */
export interface Meeting {
  /** The time is by the file system's clock, if that is ahead of ours. */
  at: number;
  /** The user has had an inbox in this very folder before. Git makes a new one at `git stash pop`, for example. */
  isFolderKnown?: boolean;
  /** The identities of the project's folder and of its inbox. Another folder can later have the same path. */
  folder: string;
  inbox: string;
}

const MEETING = "met.json";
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

/**
 * A file that is empty, or was written long after its birth, is no copy. It can be the agent's own log. Nor is an empty
 * folder, such as a sandbox makes to mount something on.
 */
function mayBeCopy(project: string, { name, stats, at }: Birth): boolean {
  if (stats.isDirectory()) return ifReadable(() => entriesIn(join(project, name), 1))?.length !== 0;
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
  const project = dirname(inbox);
  const stats = statOf(inbox);
  if (!stats) return -Infinity;
  const others = birthsIn(project).filter(({ name }) => name !== INBOX && name !== ".git");
  const born = birthOf(stats);
  const previous = others.filter(({ at }) => at <= born).sort((a, b) => b.at - a.at)[0];
  const endOf = (entry: Birth): number => (entry === previous ? lastBirthBefore(born, project, [entry]) : entry.at);
  const twins = others.filter((entry) => Math.abs(endOf(entry) - born) <= MOMENT_MS && mayBeCopy(project, entry));
  // A fresh clone or worktree has only what git tracks, and an inbox that is made there at once is the user's own.
  const tracked = twins.length > 0 ? await trackedEntriesOf(project) : new Set();
  if (twins.every(({ name }) => tracked.has(name.normalize()))) return -Infinity;
  const births = [...others, ...birthsIn(inbox)].map(({ at }) => at).sort((a, b) => a - b);
  return births.reduce((end, at) => (at > end && at - end <= MOMENT_MS ? at : end), born);
}

const identityOf = (stats: FileStats | undefined): string => `${stats?.inode} ${stats?.birthtimeMs}`;

export class Arrival {
  readonly #inbox: string;
  readonly #records: Records<Meeting>;
  readonly #clock: Clock;
  readonly #isSession: boolean;
  #meeting?: Meeting;
  #copying?: { meeting: Meeting; end: number };

  /** Only a session records its first meeting with an inbox. A command that looks at one changes nothing. */
  constructor(inbox: string, records: Records<Meeting>, clock: Clock, isSession: boolean) {
    this.#inbox = inbox;
    this.#records = records;
    this.#clock = clock;
    this.#isSession = isSession;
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

  #meet(stats: FileStats): Meeting {
    const inbox = identityOf(stats);
    if (this.#meeting?.inbox === inbox) return this.#meeting;
    const folder = identityOf(statOf(dirname(this.#inbox)));
    const earlier = this.#records.get(MEETING) ?? this.#meeting;
    const at = Math.max(this.#clock.date(), stats.ctimeMs);
    const meeting =
      earlier?.inbox === inbox ? earlier : { at, isFolderKnown: earlier?.folder === folder, folder, inbox };
    if (meeting === earlier || this.#isSession) this.#meeting = meeting;
    try {
      if (this.#isSession && (meeting !== earlier || !this.#records.renew(MEETING)))
        this.#records.set(MEETING, meeting);
    } catch {
      // The next session takes its own start for the first meeting, and so holds more rather than less.
    }
    return meeting;
  }

  async #endOfCopying(meeting: Meeting): Promise<number> {
    if (this.#copying?.meeting === meeting) return this.#copying.end;
    // While the copying may still be going on, the answer can change.
    const isSettled = this.#clock.date() > meeting.at + MOMENT_MS;
    const end = await endOfCopying(this.#inbox);
    if (isSettled) this.#copying = { meeting, end };
    return end;
  }
}
