// list, peers, prune and doctor. None of them moves waiting mail.
import { accessSync, constants } from "node:fs";
import { type HeldClaim, HOLD_AFTER_MS } from "../delivery/recover.ts";
import type { Claim } from "../delivery/source.ts";
import { describePeer } from "../mailbox/address.ts";
import { describeRow, overview, type Row } from "../mailbox/overview.ts";
import { addressingFor } from "../mailbox/recipient.ts";
import { causeOf, oneLine, plural } from "../message/text.ts";
import { prune } from "../sources/inbox/archive.ts";
import { inboxOf } from "../sources/inbox/folder.ts";
import { statOf } from "../store/files.ts";
import { lifeOf } from "../store/owner.ts";
import { Spool } from "../store/spool.ts";
import { type Context, EXIT, type Flags, millisecondsOf, type Output, projectAt, UsageError } from "./command.ts";

const READY = "it is ready for a session";

function stuck(claim: Claim): HeldClaim[] {
  const { owner, at } = claim.record;
  const life = lifeOf(owner);
  if (claim.untrustedReason) return [{ claim, reason: claim.untrustedReason }];
  if (life === "gone") return [{ claim, reason: "its reader died; the next session there finishes the claim" }];
  const reader = life === "alive" ? `process ${owner.pid}` : "another host or container";
  return Date.now() - at < HOLD_AFTER_MS ? [] : [{ claim, reason: `${reader} claimed it and has no receipt` }];
}

async function rowsIn(context: Context, project: string): Promise<Row[]> {
  const onlooker = { id: "", project, busy: false };
  const addressing = () => addressingFor(onlooker, () => context.presence.list(), context.settings.maxHops);
  const inbox = context.inbox(project, { addressing });
  return overview(inbox, (await inbox.claims()).flatMap(stuck), READY);
}

export async function list(context: Context, [path]: string[]): Promise<Output> {
  const project = projectAt(path);
  const rows = await rowsIn(context, project);
  return {
    text: rows.map(describeRow).join("\n") || `No mail in ${oneLine(inboxOf(project))}.`,
    json: rows.map(({ state, name, from, subject, reason, at }) => ({
      state,
      name,
      from,
      subject,
      reason,
      at: new Date(at),
    })),
  };
}

export async function peers({ presence }: Context): Promise<Output> {
  const running = presence.list();
  return { text: running.map(describePeer).join("\n") || "No session is running.", json: running };
}

export async function pruneRead(_context: Context, [path]: string[], flags: Flags): Promise<Output> {
  const age = flags["older-than"];
  if (age === undefined) throw new UsageError("prune needs --older-than, such as --older-than 30d.");
  const spool = new Spool(inboxOf(projectAt(path)));
  const deleted = prune(spool, Date.now() - millisecondsOf("older-than", age));
  return { text: `Deleted ${plural(deleted, "file")} from ${oneLine(spool.archive)}.`, json: { deleted } };
}

function folderProblems({ dir, archive, claimsDir }: Spool): string[] {
  if (!statOf(dir)) return [`There is no ${dir}. A session reads only the inbox of the folder that it started in.`];
  return [dir, archive, claimsDir].flatMap((folder) => {
    try {
      if (statOf(folder)) accessSync(folder, constants.R_OK | constants.W_OK | constants.X_OK);
      return [];
    } catch (error) {
      return [`Mail cannot be claimed: ${folder} is not writable (${causeOf(error)}).`];
    }
  });
}

export async function doctor(context: Context, [path]: string[]): Promise<Output> {
  const project = projectAt(path);
  const spool = new Spool(inboxOf(project));
  const unread = (await rowsIn(context, project)).filter((row) => row.state !== "read");
  const running = context.presence.list();
  const sessions = running.filter((peer) => peer.project === project);
  const problems = [
    ...folderProblems(spool),
    ...context.problems,
    ...unread.filter((row) => row.held || (row.state === "waiting" && row.reason !== READY)).map(describeRow),
    ...(sessions.every((peer) => peer.blocked) ? sessions.map((peer) => `Not taking mail: ${describePeer(peer)}`) : []),
  ];
  if (sessions.length === 0) {
    const elsewhere = running.length > 0 ? ` Running elsewhere: ${running.map(describePeer).join("; ")}.` : "";
    problems.push(`No session with this extension is running in ${project}; pi -p takes no mail.${elsewhere}`);
  }
  const waiting = unread.filter((row) => row.reason === READY).length;
  const facts = [`Inbox: ${spool.dir}`, ...sessions.map((peer) => `Session: ${describePeer(peer)}`)];
  if (waiting > 0) facts.push(`${plural(waiting, "message")} will arrive when a session there is idle.`);
  const verdict = problems.length > 0 ? problems.map((problem) => `Problem: ${problem}`) : ["No problem found."];
  return {
    text: [...facts, ...verdict].map(oneLine).join("\n"),
    json: { inbox: spool.dir, sessions, waiting, problems },
    status: problems.length > 0 ? EXIT.failed : EXIT.done,
  };
}
