// Turns a spool's files into a claimed batch.
import { join } from "node:path";
import { pack } from "../delivery/budget.ts";
import type { Batch, BatchBudget, ClaimRecord } from "../delivery/source.ts";
import { joinParts } from "../message/envelope.ts";
import { suffixed, unlessGone } from "../store/files.ts";
import { extentOf, type Spool, type SpoolFile } from "../store/spool.ts";
import { describeContent, readContent } from "./content.ts";

export interface Packing<File> {
  /** Frames a file's text, or its description if it goes by reference. */
  render(file: File, text: string): string;
  idOf?(file: File): string | undefined;
  /** The file stays where it is, and the others go on. */
  failed(file: File, error: unknown): void;
}

export function claimFiles<File extends SpoolFile>(
  spool: Spool,
  files: File[],
  record: ClaimRecord,
  budget: BatchBudget,
  { render, failed, idOf }: Packing<File>,
): (Batch & { files: File[] }) | undefined {
  // Read first and claim second, so that only what fits is claimed. The claim checks that the file is the one read.
  const packed = pack(files, budget, (file) => {
    const { name, stats } = file;
    try {
      return unlessGone(() => {
        const path = join(spool.dir, name);
        const extent = spool.followedDir && stats.isFile() ? extentOf(path, stats.size) : undefined;
        const content = readContent(path, file, budget.inlineBytes);
        const longestPath = content.cause ? join(spool.archive, suffixed(name, record.id)) : "";
        return {
          name,
          stats,
          file,
          content,
          extent,
          id: idOf?.(file),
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
