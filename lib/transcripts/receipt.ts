// Whether a delivery id is stored in a transcript. Each agent's spec says how to find out.
import { realpathSync } from "node:fs";
import type { ReceiptCheck } from "../delivery/open-claims.ts";
import type { ClaimRecord, Transcript } from "../delivery/source.ts";
import { readLines, sizeOf } from "../store/files.ts";
import type { Format, Sighting } from "./format.ts";

export type ReceiptReader = (record: ClaimRecord & { transcript: Transcript }) => ReceiptCheck;

/** `reader` is that of the transcript's format, if this release knows it. */
export function receiptCheck(record: ClaimRecord, reader: ReceiptReader | undefined): ReceiptCheck {
  const { transcript } = record;
  if (!transcript) return () => "absent";
  if (reader) return reader({ ...record, transcript });
  return () => {
    throw new Error(`this release does not know the transcript format "${transcript.format}"`);
  };
}

/** For a file that grows line by line. Each check reads only what has been added since the last. */
export function inLines(format: Format): ReceiptReader {
  return ({ id, transcript: { path, offset } }) => {
    const read = format(id);
    let position = offset;
    let seen: Sighting | undefined;
    return (isFinal) => {
      const size = sizeOf(path);
      if (size < offset) throw new Error(`${path} has been removed or cut short`);
      const lines = size > position ? readLines(realpathSync(path), position) : [];
      for (const { text, end } of lines) {
        if (seen === "found" || seen === "missed") break;
        seen = read(text) ?? seen;
        position = end;
      }
      if (seen === "provisional") return isFinal ? "found" : "absent";
      return seen ?? "absent";
    };
  };
}
