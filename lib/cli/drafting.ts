// What `send`, `ask` and `reply` share: the sender, the draft that their arguments describe, and the JSON of a sent message.

import { checkSize } from "../inbox/write.ts";
import type { Home } from "../ledger/home.ts";
import { dateOf } from "../message/text.ts";
import type { Draft } from "../post/draft.ts";
import { DEFAULT_WAIT_SECONDS } from "../post/draft.ts";
import type { Outbox, Sent } from "../post/outbox.ts";
import type { Shell } from "./command.ts";
import { millisecondsOf, openOutbox } from "./command.ts";
import type { Flags } from "./flags.ts";
import { UsageError } from "./flags.ts";

/** Returns the time that a flag's value names. A time of day, such as 09:00, means the next such time. */
function momentOf(flag: string, text: string, now: number): number {
  const [, hour, minute] = /^([01]?\d|2[0-3]):([0-5]\d)$/.exec(text) ?? [];
  const date = new Date(now);
  if (hour && date.setHours(Number(hour), Number(minute), 0, 0) <= now) date.setDate(date.getDate() + 1);
  const time = hour ? date.getTime() : dateOf(text);
  if (time === undefined)
    throw new UsageError(`--${flag} takes 09:00 or a date such as 2026-12-24T09:00, not "${text}".`);
  if (time < now) throw new UsageError(`--${flag} ${text} has passed.`);
  return time;
}

function timesOf({ in: delay, at, expires }: Flags, now: number): Pick<Draft, "notBefore" | "expires"> {
  if (delay !== undefined && at !== undefined) throw new UsageError("Give --in or --at, not both.");
  const notBefore =
    delay === undefined ? (at === undefined ? at : momentOf("at", at, now)) : now + millisecondsOf("in", delay);
  if (expires === undefined) return { notBefore };
  const isMoment = /[-:]/.test(expires);
  return {
    notBefore,
    expires: isMoment ? momentOf("expires", expires, now) : (notBefore ?? now) + millisecondsOf("expires", expires),
  };
}

/** Opens the sender's outbox. A command that is typed at a terminal sends as the person, and any other sends as a script. */
export function openSender(shell: Shell, { from: name }: Flags): Outbox {
  return openOutbox(shell, ".", { name, isPerson: name === undefined && shell.isTyped() });
}

export async function draftOf(words: string[], flags: Flags, shell: Shell, { clock }: Home): Promise<Draft> {
  const { subject, urgent, low, key, alone, attach } = flags;
  const options = { subject, urgent, low, key, alone, attach, ...timesOf(flags, clock.date()) };
  if (urgent && low) throw new UsageError("Give --urgent or --low, not both.");
  const isDash = words.length === 1 && words[0] === "-";
  if (!isDash && (words.length > 0 || (attach && shell.stdin.isTTY))) return { message: words.join(" "), ...options };
  if (!isDash && shell.stdin.isTTY) throw new UsageError("Give the text as an argument or on standard input.");
  const chunks: Buffer[] = [];
  let bytes = 0;
  for await (const chunk of shell.stdin) {
    bytes += chunk.length;
    checkSize(bytes);
    chunks.push(chunk);
  }
  return { message: Buffer.concat(chunks), ...options };
}

/** Returns how long to wait, in milliseconds. Without `--timeout`, the default wait counts from when the message is due. */
export function timeoutOf(flags: Flags, { clock }: Home): number {
  if (flags.timeout !== undefined) return millisecondsOf("timeout", flags.timeout, "s");
  const now = clock.date();
  return DEFAULT_WAIT_SECONDS * 1000 + (timesOf(flags, now).notBefore ?? now) - now;
}

export function jsonOfSent({ id, path, target }: Pick<Sent, "id" | "path" | "target">, state: string): object {
  return { id, path, project: target.project, machine: target.machine, running: target.readers.length > 0, state };
}
