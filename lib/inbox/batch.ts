// Turns a spool's files into a claimed batch.
import { join } from "node:path";
import { pack } from "../delivery/budget.ts";
import type { Batch, BatchBudget, ClaimRecord } from "../delivery/source.ts";
import { joinParts } from "../message/envelope.ts";
import { unlessGone } from "../store/door.ts";
import { suffixed } from "../store/files.ts";
import type { ClaimedFile, Spool, SpoolFile } from "../store/spool.ts";
import { describeContent, readContent } from "./content.ts";
import { extentOf } from "./extent.ts";

export interface Packing<File> {
  /** Frames a file's text, or its description if it goes by reference. */
  render(file: File, text: string): string;
  /** For a file that is to be followed: how much of it to deliver now, and what else its record says. */
  follow?(file: File): Pick<ClaimedFile, "size" | "id" | "wasHeld"> | undefined;
  /** The file stays where it is, and the others go on. */
  failed(file: File, error: unknown): void;
}

export function claimFiles<File extends SpoolFile>(
  spool: Spool,
  files: File[],
  record: ClaimRecord,
  budget: BatchBudget,
  { render, failed, follow }: Packing<File>,
): (Batch & { files: File[] }) | undefined {
  // Read first and claim second, so that only what fits is claimed. The claim checks that the file is the one read.
  const packed = pack(files, budget, (file) => {
    const { name, stats } = file;
    try {
      return unlessGone(() => {
        const path = join(spool.dir, name);
        const followed = follow?.(file);
        const extent = followed && { ...followed, ...extentOf(path, followed.size, stats.mtimeMs) };
        const content = readContent(path, file, budget.inlineBytes, followed?.size);
        const longestPath = content.cause ? join(spool.archive, suffixed(name, record.id)) : "";
        return {
          name,
          stats,
          file,
          content,
          extent,
          text: render(file, describeContent(content, longestPath)),
        };
      });
    } catch (error) {
      failed(file, error);
      return undefined;
    }
  });
  const claimed = packed.length > 0 && spool.claim(record, packed, ({ file }, error) => failed(file, error));
  if (!claimed) return undefined;
  const { claim, won } = claimed;
  const parts = won.map(({ name, file, content, text }) =>
    content.cause ? render(file, describeContent(content, claim.reserve(name))) : text,
  );
  return { claim, text: joinParts(parts), files: won.map(({ file }) => file) };
}
