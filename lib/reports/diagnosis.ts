// Works out for `doctor` why mail is not arriving in a project. Each cause is named once, with its cure.

import type { Reason } from "../delivery/reason.ts";
import { spoolOf } from "../inbox/folder.ts";
import { syncWarning } from "../inbox/synced.ts";
import { messageWord } from "../ledger/entry.ts";
import type { Home } from "../ledger/home.ts";
import type { PeerRecord } from "../ledger/presence.ts";
import { describePeer, readersAt, takesMail } from "../ledger/presence.ts";
import { isFor } from "../ledger/recipient.ts";
import type { InboxRow } from "../ledger/standing.ts";
import { inspect } from "../ledger/standing.ts";
import type { Peer } from "../ledger/states.ts";
import { addressesOf, isPool, teamAround } from "../ledger/team.ts";
import { describeUnprompted, findUnprompted } from "../ledger/unprompted.ts";
import { describeHold, describeReason } from "../ledger/wording.ts";
import { ANY, sessionPart } from "../message/address.ts";
import { topicOf } from "../message/message.ts";
import { answersTo } from "../message/names.ts";
import { causeOf, clip, factLine, groupBy, plural, shellWord, someOf } from "../message/text.ts";
import { checkWritable, statOf } from "../store/door.ts";
import type { Spool } from "../store/spool.ts";

export interface Diagnosis {
  inbox: string;
  sessions: PeerRecord[];
  /** How many messages need only an idle session. */
  waiting: number;
  /** Sentences on mail that is stuck, and on sessions that are broken. */
  problems: string[];
  /** Sentences on things that are worth knowing, and are no fault yet. */
  notes: string[];
}

/** A file that is empty or unfinished for longer than this is not just being written. */
const UNFINISHED_MS = 1000;
const TOPIC_LENGTH = 48;

const HOLD_CURES: Partial<Record<Reason["code"], string>> = {
  "addressee absent": "Start a session of that name there.",
  headers: "Correct the file.",
  foreign: "If a container wrote it, run that as the project's owner or as root.",
};

const WAIT_CURES: Partial<Record<Reason["code"], string>> = {
  empty: "Write its text, or remove it.",
  open: "To have it now, end that process.",
  "git at work": "It goes when that has ended.",
  "half released": "It goes when that has ended.",
  "reader died": "Start one.",
};

/**
 * Advice for a folder that we cannot write to. The usual cause is a container, in which the agent's user is often not
 * the project's owner.
 */
function cureFor(folder: string): string {
  const owner = statOf(folder)?.uid;
  const projects = statOf(folder.replace(/[\\/]\.claude-inbox.*/, ""))?.uid;
  if (owner !== projects) return `It is not the project's owner's. Run: sudo chown -R ${projects} ${shellWord(folder)}`;
  if (owner === process.getuid?.()) return "Make it so with chmod.";
  return `It belongs to uid ${owner}. Run the agent as that user or as root; for a container, that is --user ${owner}.`;
}

function folderProblems({ dir, archive, claimsDir }: Spool): string[] {
  return [dir, archive, claimsDir].flatMap((folder) => {
    try {
      if (statOf(folder)?.isDirectory()) checkWritable(folder);
      return [];
    } catch (error) {
      return `Mail cannot be claimed: ${folder} is not writable (${causeOf(error)}). ${cureFor(folder)}`;
    }
  });
}

/** The sessions that could take a file which has passed screening. */
function readersOf({ message }: InboxRow, sessions: Peer[]): Peer[] {
  const { to, "reply-to": replyTo, "not-for": sender = sessionPart(replyTo) } = message?.headers ?? {};
  const others = sessions.filter((peer) => !answersTo(peer, sender, "id"));
  const named = others.filter((peer) => to && isFor(peer, to));
  return named.length > 0 ? named : others;
}

/** Says why a waiting file will not arrive by itself, and how to cure that. Returns nothing if the file will arrive. */
function whyStuck(row: InboxRow, sessions: Peer[], hasSlashCommand: boolean, now: number): string | undefined {
  const { reason = { code: "ready" }, message, at } = row;
  const cure =
    reason.code === "open" && hasSlashCommand ? "To have it now: /inbox deliver <file>" : WAIT_CURES[reason.code];
  const isOld = ["empty", "open", "reader died"].includes(reason.code) || now - at >= UNFINISHED_MS;
  if (cure) return isOld ? `${describeReason(reason)}. ${cure}` : undefined;
  if (!["ready", "low", "for other"].includes(reason.code)) return undefined;
  if (message?.problem) return `${message.problem}. Correct the file, or its sender.`;
  const readers = readersOf(row, sessions);
  if (sessions.length === 0 || readers.some(takesMail) || reason.code === "low") return undefined;
  if (readers.length > 0) return `it is for ${readers.map(describePeer).join(" or ")}, and waits until that changes.`;
  return "the only session here sent it, and never receives its own mail. Start another, or cancel it.";
}

export async function diagnose(home: Home, project: string, { namesOthers = true } = {}): Promise<Diagnosis> {
  const spool = spoolOf(project);
  const rows = await inspect(home, project);
  const running = home.presence.list(project);
  const sessions = readersAt(project, undefined, running);
  const hasSlashCommand = home.agents.some(
    (spec) => spec.hasSlashCommand && sessions.some(({ agent }) => agent === spec.agent),
  );
  const namesOf = (some: InboxRow[]): string[] => some.map(({ name }) => name);
  const topicsOf = (some: InboxRow[]): string =>
    someOf(
      some.map(({ name, message }) =>
        factLine(
          `${messageWord(name)} ${JSON.stringify(clip(topicOf(message?.headers, message?.gist) ?? "", TOPIC_LENGTH))}`,
        ),
      ),
    );
  // Files that are held for an unsafe folder are left out, because the listing has reported that folder already.
  const held = rows.filter(({ state, reason }) => state === "held" && reason?.code !== "unsafe folder");
  const waiting = groupBy(
    rows.filter(({ state }) => state === "waiting"),
    (row) => whyStuck(row, sessions, hasSlashCommand, home.clock.date()),
  );
  const problems = [
    ...folderProblems(spool),
    ...[...groupBy(held, ({ reason }) => JSON.stringify(reason)).values()].flatMap((group) => {
      const { reason } = group[0];
      return reason ? describeHold(namesOf(group), reason, undefined, HOLD_CURES[reason.code]) : [];
    }),
    ...[...waiting].flatMap(([problem, group]) => (problem ? `${someOf(namesOf(group))}: ${problem}` : [])),
    ...sessions
      .filter((peer) => peer.project === project && peer.state === "not taking mail")
      .map((peer) => `${describePeer(peer)}.`),
  ];
  const isLater = ({ reason }: InboxRow): boolean => reason?.code === "later";
  const ready = (waiting.get(undefined) ?? []).filter((row) => !isLater(row));
  const later = rows.filter(isLater).sort((a, b) => Number(a.reason?.detail) - Number(b.reason?.detail));
  const notes = statOf(spool.dir)
    ? []
    : [`There is no ${spool.dir} yet. A session reads only the inbox of its own folder; mkdir creates it.`];
  const dueAt = later[0] && new Date(Number(later[0].reason?.detail)).toLocaleString("sv");
  if (dueAt)
    notes.push(
      `${plural(later.length, "message")} for later: the ${later.length > 1 ? "first" : "message"} is due at ${dueAt}.`,
    );
  const { uid } = statOf(spool.dir) ?? {};
  if (uid && ![uid, 0, undefined].includes(process.getuid?.()))
    notes.push(
      `The inbox belongs to uid ${uid}, whose sessions hold what this user writes. To talk to them, run as that user or as root.`,
    );
  notes.push(...[syncWarning(spool.dir, namesOf(rows)) ?? []].flat());
  const unprompted = (await findUnprompted(home, running)).filter((terminal) => terminal.project === project);
  if (sessions.length > 0) notes.push(...unprompted.map(describeUnprompted));
  else {
    const elsewhere =
      namesOthers && running.length > 0 ? ` Running elsewhere: ${running.map(describePeer).join("; ")}.` : "";
    const stuck = ready.filter(({ listed }) => listed?.verdict.kind === "deliver");
    const place = isPool(home, project) ? "this repository" : project;
    const unread = stuck.length > 0 ? ` Unread: ${topicsOf(stuck)}.` : "";
    const cure =
      unprompted.map(describeUnprompted).join(" ") ||
      `No session with this extension is running in ${place}. Start one there; a headless run takes no mail.`;
    (stuck.length > 0 ? problems : notes).push(cure + unread + elsewhere);
  }
  return { inbox: spool.dir, sessions, waiting: ready.length, problems, notes };
}

/** The other worktrees of a project's repository and its pool, as far as they have a session or mail. */
export async function diagnoseTeam(
  home: Home,
  project: string,
): Promise<(Diagnosis & { project: string; address: string })[]> {
  const { roots = [], pool = [] } = teamAround(home, project) ?? {};
  // An agent may have been started in a subfolder of its worktree.
  const subfolders = home.presence.list().flatMap((peer) => (peer.pool === pool ? peer.project : []));
  const others = [...new Set([roots, subfolders, pool].flat())].filter((other) => other !== project);
  const found = [];
  for (const other of others) {
    const diagnosis = await diagnose(home, other, { namesOthers: false });
    // The sessions that read the pool are listed with their worktrees.
    const sessions = other === pool ? [] : diagnosis.sessions;
    const [address = other] = other === pool ? [ANY] : addressesOf(other);
    if (sessions.length + diagnosis.waiting + diagnosis.problems.length > 0)
      found.push({ ...diagnosis, sessions, project: other, address });
  }
  return found;
}
