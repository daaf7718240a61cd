// What Tab offers in a shell: commands, flags, addresses and ids. The scripts of `completion` ask for these.

import { basename } from "node:path";
import { parseArgs } from "node:util";
import { AGENTS } from "../hosts/agents.ts";
import { messageWord } from "../ledger/entry.ts";
import type { Mail } from "../ledger/fold.ts";
import { Fold, isUnread } from "../ledger/fold.ts";
import { describeState, nameOf } from "../ledger/presence.ts";
import { inspect } from "../ledger/standing.ts";
import { addressesOf, teamAround } from "../ledger/team.ts";
import { ANY } from "../message/address.ts";
import { isQuestion } from "../message/message.ts";
import { USER } from "../message/names.ts";
import { factLine, oneLine } from "../message/text.ts";
import type { Outbox } from "../post/outbox.ts";
import { summaryOf } from "../reports/history.ts";
import { withFirstWords } from "../reports/log.ts";
import type { Shell } from "./command.ts";
import { openOutbox } from "./command.ts";
import { COMMANDS } from "./commands.ts";
import { SCRIPTS } from "./completion.ts";
import { type Flags, OPTIONS } from "./flags.ts";
import { FLAGS } from "./help.ts";

type Candidate = [word: string, meaning?: string];

/** Ids are offered from this many of the journal's latest entries. */
const RECENT_ENTRIES = 200;

function addresses({ home, self }: Outbox): Candidate[] {
  const team = teamAround(home, self.project);
  return [
    ...home.presence.list(self.project).map((peer): Candidate => [nameOf(peer), describeState(peer)]),
    ...(team?.roots ?? []).flatMap((root) => addressesOf(root).map((word): Candidate => [word, basename(root)])),
    ...(team ? [[ANY, "the first idle session"] satisfies Candidate] : []),
    [USER, "you"],
  ];
}

function machines({ home }: Outbox): Candidate[] {
  return home.settings.machines.map((name) => [`${name}:`, "a machine"]);
}

async function heldFiles({ home, self }: Outbox): Promise<Candidate[]> {
  const rows = await inspect(home, self.project);
  return rows.filter(({ state }) => state === "held").map(({ name }) => [messageWord(name), "held"]);
}

/** The ids of the recent messages that this command can act on. */
function ids({ home, self }: Outbox, command: string): Candidate[] {
  const isForYou = (mail: Mail): boolean => mail.project === home.userDir && isUnread(mail);
  const filters: Record<string, (mail: Mail) => boolean> = {
    again: (mail) => !!mail.stored,
    cancel: isUnread,
    dismiss: isForYou,
    wait: (mail) => !!mail.sent && isQuestion(mail),
    reply: (mail) => !!mail.headers["reply-to"] && (isForYou(mail) || (!!mail.stored && mail.project === self.project)),
  };
  const mails = [...new Fold(home.ledger.journal.since(0, RECENT_ENTRIES)).mails].filter(filters[command] ?? Boolean);
  return withFirstWords(home, mails).map((mail) => {
    const { who, what } = summaryOf(mail);
    return [messageWord(mail.name), factLine(who, what)];
  });
}

/** The candidates for an argument, which is given as the command's usage line spells it. */
async function argumentsFor(command: string, argument: string | undefined, shell: Shell): Promise<Candidate[]> {
  const open = (): Outbox => openOutbox(shell, ".", { report: () => {} });
  switch (argument) {
    case "<to>":
      return [addresses, machines].flatMap((find) => find(open()));
    case "[project]":
      return addresses(open());
    case "[machine:]":
      return machines(open());
    case "<id>":
    case "<id>...":
      return [...ids(open(), command), ...(command === "dismiss" ? await heldFiles(open()) : [])];
    case "<file>":
      return heldFiles(open());
    case "[agent]":
      return AGENTS.flatMap(({ setUp, title }): Candidate[] => (setUp ? [[setUp.name, title]] : []));
    case "<shell>":
      return [...SCRIPTS.keys()].map((name) => [name]);
    default:
      return [];
  }
}

async function candidates(before: string[], typed: string, shell: Shell): Promise<Candidate[]> {
  // A placeholder stands in for the word that is being typed. If the parser takes it for an option's value, nothing is
  // offered.
  const { positionals } = parseArgs({ args: [...before, "\0"], options: OPTIONS, strict: false });
  if (positionals.pop() !== "\0") return [];
  const [name = "", ...args] = positionals;
  if (!name || (name === "help" && args.length === 0))
    return [...COMMANDS].flatMap(([each, { summary, isNeverTyped }]) => (isNeverTyped ? [] : [[each, summary]]));
  const { args: usage = "", flags = [], meanings } = COMMANDS.get(name) ?? {};
  if (typed.startsWith("-"))
    return [...flags, "json", "help"].map((flag) => {
      const key = flag as keyof Flags;
      return [`--${flag}`, meanings?.[key] ?? FLAGS[key]?.[1]];
    });
  return argumentsFor(name, usage.endsWith("...") ? usage : usage.split(" ")[args.length], shell);
}

/** Gives one line for each candidate for the last of these words: the word, a tab, and what it means. */
export async function candidatesFor(words: string[], shell: Shell): Promise<string> {
  const typed = words.at(-1) ?? "";
  const found = await candidates(words.slice(0, -1), typed, shell);
  const fitting = new Map(
    found.reverse().flatMap(([word, meaning]) => (word.startsWith(typed) ? [[word, meaning]] : [])),
  );
  return [...fitting].map(([word, meaning = ""]) => `${oneLine(word)}\t${oneLine(meaning)}`).join("\n");
}
