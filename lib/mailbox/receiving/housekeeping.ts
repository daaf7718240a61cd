// What a receiver does about mail that it will not deliver: it tells the user once, sets aside what has been
// superseded, and ends the questions among it.
import { join } from "node:path";
import { describeHold, type HeldClaim } from "../../delivery/open-claims.ts";
import { isPostedWhole } from "../../message/id.ts";
import { type Message, parseMessage } from "../../message/message.ts";
import { causeOf, someOf } from "../../message/text.ts";
import { discard } from "../../sources/inbox/archive.ts";
import type { ListedFile } from "../../sources/inbox/listing.ts";
import { folderAt, statOf } from "../../store/files.ts";
import type { JournalEntry } from "../../store/journal.ts";
import { hideFromGit, type Spool } from "../../store/spool.ts";
import type { Mailbox } from "../mailbox.ts";
import { entryOf, isQuestion } from "../talking/correspondence.ts";
import { describeUntold } from "../talking/outcomes.ts";

export type SetAside = Exclude<JournalEntry["event"], "sent" | "stored">;

/** Mail with one problem is gathered for this long, so that a hundred files give one notice. */
const GATHER_MS = 250;
/** A sender writes to the journal just after it has written the message, and well within this. */
const JOURNALED_MS = 5000;

/** Moves a waiting message to `.read/.discarded/`, and returns its path there. Undefined if a claim came first. */
export function setAside(
  mailbox: Mailbox,
  spool: Spool,
  message: Pick<Message, "id" | "name" | "headers">,
  as: SetAside,
): string | undefined {
  const path = discard(spool, message.name);
  if (!path) return undefined;
  mailbox.correspondence.record(entryOf(as, join(spool.dir, ".."), message));
  if (isQuestion(message))
    tellSender(mailbox, message, "failed", `The question was ${as} before it was read, and no longer waits.`);
  return path;
}

function tellSender(
  { outbox, host }: Mailbox,
  question: Pick<Message, "id" | "name" | "headers">,
  outcome: "failed" | "held",
  text: string,
): void {
  outbox.sendOutcome(question, outcome, text).catch((error) => host.report(describeUntold(question.name, error)));
}

export class Housekeeping {
  readonly #mailbox: Mailbox;
  /** The files that have been dealt with, and the claims. */
  #seen = new Set<string>();
  readonly #seenClaims = new WeakSet<object>();
  /** For each notice that is being gathered, how to word it and the names so far. */
  readonly #gathered = new Map<string, { word(names: string[]): string; names: string[] }>();
  #cancelNotices?: () => void;
  #hidden?: string;

  constructor(mailbox: Mailbox) {
    this.#mailbox = mailbox;
  }

  listed(mail: ListedFile[]): void {
    const { inbox, host, clock } = this.#mailbox;
    const { spool } = inbox;
    const { project } = host.identity();
    if (!folderAt(project))
      host.report(
        `${project} has been renamed or removed, so no mail arrives. Put it back, or restart in its new place.`,
      );
    const folder = statOf(spool.dir);
    if (spool.unsafeReason() || !folder) return;
    try {
      // Once for each folder: while `git stash -a` empties it, a new file would make `git stash pop` fail.
      if (this.#hidden !== `${folder.ino} ${folder.birthtimeMs}`) hideFromGit(spool.dir);
      this.#hidden = `${folder.ino} ${folder.birthtimeMs}`;
    } catch {
      // An inbox that cannot be written to is reported when a claim fails.
    }
    const seen = new Set<string>();
    const before = this.#seen.size;
    const held: ListedFile[] = [];
    for (const file of mail) {
      const { name, stats, verdict, message } = file;
      if (verdict.kind === "discard" && message) this.#discard(message, verdict.as);
      const key = `${stats.ino} ${name}`;
      if (this.#seen.has(key)) seen.add(key);
      if (seen.has(key) || (verdict.kind !== "hold" && (verdict.kind !== "deliver" || !message?.problem))) continue;
      seen.add(key);
      if (verdict.kind !== "hold")
        this.#gather(`${message?.problem}`, name, (names) => `In ${someOf(names)}, ${message?.problem}.`);
      else this.#gather(verdict.reason, name, (names) => describeHold(names, verdict.reason));
      if (verdict.kind === "hold") held.push(file);
    }
    this.#seen = seen;
    this.#tellAskers(held);
    if (this.#gathered.size === 0 || (this.#cancelNotices && seen.size === before)) return;
    this.#cancelNotices?.();
    this.#cancelNotices = clock.after(GATHER_MS, () => this.giveNotices());
  }

  /** A short-lived host calls this itself. */
  giveNotices(): void {
    for (const { word, names } of this.#gathered.values()) this.#mailbox.host.report(word(names));
    this.#gathered.clear();
    this.#cancelNotices = undefined;
  }

  claimsHeld(held: HeldClaim[]): void {
    const { id } = this.#mailbox.host.identity();
    for (const { claim, reason } of held.filter(
      ({ claim }) => claim.record.sessionId === id && !claim.untrustedReason,
    )) {
      if (this.#seenClaims.has(claim)) continue;
      this.#seenClaims.add(claim);
      for (const question of claim.messages?.().filter(isQuestion) ?? []) this.#tellHeld(question, reason);
    }
  }

  #gather(problem: string, name: string, word: (names: string[]) => string): void {
    if (!this.#gathered.get(problem)?.names.push(name)) this.#gathered.set(problem, { word, names: [name] });
  }

  #discard(message: Message, as: "replaced" | "copy"): void {
    const { inbox, host } = this.#mailbox;
    try {
      // The original of a copy is still answered, so its sender hears nothing.
      setAside(
        this.#mailbox,
        inbox.spool,
        as === "copy" ? parseMessage(message.name, "") : message,
        as === "copy" ? "discarded" : as,
      );
    } catch (error) {
      host.report(
        `Cannot set superseded mail aside in ${inbox.spool.archive} (${causeOf(error)}). It is not delivered. Make that folder writable.`,
      );
    }
  }

  /**
   * A file that failed screening may have come with a repository, and must not make us write to its `reply-to`.
   * So its sender is told only if the journal shows that this user sent it. Our own sender knows of a loop already.
   */
  #tellAskers(held: ListedFile[]): void {
    const isPosted = ({ name, stats }: ListedFile): boolean => isPostedWhole(name, stats);
    const entries = held.some(isPosted) ? this.#mailbox.journal.reader(this.#mailbox.host.identity().project)() : [];
    const sent = new Map(
      entries.filter((entry) => entry.event === "sent" && isQuestion(entry)).map((entry) => [entry.name, entry]),
    );
    const journaled = new Set(entries.map(({ name }) => name));
    const early = held.filter(
      (file) => isPosted(file) && !journaled.has(file.name) && Math.abs(Date.now() - file.stats.mtimeMs) < JOURNALED_MS,
    );
    if (early.length > 0) this.#mailbox.clock.after(GATHER_MS, () => this.#tellAskers(early));
    for (const file of held) {
      const { verdict, message, name } = file;
      if (verdict.kind !== "hold") continue;
      const question =
        verdict.cause === "origin" ? sent.get(name) : verdict.cause !== "address" && !isPosted(file) && message;
      if (question && isQuestion(question)) this.#tellHeld(question, verdict.reason);
    }
  }

  #tellHeld(question: Pick<Message, "id" | "name" | "headers">, reason: string): void {
    // Another session of this project, or this one before a restart, may have said so already.
    if (
      this.#mailbox.journal
        .reader(question.id)()
        .some(({ headers }) => headers.outcome === "held")
    )
      return;
    tellSender(
      this.#mailbox,
      question,
      "held",
      `The question is held: ${reason}. It still waits, until the user releases it.`,
    );
  }
}
