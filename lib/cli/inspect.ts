// list, peers, release and prune.

import { prune as pruneArchive } from "../inbox/archive.ts";
import { branchOf, nameOf, peerOf } from "../ledger/presence.ts";
import { describeHold, describeReason } from "../ledger/wording.ts";
import { sentAtOf, shortMessageId } from "../message/id.ts";
import { shortId } from "../message/names.ts";
import { clip, factLine, formatAge, oneLine, plural } from "../message/text.ts";
import type { InboxRow } from "../reports/overview.ts";
import { inspect, listedStateOf } from "../reports/overview.ts";
import { describeReleased, namesReleasedBy, perform, RELEASE, releaseBacklog, rowCalled } from "../session/actions.ts";
import { mailForUser } from "../session/person.ts";
import type { Output } from "./command.ts";
import { millisecondsOf, openScript, type Run } from "./command.ts";
import { UsageError } from "./flags.ts";
import { bold, dim, stateCell } from "./table.ts";

const GIST_LENGTH = 48;

export const list: Run = async ([path]) => {
  const mailbox = openScript(path);
  const { home, self, inbox } = mailbox;
  const isUser = self.project === home.userDir;
  // This sets aside the questions that nobody waits for.
  if (isUser) mailForUser(mailbox);
  const rows = (await inspect(home, self.project)).filter(listedStateOf).map((row) => ({
    state: listedStateOf(row) ?? "",
    id: row.message?.id,
    question: row.message?.isQuestion,
    name: row.name,
    from: row.message?.headers.from,
    subject: row.message?.headers.subject,
    reason: row.reason && !(isUser && row.reason.code === "ready") ? describeReason(row.reason) : undefined,
    at: new Date(row.at),
    gist: row.message?.gist,
  }));
  return {
    rows: rows.map(({ state, at, from, subject, gist, name, reason, question }) => [
      stateCell(state),
      dim(`${formatAge(at.getTime())} ago`),
      bold(from && question ? `${from} asks` : from),
      subject ?? clip(gist ?? "", GIST_LENGTH),
      dim(factLine(sentAtOf(name) ? shortMessageId(name.slice(0, -".md".length)) : name, reason)),
    ]),
    text: rows.length === 0 ? `No mail ${isUser ? "for you" : `in ${oneLine(inbox.spool.dir)}`}.` : undefined,
    json: rows.map(({ gist: _, ...row }) => row),
  };
};

export const peers: Run = async ([machine]) => {
  const mailbox = openScript();
  const running = machine === undefined ? mailbox.peers() : (await mailbox.outbox.visit(machine)).peers;
  const more = machine
    ? []
    : mailbox.home.settings.machines.map((name) => `pi-inbox peers ${name}: lists those on ${name}.`);
  return {
    rows: running.map((peer) => [
      bold(nameOf(peer)),
      peer.agent ?? "pi",
      dim(branchOf(peer)),
      stateCell(peer.state),
      dim(peer.since ? `for ${formatAge(peer.since)}` : undefined),
      dim(shortId(peer.id)),
      factLine(peer.project, peer.detail),
    ]),
    text: [...(running.length === 0 ? ["No session is running."] : []), ...more].join("\n"),
    json: running.map(peerOf),
  };
};

export const release: Run = async (args, { backlog }) => {
  const [file, path, extra] = backlog ? ["", ...args] : args;
  if (file === undefined) throw new UsageError("A file name or message id is missing.");
  if (extra !== undefined) throw new UsageError("--backlog takes a project at most, and no file.");
  const mailbox = openScript(path);
  const listHeld = async (): Promise<InboxRow[]> =>
    (await inspect(mailbox.home, mailbox.self.project)).filter(RELEASE.appliesTo);
  const held = await listHeld();
  const report = async (released: string[]): Promise<Output> => {
    const [still] = (await listHeld()).filter(({ name }) => released.includes(name));
    const more = still?.reason ? ` ${describeHold([still.name], still.reason)}` : "";
    return { text: describeReleased(released) + more, json: { released } };
  };
  if (backlog) return report(releaseBacklog(mailbox, held));
  const row = rowCalled(held, file);
  if (!row)
    throw new Error(
      `No held file is called "${file}" in ${mailbox.inbox.spool.dir}. pi-inbox list shows what is held.`,
    );
  perform(RELEASE, mailbox, row);
  return report(namesReleasedBy(row.name, row.claim));
};

export const prune: Run = async ([path], flags) => {
  const age = flags["older-than"];
  if (age === undefined) throw new UsageError("prune needs --older-than, such as --older-than 30d.");
  const before = Date.now() - millisecondsOf("older-than", age);
  const { inbox, home } = openScript(path);
  const deleted = pruneArchive(inbox.spool, before);
  await home.journal.prune(before);
  return { text: `Deleted ${plural(deleted, "file")} from ${oneLine(inbox.spool.archive)}.`, json: { deleted } };
};
