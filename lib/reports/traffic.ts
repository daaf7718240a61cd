// The latest mail for `top`, kept up to date by following the journal. Only the journal's end is read at first, and
// older entries are read on request.

import type { JournalEntry } from "../ledger/entry.ts";
import type { Mail } from "../ledger/fold.ts";
import { Fold, isUnread } from "../ledger/fold.ts";
import type { Ledger } from "../ledger/ledger.ts";
import type { InboxRow } from "../ledger/standing.ts";
import { mailOfRow } from "./log.ts";

/** How many of the journal's entries are read at first, which is enough to fill a few screens. */
const FIRST_ENTRIES = 400;
/** Each step back reads at least this many more, which takes a fraction of a second. */
const STEP_ENTRIES = 10_000;

/** A message that the journal does not know comes with the row of its file. */
export type Listed = Mail & { row?: InboxRow };

export class Traffic {
  /** Whether the journal has older entries than those which have been read. */
  hasOlder = false;
  /** A counter that grows whenever the mail changes. */
  revision = 0;
  readonly #ledger: Ledger;
  #fold = new Fold();
  #readNew = (): JournalEntry[] => [];
  #depth = FIRST_ENTRIES;
  #followed = 0;

  constructor(ledger: Ledger) {
    this.#ledger = ledger;
    this.#load();
  }

  /** The messages as the journal has them now. */
  mails(): Mail[] {
    const entries = this.#readNew();
    this.#fold.add(entries);
    this.#followed += entries.length;
    this.revision += entries.length;
    // A screen that stays open for weeks must not keep all that it has seen.
    if (this.#followed > this.#depth + STEP_ENTRIES) this.#load();
    return [...this.#fold.mails];
  }

  /**
   * Has more of the journal's older entries read when the mail is next asked for. With "once", the call does nothing if
   * older entries have been read before.
   */
  reachBack(often?: "once"): void {
    if (!this.hasOlder || (often && this.#depth > FIRST_ENTRIES) || this.#followed === Infinity) return;
    this.#depth += this.#followed + Math.max(this.#depth, STEP_ENTRIES);
    this.#followed = Infinity;
  }

  /** The messages, oldest first. The rows of the inboxes give the unread ones their true state, and add the dropped files. */
  with(inboxes: Iterable<[project: string, rows: InboxRow[]]>): Listed[] {
    const mails: Listed[] = this.mails();
    const latest = new Map(mails.map((mail) => [`${mail.project}\n${mail.name}`, mail]));
    for (const [project, rows] of inboxes) {
      for (const row of rows) {
        const mail = latest.get(`${project}\n${row.name}`);
        if (mail?.sent && isUnread(mail)) Object.assign(mail, { state: row.state, reason: row.reason });
        const isKnown = mail?.sent || (row.claim && mail?.stored?.delivery === row.claim.record.id);
        if (!isKnown) mails.push({ ...mailOfRow(project, row), row });
      }
    }
    return mails.sort((a, b) => a.at - b.at);
  }

  #load(): void {
    const { journal } = this.#ledger;
    this.#readNew = journal.followAll();
    const entries = journal.since(0, this.#depth);
    this.#fold = this.#ledger.foldThreads(entries, "earlier");
    this.hasOlder = entries.length === this.#depth;
    this.#followed = 0;
    this.revision++;
  }
}
