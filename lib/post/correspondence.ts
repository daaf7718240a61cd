// What one session has received, asked and answered, keyed by message. It is a view of the journal, so it survives a
// restart and takes in what other processes do for the session. It also works from memory if nothing can be written.
import { basename } from "node:path";
import type { ClaimRecord, Owner } from "../delivery/source.ts";
import type { Journal, JournalEntry } from "../ledger/journal.ts";
import type { Headers } from "../message/headers.ts";
import type { Message } from "../message/message.ts";
import { shortId } from "../message/names.ts";

export interface Received {
  /** `<delivery id>/<file name>`, which no other message shares. */
  key: string;
  id: string;
  name: string;
  project: string;
  headers: Headers;
  delivery?: string;
  owner?: Owner;
  at: number;
  claimedAt: number;
  /** `ended` means that its sender got an outcome. It can still be answered. */
  state: "open" | "ended" | "answered";
}

export interface Asked {
  id: string;
  name: string;
  project: string;
  headers: Headers;
  at: number;
  hadReader: boolean;
  machine?: string;
  /** What to call the other side. */
  addressee: string;
  /** The entry of the session that stored it. */
  stored?: JournalEntry;
  /** The process that asked, since one session can be open in two. */
  asker?: Owner;
  /** The reply or outcome that is on its way. */
  answer?: Pick<JournalEntry, "project" | "name">;
  hasArrived?: boolean;
}

export interface Party {
  id: string;
  project: string;
  /** The session whose received mail this is. With none, it is all that was read in the project. */
  reader?: string;
}

/** Bounds a session that runs for months. Older messages are still found in the archive. */
const REMEMBERED = 2000;
const SLICE_BYTES = 2 ** 21;

export function keyOf({ delivery, name }: Pick<JournalEntry, "delivery" | "name">): string {
  return `${delivery}/${name}`;
}

export function isQuestion({ headers }: { headers: Headers }): boolean {
  return headers.expects === "reply" && headers["reply-to"] !== undefined && !headers.outcome;
}

export function entryOf(
  event: JournalEntry["event"],
  project: string,
  { id, name, headers }: Pick<Message, "id" | "name" | "headers">,
): JournalEntry {
  // That header quotes a body.
  return { version: 1, at: Date.now(), event, project, id, name, headers: { ...headers, about: undefined } };
}

export class Correspondence {
  readonly #journal: Journal;
  readonly #self: Party;
  readonly #readNew: (limit?: number) => JournalEntry[];
  /** A script reads what happened before it started only if it has to find a received message. */
  readonly #readPast?: () => JournalEntry[];
  readonly #received = new Map<string, Received>();
  /** How messages were answered, by key. A reply can be recorded before the receipt of what it answers is seen. */
  readonly #endings = new Map<string, "ended" | "answered">();
  readonly #asked = new Map<string, Asked>();

  constructor(journal: Journal, self: Party) {
    this.#journal = journal;
    this.#self = self;
    // Whatever concerns a session mentions its short id.
    const readAll = journal.reader(shortId(self.reader ?? ""));
    this.#readNew = self.reader === self.id ? readAll : journal.reader("", "end");
    this.#readPast = self.reader === self.id ? undefined : readAll;
  }

  record(...entries: JournalEntry[]): void {
    if (entries.length > 0) this.#journal.append(entries);
    for (const entry of entries) this.#apply(entry);
  }

  recordStored(
    project: string,
    { id: delivery, sessionId: session, sessionName: reader, owner, at: claimedAt }: Partial<ClaimRecord>,
    messages: Message[],
  ): void {
    this.record(
      ...messages.map((message) => ({
        ...entryOf("stored", project, message),
        delivery,
        session,
        reader,
        owner,
        claimedAt,
      })),
    );
  }

  /** Oldest first. */
  received(): Received[] {
    for (const entry of this.#readPast?.() ?? []) this.#apply(entry);
    this.#catchUp();
    return [...this.#received.values()].sort((a, b) => a.at - b.at);
  }

  openQuestions(): Received[] {
    return this.received().filter((message) => message.state === "open" && isQuestion(message));
  }

  /** Our own questions whose answer or outcome has yet to arrive. */
  awaited(): Asked[] {
    this.#catchUp();
    return [...this.#asked.values()].filter(({ hasArrived }) => !hasArrived);
  }

  /** Reads most of a long journal, a slice at each step, so that the caller can let the agent work in between. */
  *readAhead(): Generator<void> {
    for (let left = this.#journal.size(); left > SLICE_BYTES; left -= SLICE_BYTES) yield this.#catchUp(SLICE_BYTES);
  }

  #catchUp(limit?: number): void {
    for (const entry of this.#readNew(limit)) this.#apply(entry);
  }

  /** An entry may be applied twice: when we record it, and when we read it back. */
  #apply(entry: JournalEntry): void {
    const { event, id, name, project, headers, at, delivery, owner, hadReader = false } = entry;
    const key = keyOf(entry);
    const { reader } = this.#self;
    const isReader = reader ? entry.session === reader : project === this.#self.project;
    if (event === "stored" && isReader && !this.#received.has(key)) {
      remember(this.#received, key, {
        key,
        id,
        name,
        project,
        headers,
        delivery,
        owner,
        at,
        claimedAt: entry.claimedAt ?? at,
        state: this.#endings.get(key) ?? "open",
      });
    }
    if (event === "sent" && entry.session === this.#self.id && isQuestion(entry) && !this.#asked.has(id)) {
      const addressee = entry.reader ?? headers.to ?? basename(project);
      remember(this.#asked, id, {
        id,
        name,
        project,
        headers,
        at,
        hadReader,
        addressee,
        asker: owner,
        machine: entry.machine,
      });
    }
    if (entry.answers && this.#endings.get(entry.answers) !== "answered") {
      const state = headers.outcome ? "ended" : "answered";
      remember(this.#endings, entry.answers, state);
      Object.assign(this.#received.get(entry.answers) ?? {}, { state });
    }
    const stored = event === "stored" && this.#asked.get(id);
    if (stored) stored.stored = entry;
    const takenBack = event === "cancelled" && entry.session === this.#self.id && this.#asked.get(id);
    if (takenBack) takenBack.hasArrived = true;
    const ended = this.#asked.get(headers["in-reply-to"] ?? "");
    // What becomes of a reply in a tray is not for us to see.
    if (ended && (event !== "sent" || entry.tray)) ended.hasArrived = true;
    else if (ended && ended.answer?.name !== name) ended.answer = { project, name };
  }
}

function remember<Value>(map: Map<string, Value>, key: string, value: Value): void {
  map.set(key, value);
  const [oldest = ""] = map.keys();
  if (map.size > REMEMBERED) map.delete(oldest);
}
