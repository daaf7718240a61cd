// Lists the files of an inbox, oldest first, and gives each its verdict. File events only say when to look, and nothing
// but the folder's listing says what is there.

import { join } from "node:path";
import { MAX_BATCH_MESSAGES } from "../delivery/budget.ts";
import type { Clock } from "../delivery/clock.ts";
import type { QueueHandle } from "../delivery/source.ts";
import { isPostedWhole, sentAtOf } from "../message/id.ts";
import { causeOf, codeOf } from "../message/text.ts";
import type { FileStats } from "../store/door.ts";
import { entriesIn, inOneVisit, MAX_ENTRIES, statOf } from "../store/door.ts";
import { versionOf } from "../store/files.ts";
import { ANOTHER_PROGRAM } from "../store/platform/writers.ts";
import type { Records } from "../store/records.ts";
import type { LocatedFile } from "../store/spool.ts";
import { oldestFirst, type Spool, type SpoolFile } from "../store/spool.ts";
import { timeSlicer } from "../store/time-slice.ts";
import type { Approvals } from "./approvals.ts";
import type { Meeting } from "./arrival.ts";
import { Arrival } from "./arrival.ts";
import { readAsSent } from "./content.ts";
import { isMessageName } from "./folder.ts";
import { GitIndex, type GitView } from "./git.ts";
import type { Holds } from "./holds.ts";
import type { FollowedBatch } from "./late-bytes.ts";
import type { Addressing, ListedFile, OriginFacts, Verdict } from "./screen.ts";
import {
  DELIVER,
  EMPTY,
  OPEN_QUIET_MS,
  quietFor,
  retryAfter,
  screenOrigin,
  screenProgress,
  screenTime,
} from "./screen.ts";
import { markCopies, markReplaced } from "./superseded.ts";

/** What the user's ledger and records say of one inbox. */
export interface InboxRecords {
  clock: Clock;
  /** Whether the inbox is in the agent dir. Only we write there, so the origin of its files needs no screening. */
  isPrivate: boolean;
  approvals: Approvals;
  holds: Holds;
  meetings: Records<Meeting>;
  followed: Records<FollowedBatch>;
  /** The ledger's copy of the message that this side sent here under this name. */
  copyOf(name: string): LocatedFile | undefined;
  fateOf(name: string): NonNullable<ListedFile["fate"]>;
  /** The words of the messages with this `id` header that have been stored here. */
  storedAs(id: string): { name: string; path: string }[];
}

/** How one reader judges the files of an inbox. */
export interface Policy {
  /** The id of the session that reads the inbox. A command that only looks has none. */
  sessionId?: string;
  /** Whether the agent distrusts the project, so that none of its mail may be delivered unasked. */
  isUntrusted?(): boolean;
  backlogBefore?: number;
  /** Returns a function that judges whether a message is for this reader. The function is good for one listing. */
  addressing(): Addressing;
  /** The names of the only files to list. Without this field, the whole inbox is listed. */
  only?: string[];
}

const NOT_IN_GIT: GitView = { state: "known", tracks: () => false };
const WAS_GONE: Verdict = { kind: "hold", reason: { code: "was gone" } };

/**
 * A lock on git's index that is older than this is reported as stale, since no git command holds the index for so long.
 */
const STALE_LOCK_MS = 60_000;
/** A backlog of many batches is worked off from one listing, until that listing is this old. */
const LISTING_LIFE_MS = 15_000;
/** A folder's mtime moves in steps, so a change this soon after the last may not show in it. */
const MTIME_STEP_MS = 50;
const STATS_AT_ONCE = 50;

function isStrangers({ fate }: ListedFile): boolean {
  return fate === "unknown";
}

export class Listing {
  mail: ListedFile[] = [];
  /** Whether the last listing found a link or a file in the place of one of the inbox's folders. */
  isUnsafe = false;
  readonly arrival: Arrival;
  readonly git: GitIndex;
  readonly #spool: Spool;
  readonly #records: InboxRecords;
  readonly #clock: Clock;
  readonly #policy: Policy;
  readonly #queue: QueueHandle;
  #listedAt = -Infinity;
  #folderTime?: number;
  #retryAt = Infinity;
  #turn: Promise<unknown> = Promise.resolve();

  constructor(spool: Spool, records: InboxRecords, policy: Policy, queue: QueueHandle) {
    this.arrival = new Arrival(spool.dir, records.meetings, records.clock, policy.sessionId !== undefined);
    this.git = new GitIndex(spool.dir, records.clock);
    this.#spool = spool;
    this.#records = records;
    this.#clock = records.clock;
    this.#policy = policy;
    this.#queue = queue;
  }

  expire(): void {
    this.#listedAt = -Infinity;
  }

  forget(names: Set<string>): void {
    this.mail = this.mail.filter((file) => !names.has(file.name));
  }

  /**
   * Whether a new listing could differ from the last one. The check costs a stat for each unfinished file, and none for
   * held files.
   */
  mayHaveChanged(): boolean {
    if (this.#clock.now() >= this.#retryAt || statOf(this.#spool.dir)?.mtimeMs !== this.#folderTime) return true;
    return this.mail.some(({ name, version, verdict }) => {
      const stats = verdict.kind === "wait" && verdict.reason.code !== "later" && statOf(join(this.#spool.dir, name));
      return stats && versionOf(name, stats) !== version;
    });
  }

  /**
   * Brings the listing up to date, and resolves to whether the folder was read anew. Calls that overlap run one after
   * another.
   */
  refresh(): Promise<boolean> {
    const refreshed = this.#turn.then(async () => {
      const hasBacklog = this.mail[MAX_BATCH_MESSAGES]?.verdict.kind === "deliver";
      const isDue = !hasBacklog || this.#clock.now() - this.#listedAt > LISTING_LIFE_MS;
      if (isDue) await this.#read();
      let retryMs = Infinity;
      for (const { verdict } of this.mail) {
        if (verdict.kind === "wait") retryMs = Math.min(retryMs, verdict.retryMs ?? Infinity);
      }
      this.#retryAt = this.#clock.now() + retryMs;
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
    this.#listedAt = this.#clock.now();
    try {
      const folder = statOf(dir);
      const [unsafeReason, entries = []] = folder
        ? inOneVisit(() => [this.#spool.unsafeReason(), this.#policy.only ?? entriesIn(dir)] as const)
        : [];
      this.#folderTime =
        folder && Math.abs(this.#clock.date() - folder.mtimeMs) < MTIME_STEP_MS ? Number.NaN : folder?.mtimeMs;
      this.isUnsafe = unsafeReason !== undefined;
      if (unsafeReason)
        this.#queue.report(`No mail is delivered, because ${unsafeReason}. Replace it with a real folder.`);
      const mail = folder?.isDirectory() ? await this.#statFiles(entries) : [];
      const arrived = this.#records.isPrivate
        ? new Set<ListedFile>()
        : await this.arrival.among(mail.filter(isStrangers));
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

  async #statFiles(entries: string[]): Promise<ListedFile[]> {
    const { dir } = this.#spool;
    const known = new Map(this.mail.map((file) => [file.name, file]));
    const mail: ListedFile[] = [];
    const misnamed: string[] = [];
    const yieldIfDue = timeSlicer();
    if (entries.length >= MAX_ENTRIES)
      this.#queue.report(`${dir} has over ${MAX_ENTRIES} entries. Mail beyond those waits until there are fewer.`);
    for (const [name, stats] of statsOf(dir, entries.filter(isMessageName))) {
      await yieldIfDue();
      if (!stats && name.includes("\uFFFD")) misnamed.push(name);
      if (!stats || stats.isDirectory()) continue;
      const version = versionOf(name, stats);
      const before = known.get(name);
      const setback = before?.stats.inode === stats.inode ? before.setback : undefined;
      const path = join(dir, name);
      // The ledger moves a message's copy when it records an ending, which another process may have done.
      if (before?.version === version && (!before.copy || statOf(before.copy.path))) mail.push(before);
      else mail.push(this.#lookUp({ name, path, stats, version, seenAt: this.#clock.now(), verdict: EMPTY, setback }));
    }
    const [first, ...others] = misnamed;
    const more = others.length > 0 ? ` The same goes for ${others.length} more.` : "";
    if (first) this.#queue.report(`The name of ${join(dir, first)} is not UTF-8. Rename it.${more}`);
    return mail.sort(oldestFirst);
  }

  #lookUp(file: ListedFile): ListedFile {
    const { name, stats } = file;
    const { isPrivate, copyOf, fateOf } = this.#records;
    const fate = stats.isFile() && (isPrivate || sentAtOf(name)) ? fateOf(name) : "unknown";
    const copy = fate === "unknown" ? undefined : copyOf(name);
    return { ...file, fate, copy, isWhole: isPrivate || !!copy || isPostedWhole(name, stats) };
  }

  async #screen(mail: ListedFile[], arrived: Set<SpoolFile>, folderUid: number | undefined): Promise<void> {
    const { backlogBefore, sessionId } = this.#policy;
    const { approvals, holds, isPrivate } = this.#records;
    const approvalOf = approvals.read(sessionId);
    const needsScreening = (file: ListedFile): boolean => !isPrivate && !file.copy;
    const ours: OriginFacts = {
      uid: undefined,
      git: NOT_IN_GIT,
      isUntrusted: this.#policy.isUntrusted?.(),
      backlogBefore,
      now: this.#clock.date(),
    };
    const around: OriginFacts = {
      ...ours,
      uid: process.getuid?.(),
      folderUid,
      git: mail.some(needsScreening) ? await this.git.view() : NOT_IN_GIT,
      wasHeld: holds.read(),
      cameWithFolder: (file) => arrived.has(file),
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
      const facts = needsScreening(file) ? around : { ...ours, wasHeld: backlogBefore ? around.wasHeld : undefined };
      file.wasHeld = (approval && screenOrigin(file, facts)?.kind === "hold") || undefined;
      file.verdict =
        screenOrigin(file, facts, approval) ??
        screenProgress(file, quietFor(file, this.#clock), around.uid) ??
        this.#screenContent(file, addressing);
      await yieldIfDue();
    }
    const unchosen = mail.filter(({ approval }) => !approval?.isChosen);
    markCopies(unchosen, this.#spool, this.#records.storedAs);
    markReplaced(unchosen);
  }

  #screenContent(file: ListedFile, addressing: Addressing): Verdict {
    if (this.#spool.isHalfReleased(file.name, file.stats)) {
      return { kind: "wait", reason: { code: "half released" }, retryMs: 200 };
    }
    // Git or a formatter can write our file back after a session has claimed it. The file waits until that claim has
    // ended, when the ledger says whether its message was stored.
    if (file.copy && !isPostedWhole(file.name, file.stats)) {
      const retryMs = retryAfter(quietFor(file, this.#clock));
      if (this.#spool.claims().some(({ names }) => names.includes(file.name)))
        return { kind: "wait", reason: { code: "half released" }, retryMs };
      Object.assign(file, this.#lookUp(file));
    }
    try {
      file.message ??= readAsSent(file, file.copy);
    } catch (error) {
      if (codeOf(error) === "ENOENT") return { kind: "leave", reason: { code: "taken" } };
      // On Windows, a writer or a virus scanner can lock a file for a while.
      const lockedMs = codeOf(error) === "EBUSY" ? this.#clock.now() - file.seenAt : Infinity;
      if (lockedMs < OPEN_QUIET_MS)
        return { kind: "wait", reason: { code: "open", detail: ANOTHER_PROGRAM }, retryMs: retryAfter(lockedMs) };
      return { kind: "hold", reason: { code: "closed", detail: causeOf(error) } };
    }
    if (!file.message) return EMPTY;
    if (file.fate === "ended" && !file.approval?.lifts("returned"))
      return { kind: "discard", reason: { code: "returned" } };
    const wasGone = file.fate === "was gone" && !file.approval?.lifts("was gone");
    const verdict = wasGone ? WAS_GONE : file.approval?.isChosen ? DELIVER : addressing(file.message, file.approval);
    const time = screenTime(file.message, file.stats, this.#clock.date());
    // The addressee of mail for later may have started by the time that the mail is due.
    return time && (time.kind === "discard" || verdict.kind !== "hold" || verdict.reason.code === "addressee absent")
      ? time
      : verdict;
  }
}

/**
 * Gives the stats of the named files. Only a few are read at a time, so that the caller can let the agent run in
 * between.
 */
function* statsOf(dir: string, names: string[]): Generator<[string, FileStats | undefined]> {
  for (let start = 0; start < names.length; start += STATS_AT_ONCE) {
    const some = names.slice(start, start + STATS_AT_ONCE);
    yield* inOneVisit(() => some.map((name): [string, FileStats | undefined] => [name, statOf(join(dir, name))]));
  }
}
