// The folders in which this user's agents keep their transcripts. A claim names the transcript that has its receipt, but a
// claim lies in an inbox, where anyone may have written it. So a transcript is read only if it is in one of these folders.

import { homedir } from "node:os";
import { basename, dirname, join, resolve, sep } from "node:path";
import { statOf } from "../store/door.ts";
import { digest, folderAt, makePrivateDir } from "../store/files.ts";
import { writeRecord } from "../store/record.ts";
import type { AgentSpec } from "./spec.ts";

/** The real path of a file or folder that may not be there: as much of the path as exists is resolved. */
function realPathOf(path: string): string {
  if (dirname(path) === path) return path;
  return folderAt(path) ?? join(realPathOf(dirname(path)), basename(path));
}

export class TranscriptFolders {
  readonly #dir: string;
  readonly #usual: string[];
  readonly #noted = new Set<string>();

  constructor(stateDir: string, agents: AgentSpec[]) {
    this.#dir = join(stateDir, "transcripts");
    const inHome = agents.flatMap(({ transcriptsIn }) => (transcriptsIn ? join(homedir(), transcriptsIn) : []));
    this.#usual = [join(dirname(stateDir), "sessions"), ...inHome];
  }

  /** A session calls this before it claims. A folder that is not a usual one is recorded for the other sessions. */
  note(path: string): void {
    const folder = dirname(path);
    if (this.#noted.has(folder)) return;
    const isKnown = this.has(path);
    this.#noted.add(folder);
    try {
      if (!isKnown) makePrivateDir(this.#dir);
      if (!isKnown) writeRecord(this.#recordOf(folder), { folder });
    } catch {
      // If this session dies, its claim is held and shown to the user.
    }
  }

  has(path: string): boolean {
    const folder = dirname(path);
    if (path !== resolve(path)) return false;
    if (this.#noted.has(folder) || statOf(this.#recordOf(folder))) return true;
    return this.#usual.some((usual) => `${realPathOf(folder)}${sep}`.startsWith(`${realPathOf(usual)}${sep}`));
  }

  #recordOf(folder: string): string {
    return join(this.#dir, `${digest(folder)}.json`);
  }
}
