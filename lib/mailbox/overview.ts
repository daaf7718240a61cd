// An inbox as a person sees it: each message with its state, reason, sender and age.
import { join } from "node:path";
import type { HeldClaim } from "../delivery/recover.ts";
import type { Headers } from "../message/headers.ts";
import { factLine, formatAge } from "../message/text.ts";
import { readHeaders } from "../sources/content.ts";
import { recentlyRead } from "../sources/inbox/archive.ts";
import type { Mail } from "../sources/inbox/listing.ts";
import type { Inbox } from "../sources/inbox/source.ts";
import type { SpoolFile } from "../store/spool.ts";

export interface Row {
  state: "waiting" | "held" | "read";
  name: string;
  at: number;
  reason?: string;
  from?: string;
  subject?: string;
  /** Where the file is, unless it is inside a claim. */
  path?: string;
  file?: SpoolFile;
  mail?: Mail;
  held?: HeldClaim;
}

function fileRow(state: Row["state"], dir: string, file: SpoolFile, { from, subject }: Headers = {}): Row {
  return { state, name: file.name, at: file.stats.mtimeMs, from, subject, path: join(dir, file.name), file };
}

/** `obstacle` is why mail that is ready has not gone. */
export async function overview(inbox: Inbox, heldClaims: HeldClaim[], obstacle: string): Promise<Row[]> {
  const { spool } = inbox;
  const listed = await inbox.list();
  // An offer that nobody takes up still finds the files that are open for writing.
  await inbox.offer(() => true);
  const present = listed.map((mail): Row => {
    const { verdict, setback } = mail;
    const setbackReason = setback && setback.until >= Date.now() ? setback.reason : undefined;
    const reason = verdict.kind === "deliver" ? (setbackReason ?? obstacle) : verdict.reason;
    return { ...fileRow(verdict.kind === "hold" ? "held" : "waiting", spool.dir, mail, mail.headers), reason, mail };
  });
  const claimed = heldClaims.flatMap((held) =>
    held.claim.names.map((name): Row => ({ state: "held", name, at: held.claim.record.at, reason: held.reason, held })),
  );
  const read = recentlyRead(spool).map((file) =>
    fileRow("read", spool.archive, file, headersIfReadable(spool.archive, file)),
  );
  const rows = [...present, ...claimed, ...read];
  return (["waiting", "held", "read"] as const).flatMap((state) => rows.filter((row) => row.state === state));
}

function headersIfReadable(dir: string, file: SpoolFile): Headers | undefined {
  try {
    return readHeaders(join(dir, file.name), file);
  } catch {
    return undefined;
  }
}

export function describeRow({ state, name, at, from, subject, reason }: Row): string {
  const facts = factLine(name, from && `from ${from}`, subject, `${formatAge(at)} ago`, reason);
  return `${state.padEnd(7)} ${facts}`;
}
