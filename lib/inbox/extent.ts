// How much of a file has been delivered, in a form that tells a writer's addition from a tool's rewrite.

import { readBytes } from "../store/door.ts";
import { digest } from "../store/files.ts";

export interface Extent {
  size: number;
  /** A digest of the last bytes. */
  tail: string;
  /** Of the start, which is all of nearly every message: a digest, and the number and digest of its letters and digits. */
  head?: string;
  letters?: [count: number, digest: string];
  mtime?: number;
}

const TAIL_BYTES = 1024;
/** A claim reads this much of each file in one turn of the event loop. */
export const HEAD_BYTES = 256 * 1024;
/** In Latin-1, where each byte is one character. Formatters change all else: spaces, line ends, quotes and marks. */
const NOT_LETTERS = /[^0-9A-Za-z\x80-\xff]+/g;

const textAt = (path: string, length: number, position = 0): string =>
  readBytes(path, length, position).toString("latin1");
const lettersOf = (text: string): string => text.replace(/^\xef\xbb\xbf/, "").replace(NOT_LETTERS, "");

export function extentOf(path: string, size: number, mtime?: number): Extent {
  const head = textAt(path, Math.min(size, HEAD_BYTES));
  const tail = size <= HEAD_BYTES ? head.slice(-TAIL_BYTES) : textAt(path, TAIL_BYTES, size - TAIL_BYTES);
  const letters = lettersOf(head);
  return { size, tail: digest(tail, 8), head: digest(head, 8), letters: [letters.length, digest(letters, 8)], mtime };
}

/** Where the delivered text ends in the file as it is now. Undefined if the file no longer starts with that text. */
export function endOf(extent: Extent, path: string, size: number): number | undefined {
  const now = extent.size <= size && extentOf(path, extent.size);
  if (now && now.tail === extent.tail && now.head === (extent.head ?? now.head)) return extent.size;
  if (!extent.letters || extent.size > HEAD_BYTES) return undefined;
  const [count, expected] = extent.letters;
  const text = textAt(path, 2 * HEAD_BYTES);
  if (digest(lettersOf(text).slice(0, count), 8) !== expected) return undefined;
  let end = text.startsWith("\xef\xbb\xbf") ? 3 : 0;
  for (let seen = 0; seen < count; end++) seen += lettersOf(text.charAt(end)).length;
  const rest = text.slice(end);
  // The marks that close its last line belong to it.
  return lettersOf(rest) === "" ? text.length : end + (/^[^0-9A-Za-z\x80-\xff\n]*\n/.exec(rest)?.[0].length ?? 0);
}

/** Moves back from a position that may lie inside a UTF-8 character, to that character's start. */
export function characterStart(path: string, position: number): number {
  const before = textAt(path, Math.min(3, position), Math.max(0, position - 3));
  return position - (/([\xc2-\xf4]|[\xe0-\xf4][\x80-\xbf]|[\xf0-\xf4][\x80-\xbf]{2})$/.exec(before)?.[0].length ?? 0);
}
