// The door: the one module that opens, lists, moves and removes things under an inbox.
//
// Containers, archives and repositories write to an inbox, so any name in it may be a link to somewhere else. The functions
// here follow no link from `.claude-inbox` downward, and each bounds what it reads. They also take paths that are under no
// inbox, and then only the last name is treated in that way.
import { randomUUID } from "node:crypto";
import fs from "node:fs";
import { basename, dirname, join, sep } from "node:path";
import { codeOf } from "../message/text.ts";
import { HAS_PROC, O_EXCLUSIVE, patiently } from "./platform/files.ts";
import { flushAndClose } from "./platform/flush.ts";

export const INBOX = ".claude-inbox";
/** The most entries of one folder that a listing looks at. */
export const MAX_ENTRIES = 100_000;

/** A file's stats with its exact inode number. `ino` is rounded where inode numbers have 64 bits, as on NTFS. */
export type FileStats = fs.Stats & { inode: string };

export interface WriteOptions {
  /** The file is private to the user by default. */
  mode?: number;
  mtime?: Date;
  /** Whether the file must survive a power loss. The file is safe once `flushed()` has resolved. */
  sync?: boolean;
}

const { O_DIRECTORY, O_NOFOLLOW, O_NONBLOCK, O_RDONLY } = fs.constants;
/** Linux's flag for a descriptor that only marks a place, and so needs no permission to read. Node has no name for it. */
const O_PATH = 0o10000000;
/** Nothing that we make in an inbox is nested deeper than this. */
const MAX_REMOVED_DEPTH = 3;
/** A folder's own size grows with its entries. A folder of this size has few enough of them to be read in one call. */
const SMALL_FOLDER_BYTES = 16_384;

interface Entered {
  /** A path that leads into the folder. */
  way: string;
  fd?: number;
}

/** The folders that have been entered during the current visit. */
let visit: Map<string, Entered> | undefined;

/** Runs several synchronous operations, and enters each folder only once for all of them. */
export function inOneVisit<Result>(operations: () => Result): Result {
  if (visit) return operations();
  const entered = new Map<string, Entered>();
  visit = entered;
  try {
    return operations();
  } catch (error) {
    // The user knows a folder by its path, and not by our descriptor.
    for (const [folder, { way }] of error instanceof Error ? entered : [])
      (error as Error).message = (error as Error).message.replaceAll(`'${way}/`, `'${folder}/`);
    throw error;
  } finally {
    visit = undefined;
    for (const { fd } of entered.values()) if (fd !== undefined) fs.closeSync(fd);
  }
}

export function notAFolder(path: string): Error {
  return Object.assign(new Error(`${path} is a symlink or a file, not a folder`), { code: "ENOTDIR" });
}

/**
 * Returns a path into a folder, and throws if the way there has a link. On Linux the path starts at the folder's descriptor,
 * which stands in for the `openat` that Node lacks. So a link that takes the folder's place afterwards is not followed
 * either. Other platforms leave an instant between the check and the use.
 */
function enter(folder: string): string {
  if (!isInInbox(folder)) return folder;
  const known = visit?.get(folder);
  if (known) return known.way;
  const path = wayTo(folder);
  try {
    if (!HAS_PROC && !fs.lstatSync(path).isDirectory()) throw notAFolder(folder);
    const fd = HAS_PROC ? fs.openSync(path, O_PATH | O_DIRECTORY | O_NOFOLLOW) : undefined;
    const way = fd === undefined ? folder : `/proc/self/fd/${fd}`;
    visit?.set(folder, { way, fd });
    return way;
  } catch (error) {
    throw codeOf(error) === "ENOTDIR" ? notAFolder(folder) : error;
  }
}

function isInInbox(folder: string): boolean {
  return `${folder}${sep}`.includes(`${sep}${INBOX}${sep}`);
}

function wayTo(path: string): string {
  const folder = dirname(path);
  return isInInbox(folder) ? enter(folder) + sep + basename(path) : path;
}

function at<Result>(path: string, operation: (way: string) => Result): Result {
  return inOneVisit(() => operation(wayTo(path)));
}

function unless<Result>(codes: string[], action: () => Result): Result | undefined {
  try {
    return action();
  } catch (error) {
    if (codes.includes(codeOf(error) ?? "")) return undefined;
    throw error;
  }
}

/** Runs an action on a path that another process may have moved first, and returns undefined if the path is gone. */
export function unlessGone<Result>(action: () => Result): Result | undefined {
  return unless(["ENOENT"], action);
}

/** Runs an action, and returns undefined if its path is absent. Whatever lies behind a link counts as absent. */
function ifPresent<Result>(action: () => Result): Result | undefined {
  return unless(["ENOENT", "ENOTDIR", "ENAMETOOLONG"], action);
}

/** Whether a name that was read from a record can only mean an entry of the folder that it is joined to. */
export function isPlainName(name: unknown): name is string {
  return typeof name === "string" && name === basename(name) && !/^\.{0,2}$|\0/.test(name);
}

export function statOf(path: string): FileStats | undefined {
  return ifPresent(() =>
    at(path, (way) => {
      const stats = fs.lstatSync(way, { throwIfNoEntry: false });
      const exact = stats && !Number.isSafeInteger(stats.ino) ? fs.lstatSync(way, { bigint: true }) : stats;
      return stats && exact && Object.assign(stats, { inode: String(exact.ino) });
    }),
  );
}

/** The names in a folder, dot-files included, up to `most` of them. A missing folder has none. */
export function entriesIn(dir: string, most = MAX_ENTRIES): string[] {
  const read = (): string[] => {
    const way = enter(dir);
    const size = fs.statSync(way, { throwIfNoEntry: false })?.size;
    if (size === undefined) return [];
    // Reading a folder in one call is much quicker, but a stranger can fill an inbox without bound. Windows gives every
    // folder the size 0.
    return !isInInbox(dir) || (size > 0 && size <= SMALL_FOLDER_BYTES) ? fs.readdirSync(way) : firstEntries(way, most);
  };
  return (ifPresent(() => inOneVisit(read)) ?? []).sort().slice(0, most);
}

function firstEntries(way: string, most: number): string[] {
  const folder = fs.opendirSync(way, { bufferSize: 256 });
  const names: string[] = [];
  try {
    for (let entry = folder.readSync(); entry && names.length < most; entry = folder.readSync()) names.push(entry.name);
  } finally {
    folder.closeSync();
  }
  return names;
}

/** As `entriesIn`, without the dot-files. */
export function namesIn(dir: string, most = MAX_ENTRIES): string[] {
  return entriesIn(dir, most).filter((name) => !name.startsWith("."));
}

/** Opens a file, by default for reading. Windows has no flag that refuses a link, so there we look first. */
function openUnlessLink(path: string, flags: number): number {
  return at(path, (way) => {
    if (!O_NOFOLLOW && fs.lstatSync(way).isSymbolicLink()) throw new Error(`${path} is a symlink`);
    return fs.openSync(way, flags | O_RDONLY | O_NOFOLLOW | O_NONBLOCK);
  });
}

/** Says whether any program has a file open. This test works only on Windows. */
export function isOpenAnywhere(path: string): boolean {
  try {
    fs.closeSync(openUnlessLink(path, O_EXCLUSIVE));
    return false;
  } catch (error) {
    return codeOf(error) === "EBUSY";
  }
}

/** Opens only a regular file, and never blocks on a FIFO. */
function withFile<Result>(path: string, use: (fd: number, stats: fs.Stats) => Result): Result {
  const fd = patiently(() => openUnlessLink(path, 0));
  try {
    const stats = fs.fstatSync(fd);
    if (!stats.isFile()) throw new Error(`${path} is not a regular file`);
    return use(fd, stats);
  } finally {
    fs.closeSync(fd);
  }
}

/** Reads up to `limit` bytes. */
export function readBytes(path: string, limit: number, position = 0): Buffer {
  return withFile(path, (fd, { size }) => {
    const buffer = Buffer.allocUnsafe(Math.max(0, Math.min(limit, size - position)));
    return buffer.subarray(0, fs.readSync(fd, buffer, 0, buffer.length, position));
  });
}

/** Returns the path to which a symlink points. */
export function readLink(path: string): string {
  return at(path, (way) => fs.readlinkSync(way));
}

/** Throws unless we may list the folder and change it. */
export function checkWritable(dir: string): void {
  inOneVisit(() => fs.accessSync(enter(dir), fs.constants.R_OK | fs.constants.W_OK | fs.constants.X_OK));
}

/**
 * When we run as root, this gives a new file or folder to the owner of its parent, who could otherwise not use or delete
 * it.
 */
function giveAway(way: string, fd?: number): void {
  if (process.getuid?.() !== 0) return;
  try {
    const { uid, gid } = fs.statSync(dirname(way));
    if (uid !== 0) fd === undefined ? fs.lchownSync(way, uid, gid) : fs.fchownSync(fd, uid, gid);
  } catch {
    // In a user namespace, that owner may have no number. `doctor` names the cure.
  }
}

/** Makes one folder, and never its parents. Throws if the name is taken. */
export function makeDir(dir: string): void {
  at(dir, (way) => {
    fs.mkdirSync(way);
    giveAway(way);
  });
}

/** As `makeDir`, but a folder that is there already will do. A link in its place will not. */
export function ensureFolder(dir: string): void {
  if (statOf(dir)?.isDirectory()) return;
  unless(["EEXIST"], () => makeDir(dir));
  if (!at(dir, (way) => fs.lstatSync(way)).isDirectory()) throw notAFolder(dir);
}

/** Makes a new file, and throws if the name is taken. A file that could not be written whole is removed again. */
export function createFile(
  path: string,
  data: string | Buffer,
  { mode = 0o600, mtime, sync }: WriteOptions = {},
): void {
  at(path, (way) => {
    const fd = fs.openSync(way, "wx", mode);
    try {
      giveAway(way, fd);
      fs.writeFileSync(fd, data);
      if (mtime) fs.futimesSync(fd, mtime, mtime);
    } catch (error) {
      fs.closeSync(fd);
      remove(path);
      throw error;
    }
    if (sync) flushAndClose(fd);
    else fs.closeSync(fd);
  });
}

/** Starts to flush a file that is there already. `flushed()` resolves once that is done. Windows needs it open for writing. */
export function flushFile(path: string): void {
  flushAndClose(patiently(() => openUnlessLink(path, fs.constants.O_RDWR)));
}

/** Writes a dot-file beside `path` and renames it, so that a reader sees all of the file or none of it. */
export function writeAtomically(path: string, data: string | Buffer, options: WriteOptions = {}): void {
  const draft = join(dirname(path), `.${randomUUID()}.tmp`);
  inOneVisit(() => {
    createFile(draft, data, options);
    try {
      rename(draft, path);
    } catch (error) {
      remove(draft);
      throw error;
    }
  });
}

/** Copies a file of the user's choice to a name that must be free. */
export function copyIn(source: string, path: string): void {
  at(path, (way) => {
    fs.copyFileSync(source, way, fs.constants.COPYFILE_EXCL | fs.constants.COPYFILE_FICLONE);
    giveAway(way);
  });
}

/** Renames a file or a folder. A file that is at `to` already is replaced. */
export function rename(from: string, to: string): void {
  at(from, (way) => patiently(() => fs.renameSync(way, wayTo(to))));
}

/** Gives a file a second name. Throws if that name is taken, or if the file system has no hard links. */
export function hardLink(from: string, to: string): void {
  // On macOS, link(2) would follow a symlink.
  if (statOf(from)?.isSymbolicLink()) throw new Error(`${from} is a symlink`);
  at(from, (way) => fs.linkSync(way, wayTo(to)));
}

export function setTime(path: string, time: Date): void {
  at(path, (way) => fs.lutimesSync(way, time, time));
}

/** Raises a file event for whoever watches the file's folder, and changes nothing else. */
export function raiseEvent(path: string): void {
  withFile(path, (fd, { mode }) => fs.fchmodSync(fd, mode));
}

/** Removes a file or a link, if it is there. */
export function remove(path: string): void {
  ifPresent(() => at(path, (way) => patiently(() => fs.unlinkSync(way))));
}

/** Removes an empty folder, if it is there. */
export function removeFolder(dir: string): void {
  unlessGone(() => at(dir, (way) => patiently(() => fs.rmdirSync(way))));
}

/** Removes a file, a link, or a folder with what is in it. */
export function removeTree(path: string, depth = MAX_REMOVED_DEPTH): void {
  if (!statOf(path)?.isDirectory()) return void remove(path);
  for (const name of depth > 0 ? entriesIn(path) : []) removeTree(join(path, name), depth - 1);
  removeFolder(path);
}
