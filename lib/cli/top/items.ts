// The rows of `top`: what each of its three parts lists, in which order, and with which cells.

import { basename } from "node:path";
import { messageWord } from "../../ledger/entry.ts";
import type { Mail } from "../../ledger/fold.ts";
import type { Home } from "../../ledger/home.ts";
import type { PeerRecord } from "../../ledger/presence.ts";
import { describeState, nameOf, takesMail } from "../../ledger/presence.ts";
import type { InboxRow } from "../../ledger/standing.ts";
import { isPool } from "../../ledger/team.ts";
import type { Unprompted } from "../../ledger/unprompted.ts";
import { describeReason } from "../../ledger/wording.ts";
import { ANY } from "../../message/address.ts";
import { timeOf } from "../../message/headers.ts";
import { sentAtOf } from "../../message/id.ts";
import { notTheUser } from "../../message/names.ts";
import { factLine, formatAge, plural } from "../../message/text.ts";
import type { Board } from "../../reports/board.ts";
import { summaryOf } from "../../reports/history.ts";
import { withFirstWords } from "../../reports/log.ts";
import type { Listed } from "../../reports/traffic.ts";
import type { ForYou } from "../../session/person.ts";
import { versionOf } from "../../store/files.ts";
import { bold, type Cell, dim, stateCell } from "../table.ts";

/** One row of `top`. The row's `id` stays the same for as long as a key would do the same thing to the row. */
export type Item = { id: string } & (
  | { kind: "mail"; mail: ForYou }
  | { kind: "held"; project: string; row: InboxRow }
  | { kind: "stuck" | "session"; peer: PeerRecord; queue: InboxRow[] }
  | { kind: "unprompted"; terminal: Unprompted }
  | { kind: "problem"; text: string }
  | { kind: "traffic"; mail: Listed }
);

export interface Part {
  title: string;
  /** What the part says in place of rows, when it has none. */
  empty: string;
  items: Item[];
}

const red = (text: string): Cell => ({ text, color: "red" });

/** A notice is mail for the person that expects no answer, and so blocks nobody. */
export function isNotice(item: Item): item is Item & { kind: "mail" } {
  return item.kind === "mail" && !item.mail.message.isQuestion;
}

/** When a message that was sent for later is due, if it still waits for that. */
export function dueAt({ state, headers, at }: Mail, now: number): number | undefined {
  const time = state === "waiting" ? timeOf(headers["not-before"], at) : undefined;
  return time !== undefined && time > now ? time : undefined;
}

/** The time of day, with the date in front unless that is today's. */
export function formatMoment(time: number): string {
  const date = new Date(time);
  const isToday = date.toDateString() === new Date().toDateString();
  // The Swedish form is the ISO one, in local time.
  return date.toLocaleString("sv").slice(isToday ? 11 : 5, 16);
}

export function titleOf({ agents }: Home, { agent = "pi" }: PeerRecord): string {
  return agents.find((spec) => spec.agent === agent)?.title ?? agent;
}

function forYou(board: Board): Item[] {
  const mail = board.forYou.map((each): Item => ({ id: each.version, kind: "mail", mail: each }));
  const stuck = board.peers.flatMap((peer): Item[] => {
    const queue = board.queueOf(peer);
    // The user has paused a session themselves, so it needs them only once mail waits behind the pause.
    const isStuck = !takesMail(peer) && (peer.state !== "paused" || queue.length > 0);
    return isStuck ? [{ id: `stuck ${peer.id} ${peer.owner.pid}`, kind: "stuck", peer, queue }] : [];
  });
  const held = [...board.inboxes].flatMap(([project, rows]) =>
    rows.flatMap((row): Item[] => {
      if (row.state !== "held") return [];
      const version = row.file ? versionOf(row.name, row.file.stats) : row.name;
      return [{ id: `held ${project} ${version} ${row.reason?.code}`, kind: "held", project, row }];
    }),
  );
  return [
    ...mail.filter((item) => !isNotice(item)),
    ...stuck,
    ...board.unprompted.map((terminal): Item => ({ id: `${terminal.owner.pid}`, kind: "unprompted", terminal })),
    ...held,
    ...(board.notifyProblem ? [{ id: "notify", kind: "problem", text: board.notifyProblem } as const] : []),
    ...mail.filter(isNotice).reverse(),
  ];
}

export function partsOf(board: Board): [Part, Part, Part] {
  const sessions = board.peers.map(
    (peer): Item => ({ id: `${peer.id} ${peer.owner.pid}`, kind: "session", peer, queue: board.queueOf(peer) }),
  );
  const traffic = board.mails.map((mail): Item => {
    // The name of a dropped file can be used again, for another message.
    const id = `${mail.project} ${mail.name} ${mail.sent || sentAtOf(mail.name) ? "" : mail.at}`;
    return { id, kind: "traffic", mail };
  });
  return [
    { title: "For you", empty: "Nothing waits for you.", items: forYou(board) },
    { title: "Sessions", empty: "No session is running.", items: sessions },
    { title: "Traffic", empty: "No mail yet.", items: traffic.reverse() },
  ];
}

/** What a part's title says of its rows, such as `(2) + 25 notices`. `hasOlder` says that there are more than these. */
export function countOf(items: Item[], hasOlder: boolean, now: number): string {
  const notices = items.filter(isNotice).length;
  const due = items.flatMap((item) => (item.kind === "traffic" && dueAt(item.mail, now)) || []).sort((a, b) => a - b);
  const count = `(${items.length - notices}${hasOlder ? "+" : ""})`;
  return factLine(
    count + (notices > 0 ? ` + ${plural(notices, "notice")}` : ""),
    !!due[0] && `${due.length} for later, ${due.length > 1 ? "first " : ""}due ${formatMoment(due[0])}`,
  );
}

export function cellsOf(home: Home, item: Item): Cell[] {
  const ageOf = (at?: number): Cell => dim(at ? formatAge(at) : "");
  const waitingIn = (queue: InboxRow[]): string | false => queue.length > 0 && `${queue.length} waiting`;
  switch (item.kind) {
    case "mail": {
      const { headers, name, gist, isQuestion } = item.mail.message;
      const from = headers.from ?? notTheUser(name, "file");
      // We write the subject of an outcome ourselves, and the outcome's text says more than that subject.
      const what = headers.outcome ? gist : (headers.subject ?? gist);
      const verb = isQuestion ? " asks" : headers["in-reply-to"] ? " answers" : "";
      return [isQuestion ? bold(from + verb) : from + verb, ageOf(item.mail.stats.mtimeMs), what];
    }
    case "held": {
      const { name, reason, at } = item.row;
      const place = isPool(home, item.project) ? `for ${ANY}` : `in ${basename(item.project)}`;
      return [bold(`held ${place}`), ageOf(at), red(factLine(messageWord(name), reason && describeReason(reason)))];
    }
    case "stuck": {
      const { peer, queue } = item;
      return [bold(nameOf(peer)), ageOf(peer.since), red(factLine(describeState(peer, Infinity), waitingIn(queue)))];
    }
    case "unprompted":
      return [bold(basename(item.terminal.project)), "", red(`${item.terminal.title} needs its first prompt`)];
    case "problem":
      return [bold("notify"), "", red(item.text)];
    case "session": {
      const { peer, queue } = item;
      const { state, detail, asksUser } = peer;
      const doing = asksUser ? red("waits for you") : stateCell(state);
      const more = factLine(waitingIn(queue), !asksUser && detail);
      return [bold(nameOf(peer)), titleOf(home, peer), dim(peer.branch), doing, ageOf(peer.since), more];
    }
    case "traffic": {
      const { mail } = item;
      const { who, what } = summaryOf(withFirstWords(home, [mail])[0] ?? mail);
      const due = dueAt(mail, home.clock.date());
      const state: Cell = due ? { text: `due ${formatMoment(due)}`, color: "yellow" } : stateCell(mail.state);
      return [dim(formatMoment(mail.at)), bold(mail.original ? `↳ ${who}` : who), state, what];
    }
  }
}
