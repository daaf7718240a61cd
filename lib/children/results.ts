// The mail between a parent and its children. The children's results wait in a private inbox of the parent's. The
// ledger records both the parent's prompts and the results.

import { join } from "node:path";
import type { Claim, MailFilter, Offer, Source, Tally } from "../delivery/source.ts";
import type { Addressing, ListedFile } from "../inbox/screen.ts";
import { DELIVER } from "../inbox/screen.ts";
import { Inbox } from "../inbox/source.ts";
import { compose } from "../inbox/write.ts";
import { accept } from "../ledger/accept.ts";
import type { JournalEntry } from "../ledger/entry.ts";
import { sessionWord } from "../ledger/entry.ts";
import { locate, settleMissing, wordsOfMail } from "../ledger/missing.ts";
import { nameOf } from "../ledger/presence.ts";
import { recordsOf } from "../ledger/standing.ts";
import { NOTES, part } from "../message/envelope.ts";
import type { Headers } from "../message/headers.ts";
import { parseHeaders } from "../message/headers.ts";
import { fileNameOf, newMessageId } from "../message/id.ts";
import { passedOn } from "../post/loop-guard.ts";
import type { Session } from "../session/session.ts";
import { namesIn, rename, unlessGone } from "../store/door.ts";
import { moveEarlierResults } from "../store/migrate.ts";
import { isSameProcess, lifeOf } from "../store/owner.ts";
import { missingFromHistory } from "./history.ts";
import type { Sidecar, Sidecars, Spent } from "./sidecars.ts";

export interface Result {
  /** The words that follow the child's name in the result's title: `finished`, `failed`, `died`, `asks` and so on. */
  outcome: string;
  text: string;
  spent?: Spent;
  /**
   * Whether the child has used tools since its parent last heard from it. The loop guard then counts this pass for
   * less.
   */
  worked?: boolean;
}

/**
 * While other children work, a result waits for their results, so that the parent gets them in one batch. The wait ends
 * when no result has come for `LULL_MS`, or when the oldest result has waited for `GATHER_MS`.
 */
const LULL_MS = 750;
const GATHER_MS = 3000;

const idOf = (childId: string, number: number): string => `${childId}-${number}`;

/** The first line of a result's text is its title. */
function render(_: ListedFile, text: string): string {
  const [title = "", ...lines] = parseHeaders(text).body.split("\n");
  return part("session", title, lines.join("\n"));
}

export class Results implements Source {
  readonly sidecars: Sidecars;
  readonly #session: Session;
  readonly #inbox: Inbox;
  readonly #working: () => number;

  /** `working` counts the children that are at work. */
  constructor(session: Session, sidecars: Sidecars, working: () => number) {
    const { home, queue } = session;
    this.sidecars = sidecars;
    this.#session = session;
    this.#working = working;
    // With two windows on one session, a result is for the one that runs the child.
    const addressing = (): Addressing => {
      const children = sidecars.all();
      return ({ name }) => {
        const { runner } = children.find(({ id }) => name.startsWith(`${id}-`)) ?? {};
        const isOurs = !runner || isSameProcess(runner) || lifeOf(runner) !== "alive";
        return isOurs ? DELIVER : { kind: "leave", reason: { code: "other window" } };
      };
    };
    this.#inbox = new Inbox(sidecars.dir, recordsOf(home, sidecars.dir), { addressing, render }, queue);
    moveEarlierResults(sidecars.dir, this.#inbox.spool.dir);
  }

  /**
   * Whether a child's result with this number has been stored. Results are numbered so that one which was stored just
   * before a crash can be told from one which never was.
   */
  has(childId: string, number: number): boolean {
    return !!locate(this.sidecars.dir, fileNameOf(idOf(childId, number)));
  }

  isDelivered(childId: string, number: number): boolean {
    return locate(this.sidecars.dir, fileNameOf(idOf(childId, number)))?.in === "archive";
  }

  /** Records a prompt that has been given to a child, and returns its id. */
  notePrompt({ id: childId, label }: Sidecar, prompt: string): string {
    const { home, self, outbox } = this.#session;
    const { ledger, clock } = home;
    const { id } = newMessageId(clock.date());
    const headers = { sender: "agent", from: nameOf(self), to: label, "reply-to": outbox.options.address };
    const { name, bytes } = compose(headers, Buffer.from(prompt), id);
    const entryOf = (event: "sent" | "stored"): JournalEntry =>
      ledger.entryOf(event, this.sidecars.dir, { id, name, headers }, { reader: label });
    ledger.recordSent(entryOf("sent"), bytes);
    ledger.record([{ ...entryOf("stored"), session: childId }]);
    return id;
  }

  /** The prompts that a child has been given since its last work ended with a result, and that its transcript lacks. */
  droppedPrompts(childId: string): string[] {
    const { home } = this.#session;
    const given = home.ledger.journal.find(sessionWord(childId)).filter(({ session }) => session === childId);
    const hasResult = ({ id }: JournalEntry): boolean =>
      home.ledger.find(id).some(({ replies }) => replies.some(({ headers }) => headers.outcome));
    const open = given.slice(given.findLastIndex(hasResult) + 1);
    const prompts = open.flatMap((entry) => wordsOfMail(home, entry) || []);
    return missingFromHistory(this.sidecars.dirOf(childId), prompts, open[0]?.at ?? 0);
  }

  /** Puts a result into the parent's inbox for results, and returns its number. */
  store({ id, label, results, task, travel }: Sidecar, { outcome, text, spent, worked = false }: Result): number {
    const { home, self } = this.#session;
    let number = results + 1;
    while (this.has(id, number)) number++;
    const last = outcome === "asks" ? NOTES.howToAnswer.of(id) : spent && NOTES.spent.of(spent);
    const isNote = outcome === "asks" || outcome === "says";
    const headers: Headers = {
      sender: "agent",
      from: label,
      "in-reply-to": task,
      outcome: isNote ? undefined : outcome.endsWith("finished") ? "finished" : "failed",
      // A result always arrives. It is the parent's next prompt that the loop guard stops.
      hops: travel && String(Math.min(passedOn(travel, worked).hops, home.settings.maxHops)),
      worked: worked ? "yes" : undefined,
    };
    const body = Buffer.from(`${label} (${id}) ${outcome}\n${text}\n${last ? `${last}\n` : ""}`);
    accept(home, this.sidecars.dir, { id: idOf(id, number), headers, body, fields: { reader: nameOf(self) } });
    return number;
  }

  /** Moves to the archive those waiting results that the parent has already read in the child's history. */
  archiveSeen({ id, seen = 0 }: Sidecar): void {
    const { spool } = this.#inbox;
    for (const name of namesIn(spool.dir)) {
      if (!name.startsWith(`${id}-`) || Number.parseInt(name.slice(id.length + 1), 10) > seen) continue;
      spool.ensureArchive();
      unlessGone(() => spool.inTurn(name, () => rename(join(spool.dir, name), join(spool.archive, name))));
      void settleMissing(this.#session.home, this.sidecars.dir, [name]);
    }
  }

  moveDelivered(childId: string, to: string): void {
    const { archive } = this.#inbox.spool;
    for (const name of namesIn(archive))
      if (name.startsWith(`${childId}-`)) rename(join(archive, name), join(to, name));
  }

  async check(filter: MailFilter): Promise<Offer | undefined> {
    const inbox = this.#inbox;
    const { clock, queue } = this.#session;
    moveEarlierResults(this.sidecars.dir, inbox.spool.dir);
    const times = (await inbox.list()).map(({ stats }) => stats.mtimeMs);
    if (times.length === 0 || (filter !== "all" && filter !== "urgent")) return undefined;
    const waitMs = Math.min(Math.max(...times) + LULL_MS, Math.min(...times) + GATHER_MS) - clock.date();
    if (filter === "urgent" || waitMs <= 0 || waitMs > LULL_MS || this.#working() === 0) return inbox.offer(() => true);
    queue.requestCheck(waitMs);
    return undefined;
  }

  claims(): Promise<Claim[]> {
    return this.#inbox.claims();
  }

  isExpecting(): boolean {
    return this.#working() > 0 || namesIn(this.#inbox.spool.dir).length > 0;
  }

  tally(): Tally {
    return { ...this.#inbox.tally(), working: this.#working() };
  }
}
