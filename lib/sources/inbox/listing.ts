// The screened contents of an inbox, oldest first. Events only say when to look: the folder's listing is the truth.
import { join } from "node:path";
import type { Headers } from "../../message/headers.ts";
import { causeOf, codeOf } from "../../message/text.ts";
import { namesIn, statOf, versionOf } from "../../store/files.ts";
import { oldestFirst, type Spool, type SpoolFile } from "../../store/spool.ts";
import { timeSlicer } from "../../store/time-slice.ts";
import { readHeaders } from "../content.ts";
import { isMessageName } from "./folder.ts";
import type { GitIndex } from "./git.ts";
import { DELIVER, EMPTY, type Surroundings, screenOrigin, screenProgress, type Verdict } from "./screen.ts";

export interface Mail extends SpoolFile {
  /** Changes whenever the file does. */
  version: string;
  unchangedSince: number;
  verdict: Verdict;
  /** Read only once the file has passed screening. */
  headers?: Headers;
  /** Why the last attempt to claim it failed, and when to try again. */
  setback?: { reason: string; since: number; until: number };
}

export interface Policy {
  trusted(): boolean;
  backlogBefore?: number;
  /** Returns a judge of headers, good for one listing. */
  addressing(): (headers: Headers) => Verdict;
  /** The versions of files that the user has released. */
  released?: Set<string>;
}

export interface Listing {
  mail: Mail[];
  /** Problems of the folder, as opposed to those of a file. */
  problems: string[];
}

/** No git command holds the index for this long. */
const STALE_LOCK_MS = 60_000;

export async function listInbox(spool: Spool, git: GitIndex, policy: Policy, previous: Mail[]): Promise<Listing> {
  const unsafeReason = spool.unsafeReason();
  const problems = unsafeReason
    ? [`No mail is delivered, because ${unsafeReason}. Replace it with a real folder.`]
    : [];
  const mail = statOf(spool.dir)?.isDirectory() ? await statFiles(spool.dir, previous, problems) : [];
  if (mail.length === 0) return { mail, problems };

  const around: Surroundings = {
    uid: process.getuid?.(),
    trusted: policy.trusted(),
    git: await git.view(),
    backlogBefore: policy.backlogBefore,
    now: Date.now(),
  };
  if (around.git.state === "locked" && around.now - around.git.since > STALE_LOCK_MS) {
    problems.push(`Mail is waiting for ${around.git.lock}, which looks stale. If git is not running, remove it.`);
  }
  const addressing = policy.addressing();
  const yieldIfDue = timeSlicer();
  for (const file of mail) {
    const released = policy.released?.has(file.version);
    file.verdict =
      (unsafeReason ? { kind: "hold", reason: unsafeReason } : undefined) ??
      (released ? undefined : screenOrigin(file, around)) ??
      screenProgress(file, file.unchangedSince, Date.now(), around.uid) ??
      screenContent(spool, file, released ? () => DELIVER : addressing);
    await yieldIfDue();
  }
  return { mail, problems };
}

async function statFiles(dir: string, previous: Mail[], problems: string[]): Promise<Mail[]> {
  const known = new Map(previous.map((file) => [file.name, file]));
  const mail: Mail[] = [];
  const yieldIfDue = timeSlicer();
  for (const name of namesIn(dir)) {
    await yieldIfDue();
    if (!isMessageName(name)) continue;
    const stats = statOf(join(dir, name));
    if (!stats && name.includes("\uFFFD")) problems.push(`The name of ${join(dir, name)} is not UTF-8. Rename it.`);
    if (!stats || stats.isDirectory()) continue;
    const version = versionOf(name, stats);
    const before = known.get(name);
    const setback = before?.stats.ino === stats.ino ? before.setback : undefined;
    if (before?.version === version) mail.push(before);
    else mail.push({ name, stats, version, unchangedSince: Date.now(), verdict: EMPTY, setback });
  }
  return mail.sort(oldestFirst);
}

function screenContent(spool: Spool, file: Mail, addressing: (headers: Headers) => Verdict): Verdict {
  if (spool.isHalfReleased(file.name, file.stats)) {
    return { kind: "wait", reason: "it is being put back from a claim", retryMs: 200 };
  }
  try {
    file.headers ??= readHeaders(join(spool.dir, file.name), file);
  } catch (error) {
    if (codeOf(error) === "ENOENT") return { kind: "leave", reason: "another process took it" };
    return { kind: "hold", reason: `it cannot be read (${causeOf(error)})` };
  }
  return file.headers ? addressing(file.headers) : EMPTY;
}
