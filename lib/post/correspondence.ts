// What one session has received, asked and answered. It is a view of the ledger, so it survives a restart and takes in
// what other processes do for the session.

import { basename } from "node:path";
import type { JournalEntry } from "../ledger/entry.ts";
import { sessionWord } from "../ledger/entry.ts";
import type { Mail, StoredMail } from "../ledger/fold.ts";
import { endingsOf, Fold } from "../ledger/fold.ts";
import type { Ledger } from "../ledger/ledger.ts";
import { confirmsNotes, isNote, isQuestion } from "../message/message.ts";

/** A question that this side has sent. */
export type Asked = Mail & { sent: JournalEntry };

/** This bounds a session that runs for months. An older message is still found in the ledger by its id. */
const REMEMBERED = 2000;

/** What to call the other side of a question. */
export function addresseeOf({ sent, headers, project }: Asked): string {
  return sent.reader ?? headers.to ?? basename(project);
}

export class Correspondence {
  readonly #sessionId: string;
  readonly #readNew: () => JournalEntry[];
  readonly #fold = new Fold([], REMEMBERED);
  #received?: StoredMail[];
  #asked?: Asked[];

  /** `address` is where replies to the session go. Every entry that concerns the session ends with it, or has its id. */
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
    // What becomes of a reply in a tray is not for us to see.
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
