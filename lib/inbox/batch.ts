// Turns screened files into a claimed batch.
import { join } from "node:path";
import { joinParts, part } from "../delivery/frame.ts";
import { pack } from "../delivery/room.ts";
import type { Batch, ClaimRecord, Room } from "../delivery/source.ts";
import { suffixed, unlessGone } from "../store/files.ts";
import type { Spool } from "../store/spool.ts";
import { oneLine } from "../text.ts";
import { type Content, describeContent, readContent } from "./content.ts";
import { hopsOf, idOf, isQuestion } from "./headers.ts";
import type { Mail } from "./listing.ts";

export interface Packing {
  /** The line that tells this reader how to answer a question. */
  howToAnswer(id: string, fileName: string): string;
  failed(file: Mail, error: unknown): void;
}

export function claimBatch(
  spool: Spool,
  files: Mail[],
  record: ClaimRecord,
  room: Room,
  { howToAnswer, failed }: Packing,
): Batch | undefined {
  const render = ({ name, headers = {} }: Mail, content: Content, archivedAt: string): string => {
    const body = describeContent(content, archivedAt).trimEnd();
    return part(
      "inbox",
      name,
      isQuestion(headers) ? `${body}\n${howToAnswer(idOf(headers, name), oneLine(name))}` : body,
    );
  };
  // Read first and claim second, so that only what fits is claimed. The claim checks that the file is the one read.
  const packed = pack(files, room, (file) => {
    try {
      const content = unlessGone(() => readContent(join(spool.dir, file.name), file, room.inlineBytes));
      const longestPath = content?.cause ? join(spool.archive, suffixed(file.name, record.id)) : "";
      return content && { ...file, file, content, text: render(file, content, longestPath) };
    } catch (error) {
      failed(file, error);
      return undefined;
    }
  });
  const claimed = packed.length > 0 && spool.claim(record, packed, ({ file }, error) => failed(file, error));
  if (!claimed) return undefined;
  const { claim, won } = claimed;
  return {
    claim,
    text: joinParts(
      won.map(({ file, content, text }) => (content.cause ? render(file, content, claim.reserve(file.name)) : text)),
    ),
    hops: Math.max(...won.map(({ headers = {} }) => hopsOf(headers))),
  };
}
