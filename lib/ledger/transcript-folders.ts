// The folders in which this user's agents keep their transcripts. A claim names the transcript that has its receipt, but a
// claim lies in an inbox, where anyone may have written it. So a transcript is read only if it is in one of these folders.

import { homedir } from "node:os";
import { basename, dirname, join, resolve, sep } from "node:path";
import { folderAt } from "../store/files.ts";
import type { Records } from "../store/records.ts";
import { recordName } from "../store/records.ts";
import type { Home } from "./home.ts";

/** The real path of a file or folder that may not be there: as much of the path as exists is resolved. */
function realPathOf(path: string): string {
  if (dirname(path) === path) return path;
  return folderAt(path) ?? join(realPathOf(dirname(path)), basename(path));
}

export class TranscriptFolders {
  readonly #records: Records;
  readonly #usual: string[];
  readonly #noted = new Set<string>();

  constructor({ stateDir, agents, records }: Home) {
    this.#records = records("transcripts");
    const inHome = agents.flatMap(({ transcriptsIn }) => (transcriptsIn ? join(homedir(), transcriptsIn) : []));
    this.#usual = [join(dirname(stateDir), "sessions"), ...inHome];
  }

  /**
   * Notes the folder of a session's own transcript, before the session claims mail. A folder that is not a usual one is
   * recorded for the other sessions.
   */
  note(path: string): void {
    const folder = dirname(path);
    if (this.#noted.has(folder)) return;
    this.#noted.add(folder);
    try {
      if (!this.#isUsual(folder)) this.#records.set(recordName(folder), { folder });
    } catch {
      // If this session dies, its claim is held and shown to the user.
    }
  }

  has(path: string): boolean {
    const folder = dirname(path);
    if (path !== resolve(path)) return false;
    return this.#noted.has(folder) || this.#records.has(recordName(folder)) || this.#isUsual(folder);
  }

  #isUsual(folder: string): boolean {
    return this.#usual.some((usual) => `${realPathOf(folder)}${sep}`.startsWith(`${realPathOf(usual)}${sep}`));
  }
}
