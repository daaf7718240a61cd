// Turns journal entries into messages, each with its replies and its state. We call that folding the entries. Every
// screen, command, tool result and outcome gets a message's state from here.

import type { Reason } from "../delivery/reason.ts";
import { isMessageId, sentAtOf } from "../message/id.ts";
import type { Named } from "../message/message.ts";
import { confirmsNotes, isNote } from "../message/message.ts";
import type { Ending, JournalEntry } from "./entry.ts";
import { keyOf } from "./entry.ts";

export type State = "waiting" | "held" | "claimed" | "stored" | "answered" | "finished" | "failed" | Ending;

export interface Mail extends Named {
  project: string;
  at: number;
  /**
   * The message's state. For mail that is neither stored nor ended, the journal only knows `waiting`, and
   * `bringUpToDate` finds the true state in the message's inbox.
   */
  state: State;
  /** Why the message waits, is held, or has ended as it has. */
  reason?: Reason;
  /** The entries of the message's life. A file that was dropped into an inbox has no `sent`. */
  sent?: JournalEntry;
  stored?: JournalEntry;
  ended?: JournalEntry;
  /** The message was reported gone while its project was away, and its file has turned up since. */
  wasGone?: boolean;
  original?: Mail;
  replies: Mail[];
}

export type StoredMail = Mail & { stored: JournalEntry };

/** What a screen calls a state. JSON has the state's own name. */
export function stateWord(state: string): string {
  return state === "stored" ? "read" : state;
}

/** Whether the message has yet to be stored, and still can be. */
export function isUnread({ stored, ended }: Mail): boolean {
  return !stored && !ended;
}

/** Whether the message is `gone` only because its project was missing, so that its file may yet turn up. */
export function isGoneWithProject({ stored, ended }: Mail): boolean {
  return !stored && !!ended?.isAway;
}

/** A message's replies and outcomes, without its notes. An outcome from before the message was last stored no longer counts. */
export function endingsOf({ replies, stored }: Mail): Mail[] {
  const isCurrent = ({ at, sent, headers }: Mail): boolean =>
    !stored || (headers.outcome !== "held" && (at >= (stored.claimedAt ?? 0) || sent?.answers === keyOf(stored)));
  return replies.filter((reply) => !isNote(reply) && (!reply.headers.outcome || isCurrent(reply)));
}

/** The reply to a message, or else its outcome. */
export function answerTo(mail: Mail): Mail | undefined {
  const endings = endingsOf(mail);
  return endings.find(({ headers }) => !headers.outcome) ?? endings.at(-1);
}

export function stateOf(mail: Mail): State {
  if (!mail.stored) return (mail.ended?.event as Ending | undefined) ?? "waiting";
  const answer = answerTo(mail);
  const outcome = answer && !confirmsNotes(answer) && answer.headers.outcome;
  if (outcome === "finished" || outcome === "failed") return outcome;
  return answer ? "answered" : "stored";
}

/** A message and everything that followed from it, in order of time. */
export function threadOf(mail: Mail): Mail[] {
  const all = new Set([mail]);
  for (const { replies } of all) for (const reply of replies) all.add(reply);
  return [...all].sort((a, b) => a.at - b.at);
}

export function rootOf(mail: Mail): Mail {
  const line = new Set([mail]);
  for (const { original } of line) if (original) line.add(original);
  return [...line].at(-1) ?? mail;
}

function placeOf(project: string, name: string): string {
  return `place ${project}\n${name}`;
}

/**
 * The messages that a set of journal entries describes. An entry may be added more than once, and a reply may be added
 * before the message that it answers.
 */
export class Fold {
  readonly mails = new Set<Mail>();
  /**
   * The latest message under each handle. A handle is a text that identifies a message by its project and name, by its
   * delivery and name, or by its id.
   */
  readonly #known = new Map<string, Mail>();
  /** The replies whose original is not known yet, under the handle of that original. */
  readonly #early = new Map<string, Mail[]>();
  readonly #most: number;

  /**
   * `most` bounds the memory of a fold that lasts as long as a session. Once the fold has twice that many messages, it
   * keeps only the `most` latest.
   */
  constructor(entries: JournalEntry[] = [], most = Infinity) {
    this.#most = most;
    this.add(entries.toSorted((a, b) => a.at - b.at));
  }

  withId(id: string): Mail | undefined {
    return this.#known.get(`id ${id}`);
  }

  add(entries: JournalEntry[]): void {
    for (const entry of entries) {
      const mail = this.#mailOf(entry);
      if (entry.found || (entry.delivery && isGoneWithProject(mail))) this.#relocate(mail, entry);
      if (entry.event === "sent") mail.sent ??= entry;
      else if (entry.event !== "stored") mail.ended ??= entry;
      else if (entry.delivery || !mail.stored) mail.stored = entry;
      if (entry.delivery) this.#know(`key ${keyOf(entry)}`, mail);
      this.#link(mail, entry);
      for (const each of [mail, mail.original ?? []].flat()) each.state = stateOf(each);
      mail.reason = mail.ended?.refusal ? { code: "refused", detail: mail.ended.refusal } : undefined;
    }
  }

  #mailOf(entry: JournalEntry): Mail {
    const { id, name, project, at, headers, delivery } = entry;
    const place = placeOf(entry.found?.from ?? project, name);
    const known = (delivery && this.#known.get(`key ${keyOf(entry)}`)) || this.#known.get(place) || this.#goneAs(entry);
    const isRepeat = [known?.stored, known?.ended].some(
      (seen) => seen?.at === at || (!!delivery && seen?.delivery === delivery),
    );
    // The name of a dropped file can be used again, for another message. The names that we give are unique.
    if (known && (isRepeat || known.sent || sentAtOf(name))) return known;
    const mail: Mail = { id, name, project, at, headers, state: "waiting", replies: [] };
    this.mails.add(mail);
    this.#know(place, mail);
    // A dropped file can claim any id, and must not take the replies to a message that we sent.
    if (!this.withId(id)?.sent) this.#know(`id ${id}`, mail);
    if (this.mails.size > 2 * this.#most) this.#forgetOldest();
    return mail;
  }

  /** Finds the message that was reported gone with its project, and that this entry shows to be stored in another. */
  #goneAs({ id, name, delivery }: JournalEntry): Mail | undefined {
    const mail = delivery ? this.withId(id) : undefined;
    return mail?.name === name && isGoneWithProject(mail) ? mail : undefined;
  }

  /** Moves a message to the project in which its file has turned up. The message is then no longer gone. */
  #relocate(mail: Mail, { project, name, found }: JournalEntry): void {
    mail.project = project;
    mail.wasGone ||= found?.wasGone;
    if (mail.ended?.isAway) mail.ended = undefined;
    this.#know(placeOf(project, name), mail);
  }

  #know(handle: string, mail: Mail): void {
    this.#known.set(handle, mail);
    for (const reply of this.#early.get(handle) ?? []) this.#attach(reply, mail);
    this.#early.delete(handle);
  }

  #link(reply: Mail, { answers, headers: { "in-reply-to": id } }: JournalEntry): void {
    if (!id || reply.original) return;
    const handle = answers && !isMessageId(id) ? `key ${answers}` : `id ${id}`;
    const original = this.#known.get(handle);
    if (original) this.#attach(reply, original);
    else this.#early.set(handle, [...(this.#early.get(handle) ?? []), reply]);
  }

  #attach(reply: Mail, original: Mail): void {
    if (reply.original || reply === original) return;
    reply.original = original;
    original.replies.push(reply);
    original.state = stateOf(original);
  }

  #forgetOldest(): void {
    for (const mail of this.mails) if (this.mails.size > this.#most) this.mails.delete(mail);
    for (const [handle, mail] of this.#known) if (!this.mails.has(mail)) this.#known.delete(handle);
    for (const [handle, [first]] of this.#early) if (!first || !this.mails.has(first)) this.#early.delete(handle);
  }
}
