// The screen that `/inbox` shows in a terminal. The screen lists this session, the other sessions, open questions and the
// mail.

import { basename } from "node:path";
import type { Theme } from "@earendil-works/pi-coding-agent";
import { firstWordsOf } from "../../../ledger/missing.ts";
import { branchOf, describeState, nameOf } from "../../../ledger/presence.ts";
import type { InboxRow } from "../../../ledger/standing.ts";
import type { Peer } from "../../../ledger/states.ts";
import { describeReason } from "../../../ledger/wording.ts";
import { sentAtOf } from "../../../message/id.ts";
import { topicOf } from "../../../message/message.ts";
import { notTheUser } from "../../../message/names.ts";
import { factLine, formatAgo, oneLine } from "../../../message/text.ts";
import type { Asked } from "../../../post/correspondence.ts";
import { addresseeOf } from "../../../post/correspondence.ts";
import { listedStateOf, overview } from "../../../reports/overview.ts";
import { describeForYou, type ForYou, mailForUser } from "../../../session/person.ts";
import type { Session } from "../../../session/session.ts";
import { statOf } from "../../../store/door.ts";
import type { View } from "./live-list.ts";

/** What the user can choose on the screen: a message or a subcommand. */
export type Choice = InboxRow | { forYou: ForYou } | { asked: Asked } | "send" | "log" | "pause" | "resume";

const LISTED = 5;

export const FIRST_MESSAGE = [
  "This folder has no inbox yet. In a shell here:",
  "  mkdir .claude-inbox",
  '  echo "Say hello" > .claude-inbox/hello.md',
];

export function titleOf({ name, message, at }: InboxRow): string {
  const from = message?.headers.from ?? (!sentAtOf(name) && notTheUser(name, "file"));
  return factLine(from, topicOf(message?.headers, message?.gist), formatAgo(at));
}

function describe(peer: Peer, theme: Theme): string {
  const folder = basename(peer.project);
  const facts = factLine(
    peer.agent !== "pi" && peer.agent,
    describeState(peer),
    branchOf(peer),
    nameOf(peer) !== folder && folder,
  );
  return `${oneLine(nameOf(peer))} ${theme.fg("muted", `· ${facts}`)}`;
}

function section(title: string, lines: string[], theme: Theme): string[] {
  const shown =
    lines.length > LISTED ? [...lines.slice(0, LISTED - 1), `and ${lines.length - LISTED + 1} more`] : lines;
  return shown.map((line, index) => theme.bold((index === 0 ? title : "").padEnd(10)) + line);
}

export async function inboxView(session: Session, orcaStatus: string | undefined, theme: Theme): Promise<View<Choice>> {
  const { inbox, queue } = session;
  const { correspondence } = session.outbox;
  const others = session.outbox.peers().map((peer) => describe(peer, theme));
  const questions = [
    ...correspondence
      .openQuestions()
      .map(({ headers, name, at }) => ({ who: `${headers.from ?? notTheUser(name, "file")} asks you`, headers, at })),
  ].map(({ who, headers, at }) => factLine(who, headers.subject, formatAgo(at)));
  const mail = (await overview(session)).filter(listedStateOf).map((row) => ({
    key: row.file?.path ?? `${row.claim?.record.id}/${row.name}`,
    label: `${listedStateOf(row)?.padEnd(8)}${titleOf(row)}`,
    note: row.reason && describeReason(row.reason, session.spec),
    item: row,
  }));
  const forYou = (await mailForUser(session.outbox)).map((each) => ({
    key: each.path,
    label: `for you ${factLine(describeForYou(each.message), formatAgo(each.stats.mtimeMs))}`,
    item: { forYou: each },
  }));
  const asked = correspondence.awaited().map((each) => ({
    key: each.id,
    label: `asked   ${factLine(addresseeOf(each), each.headers.subject ?? firstWordsOf(session.home, each), formatAgo(each.at))}`,
    item: { asked: each },
  }));
  const commands: [Choice & string, string][] = [
    ["send", "Send a message"],
    ["log", "Show the log"],
    queue.pause.reason() ? ["resume", "Resume delivery"] : ["pause", "Pause delivery"],
  ];
  return {
    lines: [
      ...section("You", [describe(session.presence({ isDialogOpen: false }), theme)], theme),
      ...section("Running", others.length > 0 ? others : [theme.fg("muted", "nobody else")], theme),
      ...section("Orca", orcaStatus ? [orcaStatus.replace(/^Orca: /, "")] : [], theme),
      ...section("Questions", questions, theme),
      ...(statOf(inbox.spool.dir) ? [] : ["", ...FIRST_MESSAGE]),
    ],
    rows: [...forYou, ...mail, ...asked, ...commands.map(([item, label]) => ({ key: item, label, item }))],
  };
}
