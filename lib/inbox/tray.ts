// A reply to another container or machine waits in a tray of the replier's own inbox, until its addressee collects it.

import { join } from "node:path";
import { fileNameOf, sentAtOf } from "../message/id.ts";
import { MAX_FILE_BYTES } from "../message/message.ts";
import { ensureFolder, namesIn, readBytes, remove, statOf, unlessGone } from "../store/door.ts";
import { moveInto } from "../store/files.ts";
import { Spool } from "../store/spool.ts";
import { ensureDiscardedDir } from "./archive.ts";
import { inboxOf } from "./folder.ts";
import { isForeign } from "./screen.ts";

export const KEY = /^[0-9a-f]{20}$/;

export class Tray {
  readonly dir: string;
  readonly #spool: Spool;

  constructor(project: string, key: string) {
    if (!KEY.test(key)) throw new Error("its return key is not well formed");
    this.#spool = new Spool(inboxOf(project));
    this.dir = join(Tray.rootOf(project), key);
  }

  static rootOf(project: string): string {
    return join(new Spool(inboxOf(project)).archive, ".out");
  }

  ensure(): string {
    this.#spool.ensure();
    this.#spool.ensureArchive();
    for (const dir of [join(this.dir, ".."), this.dir]) ensureFolder(dir);
    return this.dir;
  }

  /** The ids of the oldest replies that wait in the tray, up to `most` of them. */
  ids(most: number): string[] {
    const names = statOf(this.dir) ? namesIn(this.dir) : [];
    if (names.length === 0) return [];
    const uids = [process.getuid?.(), statOf(this.#spool.dir)?.uid];
    const isSound = (name: string): boolean => {
      const stats = sentAtOf(name) && statOf(join(this.dir, name));
      return !!stats && stats.isFile() && stats.size <= MAX_FILE_BYTES && !isForeign(stats.uid, ...uids);
    };
    const sound: string[] = [];
    for (const name of names) if (sound.length < most && isSound(name)) sound.push(name.slice(0, -".md".length));
    return sound;
  }

  read(id: string): Buffer | undefined {
    return unlessGone(() => readBytes(join(this.dir, fileNameOf(id)), MAX_FILE_BYTES));
  }

  /** Keeps a reply that its addressee has refused, with the project's discarded mail. */
  setAside(id: string): void {
    unlessGone(() =>
      moveInto(join(this.dir, fileNameOf(id)), ensureDiscardedDir(this.#spool), fileNameOf(id), this.dir),
    );
  }

  remove(id: string): void {
    remove(join(this.dir, fileNameOf(id)));
  }
}
