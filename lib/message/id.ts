// The ids of the messages that we send. An id sorts in the order of sending, and is also the stem of its file's name.
import { randomInt } from "node:crypto";
import { oneLine } from "./text.ts";

const POSTED_NAME = /^(\d{4})(\d\d)(\d\d)T(\d\d)(\d\d)(\d\d)Z-([0-9a-z]{2})[0-9a-z]{6}\.md$/;

/** If the last id is further ahead than this, the clock has been set back. */
const LONGEST_BURST_MS = 10_000;
let lastSentAt = 0;

function base36(value: number, digits: number): string {
  return value.toString(36).padStart(digits, "0");
}

/**
 * Returns a new id, and the time to set as its file's mtime. That time never repeats in a process, so a burst keeps its
 * order.
 */
export function newMessageId(now: number): { id: string; sentAt: Date } {
  const isInBurst = now <= lastSentAt && lastSentAt - now < LONGEST_BURST_MS;
  lastSentAt = isInBurst ? lastSentAt + 1 : Math.floor(now);
  const sentAt = new Date(lastSentAt);
  const second = sentAt.toISOString().replace(/[-:]|\.\d+/g, "");
  return { id: `${second}-${base36(sentAt.getUTCMilliseconds(), 2)}${base36(randomInt(36 ** 6), 6)}`, sentAt };
}

export function fileNameOf(id: string): string {
  return `${id}.md`;
}

export function isMessageId(id: unknown): id is string {
  return typeof id === "string" && !!sentAtOf(fileNameOf(id));
}

/** When a file was sent, if its name is one that our sender gave it. */
export function sentAtOf(name: string): number | undefined {
  const [, year, month, day, hour, minute, second, millisecond] = POSTED_NAME.exec(name) ?? [];
  if (!millisecond) return undefined;
  return Date.parse(`${year}-${month}-${day}T${hour}:${minute}:${second}Z`) + Number.parseInt(millisecond, 36);
}

/**
 * Says whether a file is exactly as our sender left it. The sender's last act is to set the file's mtime to the millisecond
 * in its name, and any later write breaks that match.
 */
export function isPostedWhole(name: string, stats: { mtimeMs: number }): boolean {
  return Math.abs(stats.mtimeMs - (sentAtOf(name) ?? Number.NaN)) < 0.01;
}

/** The id that a reader is told to answer. Two senders may use one name or one id, but not in one delivery. */
export function replyIdOf({ id, name }: { id: string; name: string }, deliveryId = ""): string {
  return sentAtOf(fileNameOf(id)) ? shortMessageId(id) : `${oneLine(name)}~${deliveryId.slice(-4)}`;
}

/** Returns the last eight characters of one of our ids, which include its random part. Any other id stays as it is. */
export function shortMessageId(id: string): string {
  return sentAtOf(fileNameOf(id)) ? id.slice(-8) : id;
}

/** Says whether `called` names this message, by its short id, its whole id or its file's name. */
export function isCalled({ id, name }: { id: string; name: string }, called: string): boolean {
  // A held file has not been opened, so only its name tells its id.
  const named = sentAtOf(name) ? name.slice(0, -".md".length) : name;
  const ids = [id, name, named, shortMessageId(id), shortMessageId(named)];
  return ids.includes(called) || ids.includes(called.replace(/^#/, ""));
}
