// Mail that crosses to another container or machine. A reply waits in a tray of the replier's own inbox until its addressee
// collects it, and whatever is carried over is accepted once, however often it is brought.

import { randomUUID } from "node:crypto";
import { join } from "node:path";
import { HEADER_BYTES, type Headers } from "../message/headers.ts";
import { fileNameOf, sentAtOf } from "../message/id.ts";
import { MAX_MESSAGE_BYTES } from "../message/message.ts";
import { codeOf } from "../message/text.ts";
import {
  ensureFolder,
  namesIn,
  readBytes,
  remove,
  removeTree,
  rename,
  statOf,
  unlessGone,
  writeAtomically,
} from "../store/door.ts";
import { moveInto } from "../store/files.ts";
import { hideFromGit, Spool } from "../store/spool.ts";
import { ensureDiscardedDir, SEEN } from "./archive.ts";
import { inboxOf } from "./folder.ts";
import { writeMessage } from "./post.ts";
import { isForeign } from "./screen.ts";

export const KEY = /^[0-9a-f]{20}$/;
export const MAX_FILE_BYTES = MAX_MESSAGE_BYTES + HEADER_BYTES;

export function isMessageId(id: unknown): id is string {
  return typeof id === "string" && !!sentAtOf(fileNameOf(id));
}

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
    this.#spool.ensureArchive();
    for (const dir of [join(this.dir, ".."), this.dir]) ensureFolder(dir);
    return this.dir;
  }

  /** The oldest replies that wait, up to `most` of them. */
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

/**
 * Puts a message in an inbox unless its id has been there. Renaming a folder onto one that is not empty fails, so only the
 * first call brings the message, and any call can finish what that began. `isNew` is called before it can be claimed.
 */
export function acceptOnce(project: string, id: string, headers: Headers, body: Buffer, isNew: () => void): void {
  const spool = new Spool(inboxOf(project));
  const [seen, name] = [join(spool.archive, SEEN), fileNameOf(id)];
  ensureFolder(spool.dir);
  hideFromGit(spool.dir);
  spool.ensureArchive();
  ensureFolder(seen);
  const draft = join(seen, `.${randomUUID()}`);
  try {
    ensureFolder(draft);
    writeAtomically(join(draft, ".keep"), "");
    writeMessage(draft, headers, body, { id, sentAt: new Date(sentAtOf(name) ?? 0) });
    if (statOf(join(spool.dir, name)) && !statOf(join(seen, id))) throw new Error(`there is another ${name}`);
    rename(draft, join(seen, id));
    isNew();
  } catch (error) {
    removeTree(draft);
    if (!["ENOTEMPTY", "EEXIST", "EPERM"].includes(codeOf(error) ?? "") || !statOf(join(seen, id))?.isDirectory())
      throw error;
  }
  unlessGone(() => rename(join(seen, id, name), join(spool.dir, name)));
}
