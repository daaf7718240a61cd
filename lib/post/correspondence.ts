// What one session has received, asked and answered. This record is a view of the ledger, so it survives a restart, and
// includes what other processes do for the session.

import { basename } from "node:path";
import type { JournalEntry } from "../ledger/entry.ts";
import { sessionWord } from "../ledger/entry.ts";
import type { Mail, StoredMail } from "../ledger/fold.ts";
import { endingsOf, Fold } from "../ledger/fold.ts";
import type { Ledger } from "../ledger/ledger.ts";
import { confirmsNotes, isNote, isQuestion } from "../message/message.ts";

/** A question that this side has sent. */
export type Asked = Mail & { sent: JournalEntry };

/**
 * The most messages that we keep in memory, which matters for a session that runs for months. An older message can still
 * be found in the ledger by its id.
 */
const REMEMBERED = 2000;

/** The name by which we show the receiver of a question. */
export function addresseeOf({ sent, headers, project }: Asked): string {
  return sent.reader ?? headers.to ?? basename(project);
}

export class Correspondence {
  readonly #sessionId: string;
  readonly #readNew: () => JournalEntry[];
  readonly #fold = new Fold([], REMEMBERED);
  #received?: StoredMail[];
  #asked?: Asked[];

  /**
   * `address` is where replies to the session go. We follow only the journal entries that mention the session's part of
   * that address, because every entry that concerns the session has that part in its id or in an address.
   */
  constructor(ledger: Ledger, sessionId: string, address = sessionId) {
    this.#sessionId = sessionId;
    this.#readNew = ledger.journal.follow(sessionWord(address));
  }

  find(id: string): Mail | undefined {
    this.#catchUp();
    return this.#fold.withId(id);
  }

  /** The messages that this session has stored, oldest first. */
  received(): StoredMail[] {
    this.#catchUp();
    this.#received ??= [...this.#fold.mails]
      .filter((mail): mail is StoredMail => mail.stored?.session === this.#sessionId)
      .sort((a, b) => a.stored.at - b.stored.at);
    return this.#received;
  }

  /** The last message that this session has stored or sent. */
  latest(): Mail | undefined {
    this.#catchUp();
    const timeOf = ({ sent, stored }: Mail): number =>
      [stored, sent].find((entry) => entry?.session === this.#sessionId)?.at ?? 0;
    return [...this.#fold.mails].filter(timeOf).sort((a, b) => timeOf(b) - timeOf(a))[0];
  }

  openQuestions(): StoredMail[] {
    return this.received().filter((mail) => isQuestion(mail) && mail.state === "stored");
  }

  /** Our own questions whose answer or outcome has yet to arrive. */
  awaited(): Asked[] {
    this.#catchUp();
    const id = this.#sessionId;
    // We cannot see what becomes of a reply in a tray, so such a reply counts as having arrived.
    const hasArrived = ({ stored, ended, sent }: Mail): boolean =>
      !!(stored || sent?.tray) || (!!ended && ended.event !== "gone");
    const hasAnswer = (mail: Mail): boolean =>
      endingsOf(mail).some((ending) =>
        confirmsNotes(ending) ? mail.replies.filter(isNote).every(hasArrived) : hasArrived(ending),
      );
    const isAwaited = (mail: Mail): boolean =>
      !hasAnswer(mail) && !(mail.ended?.event === "cancelled" && mail.ended.session === id);
    this.#asked ??= [...this.#fold.mails].filter(
      (mail): mail is Asked => mail.sent?.session === id && isQuestion(mail),
    );
    return this.#asked.filter(isAwaited);
  }

  #catchUp(): void {
    const entries = this.#readNew();
    if (entries.length === 0) return;
    this.#fold.add(entries);
    this.#received = this.#asked = undefined;
  }
}
