// Remembers when this user's sessions first saw each inbox. Only what was there by then can have come with its folder.

import { join } from "node:path";
import type { FileStats } from "../store/door.ts";
import { statOf } from "../store/door.ts";
import { digest, makePrivateDir } from "../store/files.ts";
import { readRecordIfSound, writeRecord } from "../store/record.ts";
import type { Meeting } from "./arrival.ts";

interface MeetingRecord extends Meeting {
  /** The identities of the project's folder and of its inbox. Another folder can later have the same path. */
  folder: string;
  inbox: string;
}

const identityOf = (stats: FileStats | undefined): string => `${stats?.inode} ${stats?.birthtimeMs}`;

export class Meetings {
  readonly #dir: string;
  readonly #known = new Map<string, MeetingRecord>();

  constructor(stateDir: string) {
    this.#dir = join(stateDir, "met");
  }

  /** If this is the first meeting, only a session records it. A command that looks at an inbox changes nothing. */
  with(project: string, inboxStats: FileStats, isSession: boolean): Meeting {
    const inbox = identityOf(inboxStats);
    const remembered = this.#known.get(project);
    if (remembered?.inbox === inbox) return remembered;
    const [path, folder] = [join(this.#dir, `${digest(project)}.json`), identityOf(statOf(project))];
    const earlier = readRecordIfSound<MeetingRecord>(path) ?? remembered;
    const at = Math.max(Date.now(), inboxStats.ctimeMs);
    const meeting =
      earlier?.inbox === inbox ? earlier : { at, isFolderKnown: earlier?.folder === folder, folder, inbox };
    if (meeting === earlier || isSession) this.#known.set(project, meeting);
    if (meeting !== earlier && isSession) this.#save(path, { ...meeting, project });
    return meeting;
  }

  #save(path: string, record: object): void {
    try {
      makePrivateDir(this.#dir);
      writeRecord(path, record);
    } catch {
      // The next session takes its own start for the first meeting, and so holds more rather than less.
    }
  }
}
