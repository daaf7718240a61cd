// One project's inbox, as a source of the delivery queue.

import { join, relative } from "node:path";
import { setImmediate } from "node:timers/promises";
import { MAX_BATCH_MESSAGES } from "../delivery/budget.ts";
import { steadyNow } from "../delivery/clock.ts";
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
import { isPostedWhole } from "../message/id.ts";
import { type Message, parseMessage } from "../message/message.ts";
import { causeOf, someOf } from "../message/text.ts";
import { inOneVisit, statOf, unlessGone } from "../store/door.ts";
import { isSameProcess } from "../store/owner.ts";
import { Spool, type SpoolClaim } from "../store/spool.ts";
import { noteRead } from "./archive.ts";
import type { Packing } from "./batch.ts";
import { claimFiles } from "./batch.ts";
import { readMessage } from "./content.ts";
import { characterStart } from "./extent.ts";
import { inboxOf } from "./folder.ts";
import { GitIndex, type GitView } from "./git.ts";
import { LateBytes } from "./late-bytes.ts";
import { Listing, type Policy } from "./listing.ts";
import { renderMail } from "./render.ts";
import { isForeign, type ListedFile, OPEN_QUIET_MS, quietFor, retryAfter } from "./screen.ts";
import { writersOf } from "./writers.ts";

export interface InboxOptions extends Policy {
  /** The line that tells this reader how to answer a question. */
  howToAnswer(id: string): string;
  /** Whether other sessions take this project's mail too. */
  isShared?(): boolean;
  /** Told of each fresh listing, by a check that may act on it. */
  listed?(mail: ListedFile[]): void;
}

/** Finished files wait up to this long for others that are still arriving, so that a burst costs one request. */
const BURST_MS = 500;
/** After a lost race, we leave each new file to others for about this long at first, and after more losses, at most. */
const [GIVE_WAY_MS, LONGEST_GIVE_WAY_MS] = [150, 1000];

/** It will be ready in a moment, unlike a file that we have already found open. */
function isArriving({ verdict, setback }: ListedFile): boolean {
  return verdict.kind === "wait" && verdict.reason.code === "settling" && !setback;
}

/** Its sender is waiting to see it arrive. An older file's writer may be an older process. */
function isNew({ stats, setback }: ListedFile): boolean {
  return !setback && Date.now() - (stats.birthtimeMs || stats.mtimeMs) < BURST_MS;
}

export class Inbox implements Source {
  readonly spool: Spool;
  readonly listing: Listing;
  readonly #project: string;
  readonly #git: GitIndex;
  readonly #lateBytes: LateBytes;
  readonly #options: InboxOptions;
  readonly #queue: QueueHandle;
  /** Versions of files that go at the first chance: the user asked for them, or they are as good as urgent. */
  readonly #prioritised = new Map<string, "chosen" | "urgent">();
  #burstSince?: number;
  #lostRaces = 0;

  constructor(project: string, options: InboxOptions, queue: QueueHandle) {
    this.#project = project;
    this.spool = new Spool(inboxOf(project));
    this.#git = new GitIndex(this.spool.dir);
    this.#lateBytes = new LateBytes(this.spool, (path) => this.#isTrustedRecord(path));
    this.listing = new Listing(this.spool, this.#git, options, queue, () => this.#lateBytes.records());
    this.#options = options;
    this.#queue = queue;
    this.spool.onCommit = (names, id) => {
      noteRead(this.spool, names);
      this.#lateBytes.committed(id);
    };
  }

  /** Something may have arrived. */
  changed(): void {
    this.listing.expire();
    this.#queue.requestCheck();
  }

  /** Without this wait, every session of a crowd would screen every file. */
  patienceMs(): number {
    return Math.min(LONGEST_GIVE_WAY_MS, GIVE_WAY_MS * this.#lostRaces ** 2) * (0.5 + Math.random());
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
    if (filter === "none") return undefined;
    return this.offer(({ version, message }) => {
      const prioritised = this.#prioritised.get(version);
      if (filter === "all" || prioritised === "chosen") return true;
      if (filter === "along") return !message?.isAlone;
      if (filter === "low") return message?.priority === "low";
      return filter === "urgent" && (prioritised !== undefined || (message?.priority === "urgent" && !message.isAlone));
    }, filter === "all");
  }

  /** Every file, freshly listed. */
  async list(): Promise<ListedFile[]> {
    this.listing.expire();
    await this.listing.refresh();
    return this.listing.mail;
  }

  /** Offers the wanted files of the last listing whose writers have finished. */
  async offer(wanted: (file: ListedFile) => boolean, gatherBurst = false): Promise<Offer | undefined> {
    const now = steadyNow();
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
        !isPostedWhole(file.name, file.stats) &&
        quietFor(file) < OPEN_QUIET_MS &&
        this.#prioritised.get(file.version) !== "chosen",
    );
    const open = await writersOf(this.spool.dir, unproven, unproven.every(isNew) ? "quick" : "full");
    for (const [file, writer] of open) this.#setBack(file, { code: "open", detail: writer });
    // A full claim cannot pause halfway, so it gets a turn of the event loop to itself.
    if (ready.length >= MAX_BATCH_MESSAGES) await setImmediate();
    const complete = this.#leaveOthersTheirShare(ready.filter((file) => !open.has(file)));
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
    const claims = this.spool.claims();
    for (const claim of claims)
      Object.assign(claim, { project: this.#project, messages: () => this.#messagesIn(claim) });
    const others = claims.filter((claim) => !isSameProcess(claim.record.owner));
    if (others.length === 0) return claims;
    const git = await this.#git.view();
    if (git.state === "locked") return claims.filter((claim) => !others.includes(claim));
    for (const claim of others) {
      claim.untrustedReason ??= this.#untrustedReason(
        [claim.dir, ...claim.names.map((name) => join(claim.dir, name))],
        git,
      );
    }
    return claims;
  }

  /** For a host that keeps no timer, and looks for late bytes only once one of these files has another size. */
  followedSizes(): Record<string, number> {
    this.#lateBytes.records();
    return this.#lateBytes.sizes();
  }

  tally(): Tally {
    const isWaiting = (file: ListedFile): boolean =>
      file.verdict.kind === "deliver" ||
      (file.verdict.kind === "wait" && file.verdict.reason.code !== "later" && !isArriving(file));
    return { waiting: this.listing.mail.filter(isWaiting).length };
  }

  async #followDelivered(): Promise<void> {
    try {
      const againMs = await this.#lateBytes.check();
      if (againMs < Infinity) this.#queue.requestCheck(againMs);
    } catch (error) {
      this.#queue.report(`Cannot follow the files in ${this.spool.archive} (${causeOf(error)}). It will be retried.`);
    }
  }

  /** One session takes one of the questions that any could, so that they are worked on side by side. */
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
      failures.set(cause, [...(failures.get(cause) ?? []), file.name]);
      this.#setBack(file, { code: "unclaimable", detail: cause });
    };
    const render = (file: ListedFile, text: string): string =>
      renderMail(file, text, record.id, this.#options.howToAnswer);
    const packing: Packing<ListedFile> = {
      render,
      failed,
      follow: ({ name, stats, message, setback, wasHeld }) => {
        if (!stats.isFile() || isPostedWhole(name, stats)) return undefined;
        // A writer's flush can end inside a character.
        const isOpen = setback?.reason.code === "open";
        const size = isOpen ? characterStart(join(this.spool.dir, name), stats.size) : stats.size;
        return { size, id: message?.headers.id, wasHeld };
      },
    };
    const batch = inOneVisit(() => claimFiles(this.spool, files, record, budget, packing));
    for (const [cause, names] of failures) {
      const advice = "Mail stays there, and arrives once the folder is writable and the disk has room.";
      this.#queue.report(`Cannot claim ${someOf(names)} in ${this.spool.dir} (${cause}). ${advice}`);
    }
    const claimed = new Set(batch?.claim.names);
    this.listing.forget(claimed);
    const isGone = ({ name }: ListedFile): boolean => !statOf(join(this.spool.dir, name));
    if (batch) this.#lostRaces = 0;
    else if (files.length > 0 && files.every(isGone)) this.#lostRaces++;
    // A gap in the batch means that the listing is out of date.
    if (files.slice(0, claimed.size || 1).some((file) => !claimed.has(file.name))) this.changed();
    if (!batch) return undefined;
    const messages = batch.files.flatMap(({ message }) => message ?? []);
    Object.assign(batch.claim, { project: this.#project, messages: () => messages });
    const farthest = messages.reduce((most, message) => (message.hops > most.hops ? message : most));
    return { ...batch, travel: { hops: farthest.hops, worked: farthest.headers.worked === "yes" } };
  }

  #messagesIn({ dir, names }: SpoolClaim): Message[] {
    return names.flatMap((name) => {
      const stats = statOf(join(dir, name));
      return (
        (stats &&
          unlessGone(
            () => readMessage(join(dir, name), { name, stats }, this.#options.isTyped) ?? parseMessage(name, ""),
          )) ??
        []
      );
    });
  }

  /** No event tells of a closed file or a freed disk, so we try again. */
  #setBack(file: ListedFile, reason: Reason): void {
    const since = file.setback?.since ?? steadyNow();
    const retryMs = retryAfter(steadyNow() - since);
    file.setback = { reason, since, until: steadyNow() + retryMs };
    this.#queue.requestCheck(retryMs);
  }

  /** A record of delivered files can have new mail written, so one that came with the project must not count. */
  async #isTrustedRecord(path: string): Promise<boolean> {
    const stats = statOf(path);
    if (!stats || (await this.listing.arrival.among([{ stats }])).size > 0) return false;
    return !this.#untrustedReason([path], await this.#git.view());
  }

  /** Recovery moves files from below `.read/` into the inbox, where git would not know them. So those are screened too. */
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
