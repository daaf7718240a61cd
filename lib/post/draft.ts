// A message that has yet to be sent, and what its sender is told once it has been.

import { randomUUID } from "node:crypto";
import { statSync } from "node:fs";
import { basename, dirname, isAbsolute, join, relative } from "node:path";
import { ATTACHED } from "../inbox/archive.ts";
import { spoolOf } from "../inbox/folder.ts";
import type { Home } from "../ledger/home.ts";
import { describeState, nameOf } from "../ledger/presence.ts";
import type { Taker } from "../ledger/scripts.ts";
import type { Headers } from "../message/headers.ts";
import { shortMessageId } from "../message/id.ts";
import { gistOf } from "../message/message.ts";
import { formatBytes, formatDuration, oneLine, someOf } from "../message/text.ts";
import { copyIn, ensureFolder } from "../store/door.ts";
import { folderAt, resolvePath, suffixed } from "../store/files.ts";
import type { Target } from "./address.ts";

export interface Draft {
  message: string | Buffer;
  subject?: string;
  urgent?: boolean;
  low?: boolean;
  key?: string;
  alone?: boolean;
  /** The paths of files for the receiving agent to read. */
  attach?: string[];
  /** The earliest time of delivery. Both `notBefore` and `expires` are in milliseconds since 1970. */
  notBefore?: number;
  expires?: number;
  /** The person typed the message, so the loop guard does not count it as passed on by an agent. */
  isTyped?: boolean;
  /** How long reaching another machine may take. */
  patienceMs?: number;
}

/** By default, an asker waits long enough for an agent to look something up before it answers. */
export const DEFAULT_WAIT_SECONDS = 300;

export function headersOf({ subject, urgent, low, key, alone, notBefore, expires }: Draft, now: number): Headers {
  if (urgent && low) throw new Error("A message is either urgent or low, not both.");
  if (expires !== undefined && expires <= (notBefore ?? now))
    throw new Error("Nothing was sent: it would expire before it could be delivered.");
  const dateOf = (time: number | undefined): string | undefined => {
    if (time !== undefined && !(time < Date.UTC(9999))) throw new Error("Nothing was sent: that time is out of range.");
    return time === undefined ? undefined : new Date(time).toISOString();
  };
  const priority = urgent ? "urgent" : low ? "low" : undefined;
  return {
    subject,
    priority,
    key,
    batch: alone ? "alone" : undefined,
    "not-before": dateOf(notBefore),
    expires: dateOf(expires),
  };
}

/**
 * The path by which the receiver can read an attachment. A reader in another container knows the project by another path,
 * and sees nothing outside the project. So that reader gets a relative path, and a file from outside is first copied into
 * the inbox.
 */
function pathFor({ project, readers }: Target, path: string): string {
  const inProject = relative(project, folderAt(dirname(path)) ?? path);
  const isInside = !inProject.startsWith("..") && !isAbsolute(inProject);
  const isShared = readers.some((peer) => "questions" in peer);
  if (!isShared) return path;
  if (isInside) return `./${join(inProject, basename(path))}`;
  const spool = spoolOf(project);
  const copy = join(spool.archive, ATTACHED, suffixed(basename(path), randomUUID()));
  spool.ensureArchive();
  ensureFolder(dirname(copy));
  copyIn(path, copy);
  return `./${relative(project, copy)}`;
}

export function bodyOf({ message, attach = [] }: Draft, cwd: string, target: Target): Buffer {
  if (attach.length === 0) return Buffer.from(message);
  if (target.machine || target.tray)
    throw new Error("Nothing was sent: its reader cannot see this side's files. Send the text itself.");
  const lines = attach.map((file) => {
    const own = resolvePath(cwd, file);
    const stats = statSync(own, { throwIfNoEntry: false });
    if (!stats?.isFile()) throw new Error(`Nothing was sent: there is no file ${oneLine(own)} to attach.`);
    const path = pathFor(target, own);
    return `Attached: ${path === oneLine(path) ? path : JSON.stringify(path)} (${formatBytes(stats.size)})\n`;
  });
  const gap = message.length === 0 ? "" : message.toString().endsWith("\n") ? "\n" : "\n\n";
  return Buffer.concat([Buffer.from(message), Buffer.from(gap + lines.join(""))]);
}

export function notifyOfMail({ notifier }: Home, id: string, headers: Headers, body: Buffer): void {
  const what = headers.subject ?? gistOf(body.toString("utf8", 0, 1000));
  if (!headers["not-before"])
    notifier.notify(id, `${headers.from}${headers.expects ? " asks" : ""} · ${what}`, !headers.expects);
}

/** A short name for where a message has gone. */
export function placeOf({ machine, project }: Target): string {
  return oneLine(`${machine ? `${machine}:` : ""}${basename(project)}`);
}

function whoGetsIt(target: Target): string {
  const { to, readers, isUser, isSelf, isPool, tray } = target;
  if (tray) return "Queued for its sender, who is elsewhere and collects it.";
  if (isUser || isSelf) return `Queued for ${isUser ? "the user" : "you"}.`;
  if (isPool && readers.length === 0)
    return "Queued, but no other session of this repository is running. It waits for one.";
  if (isPool) return `Queued for the first idle session of this repository: ${someOf(readers.map(nameOf))}.`;
  const described = readers.map((peer) => oneLine(`${nameOf(peer)} (${describeState(peer)})`));
  if (readers.length > 0) return `Queued for ${described.join(" or ")}.`;
  const start = to
    ? `${oneLine(to)} is not running now, and it waits until a session of that name starts`
    : "It waits until a session starts";
  return `Queued in ${placeOf(target)}, but nobody is running there to take it. ${start}.`;
}

export function statusOf(
  target: Target,
  id: string,
  { notBefore }: Draft,
  taker: Taker | undefined,
  now: number,
): string {
  if (target.hasGone && !taker) return "The asker's folder has been deleted. The answer is kept, and the log has it.";
  if (taker === "nobody" || taker === "ledger")
    return "The script that asked no longer waits. The answer is kept, and its log has it.";
  if (taker) return "Queued for the script that asked.";
  const delayMs = (notBefore ?? 0) - now;
  const later = ` It goes in ${formatDuration(delayMs + 999)}, unless ${shortMessageId(id)} is cancelled.`;
  return whoGetsIt(target) + (delayMs > 0 ? later : "");
}
