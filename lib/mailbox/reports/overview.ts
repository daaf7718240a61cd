// An inbox as a person sees it: each message with its state, reason, sender and age.
import { join } from "node:path";
import { steadyNow } from "../../delivery/clock.ts";
import { HOLD_AFTER_MS } from "../../delivery/decide.ts";
import type { HeldClaim } from "../../delivery/open-claims.ts";
import type { Claim } from "../../delivery/source.ts";
import type { Message } from "../../message/message.ts";
import { clip, factLine, formatAge, someOf } from "../../message/text.ts";
import { messageOfRead, recentlyRead } from "../../sources/inbox/archive.ts";
import type { ListedFile } from "../../sources/inbox/listing.ts";
import type { Inbox } from "../../sources/inbox/source.ts";
import { lifeOf } from "../../store/owner.ts";
import type { SpoolFile } from "../../store/spool.ts";
import type { Mailbox } from "../mailbox.ts";

export interface InboxRow {
  state: "waiting" | "held" | "read";
  name: string;
  at: number;
  reason?: string;
  from?: string;
  subject?: string;
  gist?: string;
  /** Where the file is, unless it is inside a claim. */
  path?: string;
  file?: SpoolFile;
  mail?: ListedFile;
  held?: HeldClaim;
}

const READY = "it is ready for a session";

function fileRow(state: InboxRow["state"], dir: string, file: SpoolFile, message?: Message): InboxRow {
  const { from, subject } = message?.headers ?? {};
  return {
    state,
    name: file.name,
    at: file.stats.mtimeMs,
    from,
    subject,
    gist: message?.gist,
    path: join(dir, file.name),
    file,
  };
}

/** `obstacle` is why mail that is ready has not gone. */
async function rowsOf(inbox: Inbox, heldClaims: HeldClaim[], obstacle: string): Promise<InboxRow[]> {
  const { spool } = inbox;
  const listed = await inbox.list();
  // An offer that nobody takes up still finds the files that are open for writing.
  await inbox.offer(() => true);
  const present = listed.map((mail): InboxRow => {
    const { verdict, setback, message } = mail;
    const setbackReason = setback && setback.until >= steadyNow() ? setback.reason : undefined;
    const ready =
      message?.priority === "low" ? "its priority is low, so it goes with the next prompt or batch" : obstacle;
    const reason = verdict.kind === "deliver" ? (setbackReason ?? ready) : verdict.reason;
    return {
      ...fileRow(verdict.kind === "hold" ? "held" : "waiting", spool.dir, mail, message),
      reason,
      mail,
    };
  });
  const claimed = heldClaims.flatMap((held) =>
    held.claim.names.map(
      (name): InboxRow => ({ state: "held", name, at: held.claim.record.at, reason: held.reason, held }),
    ),
  );
  const read = recentlyRead(spool).map((file) => fileRow("read", spool.archive, file, messageOfRead(spool, file)));
  const rows = [...present, ...claimed, ...read];
  return (["waiting", "held", "read"] as const).flatMap((state) => rows.filter((row) => row.state === state));
}

/** A session's own inbox. */
export function overview({ inbox, queue }: Mailbox): Promise<InboxRow[]> {
  return rowsOf(inbox, queue.held(), queue.obstacle() ?? "it is about to be delivered");
}

function stuck(claim: Claim): HeldClaim[] {
  const { owner, at } = claim.record;
  const life = lifeOf(owner);
  if (claim.untrustedReason) return [{ claim, reason: claim.untrustedReason }];
  if (life === "dead") return [{ claim, reason: "its reader died; the next session there finishes the claim" }];
  const reader = life === "alive" ? `process ${owner.pid}` : "another host or container";
  return Math.abs(Date.now() - at) < HOLD_AFTER_MS
    ? []
    : [{ claim, reason: `${reader} claimed it and has no receipt` }];
}

/** Any project's inbox, from outside. It moves nothing. */
export async function inspect(mailbox: Mailbox, project: string): Promise<InboxRow[]> {
  const inbox = mailbox.onlookerAt(project);
  return rowsOf(inbox, (await inbox.claims()).flatMap(stuck), READY);
}

export function describeRow({ state, name, at, from, subject, reason }: InboxRow): string {
  const facts = factLine(name, from && `from ${from}`, subject, `${formatAge(at)} ago`, reason);
  return `${state.padEnd(7)} ${facts}`;
}

/** For a footer. With no mail, only a pause that the user asked for shows. */
export function statusLine({ queue, correspondence }: Mailbox): string | undefined {
  const { waiting, held, working } = queue.tally();
  const pause = waiting > 0 || queue.pause.byUser ? queue.pause.reason() : undefined;
  const asked = [...new Set(correspondence.awaited().map(({ addressee }) => clip(addressee, 20)))];
  const facts = factLine(
    waiting > 0 && `${waiting} waiting`,
    held > 0 && `${held} held`,
    asked.length > 0 && `asked ${someOf(asked)}`,
    !!working && `${working} ${working === 1 ? "child" : "children"} working`,
    pause,
  );
  return facts ? `📬 ${facts}` : undefined;
}
