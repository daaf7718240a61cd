// A message file's text: whole when it is short UTF-8, and otherwise described, without ever reading it all.
import { isUtf8 } from "node:buffer";
import { readlinkSync } from "node:fs";
import { dirname, resolve } from "node:path";
import { HEADER_BYTES, type Headers, parseMessage } from "../message/headers.ts";
import { clean, formatBytes, oneLine } from "../message/text.ts";
import { readBytes } from "../store/files.ts";
import type { SpoolFile } from "../store/spool.ts";
import { kindOf } from "./inbox/screen.ts";

export interface Content {
  /** The whole text, or the start and end of a long one. */
  text: string;
  /** Set when the message goes by reference: what it is, and why. */
  cause?: string;
}

/** Enough for headers or a test run's summary. */
const EXCERPT_BYTES = 1024;

function decode(bytes: Buffer): string {
  return new TextDecoder().decode(bytes);
}

/** The headers, or undefined if the file holds only white space. */
export function readHeaders(path: string, file: SpoolFile): Headers | undefined {
  if (kindOf(file)) return {};
  const start = decode(readBytes(path, HEADER_BYTES));
  return start.trim() === "" && file.stats.size <= HEADER_BYTES ? undefined : parseMessage(clean(start)).headers;
}

export function readContent(path: string, file: SpoolFile, inlineBytes: number): Content {
  const kind = kindOf(file);
  if (kind) {
    const target = file.stats.isSymbolicLink() ? ` to ${oneLine(resolve(dirname(path), readlinkSync(path)))}` : "";
    return { text: "", cause: `${kind}${target}, not opened` };
  }
  const { size } = file.stats;
  const notText = { text: "", cause: `${formatBytes(size)}, not UTF-8 text` };
  if (size <= inlineBytes) {
    const bytes = readBytes(path, size);
    return isUtf8(bytes) ? { text: clean(decode(bytes)) } : notText;
  }
  const length = Math.min(EXCERPT_BYTES, Math.floor(inlineBytes / 2));
  // A cut through a character decodes to U+FFFD at the edge. One anywhere else means that this is not text.
  const start = decode(readBytes(path, length)).replace(/\uFFFD$/, "");
  const end = decode(readBytes(path, length, size - length)).replace(/^\uFFFD{1,3}/, "");
  if (`${start}${end}`.includes("\uFFFD")) return notText;
  return {
    text: `${clean(start)}\n[…]\n${clean(end)}`,
    cause: `${formatBytes(size)}, over the inline limit of ${formatBytes(inlineBytes)}; its start and end are above`,
  };
}

export function describeContent({ text, cause }: Content, path: string): string {
  return cause ? `${text.trimEnd()}\n(By reference: ${oneLine(path)} is ${cause}.)`.trimStart() : text;
}
