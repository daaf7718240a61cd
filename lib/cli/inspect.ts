// `list`, `release`, `dismiss` and `prune`.

import { inboxOf, spoolOf } from "../inbox/folder.ts";
import { messageWord } from "../ledger/entry.ts";
import { isUnread } from "../ledger/fold.ts";
import type { Home } from "../ledger/home.ts";
import { isBack } from "../ledger/missing.ts";
import type { InboxRow } from "../ledger/standing.ts";
import { inspect } from "../ledger/standing.ts";
import { describeHold, describeReason } from "../ledger/wording.ts";
import { topicOf } from "../message/message.ts";
import { clip, factLine, formatAge, oneLine, plural } from "../message/text.ts";
import { listedStateOf, withRecent } from "../reports/overview.ts";
import { pruneAll } from "../reports/prune.ts";
import { describeReleased, discardRow, releaseBacklog, releaseRow, rowCalled } from "../session/actions.ts";
import * as person from "../session/person.ts";
import type { Run } from "./command.ts";
import { millisecondsOf, openOutbox } from "./command.ts";
import { UsageError } from "./flags.ts";
import { bold, dim, stateCell } from "./table.ts";

const GIST_LENGTH = 48;

export const list: Run = async ([path], _, shell) => {
  const outbox = openOutbox(shell, path);
  const { home } = outbox;
  const { project } = outbox.self;
  const isUser = project === home.userDir;
  // Reading the person's mail also sets aside the questions that nobody waits for any more.
  if (isUser) await person.mailForUser(outbox);
  const rows = withRecent(home, project, await inspect(home, project))
    .filter(listedStateOf)
    .map((row) => ({
      state: listedStateOf(row) ?? "",
      id: row.message?.id,
      question: row.message?.isQuestion,
      name: row.name,
      from: row.message?.headers.from,
      subject: row.message?.headers.subject,
      reason: row.reason && !(isUser && row.reason.code === "ready") ? describeReason(row.reason) : undefined,
      at: new Date(row.at),
      topic: topicOf(row.message?.headers, clip(row.message?.gist ?? "", GIST_LENGTH)),
    }));
  return {
    rows: rows.map(({ state, at, from, topic, name, reason, question }) => [
      stateCell(state),
      dim(`${formatAge(at.getTime())} ago`),
      bold(from && question ? `${from} asks` : from),
      topic,
      dim(factLine(messageWord(name), reason)),
    ]),
    text: rows.length === 0 ? `No mail ${isUser ? "for you" : `in ${oneLine(inboxOf(project))}`}.` : undefined,
    json: rows.map(({ topic: _, ...row }) => row),
  };
};

async function heldIn(home: Home, project: string): Promise<InboxRow[]> {
  return (await inspect(home, project)).filter(({ state }) => state === "held");
}

/** The id of a message that we sent says which project it waits in. Any other message is looked for in this one. */
function projectOf(home: Home, called: string, here: string): string {
  const mail = home.ledger.find(called).find((each) => each.sent && (isUnread(each) || isBack(each)));
  const machine = mail?.sent?.machine;
  if (machine) throw new Error(`"${oneLine(called)}" went to the machine ${machine}. Run the command there.`);
  return mail?.project ?? here;
}

export const dismiss: Run = async ([id], _, shell) => {
  if (id === undefined) throw new UsageError("A message id is missing.");
  const outbox = openOutbox(shell, ".", { isPerson: shell.isTyped() });
  const { home, self } = outbox;
  const forYou = await person.findForUser(outbox, id);
  if (forYou) return { text: await person.dismiss(outbox, forYou), json: { id: forYou.message.id, state: "stored" } };
  const project = projectOf(home, id, self.project);
  const row = rowCalled(await heldIn(home, project), id);
  if (!row?.file)
    throw new Error(`"${oneLine(id)}" is neither mail for you nor a held file here. pi-inbox list user shows yours.`);
  const text = `Discarded. It is kept as ${oneLine(discardRow(outbox, project, row))}`;
  return { text, json: { id: row.message?.id ?? row.name, state: "discarded" } };
};

export const release: Run = async (args, { backlog }, shell) => {
  const [file, path, extra] = backlog ? ["", ...args] : args;
  if (file === undefined) throw new UsageError("A file name or message id is missing.");
  if (extra !== undefined) throw new UsageError("--backlog takes a project at most, and no file.");
  const { home, self } = openOutbox(shell, path);
  const project = file && !path ? projectOf(home, file, self.project) : self.project;
  const held = await heldIn(home, project);
  const row = backlog ? undefined : rowCalled(held, file);
  if (!backlog && !row)
    throw new Error(`No held file is called "${file}" in ${inboxOf(project)}. pi-inbox list shows what is held.`);
  const released = row ? releaseRow(home, project, row) : releaseBacklog(home, project, held);
  const [still] = (await heldIn(home, project)).filter(({ name }) => released.includes(name));
  const more = still?.reason ? ` ${describeHold([still.name], still.reason)}` : "";
  return { text: describeReleased(released) + more, json: { released } };
};

export const prune: Run = async ([path], flags, shell) => {
  const age = flags["older-than"];
  if (age === undefined) throw new UsageError("prune needs --older-than, such as --older-than 30d.");
  const { home, self } = openOutbox(shell, path);
  const deleted = await pruneAll(home, self.project, home.clock.date() - millisecondsOf("older-than", age));
  return {
    text: `Deleted ${plural(deleted, "file")} from ${oneLine(spoolOf(self.project).archive)}.`,
    json: { deleted },
  };
};
