// The screened contents of an inbox, oldest first. Events only say when to check: the folder's listing is the truth.

import { join } from "node:path";
import { MAX_BATCH_MESSAGES } from "../delivery/budget.ts";
import { steadyNow } from "../delivery/clock.ts";
import type { QueueHandle } from "../delivery/source.ts";
import { causeOf, codeOf } from "../message/text.ts";
import type { FileStats } from "../store/door.ts";
import { entriesIn, inOneVisit, MAX_ENTRIES, statOf } from "../store/door.ts";
import { versionOf } from "../store/files.ts";
import { oldestFirst, type Spool, type SpoolFile, type SpoolRecord } from "../store/spool.ts";
import { timeSlicer } from "../store/time-slice.ts";
import type { Meeting } from "./arrival.ts";
import { Arrival } from "./arrival.ts";
import type { TypedCheck } from "./content.ts";
import { readMessage } from "./content.ts";
import { isMessageName } from "./folder.ts";
import type { GitIndex } from "./git.ts";
import type { Addressing, Approval } from "./screen.ts";
import {
  DELIVER,
  EMPTY,
  type ListedFile,
  quietFor,
  type Surroundings,
  screenOrigin,
  screenProgress,
  screenTime,
  type Verdict,
} from "./screen.ts";
import { markCopies, markReplaced } from "./superseded.ts";

/** What the user's own records say of the files in an inbox. */
export interface UserPolicy {
  /** Returns a way to look up the user's approval of a file, good for one listing. */
  approved(): (file: SpoolFile) => Approval | undefined;
  /** The same, for whether a file has been held for its origin. */
  heldBefore(): (file: SpoolFile) => boolean;
  meet(inbox: FileStats): Meeting;
  /** Whether one of this user's senders wrote a file of this name here. */
  wasSent(name: string): boolean;
  /** Whether the person typed a message that waits. */
  isTyped: TypedCheck;
}

export interface Policy extends UserPolicy {
  /** Whether no mail of this project may be delivered unasked. */
  isUntrusted?(): boolean;
  backlogBefore?: number;
  /** Returns a judge of whose a message is, good for one listing. */
  addressing(): Addressing;
}

/** No git command holds the index for this long. */
const STALE_LOCK_MS = 60_000;
/** A backlog of many batches is worked off from one listing, but not from an older one than this. */
const LISTING_LIFE_MS = 15_000;
/** A folder's mtime moves in steps, so a change this soon after the last may not show in it. */
const MTIME_STEP_MS = 50;
const STATS_AT_ONCE = 50;

export class Listing {
  mail: ListedFile[] = [];
  readonly arrival: Arrival;
  readonly #spool: Spool;
  readonly #git: GitIndex;
  readonly #policy: Policy;
  readonly #queue: QueueHandle;
  readonly #followed: () => SpoolRecord[];
  #listedAt = -Infinity;
  #folderTime?: number;
  #retryAt = Infinity;
  #turn: Promise<unknown> = Promise.resolve();

  constructor(spool: Spool, git: GitIndex, policy: Policy, queue: QueueHandle, followed: () => SpoolRecord[]) {
    this.#spool = spool;
    this.arrival = new Arrival(spool.dir, policy.meet);
    this.#git = git;
    this.#policy = policy;
    this.#queue = queue;
    this.#followed = followed;
  }

  expire(): void {
    this.#listedAt = -Infinity;
  }

  forget(names: Set<string>): void {
    this.mail = this.mail.filter((file) => !names.has(file.name));
  }

  /** Whether a new listing could differ. It costs a stat for each unfinished file, and none for held ones. */
  mayHaveChanged(): boolean {
    if (steadyNow() >= this.#retryAt || statOf(this.#spool.dir)?.mtimeMs !== this.#folderTime) return true;
    return this.mail.some(({ name, version, verdict }) => {
      const stats = verdict.kind === "wait" && statOf(join(this.#spool.dir, name));
      return stats && versionOf(name, stats) !== version;
    });
  }

  /** Resolves to whether the folder was read anew. Callers take turns. */
  refresh(): Promise<boolean> {
    const refreshed = this.#turn.then(async () => {
      const hasBacklog = this.mail[MAX_BATCH_MESSAGES]?.verdict.kind === "deliver";
      const isDue = !hasBacklog || steadyNow() - this.#listedAt > LISTING_LIFE_MS;
      if (isDue) await this.#read();
      let retryMs = Infinity;
      for (const { verdict } of this.mail) {
        if (verdict.kind === "wait") retryMs = Math.min(retryMs, verdict.retryMs ?? Infinity);
      }
      this.#retryAt = steadyNow() + retryMs;
      if (retryMs < Infinity) {
        this.expire();
        this.#queue.requestCheck(retryMs);
      }
      return isDue;
    });
    this.#turn = refreshed.catch(() => {});
    return refreshed;
  }

  async #read(): Promise<void> {
    const { dir } = this.#spool;
    this.#listedAt = steadyNow();
    try {
      const folder = statOf(dir);
      this.#folderTime = folder && Math.abs(Date.now() - folder.mtimeMs) < MTIME_STEP_MS ? Number.NaN : folder?.mtimeMs;
      const unsafeReason = this.#spool.unsafeReason();
      if (unsafeReason)
        this.#queue.report(`No mail is delivered, because ${unsafeReason}. Replace it with a real folder.`);
      const mail = folder?.isDirectory() ? await this.#statFiles() : [];
      const arrived = await this.arrival.among(mail);
      if (unsafeReason)
        for (const file of mail)
          file.verdict = { kind: "hold", reason: { code: "unsafe folder", detail: unsafeReason } };
      else if (mail.length > 0) await this.#screen(mail, arrived, folder?.uid);
      this.mail = mail;
    } catch (error) {
      this.mail = [];
      if (statOf(dir))
        this.#queue.report(`Cannot read ${dir} (${causeOf(error)}). Mail waits there until that is fixed.`);
    }
  }

  async #statFiles(): Promise<ListedFile[]> {
    const { dir } = this.#spool;
    const known = new Map(this.mail.map((file) => [file.name, file]));
    const mail: ListedFile[] = [];
    const misnamed: string[] = [];
    const yieldIfDue = timeSlicer();
    const entries = entriesIn(dir);
    if (entries.length >= MAX_ENTRIES)
      this.#queue.report(`${dir} has over ${MAX_ENTRIES} entries. Mail beyond those waits until there are fewer.`);
    for (const [name, stats] of statsOf(dir, entries.filter(isMessageName))) {
      await yieldIfDue();
      if (!stats && name.includes("\uFFFD")) misnamed.push(name);
      if (!stats || stats.isDirectory()) continue;
      const version = versionOf(name, stats);
      const before = known.get(name);
      const setback = before?.stats.inode === stats.inode ? before.setback : undefined;
      if (before?.version === version) mail.push(before);
      else mail.push({ name, stats, version, seenAt: steadyNow(), verdict: EMPTY, setback });
    }
    const [first, ...others] = misnamed;
    const more = others.length > 0 ? ` The same goes for ${others.length} more.` : "";
    if (first) this.#queue.report(`The name of ${join(dir, first)} is not UTF-8. Rename it.${more}`);
    return mail.sort(oldestFirst);
  }

  async #screen(mail: ListedFile[], arrived: Set<SpoolFile>, folderUid: number | undefined): Promise<void> {
    const { backlogBefore } = this.#policy;
    const approvalOf = this.#policy.approved();
    const around: Surroundings = {
      uid: process.getuid?.(),
      folderUid,
      isUntrusted: this.#policy.isUntrusted?.(),
      git: await this.#git.view(),
      wasHeld: this.#policy.heldBefore(),
      cameWithFolder: (file) => arrived.has(file) && !this.#policy.wasSent(file.name),
      backlogBefore,
      now: Date.now(),
    };
    if (around.git.state === "locked" && Math.abs(around.now - around.git.since) > STALE_LOCK_MS) {
      this.#queue.report(
        `Mail is waiting for ${around.git.lock}, which looks stale. If git is not running, remove it.`,
      );
    }
    const addressing = this.#policy.addressing();
    const yieldIfDue = timeSlicer();
    for (const file of mail) {
      const approval = approvalOf(file);
      file.approval = approval;
      file.wasHeld = (approval && screenOrigin(file, around)?.kind === "hold") || undefined;
      file.verdict =
        screenOrigin(file, around, approval) ??
        screenProgress(file, quietFor(file), around.uid) ??
        this.#screenContent(file, addressing);
      await yieldIfDue();
    }
    const unchosen = mail.filter(({ approval }) => !approval?.isChosen);
    markCopies(unchosen, this.#spool, this.#followed);
    markReplaced(unchosen);
  }

  #screenContent(file: ListedFile, addressing: Addressing): Verdict {
    if (this.#spool.isHalfReleased(file.name, file.stats)) {
      return { kind: "wait", reason: { code: "half released" }, retryMs: 200 };
    }
    try {
      file.message ??= readMessage(join(this.#spool.dir, file.name), file, this.#policy.isTyped);
    } catch (error) {
      if (codeOf(error) === "ENOENT") return { kind: "leave", reason: { code: "taken" } };
      return { kind: "hold", reason: { code: "closed", detail: causeOf(error) } };
    }
    if (!file.message) return EMPTY;
    const verdict = file.approval?.isChosen ? DELIVER : addressing(file.message, file.approval);
    const time = screenTime(file.message, file.stats);
    // Its addressee may have started by the time that it is due.
    return time && (time.kind === "discard" || verdict.kind !== "hold" || verdict.reason.code === "addressee absent")
      ? time
      : verdict;
  }
}

/** Looks at a few files in each visit, so that the caller can let the agent run in between. */
function* statsOf(dir: string, names: string[]): Generator<[string, FileStats | undefined]> {
  for (let start = 0; start < names.length; start += STATS_AT_ONCE) {
    const some = names.slice(start, start + STATS_AT_ONCE);
    yield* inOneVisit(() => some.map((name): [string, FileStats | undefined] => [name, statOf(join(dir, name))]));
  }
}
