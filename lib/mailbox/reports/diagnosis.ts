// Why mail is not arriving in a project: each cause once, with its cure.
import { accessSync, constants } from "node:fs";
import { describeHold } from "../../delivery/open-claims.ts";
import { answersTo, sessionPart } from "../../message/names.ts";
import { causeOf, someOf } from "../../message/text.ts";
import { inboxOf } from "../../sources/inbox/folder.ts";
import { statOf } from "../../store/files.ts";
import { Spool } from "../../store/spool.ts";
import type { Mailbox } from "../mailbox.ts";
import { describePeer } from "../talking/address.ts";
import type { Peer, PeerRecord } from "../talking/presence.ts";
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
function readersOf({ mail }: InboxRow, sessions: Peer[]): Peer[] {
  const { to, "reply-to": replyTo = "" } = mail?.message?.headers ?? {};
  const others = sessions.filter((peer) => !answersTo(peer, sessionPart(replyTo), "id"));
  const named = others.filter((peer) => to && (answersTo(peer, to) || answersTo(peer, sessionPart(to))));
  return named.length > 0 ? named : others;
}

/** Words the problem of a waiting or held file, for any number of names. Undefined if it has none. */
function problemOf(row: InboxRow, sessions: Peer[]): ((names: string[]) => string) | undefined {
  const { reason = "", mail, held } = row;
  const verdict = mail?.verdict;
  const say = (text: string) => (names: string[]) => `${someOf(names)}: ${text}`;
  if (held || !verdict) return (names) => describeHold(names, reason);
  if (verdict.kind === "hold") {
    const cure =
      { address: "Start a session of that name there. ", headers: "Correct the file. " }[verdict.cause as string] ?? "";
    return verdict.cause === "folder"
      ? undefined
      : (names) => describeHold(names, reason).replace("To deliver it anyway", `${cure}$&`);
  }
  if (verdict.kind === "discard") return undefined;
  if (verdict.kind === "wait" && reason === "it is empty") return say("it is empty. Write its text, or remove it.");
  if (verdict.kind === "wait")
    return verdict.settling || Date.now() - row.at < UNFINISHED_MS
      ? undefined
      : say(`${reason}. It goes when that has ended.`);
  if (mail.setback) return say(`${reason}. To have it now: /inbox deliver <file>`);
  if (mail.message?.problem) return say(`${mail.message.problem}. Correct the file, or its sender.`);
  if (reason === "a script is waiting for it" || sessions.length === 0) return undefined;
  const readers = readersOf(row, sessions);
  if (readers.length === 0)
    return say("the only session here sent it, and never receives its own mail. Start another, or cancel it.");
  if (readers.some((peer) => !peer.blocked) || readers.length === sessions.length) return undefined;
  return say(`it is for ${readers.map(describePeer).join(" or ")}, which is not taking mail.`);
}

/** An answer that came after its script gave up waits for a session, perhaps in a project where none is ever started. */
async function lateAnswers(mailbox: Mailbox, project: string, rows: InboxRow[], running: Peer[]): Promise<string[]> {
  const sent = mailbox.journal
    .reader(project)()
    .filter(({ event, headers }) => event === "sent" && headers.expects && headers["reply-to"]);
  const homes = new Set([
    project,
    ...sent.map(({ headers }) => headers["reply-to"]?.replace(/#[^#]*$/, "") ?? project),
  ]);
  const problems: string[] = [];
  for (const home of homes) {
    if (running.some((peer) => peer.project === home)) continue;
    const answers = (home === project ? rows : await inspect(mailbox, home)).filter(
      ({ mail }) => mail?.verdict.kind === "deliver" && mail.message?.headers["in-reply-to"],
    );
    if (answers.length === 0) continue;
    problems.push(
      `${someOf(answers.map(({ name }) => name))}: a late answer in ${home}, where nobody is running to take it. Read it with show <file>, or start a session there.`,
    );
  }
  return problems;
}

export async function diagnose(mailbox: Mailbox, project: string): Promise<Diagnosis> {
  const spool = new Spool(inboxOf(project));
  const unread = (await inspect(mailbox, project)).filter((row) => row.state !== "read");
  const running = mailbox.presence.list();
  const sessions = running.filter((peer) => peer.project === project);
  const groups = new Map<string, { word(names: string[]): string; names: string[] }>();
  let waiting = 0;
  for (const row of unread.toSorted((a, b) => a.state.localeCompare(b.state))) {
    const word = problemOf(row, sessions);
    if (!word) waiting++;
    else if (!groups.get(word([]))?.names.push(row.name)) groups.set(word([]), { word, names: [row.name] });
  }
  const problems = [
    ...folderProblems(spool),
    ...[...groups.values()].map(({ word, names }) => word(names)),
    ...(await lateAnswers(mailbox, project, unread, running)),
    ...(sessions.every((peer) => peer.blocked) ? sessions.map((peer) => `Not taking mail: ${describePeer(peer)}`) : []),
  ];
  if (sessions.length === 0) {
    const elsewhere = running.length > 0 ? ` Running elsewhere: ${running.map(describePeer).join("; ")}.` : "";
    problems.push(
      `No session with this extension is running in ${project}. Start one there; a headless run takes no mail.${elsewhere}`,
    );
  }
  return { inbox: spool.dir, sessions, waiting, problems };
}
