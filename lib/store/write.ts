// The one way to write a file: whole, or not at all.
import { randomUUID } from "node:crypto";
import {
  closeSync,
  fsyncSync,
  futimesSync,
  lchownSync,
  mkdirSync,
  openSync,
  renameSync,
  rmSync,
  statSync,
  writeFileSync,
} from "node:fs";
import { dirname, join } from "node:path";

export interface WriteOptions {
  /** Private to the user by default. */
  mode?: number;
  mtime?: Date;
  /** Whether it must survive a power loss. */
  sync?: boolean;
}

/** Root gives what it has made to the owner of its folder, who could otherwise neither use nor delete it. */
export function giveAway(path: string): void {
  if (process.getuid?.() !== 0) return;
  try {
    const { uid, gid } = statSync(dirname(path));
    if (uid !== 0) lchownSync(path, uid, gid);
  } catch {
    // In a user namespace, that owner may have no number. `doctor` names the cure.
  }
}

export function makeDir(dir: string): void {
  mkdirSync(dir);
  giveAway(dir);
}

/** Writes a dot-file beside `path`, and renames it. */
export function writeAtomically(
  path: string,
  data: string | Buffer,
  { mode = 0o600, mtime, sync }: WriteOptions = {},
): void {
  const draft = join(dirname(path), `.${randomUUID()}.tmp`);
  const fd = openSync(draft, "wx", mode);
  try {
    try {
      giveAway(draft);
      writeFileSync(fd, data);
      if (mtime) futimesSync(fd, mtime, mtime);
      if (sync) fsyncSync(fd);
    } finally {
      closeSync(fd);
    }
    renameSync(draft, path);
  } catch (error) {
    rmSync(draft, { force: true });
    throw error;
  }
}

export function makePrivateDir(dir: string): void {
  mkdirSync(dir, { recursive: true, mode: 0o700 });
}
