// One project's inbox, as a source of the delivery queue.
import { join, relative } from "node:path";
import { setImmediate } from "node:timers/promises";
import { MAX_BATCH_MESSAGES } from "../../delivery/budget.ts";
import { describeHold } from "../../delivery/recover.ts";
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
} from "../../delivery/source.ts";
import { part } from "../../message/envelope.ts";
import { hopsOf, idOf, isQuestion, isUrgent } from "../../message/headers.ts";
import { isPostedWhole } from "../../message/id.ts";
import { causeOf, oneLine, someOf } from "../../message/text.ts";
import { statOf } from "../../store/files.ts";
import { isThisProcess } from "../../store/owner.ts";
import { Spool, type SpoolClaim } from "../../store/spool.ts";
import { claimFiles } from "../batch.ts";
import { noteRead } from "./archive.ts";
import { inboxOf } from "./folder.ts";
import { GitIndex, type GitView } from "./git.ts";
import { listInbox, type Mail, type Policy } from "./listing.ts";
import { isForeign, retryAfter } from "./screen.ts";
import { openForWriting } from "./writers.ts";

export interface InboxOptions extends Policy {
  /** The line that tells this reader how to answer a question. */
  howToAnswer(id: string, fileName: string): string;
}

/** Finished files wait up to this long for others that are still arriving, so that a burst costs one request. */
const BURST_MS = 500;
/** A backlog of many batches is worked off from one listing, but not from an older one than this. */
const LISTING_LIFE_MS = 15_000;

/** It will be ready in a moment, unlike a file that we have already found open. */
function isArriving({ verdict, setback }: Mail): boolean {
  return verdict.kind === "wait" && verdict.settling === true && !setback;
}

function addTo(groups: Map<string, string[]>, key: string, name: string): void {
  if (!groups.get(key)?.push(name)) groups.set(key, [name]);
}

export class Inbox implements Source {
  readonly spool: Spool;
  readonly #git: GitIndex;
  readonly #options: InboxOptions;
  readonly #queue: QueueHandle;
  readonly #reported = new Set<string>();
  /** Versions of files that go at the first chance: the user asked for them, or they are as good as urgent. */
  readonly #hurried = new Map<string, "chosen" | "urgent">();
  #mail: Mail[] = [];
  #listedAt = 0;
  #listing: Promise<unknown> = Promise.resolve();
  #burstSince?: number;

  constructor(project: string, options: InboxOptions, queue: QueueHandle) {
    this.spool = new Spool(inboxOf(project));
    this.spool.onCommit = (names) => noteRead(this.spool, names);
    this.#git = new GitIndex(this.spool.dir);
    this.#options = options;
    this.#queue = queue;
  }

  /** Something may have arrived. */
  changed(): void {
    this.#listedAt = 0;
    this.#queue.requestCheck();
  }

  hurry(version: string, how: "chosen" | "urgent"): void {
    this.#hurried.set(version, how);
    this.changed();
  }

  async check(filter: MailFilter): Promise<Offer | undefined> {
    await this.#refresh();
    if (filter === "none") return undefined;
    return this.offer(({ version, headers = {} }) => {
      const hurried = this.#hurried.get(version);
      if (filter === "all") return true;
      return filter === "chosen" ? hurried === "chosen" : hurried !== undefined || isUrgent(headers);
    }, filter === "all");
  }

  /** Every file, freshly listed. */
  async list(): Promise<Mail[]> {
    this.#listedAt = 0;
    await this.#refresh();
    return this.#mail;
  }

  /** Offers the wanted files of the last listing whose writers have finished. */
  async offer(wanted: (file: Mail) => boolean, gatherBurst = false): Promise<Offer | undefined> {
    const now = Date.now();
    const ready: Mail[] = [];
    for (const file of this.#mail) {
      if (ready.length === MAX_BATCH_MESSAGES) break;
      if (file.verdict.kind !== "deliver" || !wanted(file)) continue;
      if (file.setback && file.setback.until > now) this.#queue.requestCheck(file.setback.until - now);
      else ready.push(file);
    }
    if (ready.length === 0 || (gatherBurst && this.#isMidBurst(ready, now))) return undefined;

    const unproven = ready.filter(({ name, stats }) => !isPostedWhole(name, stats));
    const open = new Set(await openForWriting(this.spool.dir, unproven));
    for (const file of open) this.#setBack(file, "it is still open for writing");
    // A full claim cannot pause halfway, so it gets a turn of the event loop to itself.
    if (ready.length === MAX_BATCH_MESSAGES) await setImmediate();
    const complete = ready.filter((file) => !open.has(file));
    return complete.length === 0 ? undefined : (record, budget) => this.#claim(complete, record, budget);
  }

  async claims(): Promise<Claim[]> {
    const claims = this.spool.claims();
    const others = claims.filter((claim) => !isThisProcess(claim.record.owner));
    if (others.length === 0) return claims;
    const git = await this.#git.view();
    if (git.state === "locked") return claims.filter((claim) => !others.includes(claim));
    for (const claim of others) claim.untrustedReason ??= this.#untrustedReason(claim, git);
    return claims;
  }

  tally(): Tally {
    const tally = { waiting: 0, held: 0 };
    for (const file of this.#mail) {
      if (file.verdict.kind === "hold") tally.held++;
      else if (file.verdict.kind !== "leave" && !isArriving(file)) tally.waiting++;
    }
    return tally;
  }

  #refresh(): Promise<void> {
    const refreshed = this.#listing.then(async () => {
      const hasBacklog = this.#mail[MAX_BATCH_MESSAGES]?.verdict.kind === "deliver";
      if (!hasBacklog || Date.now() - this.#listedAt > LISTING_LIFE_MS) await this.#relist();
      let retryMs = Infinity;
      for (const { verdict } of this.#mail) {
        if (verdict.kind === "wait") retryMs = Math.min(retryMs, verdict.retryMs ?? Infinity);
      }
      if (retryMs === Infinity) return;
      this.#listedAt = 0;
      this.#queue.requestCheck(retryMs);
    });
    this.#listing = refreshed.catch(() => {});
    return refreshed;
  }

  async #relist(): Promise<void> {
    this.#listedAt = Date.now();
    const { mail, problems } = await listInbox(this.spool, this.#git, this.#options, this.#mail).catch((error) => {
      const problem = `Cannot read ${this.spool.dir} (${causeOf(error)}). Mail waits there until that is fixed.`;
      return { mail: [], problems: statOf(this.spool.dir) ? [problem] : [] };
    });
    this.#mail = mail;
    if (mail.length === 0) this.#hurried.clear();
    for (const problem of problems) this.#queue.report(problem);
    this.#reportHolds();
  }

  /** One notice for each reason, naming only the files that are newly held. */
  #reportHolds(): void {
    const fresh = new Map<string, string[]>();
    for (const { name, stats, verdict } of this.spool.unsafeReason() ? [] : this.#mail) {
      if (verdict.kind !== "hold" || this.#reported.has(`${stats.ino} ${name}`)) continue;
      this.#reported.add(`${stats.ino} ${name}`);
      addTo(fresh, verdict.reason, name);
    }
    for (const [reason, names] of fresh) this.#queue.report(describeHold(names, reason));
  }

  #isMidBurst(ready: Mail[], now: number): boolean {
    const arriving = this.#mail.some(isArriving);
    this.#burstSince = arriving && ready.length < MAX_BATCH_MESSAGES ? (this.#burstSince ?? now) : undefined;
    return this.#burstSince !== undefined && now - this.#burstSince < BURST_MS;
  }

  #claim(files: Mail[], record: ClaimRecord, budget: BatchBudget): Batch | undefined {
    const failures = new Map<string, string[]>();
    const failed = (file: Mail, error: unknown): void => {
      const cause = causeOf(error);
      addTo(failures, cause, file.name);
      this.#setBack(file, `it cannot be claimed (${cause})`);
    };
    const render = ({ name, headers = {} }: Mail, text: string): string => {
      const hint = isQuestion(headers) ? `\n${this.#options.howToAnswer(idOf(headers, name), oneLine(name))}` : "";
      return part("inbox", name, text.trimEnd() + hint);
    };
    let batch: Batch | undefined;
    try {
      const claimed = claimFiles(this.spool, files, record, budget, { render, failed });
      batch = claimed && { ...claimed, hops: Math.max(...claimed.files.map(({ headers = {} }) => hopsOf(headers))) };
    } catch (error) {
      for (const file of files) failed(file, error);
    }
    for (const [cause, names] of failures) {
      const advice = "Mail stays there, and arrives once the folder is writable and the disk has room.";
      this.#queue.report(`Cannot claim ${someOf(names)} in ${this.spool.dir} (${cause}). ${advice}`);
    }
    const claimed = new Set(batch?.claim.names);
    this.#mail = this.#mail.filter((file) => !claimed.has(file.name));
    // A gap in the batch means that the listing is out of date.
    if (files.slice(0, claimed.size || 1).some((file) => !claimed.has(file.name))) this.changed();
    return batch;
  }

  /** No event tells of a closed file or a freed disk, so we try again. */
  #setBack(file: Mail, reason: string): void {
    const since = file.setback?.since ?? Date.now();
    const retryMs = retryAfter(Date.now() - since);
    file.setback = { reason, since, until: Date.now() + retryMs };
    this.#queue.requestCheck(retryMs);
  }

  /** Recovery moves a claim's files into the inbox, where git would not know them. So claims are screened too. */
  #untrustedReason(claim: SpoolClaim, git: GitView): string | undefined {
    if (git.state === "failed") return `git could not say whether its claim is tracked (${git.cause})`;
    const isTracked = (name: string): boolean =>
      git.state === "known" && git.tracks(relative(this.spool.dir, join(claim.dir, name)));
    if (claim.names.some(isTracked)) return "git tracks its claim, so it may have come with the repository";
    return isForeign(statOf(claim.dir)?.uid ?? 0, process.getuid?.()) ? "another user claimed it" : undefined;
  }
}
