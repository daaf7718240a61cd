// Reads the text of a message's file. A short text is read whole. A long or binary file is described instead, and is
// never read in full.

import { isUtf8 } from "node:buffer";
import { dirname, resolve } from "node:path";
import type { FinalText } from "../message/frames.ts";
import { withoutFrames } from "../message/frames.ts";
import { HEADER_BYTES, parseHeaders } from "../message/headers.ts";
import { MAX_MESSAGE_BYTES, type Message, parseMessage } from "../message/message.ts";
import { clean, formatBytes, oneLine } from "../message/text.ts";
import { readBytes, readLink, unlessGone } from "../store/door.ts";
import { kindOf } from "../store/files.ts";
import type { LocatedFile, SpoolFile } from "../store/spool.ts";

export interface Content {
  /** The whole text, or the start and end of a long one. */
  text: string;
  /**
   * Why the model is given the file's path, in words that describe the file. The field is absent if the text is all
   * that the model needs.
   */
  cause?: string;
}

/** The longest text that is ever read whole. The largest message that can be sent fits, with room for its headers. */
export const WHOLE_TEXT_BYTES = 2 * MAX_MESSAGE_BYTES;

/** The length of each excerpt from a long file, which is enough for its headers or for a test run's summary. */
const EXCERPT_BYTES = 1024;

/** The headers are cleaned apart from the body, so that a cursor movement in the body cannot overwrite them. */
function decode(bytes: Buffer): FinalText {
  const whole = new TextDecoder().decode(bytes);
  const [headers = ""] = /^---\r?\n.*?\n---\r?\n/s.exec(whole.slice(0, HEADER_BYTES)) ?? [];
  const { text, isWhole } = withoutFrames(whole.slice(headers.length));
  return { text: clean(headers) + text, isWhole };
}

/** Takes the start of a file, and says why it is not text that a model can read. Returns nothing if it is such text. */
export function whyNotText(bytes: Buffer): string | undefined {
  if (/^(fffe|feff)/.test(bytes.toString("hex", 0, 2))) return "UTF-16, not UTF-8 text";
  if (!bytes.includes(0)) return undefined;
  if (!isUtf8(bytes)) return "binary, not UTF-8 text";
  // A log may have a stray NUL or a hole, but UTF-16 has one beside nearly every character.
  const alternating = bytes.filter((byte, index) => byte === 0 && bytes[index - 1] !== 0).length;
  return alternating > bytes.length / 4 ? "binary or UTF-16, not UTF-8 text" : undefined;
}

/**
 * Reads a message's headers and first line, and returns nothing for a file that holds only white space. `isGenuine` may
 * be true only for the ledger's own copy of a message that this side sent. No other file is believed when it says that
 * it is from the person.
 */
export function readMessage(path: string, file: SpoolFile, isGenuine = false): Message | undefined {
  if (kindOf(file.stats)) return parseMessage(file.name, "");
  const bytes = readBytes(path, HEADER_BYTES);
  const start = whyNotText(bytes) ? "?" : clean(new TextDecoder().decode(bytes));
  if (start.trim() === "" && file.stats.size <= HEADER_BYTES) return undefined;
  return parseMessage(file.name, start, isGenuine);
}

/** Reads a message from the ledger's copy if it has one, since a tool may have changed the file in the inbox. */
export function readAsSent(file: LocatedFile, copy: LocatedFile | undefined): Message | undefined {
  return copy ? readMessage(copy.path, copy, true) : readMessage(file.path, file);
}

export function readContent(path: string, file: SpoolFile, inlineBytes: number, size = file.stats.size): Content {
  const kind = kindOf(file.stats);
  if (kind) {
    const target = file.stats.isSymbolicLink() ? ` to ${oneLine(resolve(dirname(path), readLink(path)))}` : "";
    return { text: "", cause: `${kind}${target}, not opened` };
  }
  const excerptBytes = Math.min(EXCERPT_BYTES, Math.floor(inlineBytes / 2));
  const bytes = readBytes(path, size > inlineBytes ? excerptBytes : size);
  const notText = whyNotText(bytes);
  if (notText) return { text: "", cause: `${formatBytes(size)}, ${notText}` };
  const { text, isWhole } = decode(bytes);
  // Replaced bytes make a text longer than its file.
  if (Math.max(size, Buffer.byteLength(text)) <= inlineBytes) {
    if (!isUtf8(bytes)) return { text, cause: "the original; bytes that are not UTF-8 were replaced above" };
    return {
      text,
      cause: isWhole ? undefined : "the original; text that a terminal would not show was left out above",
    };
  }
  const last = readBytes(path, excerptBytes, Math.max(0, size - excerptBytes));
  // A cut through a character decodes to U+FFFD at the edge.
  const start = Buffer.from(text)
    .subarray(0, excerptBytes)
    .toString()
    .replace(/\uFFFD$/, "");
  const end = Buffer.from(decode(last).text)
    .subarray(-excerptBytes)
    .toString()
    .replace(/^\uFFFD{1,3}/, "");
  return {
    text: `${start}\n[…]\n${end}`,
    cause: `${formatBytes(size)}, over the inline limit of ${formatBytes(inlineBytes)}; its start and end are above`,
  };
}

export function describeContent({ text, cause }: Content, path: string): string {
  return cause ? `${text.trimEnd()}\n(By reference: ${oneLine(path)} is ${cause}.)`.trimStart() : text;
}

/**
 * Returns all of a message's text below its headers, or nothing if the file has gone. A note that refers the reader to
 * the original names `laterPath`, which is where a file that is about to be claimed will be.
 */
export function readBody(file: LocatedFile, laterPath = file.path, limitBytes = WHOLE_TEXT_BYTES): string | undefined {
  return unlessGone(() =>
    parseHeaders(describeContent(readContent(file.path, file, limitBytes), laterPath)).body.trimEnd(),
  );
}
