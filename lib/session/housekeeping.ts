// What a receiver does about mail that it will not deliver. The receiver tells the user once, sets aside mail that has been
// superseded, and tells the askers of any questions among that mail.

import type { Clock } from "../delivery/clock.ts";
import type { JudgedClaim } from "../delivery/open-claims.ts";
import type { Reason } from "../delivery/reason.ts";
import type { ListedFile } from "../inbox/screen.ts";
import type { Inbox } from "../inbox/source.ts";
import { syncWarning } from "../inbox/synced.ts";
import { messageWord } from "../ledger/entry.ts";
import { noteReturned, settleMissing } from "../ledger/missing.ts";
import type { AgentSpec } from "../ledger/spec.ts";
import { standingOfClaim } from "../ledger/standing.ts";
import { describeHold, describeReason } from "../ledger/wording.ts";
import type { Message, Named } from "../message/message.ts";
import { isQuestion } from "../message/message.ts";
import { causeOf, groupBy, someOf } from "../message/text.ts";
import type { Outbox } from "../post/outbox.ts";
import { setAsideAs, tellSender } from "../post/set-aside.ts";
import type { FileStats } from "../store/door.ts";
import { statOf } from "../store/door.ts";
import { bornAt, folderAt, sameFile } from "../store/files.ts";
import { hideFromGit } from "../store/spool.ts";
import { describeHeld, notifyOfHeld } from "./stuck.ts";

interface HeldFile {
  file: ListedFile;
  reason: Reason;
}

/** Mail with one problem is gathered for this long, so that a hundred files give one notice. */
const GATHER_MS = 250;

export class Housekeeping {
  readonly #outbox: Outbox;
  readonly #inbox: Inbox;
  readonly #spec: AgentSpec;
  /** The title of the agent, with its version. */
  readonly #program: string;
  readonly #clock: Clock;
  /** The files whose hold or problem has been dealt with already. `#seenClaims` has the same for held claims. */
  #seen = new Set<string>();
  readonly #seenClaims = new WeakSet<object>();
  /** The files that the next notices are about. An entry with no `reason` has a `problem` with the file's headers. */
  #gathered: { file: ListedFile; reason?: Reason; problem?: string }[] = [];
  #cancelNotices?: () => void;
  #hidden?: FileStats;
  #hasHadMail = false;
  #isLookingForLost = false;
  #lost = new Set<string>();

  constructor(outbox: Outbox, inbox: Inbox, spec: AgentSpec, program: string, clock: Clock) {
    this.#outbox = outbox;
    this.#inbox = inbox;
    this.#spec = spec;
    this.#program = program;
    this.#clock = clock;
  }

  listed(files: ListedFile[]): void {
    const { listing, project, records } = this.#inbox;
    const { report } = this.#outbox.home;
    void this.#lookForLost(files);
    if (!folderAt(project))
      report(`${project} has been renamed or removed, so no mail arrives. Put it back, or restart in its new place.`);
    if (listing.isUnsafe || !this.#hideFromGit()) return;
    this.#warnIfSynced(files);
    const seen = new Set<string>();
    const before = this.#gathered.length;
    const held: HeldFile[] = [];
    for (const file of files) {
      const { name, stats, verdict, message } = file;
      if (verdict.kind === "discard" && message) this.#discard(message, verdict.reason);
      const reason = verdict.kind === "hold" ? verdict.reason : undefined;
      // A file that the user has released from one hold may come under another hold, which needs a notice of its own.
      const key = `${stats.inode} ${name}${file.approval && reason ? ` ${reason.code}` : ""}`;
      const problem = verdict.kind === "deliver" ? message?.problem : undefined;
      if (this.#seen.has(key) || reason || problem) seen.add(key);
      if (this.#seen.has(key) || !seen.has(key)) continue;
      this.#gathered.push({ file, reason, problem });
      if (reason) held.push({ file, reason });
    }
    this.#seen = seen;
    try {
      records.holds.update(files, this.#clock.date());
    } catch (error) {
      if (held.length > 0)
        report(`Cannot remember which files are held (${causeOf(error)}), so a hold ends with its cause.`);
    }
    this.#tellAskers(held);
    if (this.#gathered.length === before) return;
    this.#cancelNotices?.();
    this.#cancelNotices = this.#clock.after(GATHER_MS, () => this.giveNotices());
  }

  giveNotices(): void {
    const { report } = this.#outbox.home;
    const spec = this.#spec;
    const groups = groupBy(this.#gathered.splice(0), ({ reason, problem }) => problem ?? JSON.stringify(reason));
    for (const group of groups.values()) {
      const [{ reason, problem }] = group;
      const files = group.map(({ file }) => file);
      const names = files.map(({ name }) => name);
      if (reason) notifyOfHeld(this.#outbox.home, this.#inbox.project, files, reason);
      report(reason ? describeHold(names, reason, spec) : `In ${someOf(names)}, ${problem}.`);
    }
  }

  claimsHeld(claims: JudgedClaim[]): void {
    const { report } = this.#outbox.home;
    const spec = this.#spec;
    for (const judged of claims) {
      const { claim, owner } = judged;
      const { state, reason } = standingOfClaim(judged);
      // If another live process owns the claim, that process tells its own user of the hold.
      if (state !== "held" || !reason || owner === "alive") continue;
      if (this.#seenClaims.has(claim) || (claim.marks?.includes("told") && !claim.untrustedReason)) continue;
      this.#seenClaims.add(claim);
      const stops =
        owner === "self" && reason.code === "unreadable" ? `${this.#program} takes no more mail in this session.` : "";
      report(describeHold(claim.names, reason, spec, stops));
      this.#outbox.home.notifier.notify(claim.record.id, describeHeld(this.#inbox.project, claim.names, reason));
      if (claim.untrustedReason || owner === "unknown") continue;
      claim.mark?.("told");
      for (const question of claim.messages?.().filter(isQuestion) ?? []) this.#tellHeld(question, reason);
    }
  }

  /**
   * Tells the user of messages that this side sent to the project, and that were still unread when the inbox was deleted.
   */
  async #lookForLost(files: ListedFile[]): Promise<void> {
    const { home } = this.#outbox;
    const { project } = this.#inbox;
    if (this.#isLookingForLost) return;
    this.#isLookingForLost = true;
    try {
      noteReturned(home, project, files);
      const present = new Set(files.map(({ name }) => name));
      const missing = home.ledger.waitingIn(project).filter((name) => !present.has(name));
      const ids = (await settleMissing(home, project, missing)).map(({ name }) => messageWord(name));
      const news = ids.filter((id) => !this.#lost.has(id));
      this.#lost = new Set(ids);
      if (news.length > 0) home.report(describeHold(news, { code: "inbox deleted" }, this.#spec));
    } catch {
      // A listing reports an inbox that cannot be read.
    }
    this.#isLookingForLost = false;
  }

  /**
   * Warns if a sync tool manages the inbox. The warning waits for the first mail, since an unused inbox comes to no harm.
   */
  #warnIfSynced(files: ListedFile[]): void {
    const names = files.map(({ name }) => name);
    if (names.length === 0 || (this.#hasHadMail && !names.some((name) => name.includes("conflict")))) return;
    this.#hasHadMail = true;
    const warning = syncWarning(this.#inbox.spool.dir, names);
    if (warning) this.#outbox.home.report(warning);
  }

  /** Makes git ignore the inbox, and returns whether the inbox exists. */
  #hideFromGit(): boolean {
    const { dir } = this.#inbox.spool;
    const folder = statOf(dir);
    const known = this.#hidden;
    const isKnown =
      folder && known && sameFile(folder, known) && (bornAt(folder) ?? known.birthtimeMs) === known.birthtimeMs;
    try {
      // We write `.gitignore` only once for each inbox folder. `git stash -a` empties the folder, and a new `.gitignore`
      // there would make `git stash pop` fail.
      if (folder && !isKnown) hideFromGit(dir);
      this.#hidden = folder ?? known;
    } catch {
      // An inbox that cannot be written to is reported when a claim fails.
    }
    return folder !== undefined;
  }

  #discard(message: Message, reason: Reason): void {
    const { spool, project } = this.#inbox;
    const { report } = this.#outbox.home;
    try {
      setAsideAs(this.#outbox, project, message, reason);
    } catch (error) {
      report(
        `Cannot set superseded mail aside in ${spool.archive} (${causeOf(error)}). It is not delivered. Make that folder writable.`,
      );
    }
  }

  /**
   * Tells the asker of each held question that the question is held. A file that is held for its origin has not been
   * opened, so only the journal can say that the file is a question.
   */
  #tellAskers(held: HeldFile[]): void {
    const { ledger } = this.#outbox.home;
    for (const { file, reason } of held) {
      // An absent addressee may yet start. If our own sender wrote a message past the hop limit, that sender knows of the
      // hold already.
      if (reason.code === "addressee absent" || (reason.code === "loop" && file.isWhole)) continue;
      const question =
        reason.code === "loop" || reason.code === "headers"
          ? file.message
          : (file.fate === "open" || file.fate === "was gone") && ledger.sentTo(this.#inbox.project, file.name);
      if (question && isQuestion(question)) this.#tellHeld(question, reason);
    }
  }

  #tellHeld(question: Named, reason: Reason): void {
    // Another session of this project, or this session before a restart, may have told the asker already.
    const earlier = this.#outbox.home.ledger.journal.find(messageWord(question.id));
    if (earlier.some(({ headers }) => headers.outcome === "held")) return;
    const text = `The question is held: ${describeReason(reason, this.#spec)}. It still waits, until the user releases it.`;
    tellSender(this.#outbox, { ...question, project: this.#inbox.project }, "held", text);
  }
}
