// What a sender can learn of its own mail, and how it takes mail back.

import { spoolOf } from "../inbox/folder.ts";
import type { JournalEntry } from "../ledger/entry.ts";
import type { Mail } from "../ledger/fold.ts";
import { isUnread } from "../ledger/fold.ts";
import { bringUpToDate } from "../ledger/standing.ts";
import { shortMessageId } from "../message/id.ts";
import { isQuestion } from "../message/message.ts";
import { groupBy, oneLine } from "../message/text.ts";
import { addresseeOf } from "./correspondence.ts";
import type { Outbox } from "./outbox.ts";
import { FOLLOWED_MS, routeOf } from "./routes.ts";
import { setAside } from "./set-aside.ts";

/** How long a report waits for another machine. */
const MACHINE_MS = 5000;

/** Asks the machines about the messages that have gone to them and have not ended. Resolves to whether there were any. */
export async function askMachines(
  { courier, home }: Outbox,
  mails: Iterable<Mail>,
  deadline = home.clock.now() + MACHINE_MS,
): Promise<boolean> {
  const isOpen = (mail: Mail): boolean => isUnread(mail) || (mail.state === "stored" && isQuestion(mail));
  const open = [...mails].flatMap((mail) =>
    mail.sent?.machine && isOpen(mail) && home.clock.date() - mail.at < FOLLOWED_MS ? mail.sent : [],
  );
  const routes = [...groupBy(open, ({ headers }) => headers.origin).values()];
  const idsOf = (some: JournalEntry[]): string[] => some.map(({ id }) => id);
  await Promise.all(routes.map((some) => courier.refresh(routeOf(some[0]), idsOf(some), deadline)));
  return open.length > 0;
}

/** Updates each message with its current state. For mail on another machine, the state is the one that we last heard. */
export async function look({ courier, home }: Outbox, mails: Mail[]): Promise<void> {
  for (const mail of mails.filter((mail) => mail.sent?.machine && isUnread(mail))) {
    const { state, text, failure } = courier.newsOf(mail.id, mail.sent?.machine);
    mail.state = state === "held" || state === "claimed" || state === "gone" ? state : "waiting";
    mail.reason = (failure ?? text) ? { code: "far", detail: failure ?? text } : undefined;
  }
  await bringUpToDate(home, mails);
}

/** Finds a message that this side has sent, and returns it with its current state. */
export async function lookUp(outbox: Outbox, id: string): Promise<Mail | undefined> {
  const mail = outbox.home.ledger.find(id).find(({ sent }) => sent);
  if (mail) await look(outbox, [mail]);
  return mail;
}

/**
 * Takes back a message that still waits, and resolves to whether that worked. If a receiver claims the message at the
 * same moment, exactly one of the two succeeds.
 */
export async function takeBackMail(outbox: Outbox, mail: Mail): Promise<boolean> {
  const { home, courier, correspondence, self } = outbox;
  const { id, project, sent } = mail;
  if (mail.state !== "waiting" && mail.state !== "held") return mail.state === "cancelled";
  const unsafeReason = !sent?.machine && spoolOf(project).unsafeReason();
  if (unsafeReason) throw new Error(`${unsafeReason}. Replace it with a real folder.`);
  // Whoever takes back their own question needs no outcome.
  const isSilent = sent?.session === self.id && correspondence.awaited().some((question) => question.id === id);
  const isCancelled = sent?.machine
    ? await courier.cancel(routeOf(sent), id, isSilent)
    : !!setAside(outbox, project, mail, "cancelled", { isSilent });
  if (sent?.machine && isCancelled)
    home.ledger.record([home.ledger.entryOf("cancelled", project, mail, { session: self.id })]);
  Object.assign(mail, { state: isCancelled ? "cancelled" : "claimed", reason: undefined });
  if (!isCancelled && !sent?.machine) await bringUpToDate(home, [mail]);
  return isCancelled;
}

/** Takes back a message for an agent, which may take back only what it has sent. Resolves to the text to show the agent. */
export async function takeBack(outbox: Outbox, id = ""): Promise<string> {
  const { home, self, correspondence } = outbox;
  const mail = id && home.ledger.find(id).find(({ sent }) => sent?.session === self.id);
  if (!mail) {
    const open = correspondence
      .awaited()
      .map((question) => `${shortMessageId(question.id)} (to ${addresseeOf(question)})`);
    throw new Error(`Give the id of a message that you sent. Open questions: ${oneLine(open.join(", ")) || "none"}.`);
  }
  await askMachines(outbox, [mail]);
  const current = (await lookUp(outbox, mail.id)) ?? mail;
  if (await takeBackMail(outbox, current)) return "Taken back. It was never read.";
  throw new Error(`Too late: it is ${current.state}. To stop the work, send its reader an urgent message.`);
}
