// Why mail is not arriving in a project: each cause once, with its cure.
import { accessSync, constants } from "node:fs";
import type { Reason } from "../../delivery/reason.ts";
import { parseAddress, sessionPart } from "../../message/address.ts";
import { answersTo } from "../../message/names.ts";
import { causeOf, groupBy, someOf } from "../../message/text.ts";
import { inboxOf } from "../../sources/inbox/folder.ts";
import { statOf } from "../../store/files.ts";
import { Spool } from "../../store/spool.ts";
import type { Home } from "../home.ts";
import { isFor } from "../receiving/recipient.ts";
import { describePeer, type Peer, type PeerRecord } from "../talking/presence.ts";
import { describeHold, describeReason } from "../wording.ts";
import { type InboxRow, inspect } from "./overview.ts";

export interface Diagnosis {
  inbox: string;
  sessions: PeerRecord[];
  /** How many messages need only an idle session. */
  waiting: number;
  problems: string[];
}

/** A file that is empty or unfinished for longer than this is not just being written. */
const UNFINISHED_MS = 1000;

const HOLD_CURES: Partial<Record<Reason["code"], string>> = {
  "addressee absent": "Start a session of that name there.",
  headers: "Correct the file.",
};

const WAIT_CURES: Partial<Record<Reason["code"], string>> = {
  empty: "Write its text, or remove it.",
  open: "To have it now, end that process.",
  "git at work": "It goes when that has ended.",
  "half released": "It goes when that has ended.",
  "reader died": "Start one.",
};

function folderProblems({ dir, archive, claimsDir }: Spool): string[] {
  if (!statOf(dir))
    return [`There is no ${dir}. A session reads only the inbox of the folder that it started in; mkdir creates it.`];
  return [dir, archive, claimsDir].flatMap((folder) => {
    try {
      if (statOf(folder)) accessSync(folder, constants.R_OK | constants.W_OK | constants.X_OK);
      return [];
    } catch (error) {
      return `Mail cannot be claimed: ${folder} is not writable (${causeOf(error)}). Make it so with chmod or chown.`;
    }
  });
}

/** The sessions that could take a file which has passed screening. */
function readersOf({ message }: InboxRow, sessions: Peer[]): Peer[] {
  const { to, "reply-to": replyTo } = message?.headers ?? {};
  const others = sessions.filter((peer) => !answersTo(peer, sessionPart(replyTo), "id"));
  const named = others.filter((peer) => to && isFor(peer, to));
  return named.length > 0 ? named : others;
}

/** Why a waiting file will not arrive by itself, with the cure. Undefined if it will. */
function whyStuck(row: InboxRow, sessions: Peer[], hasSlashCommand: boolean): string | undefined {
  const { reason = { code: "ready" }, message, at } = row;
  const cure =
    reason.code === "open" && hasSlashCommand ? "To have it now: /inbox deliver <file>" : WAIT_CURES[reason.code];
  const isOld = ["empty", "open", "reader died"].includes(reason.code) || Date.now() - at >= UNFINISHED_MS;
  if (cure) return isOld ? `${describeReason(reason)}. ${cure}` : undefined;
  if (!["ready", "low", "for other"].includes(reason.code)) return undefined;
  if (message?.problem) return `${message.problem}. Correct the file, or its sender.`;
  const readers = readersOf(row, sessions);
  if (readers.length === sessions.length || readers.some((peer) => !peer.blocked)) return undefined;
  if (readers.length > 0) return `it is for ${readers.map(describePeer).join(" or ")}, which is not taking mail.`;
  return "the only session here sent it, and never receives its own mail. Start another, or cancel it.";
}

/** An answer that came after its script gave up waits for a session, perhaps in a project where none is ever started. */
async function lateAnswers(home: Home, project: string, running: Peer[]): Promise<string[]> {
  const sent = home.journal
    .reader(project)()
    .filter(({ event, headers }) => event === "sent" && headers.expects && headers["reply-to"]);
  const folders = new Set([project, ...sent.map(({ headers }) => parseAddress(headers["reply-to"]).path ?? project)]);
  const problems: string[] = [];
  for (const folder of folders) {
    if (running.some((peer) => peer.project === folder)) continue;
    const answers = (await inspect(home, folder)).filter(
      ({ listed }) => listed?.verdict.kind === "deliver" && listed.message?.headers["in-reply-to"],
    );
    if (answers.length === 0) continue;
    problems.push(
      `${someOf(answers.map(({ name }) => name))}: a late answer in ${folder}, where nobody is running to take it. Read it with show <file>, or start a session there.`,
    );
  }
  return problems;
}

export async function diagnose(home: Home, project: string, report: (problem: string) => void): Promise<Diagnosis> {
  const spool = new Spool(inboxOf(project));
  const rows = await inspect(home, project, report);
  const running = home.presence.list();
  const sessions = running.filter((peer) => peer.project === project);
  const hasSlashCommand = home.agents.some(
    (spec) => spec.hasSlashCommand && sessions.some(({ agent }) => agent === spec.agent),
  );
  const namesOf = (some: InboxRow[]): string[] => some.map(({ name }) => name);
  // An unsafe folder has been reported as such.
  const held = rows.filter(({ state, reason }) => state === "held" && reason?.code !== "unsafe folder");
  const waiting = groupBy(
    rows.filter(({ state }) => state === "waiting"),
    (row) => whyStuck(row, sessions, hasSlashCommand),
  );
  const problems = [
    ...folderProblems(spool),
    ...[...groupBy(held, ({ reason }) => JSON.stringify(reason)).values()].flatMap((group) => {
      const { reason } = group[0];
      return reason ? describeHold(namesOf(group), reason, undefined, HOLD_CURES[reason.code]) : [];
    }),
    ...[...waiting].flatMap(([problem, group]) => (problem ? `${someOf(namesOf(group))}: ${problem}` : [])),
    ...(await lateAnswers(home, project, running)),
    ...(sessions.every((peer) => peer.blocked) ? sessions.map((peer) => `Not taking mail: ${describePeer(peer)}`) : []),
  ];
  if (sessions.length === 0) {
    const elsewhere = running.length > 0 ? ` Running elsewhere: ${running.map(describePeer).join("; ")}.` : "";
    problems.push(
      `No session with this extension is running in ${project}. Start one there; a headless run takes no mail.${elsewhere}`,
    );
  }
  return { inbox: spool.dir, sessions, waiting: waiting.get(undefined)?.length ?? 0, problems };
}
