// What a receiver does about mail that it will not deliver: it tells the user once, sets aside what has been
// superseded, and ends the questions among it.
import { basename, dirname } from "node:path";
import type { Clock } from "../delivery/clock.ts";
import type { JudgedClaim } from "../delivery/open-claims.ts";
import type { Reason } from "../delivery/reason.ts";
import type { Holds } from "../inbox/holds.ts";
import type { ListedFile } from "../inbox/screen.ts";
import { syncWarning } from "../inbox/synced.ts";
import type { Journal } from "../ledger/journal.ts";
import type { AgentSpec } from "../ledger/spec.ts";
import { stateOf } from "../ledger/state.ts";
import { describeHold, describeReason } from "../ledger/wording.ts";
import { isPostedWhole } from "../message/id.ts";
import { type Message, parseMessage } from "../message/message.ts";
import { causeOf, groupBy, someOf } from "../message/text.ts";
import { isQuestion } from "../post/correspondence.ts";
import { type Named, setAside, type Teller, tellSender } from "../post/set-aside.ts";
import type { FileStats } from "../store/door.ts";
import { statOf } from "../store/door.ts";
import { bornAt, folderAt, sameFile } from "../store/files.ts";
import type { Notifier } from "../store/notify.ts";
import { hideFromGit, type Spool } from "../store/spool.ts";

interface Parts extends Teller {
  spec: AgentSpec;
  spool: Spool;
  journal: Journal;
  notifier: Notifier;
  holds: Holds;
  /** The agent, with its version. */
  program: string;
  clock: Clock;
}

interface Held {
  file: ListedFile;
  reason: Reason;
}

/** Mail with one problem is gathered for this long, so that a hundred files give one notice. */
const GATHER_MS = 250;

export class Housekeeping {
  readonly #parts: Parts;
  /** The files that have been dealt with, and the claims. */
  #seen = new Set<string>();
  readonly #seenClaims = new WeakSet<object>();
  /** What the next notices are about. With no reason, it is a problem with the file's headers. */
  #gathered: { name: string; version: string; reason?: Reason; problem?: string }[] = [];
  #cancelNotices?: () => void;
  #hidden?: FileStats;
  #hasHadMail = false;

  constructor(parts: Parts) {
    this.#parts = parts;
  }

  listed(files: ListedFile[]): void {
    const { spool, clock, report } = this.#parts;
    const project = dirname(spool.dir);
    if (!folderAt(project))
      report(`${project} has been renamed or removed, so no mail arrives. Put it back, or restart in its new place.`);
    if (spool.unsafeReason() || !this.#hideFromGit()) return;
    this.#warnIfSynced(files);
    const seen = new Set<string>();
    const before = this.#gathered.length;
    const held: Held[] = [];
    for (const file of files) {
      const { name, stats, verdict, message } = file;
      if (verdict.kind === "discard" && message) this.#discard(message, verdict.reason);
      const reason = verdict.kind === "hold" ? verdict.reason : undefined;
      // A file that is released from one hold may be under another, and that is news.
      const key = `${stats.inode} ${name}${file.approval && reason ? ` ${reason.code}` : ""}`;
      const problem = verdict.kind === "deliver" ? message?.problem : undefined;
      if (this.#seen.has(key) || reason || problem) seen.add(key);
      if (this.#seen.has(key) || !seen.has(key)) continue;
      this.#gathered.push({ name, version: `${key} ${stats.mtimeMs}`, reason, problem });
      if (reason) held.push({ file, reason });
    }
    this.#seen = seen;
    try {
      this.#parts.holds.update(files);
    } catch (error) {
      if (held.length > 0)
        report(`Cannot remember which files are held (${causeOf(error)}), so a hold ends with its cause.`);
    }
    this.#tellAskers(held);
    if (this.#gathered.length === before) return;
    this.#cancelNotices?.();
    this.#cancelNotices = clock.after(GATHER_MS, () => this.giveNotices());
  }

  giveNotices(): void {
    const { report, spec } = this.#parts;
    const groups = groupBy(this.#gathered.splice(0), ({ reason, problem }) => problem ?? JSON.stringify(reason));
    for (const group of groups.values()) {
      const [{ reason, problem }, names] = [group[0], group.map(({ name }) => name)];
      if (reason) this.#notify(group.map(({ version }) => version).sort()[0] ?? "", names, reason);
      report(reason ? describeHold(names, reason, spec) : `In ${someOf(names)}, ${problem}.`);
    }
  }

  claimsHeld(claims: JudgedClaim[]): void {
    const { report, spec, program } = this.#parts;
    for (const judged of claims) {
      const { claim, owner } = judged;
      const { state, reason } = stateOf({ in: "claim", judged });
      // A live owner tells its own user.
      if (state !== "held" || !reason || owner === "alive") continue;
      if (this.#seenClaims.has(claim) || (claim.marks?.includes("told") && !claim.untrustedReason)) continue;
      this.#seenClaims.add(claim);
      const stops =
        owner === "self" && reason.code === "unreadable" ? `${program} takes no more mail in this session.` : "";
      report(describeHold(claim.names, reason, spec, stops));
      this.#notify(claim.record.id, claim.names, reason);
      if (claim.untrustedReason || owner === "unknown") continue;
      claim.mark?.("told");
      for (const question of claim.messages?.().filter(isQuestion) ?? []) this.#tellHeld(question, reason);
    }
  }

  /** With the first mail, since an inbox that is not used comes to no harm. */
  #warnIfSynced(files: ListedFile[]): void {
    const names = files.map(({ name }) => name);
    if (names.length === 0 || (this.#hasHadMail && !names.some((name) => name.includes("conflict")))) return;
    this.#hasHadMail = true;
    const warning = syncWarning(this.#parts.spool.dir, names);
    if (warning) this.#parts.report(warning);
  }

  #notify(event: string, names: string[], reason: Reason): void {
    const { notifier, spool } = this.#parts;
    notifier.notify(event, `Held in ${basename(dirname(spool.dir))} · ${someOf(names)} · ${describeReason(reason)}`);
  }

  /** Returns whether the inbox is there. */
  #hideFromGit(): boolean {
    const { dir } = this.#parts.spool;
    const folder = statOf(dir);
    const known = this.#hidden;
    const isKnown =
      folder && known && sameFile(folder, known) && (bornAt(folder) ?? known.birthtimeMs) === known.birthtimeMs;
    try {
      // Once for each folder: while `git stash -a` empties it, a new file would make `git stash pop` fail.
      if (folder && !isKnown) hideFromGit(dir);
      this.#hidden = folder ?? known;
    } catch {
      // An inbox that cannot be written to is reported when a claim fails.
    }
    return folder !== undefined;
  }

  #discard(message: Message, { code }: Reason): void {
    const { spool, report } = this.#parts;
    try {
      // The original of a copy is still answered, so its sender hears nothing.
      if (code === "copy") setAside(this.#parts, spool, parseMessage(message.name, ""), "discarded");
      else setAside(this.#parts, spool, message, code === "replaced" || code === "expired" ? code : "discarded");
    } catch (error) {
      report(
        `Cannot set superseded mail aside in ${spool.archive} (${causeOf(error)}). It is not delivered. Make that folder writable.`,
      );
    }
  }

  /** A file that is held for its origin has not been opened, so only the journal can say that it is a question. */
  #tellAskers(held: Held[]): void {
    const { journal, spool } = this.#parts;
    const isPosted = ({ file }: Held): boolean => isPostedWhole(file.name, file.stats);
    const entries = held.some(isPosted) ? journal.reader(dirname(spool.dir))() : [];
    const sent = new Map(entries.filter(({ event }) => event === "sent").map((entry) => [entry.name, entry]));
    for (const each of held) {
      const { file, reason } = each;
      // An addressee may yet start, and our own sender knows of a loop already.
      if (reason.code === "addressee absent" || (reason.code === "loop" && isPosted(each))) continue;
      const question = reason.code === "loop" || reason.code === "headers" ? file.message : sent.get(file.name);
      if (question && isQuestion(question)) this.#tellHeld(question, reason);
    }
  }

  #tellHeld(question: Named, reason: Reason): void {
    // Another session of this project, or this one before a restart, may have said so already.
    const earlier = this.#parts.journal.reader(question.id)();
    if (earlier.some(({ headers }) => headers.outcome === "held")) return;
    const text = `The question is held: ${describeReason(reason, this.#parts.spec)}. It still waits, until the user releases it.`;
    tellSender(this.#parts, { ...question, project: dirname(this.#parts.spool.dir) }, "held", text);
  }
}
