// Finds out what has become of a message that this side sent, and whose file is no longer waiting in its inbox.

import { basename, join } from "node:path";
import { discardedDir } from "../inbox/archive.ts";
import { readBody, readMessage } from "../inbox/content.ts";
import { inboxOf, spoolOf } from "../inbox/folder.ts";
import type { ListedFile } from "../inbox/screen.ts";
import { draftNameOf } from "../inbox/write.ts";
import { sentAtOf } from "../message/id.ts";
import { plural } from "../message/text.ts";
import { MAX_CLAIMS } from "../store/claims.ts";
import { isPlainName, namesIn, readBytes, setTime, statOf, unlessGone } from "../store/door.ts";
import { digest, ifReadable } from "../store/files.ts";
import { birthOf } from "../store/platform/files.ts";
import { put, seenDir } from "../store/put.ts";
import type { LocatedFile } from "../store/spool.ts";
import type { Mail } from "./fold.ts";
import { isGoneWithProject, isUnread } from "./fold.ts";
import type { Home } from "./home.ts";
import { describeReason } from "./wording.ts";

/** A tool that deletes a folder takes its files one by one, so we look again after this pause before we believe a loss. */
const SECOND_LOOK_MS = 250;
const RECENT_MS = 2000;
/** A message's file moves into a claim, and from there into the archive. */
const MAX_MOVES = 2;

/** What it takes to find the words of a message. */
type Kept = Pick<Mail, "project" | "name" | "stored">;

export interface Whereabouts {
  in: "inbox" | "claim" | "archive" | "discarded";
  path: string;
}

/** Finds one message's file by its name, without listing or screening its inbox. */
export function locate(project: string, name: string, delivery = ""): Whereabouts | undefined {
  if (!isPlainName(name)) return undefined;
  const spool = spoolOf(project);
  const at = (place: Whereabouts["in"], ...paths: string[]): Whereabouts | undefined => {
    const path = paths.find(statOf);
    return path ? { in: place, path } : undefined;
  };
  const arriving = [join(spool.dir, draftNameOf(name)), join(seenDir(spool, basename(name, ".md")), name)];
  const inClaims = (): string[] => namesIn(spool.claimsDir, MAX_CLAIMS).map((id) => join(spool.claimsDir, id, name));
  // The places are in the order of a message's life, so that one which moves on meanwhile is still found.
  return (
    (delivery ? undefined : at("inbox", ...arriving, join(spool.dir, name))) ??
    at("claim", ...inClaims()) ??
    at("archive", ...spool.archivedPaths(name, delivery)) ??
    at("discarded", join(discardedDir(spool), name))
  );
}

/** The file that holds a message's words: the ledger's copy, or else its file in the inbox. */
export function wordsFileOf({ ledger }: Home, mail: Kept): LocatedFile | undefined {
  const copy = ledger.copyOf(mail);
  const { path = "" } = (!copy && locate(mail.project, mail.name, mail.stored?.delivery)) || {};
  const stats = path ? statOf(path) : undefined;
  return copy ?? (stats && { name: mail.name, path, stats });
}

/**
 * Calls `read` with the file that holds a message's words. That file moves when the message is claimed or stored, so if
 * `read` finds it gone or returns nothing, we look for it again.
 */
export function readWords<Words>(
  home: Home,
  mail: Kept,
  read: (file: LocatedFile) => Words | undefined,
): Words | undefined {
  for (let moves = 0; moves <= MAX_MOVES; moves++) {
    const file = wordsFileOf(home, mail);
    const words = file && unlessGone(() => read(file));
    if (!file || words !== undefined) return words;
  }
  return undefined;
}

/** The text of a message without its headers, if it is kept. */
export function wordsOfMail(home: Home, mail: Kept): string | undefined {
  return readWords(home, mail, readBody);
}

export function firstWordsOf(home: Home, mail: Kept): string | undefined {
  return ifReadable(() => readWords(home, mail, (file) => readMessage(file.path, file))?.gist);
}

/** When the inbox was last made anew. Its `.gitignore` counts too, because git can empty a folder and leave it standing. */
function renewedAt(project: string): number {
  const stats = [inboxOf(project), join(inboxOf(project), ".gitignore")].map(statOf);
  return Math.max(...stats.map((each) => (each ? birthOf(each) : Infinity)));
}

/** Whether the project's folder is missing, or is not the folder in which the message with this waiting copy was left. */
function isAway(project: string, copy: LocatedFile | undefined): boolean {
  const folder = statOf(project);
  return !folder || (copy ? folder.birthtimeMs > copy.stats.mtimeMs : !statOf(inboxOf(project)));
}

/** Whether a message was reported gone with its project, and its file is now in that project's inbox again. */
export function isBack(mail: Mail): boolean {
  return isGoneWithProject(mail) && !!ifReadable(() => statOf(join(inboxOf(mail.project), mail.name)));
}

/**
 * Says what the ledger knows of a file that is in a project's inbox. If the file has turned up after its project was away,
 * or has come along when its project was renamed, this function first records that the message now waits here.
 */
export function recognise({ ledger }: Home, project: string, name: string): NonNullable<ListedFile["fate"]> {
  if (ledger.waitingCopy(project, name)) return "open";
  const sent = ledger.find(name).filter((each) => each.sent);
  const hasMoved = (each: Mail): boolean =>
    !each.sent?.machine &&
    !each.sent?.tray &&
    (isGoneWithProject(each) || (isUnread(each) && isAway(each.project, ledger.waitingCopy(each.project, name)))) &&
    !locate(each.project, name);
  const mail =
    sent.find((each) => each.project === project) ??
    sent.find((each) => sentAtOf(name) && ifReadable(() => hasMoved(each)));
  if (!mail) return "unknown";
  if (mail.project !== project || isGoneWithProject(mail)) ledger.recordFound(mail, project);
  else if (!isUnread(mail)) return "ended";
  return mail.ended || mail.wasGone ? "was gone" : "open";
}

/** Records which of our messages have turned up in a project, so that a report does not look for them under a former path. */
export function recogniseAll(home: Home, project: string): void {
  for (const name of ifReadable(() => namesIn(inboxOf(project))) ?? [])
    if (sentAtOf(name)) recognise(home, project, name);
}

/**
 * Notes that these files are in the inbox although the inbox was made anew after they were sent, as by `git stash pop`.
 * If one of the files is deleted afterwards, its message counts as taken back, and not as lost with the inbox.
 */
export function noteReturned({ ledger }: Home, project: string, files: ListedFile[]): void {
  const renewed = files.some(({ copy }) => copy) ? renewedAt(project) : Infinity;
  for (const file of renewed < Infinity ? files : []) {
    if (file.fate !== "open" || !file.copy || file.copy.stats.mtimeMs >= renewed) continue;
    // A listing takes time, so the file may have been in an inbox that has been deleted since.
    if (!statOf(file.path)) continue;
    unlessGone(() => setTime(file.copy?.path ?? "", new Date(renewed + 1)));
    file.copy = ledger.waitingCopy(project, file.name) ?? file.copy;
  }
}

/**
 * Records the endings that the inbox shows and the journal lacks, as when a container has stored a message or a person has
 * deleted one. Returns the ledger's copies of the messages that are held because their inbox was deleted whole.
 */
export async function settleMissing(home: Home, project: string, names: string[]): Promise<LocatedFile[]> {
  const { ledger, clock, notifier } = home;
  const spool = spoolOf(project);
  const unsettled = names.filter((name) => !["inbox", "claim"].includes(locate(project, name)?.in ?? ""));
  if (unsettled.length === 0 || spool.unsafeReason()) return [];
  const isChanging = (dir: string): boolean => Math.abs(clock.date() - (statOf(dir)?.mtimeMs ?? 0)) < RECENT_MS;
  const isInDoubt = [project, spool.dir, spool.claimsDir].some(isChanging);
  if (isInDoubt && unsettled.some((name) => !locate(project, name))) await clock.sleep(SECOND_LOOK_MS);
  const lost: LocatedFile[] = [];
  const folder = statOf(project);
  const renewed = renewedAt(project);
  for (const name of unsettled) {
    const place = locate(project, name)?.in;
    const copy = ledger.waitingCopy(project, name);
    if (place === "inbox" || place === "claim") continue;
    if (!place && copy && folder && folder.birthtimeMs <= copy.stats.mtimeMs && renewed > copy.stats.mtimeMs) {
      lost.push(copy);
      continue;
    }
    const mail = ledger.sentTo(project, name) ?? (copy && readMessage(copy.path, copy, true));
    if (!mail || (!copy && "state" in mail && !isUnread(mail))) continue;
    const isMissing = !place && isAway(project, copy);
    // A session may have stored the message under the project's new name.
    const isStored = place === "archive" || (isMissing && ledger.find(name).some(({ stored }) => stored));
    const fields = isMissing && !isStored ? { isAway: true } : {};
    ledger.record([ledger.entryOf(isStored ? "stored" : place ? "discarded" : "gone", project, mail, fields)]);
  }
  const [first] = lost;
  const what = `${plural(lost.length, "message")} · ${describeReason({ code: "inbox deleted" })}`;
  if (first) notifier.notify(`${first.path} ${first.stats.mtimeMs}`, `Held in ${basename(project)} · ${what}`);
  return lost;
}

/** Writes a message again whose inbox was deleted. If two people do so at once, it is still written once. */
export function writeAgain({ clock }: Home, project: string, { name, path, stats }: LocatedFile): void {
  const parcel = { name, bytes: readBytes(path, stats.size), mtime: new Date(sentAtOf(name) ?? clock.date()) };
  put(spoolOf(project), { ...parcel, key: digest(`${name} ${stats.mtimeMs}`) }, clock.date());
}
