// Whether a delivery id is stored in a transcript. Each agent's file says what counts.
import { realpathSync } from "node:fs";
import type { ReceiptCheck } from "../delivery/open-claims.ts";
import type { ClaimRecord } from "../delivery/source.ts";
import { readLines, sizeOf } from "../store/files.ts";
import { claudeCode } from "./claude-code.ts";
import { codex } from "./codex.ts";
import type { Format, Sighting } from "./format.ts";
import { pi } from "./pi.ts";

const FORMATS = new Map<string, Format>([
  ["pi", pi],
  ["claude-code", claudeCode],
  ["codex", codex],
]);

/** Returns a check that reads only the lines added since its last call. */
export function fileReceipt({ id, transcript }: ClaimRecord): ReceiptCheck {
  if (!transcript) return () => "absent";
  const { format, path, offset } = transcript;
  const read = FORMATS.get(format)?.(id);
  let position = offset;
  let seen: Sighting | undefined;
  return (isFinal) => {
    if (!read) throw new Error(`this release does not know the transcript format "${format}"`);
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
}
