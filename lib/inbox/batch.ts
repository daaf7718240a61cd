// Turns the files that are ready in a spool into a claimed batch.

import { join } from "node:path";
import { pack } from "../delivery/budget.ts";
import type { Batch, BatchBudget, ClaimRecord } from "../delivery/source.ts";
import { joinParts } from "../message/envelope.ts";
import { isPostedWhole } from "../message/id.ts";
import type { FileStats } from "../store/door.ts";
import { readBytes, unlessGone, writeAtomically } from "../store/door.ts";
import { suffixed } from "../store/files.ts";
import type { ClaimedExtent, LocatedFile, Spool } from "../store/spool.ts";
import type { Content } from "./content.ts";
import { describeContent, readContent } from "./content.ts";
import { characterStart, extentOf } from "./late-bytes.ts";
import type { ListedFile } from "./screen.ts";

export interface Packing {
  /** Frames a file's text, or its description if it goes by reference. */
  render(file: ListedFile, text: string): string;
  /** Called for a file that cannot be claimed. That file stays where it is, and the others go on. */
  failed(file: ListedFile, error: unknown): void;
}

/**
 * Reads a file as it is to be delivered. For a dropped file, the result also has the extent that was read, since bytes
 * that are added beyond that extent become a new message.
 */
function read(file: ListedFile, inlineBytes: number): { content: Content; extent?: ClaimedExtent } {
  const { name, path, stats, copy, setback, wasHeld, isWhole } = file;
  if (copy) return { content: readContent(copy.path, copy, inlineBytes) };
  if (!stats.isFile() || isWhole) return { content: readContent(path, { name, stats }, inlineBytes) };
  // A writer's flush can end inside a character.
  const size = setback?.reason.code === "open" ? characterStart(path, stats.size) : stats.size;
  const extent = { ...extentOf(path, size, stats.mtimeMs), id: file.message?.headers.id, wasHeld };
  return { content: readContent(path, file, inlineBytes, size), extent };
}

/** Gives a claimed file its sender's words back, so that the archive has what the agent was given. */
function restore(path: string, copy: LocatedFile, { mtime }: FileStats): void {
  const bytes = readBytes(copy.path, copy.stats.size);
  if (!bytes.equals(readBytes(path, bytes.length + 1))) writeAtomically(path, bytes, { mode: 0o666, mtime });
}

export function claimFiles(
  spool: Spool,
  files: ListedFile[],
  record: ClaimRecord,
  budget: BatchBudget,
  { render, failed }: Packing,
): (Batch & { files: ListedFile[] }) | undefined {
  // We read first and claim second, so that only what fits is claimed. The claim checks that each file is still the one
  // that we read.
  const packed = pack(files, budget, (file) => {
    const { name, stats } = file;
    try {
      return unlessGone(() => {
        const { content, extent } = read(file, budget.inlineBytes);
        const longestPath = content.cause ? join(spool.archive, suffixed(name, record.id)) : "";
        return { name, stats, file, content, extent, text: render(file, describeContent(content, longestPath)) };
      });
    } catch (error) {
      failed(file, error);
      return undefined;
    }
  });
  const claimed = packed.length > 0 && spool.claim(record, packed, ({ file }, error) => failed(file, error));
  if (!claimed) return undefined;
  const { claim, won } = claimed;
  const texts = new Map<string, string>();
  claim.textOf = (name) => texts.get(name);
  const parts = won.map(({ name, stats, file, content, text }) => {
    if (file.copy && (content.cause || !isPostedWhole(name, stats))) restore(join(claim.dir, name), file.copy, stats);
    const described = describeContent(content, content.cause ? claim.reserve(name) : "");
    texts.set(name, described);
    return content.cause ? render(file, described) : text;
  });
  return { claim, text: joinParts(parts), files: won.map(({ file }) => file) };
}
