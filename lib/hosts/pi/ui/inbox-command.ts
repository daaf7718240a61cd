// `/inbox`: its subcommands, dialogs and completions.

import type { ExtensionCommandContext, ExtensionUIContext } from "@earendil-works/pi-coding-agent";
import type { AutocompleteItem } from "@earendil-works/pi-tui";
import { isBacklog } from "../../../delivery/reason.ts";
import { describePeer } from "../../../ledger/presence.ts";
import type { InboxRow } from "../../../ledger/standing.ts";
import { describeReason } from "../../../ledger/wording.ts";
import { shortMessageId } from "../../../message/id.ts";
import { answersTo, shortId } from "../../../message/names.ts";
import { factLine, oneLine, plural, suggest } from "../../../message/text.ts";
import type { OrcaTerminal } from "../../../orca/terminal.ts";
import { addresseeOf } from "../../../post/correspondence.ts";
import { takeBack } from "../../../post/following.ts";
import { describeThreads, jsonOfItem, sinceOf } from "../../../reports/history.ts";
import { log } from "../../../reports/log.ts";
import { describeRow, listedStateOf, overview } from "../../../reports/overview.ts";
import { ACTIONS, describeReleased, perform, releaseBacklog, rowCalled } from "../../../session/actions.ts";
import { describeForYou, dismiss, mailForUser } from "../../../session/person.ts";
import type { Session } from "../../../session/session.ts";
import { statOf } from "../../../store/door.ts";
import type { Command } from "../lazy.ts";
import { asWord, choose, firstWord } from "./dialogs.ts";
import { FIRST_MESSAGE, inboxView, titleOf } from "./inbox-screen.ts";
import { liveList } from "./live-list.ts";
import { forYou, openForYou, replyByHand } from "./person.ts";

const VERBS = [
  "status",
  "browse",
  "pause",
  "resume",
  "send",
  "reply",
  "dismiss",
  "cancel",
  "log",
  ...ACTIONS.map(({ verb }) => verb),
];
const LISTED_ROWS = 50;

async function status(session: Session, rows: InboxRow[], orca?: OrcaTerminal): Promise<string> {
  const unread = rows.filter(({ state }) => state === "waiting" || state === "held");
  const pause = session.queue.pause.reason();
  const lines = [
    `Inbox: ${oneLine(session.inbox.spool.dir)}`,
    orca?.status(),
    pause && `Delivery is ${describeReason({ code: pause }, session.spec)}.`,
  ];
  for (const { message } of (await mailForUser(session.outbox)).slice(0, LISTED_ROWS))
    lines.push(`for you ${factLine(shortMessageId(message.id), describeForYou(message))}`);
  lines.push(...unread.slice(0, LISTED_ROWS).map((row) => describeRow(row, session.spec)));
  if (unread.length > LISTED_ROWS) lines.push(`… and ${plural(unread.length - LISTED_ROWS, "more file")}`);
  if (!statOf(session.inbox.spool.dir)) lines.push(...FIRST_MESSAGE);
  else if (unread.length === 0) lines.push("No file is waiting or held.");
  return lines.filter(Boolean).join("\n");
}

async function actOn(session: Session, ui: ExtensionUIContext, row: InboxRow): Promise<string | undefined> {
  const choices = ACTIONS.filter((action) => action.appliesTo(row)).map((action) => ({
    label: action.label,
    run: () => perform(action, session, row),
  }));
  const backlog = isBacklog(row.reason) ? (await overview(session)).filter(({ reason }) => isBacklog(reason)) : [];
  const releaseAll = (): string => describeReleased(releaseBacklog(session.home, session.self.project, backlog));
  if (backlog.length > 1)
    choices.push({ label: `Release all ${backlog.length} files of the backlog`, run: releaseAll });
  const title = [titleOf(row), factLine(row.name, row.reason && describeReason(row.reason, session.spec))].join("\n");
  return (await choose(ui, title, choices, ({ label }) => label))?.run();
}

async function sendByHand(session: Session, ui: ExtensionUIContext, args: string): Promise<string | undefined> {
  const [typed, text] = firstWord(args);
  const peers = session.outbox.peers();
  if (!typed && peers.length === 0) throw new Error("No other session is running. Use /inbox send <project path>.");
  const to = typed || (await choose(ui, "Send to", peers, describePeer))?.id;
  const message = to && (text || (await ui.editor("Message")));
  if (!to || !message) return undefined;
  try {
    return (await session.outbox.send(to, { message, isTyped: true })).map(({ status }) => status).join("\n");
  } catch (error) {
    ui.setEditorText(`/inbox send ${asWord(to)} ${message}`);
    throw error;
  }
}

async function showLog(session: Session, args: string): Promise<string> {
  const [, time] = /--since[= ]\s*(\S+)/.exec(args) ?? [];
  const since = time === undefined ? 0 : sinceOf(time, session.clock.date());
  if (since === undefined || args.replace(/--since[= ]\s*\S+|--unanswered|--json/g, "").trim()) {
    throw new Error("/inbox log takes --unanswered, --json, and --since with a time such as 15m or 2026-12-24.");
  }
  const threads = await log(session.outbox, {
    project: session.self.project,
    since,
    unanswered: args.includes("--unanswered"),
  });
  if (args.includes("--json")) return JSON.stringify(threads.map(jsonOfItem));
  const more =
    threads.length > LISTED_ROWS ? `… ${threads.length - LISTED_ROWS} earlier; pi-inbox log shows all\n` : "";
  return more + describeThreads(threads.slice(-LISTED_ROWS));
}

async function run(
  session: Session,
  args: string,
  ctx: ExtensionCommandContext,
  orca?: OrcaTerminal,
): Promise<string | undefined> {
  const [verb, rest] = firstWord(args);
  if (verb === "send") return sendByHand(session, ctx.ui, rest);
  const [id, text] = firstWord(rest);
  if (verb === "reply") return replyByHand(session, ctx.ui, await forYou(session, id), text);
  if (verb === "dismiss") return dismiss(session.outbox, await forYou(session, id), true);
  if (verb === "cancel") return takeBack(session.outbox, id);
  if (verb === "log") return showLog(session, rest);
  if (verb === "pause" || verb === "resume") {
    session.queue.pause[verb]();
    session.queue.requestCheck();
    return verb === "pause" ? "Delivery is paused until /inbox resume." : "Delivery has resumed.";
  }
  if (verb && !VERBS.includes(verb))
    throw new Error(`/inbox takes one of: ${VERBS.join(", ")}.${suggest(verb, VERBS)}`);
  if (ctx.mode === "tui" && (verb === "" || verb === "browse")) {
    const choice = await liveList(ctx.ui, (theme) => inboxView(session, orca?.status(), theme));
    if (typeof choice !== "object") return choice && run(session, choice, ctx);
    if ("forYou" in choice) return openForYou(session, ctx.ui, choice.forYou);
    if (!("asked" in choice)) return actOn(session, ctx.ui, choice);
    const { id } = choice.asked;
    const isWanted = await ctx.ui.confirm(
      "Take this question back?",
      `It went to ${oneLine(addresseeOf(choice.asked))}.`,
    );
    return isWanted ? takeBack(session.outbox, id) : undefined;
  }
  const rows = (await overview(session)).filter(listedStateOf);
  if (verb === "release" && rest === "--backlog")
    return describeReleased(releaseBacklog(session.home, session.self.project, rows));
  const action = ACTIONS.find((known) => known.verb === verb);
  if (action) {
    const candidates = rows.filter(action.appliesTo);
    const [word, more] = firstWord(rest);
    const row = rowCalled(candidates, rest) ?? (more ? undefined : rowCalled(candidates, word));
    if (!row) throw new Error(`No ${action.takes} file is called "${rest}". /inbox status lists them.`);
    return perform(action, session, row);
  }
  ctx.ui.notify(await status(session, rows, orca), "info");
  // An RPC client gets no dialog that it did not ask for, since its prompt would wait for the answer.
  const row =
    verb === "browse" &&
    rows.length > 0 &&
    (await choose(ctx.ui, "Inbox", rows, (row) => describeRow(row, session.spec)));
  return row ? actOn(session, ctx.ui, row) : undefined;
}

function targets(session: Session): AutocompleteItem[] {
  const peers = session.outbox.peers();
  const sessions = peers.map((peer) => {
    const name = oneLine(peer.name ?? "");
    const isUnique = name !== "" && !name.includes('"') && peers.filter((other) => answersTo(other, name)).length === 1;
    return { label: isUnique ? name : shortId(peer.id), description: describePeer(peer) };
  });
  const projects = [...new Set(peers.map((peer) => oneLine(peer.project)))].map((label) => ({ label }));
  return [...sessions, ...projects].map((item) => ({
    ...item,
    value: asWord(item.label),
  }));
}

async function complete(session: Session, typed: string): Promise<AutocompleteItem[]> {
  const [verb] = firstWord(typed);
  const action = ACTIONS.find((known) => known.verb === verb);
  let items: AutocompleteItem[] = [];
  if (!/\s/.test(typed))
    return VERBS.filter((known) => known.startsWith(typed) && known !== typed).map((label) => ({
      label,
      value: label,
    }));
  if (verb === "send") items = targets(session);
  const itemOf = (id: string, description: string): AutocompleteItem => ({
    label: shortMessageId(id),
    value: shortMessageId(id),
    description: oneLine(description),
  });
  if (verb === "reply" || verb === "dismiss")
    items = (await mailForUser(session.outbox)).map(({ message }) => itemOf(message.id, describeForYou(message)));
  if (verb === "cancel")
    items = session.outbox.correspondence
      .awaited()
      .map((question) => itemOf(question.id, `to ${addresseeOf(question)}`));
  if (verb === "log") items = ["--unanswered", "--since", "--json"].map((label) => ({ label, value: label }));
  if (action) {
    const rows = (await overview(session)).filter(action.appliesTo);
    items = rows.map(({ name, reason }) => ({
      label: oneLine(name),
      value: oneLine(name),
      description: reason && describeReason(reason, session.spec),
    }));
  }
  const prefix = typed.slice(verb.length).trimStart().replace(/^"/, "").toLowerCase();
  return items
    .filter(({ label }) => label.toLowerCase().startsWith(prefix) && label.toLowerCase() !== prefix)
    .map((item) => ({ ...item, value: `${verb} ${item.value}` }));
}

export function inboxCommand(session: Session, orca?: OrcaTerminal): Command {
  return { run: (args, ctx) => run(session, args, ctx, orca), complete: (typed) => complete(session, typed) };
}
