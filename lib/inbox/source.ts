// The source that delivers from a spool: a project's inbox, or a private one such as the person's or the children's results.

import { join, relative } from "node:path";
import { setImmediate } from "node:timers/promises";
import { MAX_BATCH_MESSAGES } from "../delivery/budget.ts";
import type { Clock } from "../delivery/clock.ts";
import type { Reason } from "../delivery/reason.ts";
import type {
  Batch,
  BatchBudget,
  Claim,
  ClaimRecord,
  MailFilter,
  Offer,
  QueueHandle,
  Source,
  Tally,
} from "../delivery/source.ts";
import { type Message, parseMessage } from "../message/message.ts";
import { causeOf, codeOf, someOf } from "../message/text.ts";
import { isWellFormed } from "../store/claims.ts";
import { inOneVisit, statOf, unlessGone } from "../store/door.ts";
import { earlierFollowed } from "../store/migrate.ts";
import { isSameProcess } from "../store/owner.ts";
import { ANOTHER_PROGRAM, writersOf } from "../store/platform/writers.ts";
import type { LocatedFile, Spool, SpoolClaim } from "../store/spool.ts";
import { noteRead } from "./archive.ts";
import { claimFiles } from "./batch.ts";
import { readAsSent } from "./content.ts";
import { spoolOf } from "./folder.ts";
import type { GitView } from "./git.ts";
import type { FollowedBatch } from "./late-bytes.ts";
import { LateBytes } from "./late-bytes.ts";
import type { InboxRecords } from "./listing.ts";
import { Listing, type Policy } from "./listing.ts";
import { isForeign, type ListedFile, OPEN_QUIET_MS, quietFor, retryAfter } from "./screen.ts";

export interface InboxOptions extends Policy {
  /** Frames a file's text for its reader. */
  render(file: ListedFile, text: string, deliveryId: string): string;
  /** Whether other sessions take this project's mail too. */
  isShared?(): boolean;
  /**
   * Whether the inbox is a repository's pool. Any session may take that mail, so it is not counted as waiting for this
   * one.
   */
  isPool?: boolean;
  /**
   * Called with each fresh listing that the queue's check makes. A listing that is made only for a report does not call
   * it.
   */
  listed?(mail: ListedFile[]): void;
}

/** Finished files wait up to this long for others that are still arriving, so that a burst costs one request. */
const BURST_MS = 500;

/**
 * Whether a file has just changed, and will be ready in a moment. A file that we have already found open for writing
 * does not count.
 */
export function isArriving({ verdict, setback }: ListedFile): boolean {
  return verdict.kind === "wait" && verdict.reason.code === "settling" && !setback;
}

/** A file that has just been written gets the quick search for writers, to keep its delay low. */
function isNew({ stats, setback }: ListedFile, now: number): boolean {
  return !setback && now - (stats.birthtimeMs || stats.mtimeMs) < BURST_MS;
}

export class Inbox implements Source {
  readonly project: string;
  readonly spool: Spool;
  readonly listing: Listing;
  readonly records: InboxRecords;
  readonly #clock: Clock;
  readonly #lateBytes: LateBytes;
  readonly #options: InboxOptions;
  readonly #queue: QueueHandle;
  /**
   * The versions of files that go at the first chance, either because the user has chosen them or because they are to
   * be treated as urgent.
   */
  readonly #prioritised = new Map<string, "chosen" | "urgent">();
  #burstSince?: number;

  constructor(project: string, records: InboxRecords, options: InboxOptions, queue: QueueHandle) {
    this.project = project;
    this.spool = spoolOf(project);
    this.records = records;
    this.listing = new Listing(this.spool, records, options, queue);
    this.#clock = records.clock;
    this.#lateBytes = new LateBytes(this.spool, records.followed, records.clock);
    this.#options = options;
    this.#queue = queue;
    this.spool.onCommit = {
      before: (claim) => this.#lateBytes.take(claim),
      after: (names) => noteRead(this.spool, names),
    };
  }

  /** Called when something may have arrived, to have the queue check a fresh listing within `afterMs`. */
  changed(afterMs = 0): void {
    this.listing.expire();
    this.#queue.requestCheck(afterMs);
  }

  prioritise(version: string, how: "chosen" | "urgent"): void {
    this.#prioritised.set(version, how);
    this.changed();
  }

  async check(filter: MailFilter): Promise<Offer | undefined> {
    await this.#followDelivered();
    const isFresh = await this.listing.refresh();
    const { mail } = this.listing;
    if (mail.length === 0) this.#prioritised.clear();
    if (isFresh) this.#options.listed?.(mail);
    return filter === "none" ? undefined : this.offer((file) => this.#passes(file, filter), filter === "all");
  }

  /** Lists the inbox afresh, and returns every file with its verdict. */
  async list(): Promise<ListedFile[]> {
    this.listing.expire();
    await this.listing.refresh();
    return this.listing.mail;
  }

  /** Offers the wanted files of the last listing whose writers have finished. */
  async offer(wanted: (file: ListedFile) => boolean, gatherBurst = false): Promise<Offer | undefined> {
    const now = this.#clock.now();
    const startsRun = (file: ListedFile): boolean =>
      file.message?.priority !== "low" || this.#prioritised.has(file.version);
    const ready: ListedFile[] = [];
    let hasStarter = false;
    for (const file of this.listing.mail) {
      if (ready.length >= MAX_BATCH_MESSAGES && hasStarter) break;
      if (file.verdict.kind !== "deliver" || !wanted(file)) continue;
      if (file.setback && file.setback.until > now) this.#queue.requestCheck(file.setback.until - now);
      // However much low mail waits, the message that starts the run gets a place.
      else if (ready.length < MAX_BATCH_MESSAGES || startsRun(file)) {
        ready.push(file);
        hasStarter ||= startsRun(file);
      }
    }
    if (ready.length === 0 || (gatherBurst && this.#isMidBurst(ready, now))) return undefined;

    const unproven = ready.filter(
      (file) =>
        !file.isWhole &&
        quietFor(file, this.#clock) < OPEN_QUIET_MS &&
        this.#prioritised.get(file.version) !== "chosen",
    );
    const open = await writersOf(
      unproven,
      unproven.every((file) => isNew(file, this.#clock.date())) ? "quick" : "full",
    );
    for (const [file, writer] of open) this.#setBack(file, { code: "open", detail: writer });
    // A full claim cannot pause halfway, so it gets a turn of the event loop to itself.
    if (ready.length >= MAX_BATCH_MESSAGES) await setImmediate();
    // The search for writers takes a moment, in which another session of the project may have taken a file.
    const taken = new Set(inOneVisit(() => unproven.filter(({ path }) => !statOf(path)).map(({ name }) => name)));
    this.listing.forget(taken);
    if (taken.size > 0 && this.listing.mail.length > 0) this.changed();
    const complete = this.#leaveOthersTheirShare(ready.filter((file) => !open.has(file) && !taken.has(file.name)));
    if (complete.length === 0) return undefined;
    const first = complete.find(startsRun);
    return {
      isPassive: !first,
      claim: (record, budget) => {
        if (!first?.message?.isAlone)
          return this.#claim(
            complete.filter((file) => !file.message?.isAlone),
            record,
            budget,
          );
        return budget.empty ? this.#claim([first], record, budget) : undefined;
      },
    };
  }

  async claims(): Promise<Claim[]> {
    if (this.#options.sessionId) await this.#takeUpEarlierFiles();
    const claims = this.spool.claims();
    for (const claim of claims)
      Object.assign(claim, { project: this.project, messages: () => this.#messagesIn(claim) });
    const others = claims.filter((claim) => !isSameProcess(claim.record.owner));
    if (others.length === 0 || this.records.isPrivate) return claims;
    const git = await this.listing.git.view();
    if (git.state === "locked") return claims.filter((claim) => !others.includes(claim));
    for (const claim of others) {
      claim.untrustedReason ??= this.#untrustedReason(
        [claim.dir, ...claim.names.map((name) => join(claim.dir, name))],
        git,
      );
    }
    return claims;
  }

  tally(): Tally {
    const isWaiting = (file: ListedFile): boolean =>
      file.verdict.kind === "deliver" ||
      (file.verdict.kind === "wait" && file.verdict.reason.code !== "later" && !isArriving(file));
    const waiting = this.listing.mail.filter(isWaiting).length;
    return this.#options.isPool ? { waiting: 0, pooled: waiting } : { waiting };
  }

  #passes({ version, message }: ListedFile, filter: MailFilter): boolean {
    const prioritised = this.#prioritised.get(version);
    if (filter === "all" || prioritised === "chosen") return true;
    if (filter === "along") return !message?.isAlone;
    if (filter === "low") return message?.priority === "low";
    return filter === "urgent" && (prioritised !== undefined || (message?.priority === "urgent" && !message.isAlone));
  }

  async #followDelivered(): Promise<void> {
    try {
      const againMs = await this.#lateBytes.check();
      if (againMs < Infinity) this.#queue.requestCheck(againMs);
    } catch (error) {
      this.#queue.report(`Cannot follow the files in ${this.spool.archive} (${causeOf(error)}). It will be retried.`);
    }
  }

  /**
   * Where sessions share an inbox, each takes only one of the questions that name no addressee, so that the questions
   * are worked on side by side.
   */
  #leaveOthersTheirShare(files: ListedFile[]): ListedFile[] {
    const [, ...others] = files.filter(({ message }) => message?.isQuestion && !message.headers.to);
    return others.length > 0 && this.#options.isShared?.() ? files.filter((file) => !others.includes(file)) : files;
  }

  #isMidBurst(ready: ListedFile[], now: number): boolean {
    const arriving = this.listing.mail.some(isArriving);
    this.#burstSince = arriving && ready.length < MAX_BATCH_MESSAGES ? (this.#burstSince ?? now) : undefined;
    return this.#burstSince !== undefined && now - this.#burstSince < BURST_MS;
  }

  #claim(files: ListedFile[], record: ClaimRecord, budget: BatchBudget): Batch | undefined {
    const failures = new Map<string, string[]>();
    const failed = (file: ListedFile, error: unknown): void => {
      const cause = causeOf(error);
      // A virus scanner or another session may have the file for a moment, which is no news to the user.
      const isBusy = codeOf(error) === "EBUSY" && this.#clock.now() - (file.setback?.since ?? Infinity) < OPEN_QUIET_MS;
      if (!isBusy) failures.set(cause, [...(failures.get(cause) ?? []), file.name]);
      this.#setBack(file, isBusy ? { code: "open", detail: ANOTHER_PROGRAM } : { code: "unclaimable", detail: cause });
    };
    const render = (file: ListedFile, text: string): string => this.#options.render(file, text, record.id);
    const batch = inOneVisit(() => claimFiles(this.spool, files, record, budget, { render, failed }));
    for (const [cause, names] of failures) {
      const advice = "Mail stays there, and arrives once the folder is writable and the disk has room.";
      this.#queue.report(`Cannot claim ${someOf(names)} in ${this.spool.dir} (${cause}). ${advice}`);
    }
    const claimed = new Set(batch?.claim.names);
    this.listing.forget(claimed);
    // A gap in the batch means that the listing is out of date.
    if (files.slice(0, claimed.size || 1).some((file) => !claimed.has(file.name))) this.changed();
    if (!batch) return undefined;
    const messages = batch.files.flatMap(({ message }) => message ?? []);
    Object.assign(batch.claim, { project: this.project, messages: () => messages });
    const farthest = messages.reduce((most, message) => (message.hops > most.hops ? message : most));
    return { ...batch, hopCount: { hops: farthest.hops, worked: farthest.headers.worked === "yes" } };
  }

  #messagesIn({ dir, names }: SpoolClaim): Message[] {
    return names.flatMap((name) => {
      const path = join(dir, name);
      const stats = statOf(join(dir, name));
      const read = (file: LocatedFile): Message =>
        readAsSent(file, this.records.copyOf(name)) ?? parseMessage(name, "");
      return (stats && unlessGone(() => read({ name, path, stats }))) ?? [];
    });
  }

  /**
   * Notes why a file could not be claimed, and schedules another attempt. No event would tell us that a file has been
   * closed or that the disk has room again.
   */
  #setBack(file: ListedFile, reason: Reason): void {
    const since = file.setback?.since ?? this.#clock.now();
    const retryMs = retryAfter(this.#clock.now() - since);
    file.setback = { reason, since, until: this.#clock.now() + retryMs };
    this.#queue.requestCheck(retryMs);
  }

  /**
   * Takes over the records of followed files that an earlier release kept in the inbox. Such a record can make us post
   * new mail, so one that came with the project is ignored.
   */
  async #takeUpEarlierFiles(): Promise<void> {
    for (const { path, read, remove } of earlierFollowed<FollowedBatch>(this.spool.archive)) {
      const stats = statOf(path);
      if (!stats || (await this.listing.arrival.among([{ stats }])).size > 0) continue;
      if (this.#untrustedReason([path], await this.listing.git.view())) continue;
      const record = read();
      if (record && isWellFormed(record)) this.#lateBytes.add(record);
      remove();
    }
  }

  /**
   * Says why these paths below `.read/` may have been planted, if they may. Recovering a claim moves its files into the
   * inbox, where git would not know them, so they are screened before that move.
   */
  #untrustedReason(paths: string[], git: GitView): string | undefined {
    if (git.state !== "known")
      return `git could not say whether its claim is tracked (${git.state === "failed" ? git.cause : "it is at work"})`;
    if (paths.some((path) => git.tracks(relative(this.spool.dir, path)))) {
      return "git tracks its claim, so it may have come with the repository";
    }
    const uids = [process.getuid?.(), statOf(this.spool.dir)?.uid];
    return isForeign(statOf(paths[0] ?? "")?.uid ?? 0, ...uids) ? "another user claimed it" : undefined;
  }
}
