// One line of the journal: an event in the life of one message.

import { basename } from "node:path";
import type { Owner } from "../delivery/source.ts";
import type { Headers } from "../message/headers.ts";
import { sentAtOf, shortMessageId } from "../message/id.ts";
import { shortId } from "../message/names.ts";
import { parseObject } from "../message/text.ts";

export type Ending = "cancelled" | "replaced" | "discarded" | "expired" | "gone";

export interface JournalEntry {
  version: 1;
  at: number;
  event: "sent" | "stored" | Ending;
  /**
   * The project to whose inbox the message was written. `id` and `name` are the message's id and its file's name there.
   */
  project: string;
  id: string;
  name: string;
  headers: Headers;
  /** The session that sent, stored or cancelled the message. */
  session?: string;
  /** The name of the session that stored the message, or to which it was sent. */
  reader?: string;
  /** For `stored`: the delivery id, and the time of the claim. */
  delivery?: string;
  claimedAt?: number;
  /** The process of the session that stored the message, or that sent a question. */
  owner?: Owner;
  /** For `sent`: the received message that this one answers, as `<delivery id>/<file name>`. */
  answers?: string;
  /** For a question that is `sent`: whether a session was running that could take it. */
  hadReader?: boolean;
  /** For a script's question: the session in whose shell it ran, which gets the answer if the script has gone. */
  standIn?: string;
  /** For a script's question: the script did not wait, so the question stays open without it. */
  isDetached?: boolean;
  /** The message went to this machine, and `project` is `<machine>:<path>`. */
  machine?: string;
  /** The message is a reply that was left in the tray of this key, in the replier's own project. */
  tray?: string;
  /** For a reply that is `discarded`: why its addressee on another machine would not take it. */
  refusal?: string;
  /** For `gone`: the whole project was missing, so nobody took this message back, and its file may yet return. */
  isAway?: boolean;
  /**
   * A second `sent` entry has this field when a message's file has turned up after its project was away or was renamed.
   * `from` is the project in which the message waited before. `wasGone` says that the message has been reported gone.
   */
  found?: { from: string; wasGone: boolean };
}

export function parseEntry(line: string): JournalEntry | undefined {
  const entry = parseObject<JournalEntry>(line);
  const isSound = [entry.id, entry.name, entry.project].every((text) => typeof text === "string");
  return isSound && entry.headers && typeof entry.at === "number" ? (entry as JournalEntry) : undefined;
}

/**
 * The key by which the `answers` field of a reply names a stored message. No other message has the same delivery and
 * name.
 */
export function keyOf({ delivery, name }: Pick<JournalEntry, "delivery" | "name">): string {
  return `${delivery}/${name}`;
}

/** The word by which the journal is searched for a message. `called` is its id, short or whole, or its file's name. */
export function messageWord(called: string): string {
  return shortMessageId(sentAtOf(called) ? basename(called, ".md") : called);
}

/** The word by which the journal is searched for a session. `called` is its id, or an address that ends with it. */
export function sessionWord(called: string): string {
  return shortId(called.slice(called.lastIndexOf("#") + 1));
}

/** The words under which a search of the journal finds an entry. Each word is a part of the entry's line. */
export function wordsOf({ id, name, session, delivery, headers }: JournalEntry): Set<string> {
  const texts = (...values: unknown[]): string[] => values.filter((value) => typeof value === "string");
  return new Set([
    ...texts(id, name, headers["in-reply-to"]).map(messageWord),
    ...texts(session, headers.to, headers["reply-to"]).map(sessionWord),
    ...texts(delivery),
  ]);
}
