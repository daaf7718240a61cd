// The ledger: the journal, and a private copy of the words of each message that this side sent or stored.
//
// The copy of a message that has been sent and not yet read lies in its project's `waiting/` folder, so that folder lists
// the project's open mail. When the message is stored or ends, its copy moves to `copies/`.

import { dirname, join } from "node:path";
import { setImmediate } from "node:timers/promises";
import type { Clock } from "../delivery/clock.ts";
import { isCalled, isMessageId } from "../message/id.ts";
import type { Named } from "../message/message.ts";
import { causeOf, codeOf } from "../message/text.ts";
import { createFile, isPlainName, namesIn, remove, rename, statOf, unlessGone } from "../store/door.ts";
import { digest, ifReadable, makePrivateDir } from "../store/files.ts";
import { readRecordIfSound, writeRecord } from "../store/records.ts";
import type { LocatedFile } from "../store/spool.ts";
import type { JournalEntry } from "./entry.ts";
import { messageWord } from "./entry.ts";
import type { Mail } from "./fold.ts";
import { Fold } from "./fold.ts";
import { Journal } from "./journal.ts";

const PROJECT = "project.json";
/** A thread is followed no further than this many messages. */
const MAX_THREAD = 2000;

export class Ledger {
  readonly journal: Journal;
  readonly #stateDir: string;
  readonly #clock: Clock;
  readonly #report: (problem: string) => void;

  constructor(stateDir: string, clock: Clock, report: (problem: string) => void) {
    this.journal = new Journal(stateDir, clock, report);
    this.#stateDir = stateDir;
    this.#clock = clock;
    this.#report = report;
  }

  /** The folder of all that we keep about one project. `prune` removes it once the project and its holds have gone. */
  dirOf(project: string): string {
    return join(this.#stateDir, "projects", digest(project));
  }

  /** Writes the project's path into the folder that `dirOf` gives, since that folder's name is only a digest. */
  noteProject(project: string): void {
    if (statOf(join(this.dirOf(project), PROJECT))) return;
    makePrivateDir(this.dirOf(project));
    writeRecord(join(this.dirOf(project), PROJECT), { project });
  }

  projects(): string[] {
    const root = join(this.#stateDir, "projects");
    return namesIn(root).flatMap(
      (name) => readRecordIfSound<{ project: string }>(join(root, name, PROJECT))?.project ?? [],
    );
  }

  entryOf(
    event: JournalEntry["event"],
    project: string,
    { id, name, headers }: Named,
    more?: Partial<JournalEntry>,
  ): JournalEntry {
    // The `about` header is left out, because it quotes a message's body and the journal keeps no bodies.
    return {
      version: 1,
      at: this.#clock.date(),
      event,
      project,
      id,
      name,
      headers: { ...headers, about: undefined },
      ...more,
    };
  }

  /** Records a message that is about to be seen by its receiver. The copy comes first, so that an entry implies its copy. */
  recordSent(entry: JournalEntry, bytes: Buffer | undefined): void {
    const isInInbox = !entry.machine && !entry.tray;
    this.#keep(isInInbox ? this.#waitingPath(entry) : this.#copyPath(entry.project, entry.name), bytes, () => {
      if (isInInbox) this.noteProject(entry.project);
    });
    this.journal.append([entry]);
  }

  /** Records that messages have been stored or have ended. `bytesOf` gives the words of those that were dropped as files. */
  record(entries: JournalEntry[], bytesOf?: (name: string) => Buffer | undefined): void {
    this.journal.append(entries);
    for (const entry of entries) {
      const { project, name, delivery = "" } = entry;
      const waiting = this.#waitingPath(entry);
      if (this.#fileAt(name, waiting)) this.#keep(this.#copyPath(project, name), { movedFrom: waiting });
      else if (bytesOf && !this.sentCopy(project, name)) this.#keep(this.#copyPath(delivery, name), bytesOf(name));
    }
  }

  /** Records that the file of a message that we sent has turned up in `project`, and moves the message's copy along. */
  recordFound(mail: Mail, project: string): void {
    const { name, project: from, sent, ended } = mail;
    const wasGone = !!ended || !!mail.wasGone;
    // Entries are folded in order of time, so this one must follow the ending even if the clock has been set back.
    const at = Math.max(this.#clock.date(), ended?.at ?? 0);
    this.journal.append([this.entryOf("sent", project, mail, { ...sent, at, project, found: { from, wasGone } })]);
    const copy = from !== project && this.sentCopy(from, name);
    // Mail with a copy in `waiting/` is delivered with no look at the journal, so a held message's copy stays out of it.
    const path = wasGone ? this.#copyPath(project, name) : this.#waitingPath({ project, name });
    if (copy) this.#keep(path, { movedFrom: copy.path }, () => this.noteProject(project));
  }

  /** The names of the messages that this side has sent to a project, and that are neither stored nor ended. */
  waitingIn(project: string): string[] {
    return ifReadable(() => namesIn(join(this.dirOf(project), "waiting"))) ?? [];
  }

  /**
   * The copy of a message that we sent, and that is neither stored nor ended. The copy's mtime says when the message's
   * file was last known to be in the inbox.
   */
  waitingCopy(project: string, name: string): LocatedFile | undefined {
    return this.#fileAt(name, this.#waitingPath({ project, name }));
  }

  sentCopy(project: string, name: string): LocatedFile | undefined {
    return this.waitingCopy(project, name) ?? this.#fileAt(name, this.#copyPath(project, name));
  }

  copyOf({ project, name, stored }: Pick<Mail, "project" | "name" | "stored">): LocatedFile | undefined {
    return this.sentCopy(project, name) ?? this.#fileAt(name, this.#copyPath(stored?.delivery ?? "", name));
  }

  /** The messages that have this id, short or whole, or this file name, with their direct replies. */
  find(called: string): Mail[] {
    const fold = new Fold(this.journal.find(messageWord(called.replace(/^#/, ""))));
    return [...fold.mails].filter((mail) => isCalled(mail, called));
  }

  /** The message that this side wrote to a project under this id or name, if it did. */
  sentTo(project: string, called: string): Mail | undefined {
    return this.find(called).find((mail) => mail.sent && mail.project === project);
  }

  /**
   * Folds these entries, together with other entries of their threads. With "earlier", the search goes back to the
   * messages that they belong to or answer. With "all", it also goes on to every reply.
   */
  foldThreads(entries: JournalEntry[], wanted: "earlier" | "all"): Fold {
    const all = [...entries];
    const searched = new Set(
      wanted === "all" ? [] : entries.filter(({ event }) => event === "sent").map(({ id }) => id),
    );
    for (const { id, headers } of all) {
      // The id of a dropped file is its name, which many other messages can have had.
      const ids = [isMessageId(id) || wanted === "all" ? id : "", headers["in-reply-to"] ?? ""];
      for (const each of ids.filter((each) => each && !searched.has(each))) {
        if (all.length < entries.length + MAX_THREAD) all.push(...this.journal.find(messageWord(each)));
        searched.add(each);
      }
    }
    return new Fold(all);
  }

  /** Forgets the history from before this time. Mail that still waits keeps its entries and its copy. */
  async prune(before: number): Promise<void> {
    await this.journal.prune((entry) => entry.at >= before || !!this.waitingCopy(entry.project, entry.name));
    const root = join(this.#stateDir, "copies");
    for (const dir of namesIn(root).map((name) => join(root, name))) {
      // A copy was last changed when its message was stored or ended.
      for (const name of namesIn(dir))
        if ((statOf(join(dir, name))?.ctimeMs ?? Infinity) < before) remove(join(dir, name));
      await setImmediate();
    }
  }

  #waitingPath({ project, name }: { project: string; name: string }): string {
    return join(this.dirOf(project), "waiting", isPlainName(name) ? name : digest(name));
  }

  /**
   * The path of a copy in `copies/`. `scope` is the project for a message that we sent, and the delivery id for any
   * other message.
   */
  #copyPath(scope: string, name: string): string {
    const key = digest(`${scope}\n${name}`, 24);
    return join(this.#stateDir, "copies", key.slice(0, 2), key.slice(2));
  }

  /** A copy is not synced to the disk, so a power loss can leave it empty. It then counts as missing. */
  #fileAt(name: string, path: string): LocatedFile | undefined {
    const stats = ifReadable(() => statOf(path));
    return stats?.size ? { name, path, stats } : undefined;
  }

  #keep(path: string, words: Buffer | { movedFrom: string } | undefined, prepare?: () => void): void {
    if (!words) return;
    try {
      prepare?.();
      makePrivateDir(dirname(path));
      if ("movedFrom" in words) unlessGone(() => rename(words.movedFrom, path));
      else if (!statOf(path)) createFile(path, words);
    } catch (error) {
      // Several sessions can find one receipt at once, and the first of them has kept the words.
      if (codeOf(error) === "EEXIST" && ifReadable(() => statOf(path))) return;
      this.#report(`Cannot keep a copy of mail in ${this.#stateDir} (${causeOf(error)}). The mail itself still goes.`);
    }
  }
}
