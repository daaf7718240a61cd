// Paths, names and facts about files. Whatever here touches a file in an inbox does so through the door.

import { hash } from "node:crypto";
import { mkdirSync, realpathSync, type Stats, statSync } from "node:fs";
import { homedir } from "node:os";
import { extname, join, resolve } from "node:path";
import { clip } from "../message/text.ts";
import type { FileStats } from "./door.ts";
import { hardLink, readBytes, remove, rename, statOf } from "./door.ts";
import { nativePath } from "./platform/files.ts";

/** Resolves a path as a person or a model writes it, which may be relative to `cwd` or start with `~`. */
export function resolvePath(cwd: string, path: string): string {
  return resolve(cwd, nativePath(path).replace(/^~(?=$|[\\/])/, homedir));
}

/** The real path of a folder, spelled as the disk has it, or undefined if there is none that we can reach. */
export function folderAt(path: string): string | undefined {
  try {
    return statSync(path, { throwIfNoEntry: false })?.isDirectory() ? realpathSync.native(path) : undefined;
  } catch {
    return undefined;
  }
}

export function makePrivateDir(dir: string): void {
  mkdirSync(dir, { recursive: true, mode: 0o700 });
}

export function sameFile(a: FileStats | undefined, b: FileStats | undefined): boolean {
  return a !== undefined && a.inode === b?.inode && a.dev === b.dev;
}

/** Returns a file's birth time, if it is known. Where the system has none, Node gives zero or the time of the last change. */
export function bornAt({ birthtimeMs, ctimeMs }: Stats): number | undefined {
  return birthtimeMs === 0 || birthtimeMs === ctimeMs ? undefined : birthtimeMs;
}

/** What a directory entry is, unless it is a regular file. */
export function kindOf(stats: Stats): string | undefined {
  if (stats.isFile()) return undefined;
  if (stats.isSymbolicLink()) return "a symlink";
  if (stats.isFIFO()) return "a FIFO";
  return stats.isSocket() ? "a socket" : "a device";
}

/** Returns a text that changes whenever the file does. */
export function versionOf(name: string, stats: FileStats): string {
  return `${stats.inode} ${stats.size} ${stats.mtimeMs} ${stats.ctimeMs} ${name}`;
}

/** Returns a file's size, which is zero for a file that is not there yet. */
export function sizeOf(path: string): number {
  return statSync(path, { throwIfNoEntry: false })?.size ?? 0;
}

/**
 * Yields the lines of a file from `position` on. `end` is where the next reading should start: after the line if the line
 * has ended, and otherwise at its start, since it may still be growing. With `mentioning`, lines that lack that text are
 * skipped without being decoded, except for the last line.
 */
export function* readLines(
  path: string,
  position: number,
  { mentioning = "", limit = Infinity } = {},
): Generator<{ text: string; start: number; end: number; isEnded: boolean }> {
  const bytes = readBytes(path, limit, position);
  for (let start = 0; start < bytes.length; ) {
    // When there are no more mentions, `mention` is -1. `lastIndexOf` then counts from the end, and finds the last line.
    const mention = mentioning && bytes.indexOf(mentioning, start);
    if (mention) start = Math.max(start, bytes.lastIndexOf(10, mention - 1) + 1);
    const lineBreak = bytes.indexOf(10, start);
    const isEnded = lineBreak >= 0;
    const next = isEnded ? lineBreak + 1 : bytes.length;
    yield {
      text: bytes.toString("utf8", start, next),
      start: position + start,
      end: position + (isEnded ? next : start),
      isEnded,
    };
    start = next;
  }
}

/** A short, safe file name that stands for any text. */
export function digest(text: string | Buffer, length = 16): string {
  return hash("sha256", text).slice(0, length);
}

/** Returns another name for a file whose own name is taken. The same name and `salt` always give the same result. */
export function suffixed(name: string, salt: string): string {
  const extension = extname(name).slice(0, 12);
  const stem = name.slice(0, name.length - extname(name).length);
  // File systems allow 255 bytes, and a UTF-16 unit takes up to three.
  return `${Buffer.byteLength(name) > 240 ? clip(stem, 60) : stem}~${digest(salt + name, 8)}${extension}`;
}

/** Gives a file a second name. Returns false if that name is another file's, or if the file system refuses the link. */
export function link(from: string, to: string): boolean {
  try {
    hardLink(from, to);
    return true;
  } catch {
    return sameFile(statOf(to), statOf(from));
  }
}

/**
 * Moves a file into `dir` without replacing anything, and returns its name there. rename(2) replaces silently, so the
 * name is won with link(2) where that is possible. A move that was cut short can be repeated.
 */
export function moveInto(from: string, dir: string, name: string, salt: string): string {
  if (link(from, join(dir, name))) {
    remove(from);
    return name;
  }
  let free = name;
  while (statOf(join(dir, free))) free = suffixed(free, salt);
  rename(from, join(dir, free));
  return free;
}

/** Returns nothing if the reading fails, for whatever reason. */
export function ifReadable<Result>(read: () => Result): Result | undefined {
  try {
    return read();
  } catch {
    return undefined;
  }
}

/** Returns a function that gives the whole lines that have been added to a file since its last call. */
export function followLines(path: string, position = 0): () => string[] {
  return () =>
    [...(sizeOf(path) > position ? readLines(path, position) : [])].flatMap(({ text, end, isEnded }) => {
      position = end;
      return isEnded ? text : [];
    });
}
