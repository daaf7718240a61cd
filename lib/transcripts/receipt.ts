// Finds out whether a delivery id is stored in a transcript. Each agent's spec supplies the `Receipts` for its own format.
import { realpathSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import type { ReceiptCheck } from "../delivery/open-claims.ts";
import type { ClaimRecord, Transcript } from "../delivery/source.ts";
import { namesIn, statOf } from "../store/door.ts";
import { folderAt, readLines, sizeOf } from "../store/files.ts";
import type { Format, Sighting } from "./format.ts";

export interface Receipts {
  /** Where the receipt of a batch that is sent now would appear. */
  placeIn(path: string): Omit<Transcript, "format">;
  check(record: ClaimRecord & { transcript: Transcript }): ReceiptCheck;
}

/**
 * Returns the check for a claim's receipt. `receipts` belongs to the transcript's format, and is undefined if that is
 * unknown.
 */
export function receiptCheck(record: ClaimRecord, receipts: Receipts | undefined): ReceiptCheck {
  const { transcript } = record;
  if (!transcript) return () => "absent";
  if (receipts) return receipts.check({ ...record, transcript });
  return () => {
    throw new Error(`this release does not know the transcript format "${transcript.format}"`);
  };
}

/**
 * Finds a transcript that may have moved. Agents keep transcripts in a folder for each project or day, and move them
 * between those folders under the same name.
 */
function follow(path: string, otherFolders: string[]): string | undefined {
  if (statOf(path)) return path;
  const parent = folderAt(join(path, "..", ".."));
  const siblings = parent ? namesIn(parent).map((name) => join(parent, name)) : [];
  return [...siblings, ...otherFolders.map((folder) => join(dirname(path), folder))]
    .filter(folderAt)
    .map((folder) => join(folder, basename(path)))
    .find(statOf);
}

/**
 * Returns the `Receipts` of a transcript that grows line by line. Each check reads only what has been added since the last.
 * `otherFolders` lists further folders to which the file may be moved, relative to its own. With "stays", a missing file is
 * not searched for, so its name need not be unique.
 */
export function inLines(format: Format, otherFolders: string[] | "stays" = []): Receipts {
  const placeIn: Receipts["placeIn"] = (given) => {
    const path = (otherFolders !== "stays" && follow(given, otherFolders)) || given;
    return { path, offset: sizeOf(path) };
  };
  const check: Receipts["check"] = ({ id, transcript: { path, offset } }) => {
    const read = format(id);
    let position = offset;
    let seen: Sighting | undefined;
    let fault: unknown;
    return (isFinal) => {
      const place = placeIn(path);
      path = place.path;
      if (place.offset < position) throw new Error(`${path} has been removed or cut short`);
      for (const { text, end } of place.offset > position ? readLines(realpathSync(path), position) : []) {
        if (seen === "found" || seen === "missed") break;
        try {
          seen = read(text) ?? seen;
        } catch (error) {
          fault ??= error;
        }
        position = end;
      }
      if (seen === "provisional") return isFinal ? "found" : "absent";
      // An entry that we do not know does no harm if there is a receipt as well.
      if (fault && seen !== "found" && (isFinal || seen)) throw fault;
      return seen ?? "absent";
    };
  };
  return { placeIn, check };
}
