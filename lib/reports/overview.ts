// An inbox as a person sees it: each message with its state, reason, sender and age.

import { dirname, join } from "node:path";
import type { JudgedClaim } from "../delivery/open-claims.ts";
import type { DeliveryQueue } from "../delivery/queue.ts";
import type { Obstacle } from "../delivery/reason.ts";
import type { Claim } from "../delivery/source.ts";
import { messageOfRead, recentlyRead } from "../inbox/archive.ts";
import type { ListedFile } from "../inbox/screen.ts";
import { Inbox } from "../inbox/source.ts";
import { type Home, policyOf, typedCheck } from "../ledger/home.ts";
import { addressingFor } from "../ledger/recipient.ts";
import type { AgentSpec } from "../ledger/spec.ts";
import { type Judgement, judgeClaims, stateOf } from "../ledger/state.ts";
import { describeReason } from "../ledger/wording.ts";
import type { Message } from "../message/message.ts";
import { notTheUser } from "../message/names.ts";
import { clip, factLine, formatAge, someOf } from "../message/text.ts";
import type { Correspondence } from "../post/correspondence.ts";
import type { SpoolFile } from "../store/spool.ts";

export interface InboxRow extends Judgement {
  name: string;
  at: number;
  message?: Message;
  /** Where the file is, unless it is inside a claim. */
  path?: string;
  file?: SpoolFile;
  listed?: ListedFile;
  claim?: Claim;
}

const ORDER = ["waiting", "held", "claimed", "stored"];

/** `obstacle` is why mail that is ready has not gone. */
async function rowsOf(home: Home, inbox: Inbox, claims: JudgedClaim[], obstacle?: Obstacle): Promise<InboxRow[]> {
  const { spool } = inbox;
  const fileRow = (dir: string, file: SpoolFile, message?: Message): Omit<InboxRow, "state"> => {
    return { name: file.name, at: file.stats.mtimeMs, message, path: join(dir, file.name), file };
  };
  const listed = await inbox.list();
  // An offer that nobody takes up still finds the files that are open for writing.
  await inbox.offer(() => true);
  const rows: InboxRow[] = [
    ...listed.map((file) => ({
      ...fileRow(spool.dir, file, file.message),
      ...stateOf({ in: "inbox", file, obstacle }),
      listed: file,
    })),
    ...claims.flatMap((judged) => {
      const { claim } = judged;
      const messages = (!claim.untrustedReason && claim.messages?.()) || [];
      const row = { ...stateOf({ in: "claim", judged }), at: claim.record.at, claim };
      return claim.names.map((name) => ({ ...row, name, message: messages.find((each) => each.name === name) }));
    }),
    ...recentlyRead(spool).map((file) => ({
      ...fileRow(spool.archive, file, messageOfRead(spool, file, typedCheck(home, dirname(spool.dir)))),
      ...stateOf({ in: "archive" }),
    })),
  ];
  return ORDER.flatMap((state) => rows.filter((row) => row.state === state));
}

/** A session's own inbox, and the claims of its other sources. */
export async function overview(session: { home: Home; inbox: Inbox; queue: DeliveryQueue }): Promise<InboxRow[]> {
  const { home, inbox, queue } = session;
  await queue.sweep();
  return rowsOf(home, inbox, queue.judged(), queue.obstacle());
}

/** Any project's inbox, from outside. It holds what every session there would hold, and moves nothing. */
export async function inspect(home: Home, project: string, report = (_: string): void => {}): Promise<InboxRow[]> {
  const running = home.presence.list(project);
  const sessions = running.filter((peer) => peer.project === project);
  const options = {
    isUntrusted: () => sessions.length > 0 && sessions.every(({ cause }) => cause === "untrusted project"),
    backlogBefore: sessions.length > 0 ? Math.min(...sessions.map(({ backlogBefore = 0 }) => backlogBefore)) : 0,
    addressing: () =>
      addressingFor({ id: "", project }, { ...home.settings, running: () => running, scripts: home.scripts }),
    ...policyOf(home, project),
    howToAnswer: () => "",
  };
  const inbox = new Inbox(project, options, { requestCheck: () => {}, report });
  return rowsOf(home, inbox, judgeClaims(home, await inbox.claims()));
}

/** Lists have these three states. A message that is on its way into a conversation is in none of them. */
export function listedStateOf({ state }: Judgement): "waiting" | "held" | "read" | undefined {
  return state === "stored" ? "read" : state === "waiting" || state === "held" ? state : undefined;
}

export function describeRow(row: InboxRow, spec?: AgentSpec): string {
  const { name, at, reason } = row;
  const { from, subject } = row.message?.headers ?? {};
  const facts = factLine(
    notTheUser(name, "file"),
    from && `from ${from}`,
    subject,
    `${formatAge(at)} ago`,
    reason && describeReason(reason, spec),
  );
  return `${listedStateOf(row)?.padEnd(7)} ${facts}`;
}

/** For a footer. With no mail, only a pause that the user asked for shows. */
export function statusLine(session: {
  inbox: Inbox;
  queue: DeliveryQueue;
  correspondence: Correspondence;
  spec?: AgentSpec;
}): string | undefined {
  const { inbox, queue, correspondence, spec } = session;
  const { waiting, working } = queue.tally();
  const heldFiles = inbox.listing.mail.filter((file) => stateOf({ in: "inbox", file }).state === "held");
  const heldClaims = queue.judged().filter((judged) => stateOf({ in: "claim", judged }).state === "held");
  const held = heldFiles.length + heldClaims.flatMap(({ claim }) => claim.names).length;
  const pause = waiting > 0 || queue.pause.byUser ? queue.pause.reason() : undefined;
  const asked = [...new Set(correspondence.awaited().map(({ addressee }) => clip(addressee, 20)))];
  const facts = factLine(
    waiting > 0 && `${waiting} waiting`,
    held > 0 && `${held} held`,
    asked.length > 0 && `asked ${someOf(asked)}`,
    !!working && `${working} ${working === 1 ? "child" : "children"} working`,
    pause && describeReason({ code: pause }, spec),
  );
  return facts ? `📬 ${facts}` : undefined;
}
