// Everything that `top` shows. Each part is read again only when a file's time says that it has changed, so that a screen
// which stays open all day costs almost nothing.

import { inboxOf, isMessageName, spoolOf } from "../inbox/folder.ts";
import type { Mail } from "../ledger/fold.ts";
import { endingsOf, isUnread } from "../ledger/fold.ts";
import { isPrivate } from "../ledger/home.ts";
import { leasesDir } from "../ledger/leases.ts";
import { isBack } from "../ledger/missing.ts";
import type { PeerRecord } from "../ledger/presence.ts";
import { branchOf } from "../ledger/presence.ts";
import { isFor } from "../ledger/recipient.ts";
import type { InboxRow } from "../ledger/standing.ts";
import { inspect } from "../ledger/standing.ts";
import { isPool } from "../ledger/team.ts";
import type { Unprompted } from "../ledger/unprompted.ts";
import { findUnprompted } from "../ledger/unprompted.ts";
import { timeOf } from "../message/headers.ts";
import { isQuestion } from "../message/message.ts";
import { causeOf, groupBy } from "../message/text.ts";
import { Abandoned } from "../post/abandoned.ts";
import type { Asked } from "../post/correspondence.ts";
import { askMachines, look } from "../post/following.ts";
import type { Outbox } from "../post/outbox.ts";
import { notifyOfAll } from "../session/attention.ts";
import type { ForYou } from "../session/person.ts";
import { mailForUser } from "../session/person.ts";
import { notifyOfHeld } from "../session/stuck.ts";
import { namesIn, statOf } from "../store/door.ts";
import { ifReadable } from "../store/files.ts";
import { isGone } from "../store/owner.ts";
import { timeSlicer } from "../store/time-slice.ts";
import { type Listed, Traffic } from "./traffic.ts";

/** Everything is read again after this time, for what no file shows, such as a change of branch or a suspended process. */
const STALE_MS = 30_000;
/** The machine's processes are searched this often for an agent that needs its first prompt. */
const PROCESSES_MS = 5000;
/** Each project's folders are looked at this often, unless the journal or a session's record has changed. */
const PROJECTS_MS = 2000;
/**
 * The reasons for waiting that soon pass with no change to the inbox's folder, so that an inbox with such a file must
 * be read again.
 */
const PASSING = ["settling", "git at work", "half released"];

/** A folder can change again within one tick of the file system's clock, so one that is this fresh is read once more. */
const FRESH_MS = 20;

const { compare } = new Intl.Collator(undefined, { numeric: true });

export class Board {
  peers: PeerRecord[] = [];
  unprompted: Unprompted[] = [];
  forYou: ForYou[] = [];
  /** The rows of each inbox that has a session, or mail that we know of. */
  readonly inboxes = new Map<string, InboxRow[]>();
  /** The latest mail, oldest first. */
  mails: Listed[] = [];
  notifyProblem?: string;
  readonly traffic: Traffic;
  readonly #outbox: Outbox;
  readonly #abandoned: Abandoned;
  /** What each part depended on when it was last read. */
  readonly #versions = new Map<string, string>();
  #projects = new Set<string>();
  #branches = new Map<string, string | undefined>();
  #readAt = -Infinity;
  #searchedIn = 0;
  #polled = "";

  constructor(outbox: Outbox) {
    const { home } = outbox;
    this.#outbox = outbox;
    this.traffic = new Traffic(home.ledger);
    const isAnswered = (id: string): boolean =>
      this.forYou.some(({ message }) => message.headers["in-reply-to"] === id);
    const isAwaited = (mail: Mail): mail is Asked =>
      mail.sent?.headers.sender === "person" && isQuestion(mail) && endingsOf(mail).length === 0;
    this.#abandoned = new Abandoned(outbox, home.clock, isAnswered, () => this.traffic.mails().filter(isAwaited));
  }

  /** Reads what has changed, or with `isForced` everything. Resolves to whether there was anything to read. */
  async update(isForced = false): Promise<boolean> {
    const { home, self } = this.#outbox;
    const { clock, ledger } = home;
    if (isForced || clock.now() - this.#readAt > STALE_MS) {
      this.#readAt = clock.now();
      this.#versions.clear();
      this.#branches.clear();
      const withMail = ledger.projects().filter((project) => ledger.waitingIn(project).length > 0);
      this.#projects = new Set([self.project, ...withMail]);
    }
    const mails = this.traffic.mails();
    const ended = this.peers.filter(({ owner, helper }) => isGone(owner) || (helper && isGone(helper))).length;
    const period = Math.floor(clock.now() / PROJECTS_MS);
    const polled = [this.traffic.revision, this.#timeOf(home.records("peers").dir), ended, period, this.#readAt].join();
    if (polled === this.#polled && !isForced) return false;
    this.#polled = polled;
    const before = [...this.#versions.values()].join();
    await this.#readPeers(ended);
    await this.#readUserMail(mails);
    for (const { project, sent } of mails.filter((mail) => isUnread(mail) || isBack(mail)))
      if (!sent?.machine && !sent?.tray) this.#projects.add(project);
    await this.#readInboxes();
    this.#hasChanged("journal", this.traffic.revision);
    if (this.#hasChanged("notified", this.#timeOf(home.records("notified").dir)))
      this.notifyProblem = home.notifier.lastProblem();
    if ([...this.#versions.values()].join() === before) return false;
    this.mails = this.traffic.with(this.inboxes);
    await look(
      this.#outbox,
      this.mails.filter(({ sent }) => sent?.machine || sent?.tray),
    );
    return true;
  }

  /** Asks the other machines about the mail that has gone to them. */
  askMachines(): Promise<boolean> {
    return askMachines(this.#outbox, this.traffic.mails());
  }

  /**
   * Does for the person what a session does for its agent. The method runs the `notify` command, collects replies from
   * other machines, and ends abandoned questions.
   */
  async serve(): Promise<void> {
    const { home, courier } = this.#outbox;
    notifyOfAll(home, this.forYou, this.peers, this.unprompted);
    for (const [project, rows] of home.notifier.isSet ? this.inboxes : []) {
      const held = rows.flatMap(({ state, listed, reason }) =>
        state === "held" && listed && reason ? { listed, reason } : [],
      );
      // Files that have only just come are left to a session, which gathers a burst of them into one notification.
      if (held.some(({ listed }) => Math.abs(home.clock.date() - listed.stats.ctimeMs) < PROJECTS_MS)) continue;
      for (const group of groupBy(held, ({ reason }) => JSON.stringify(reason)).values())
        notifyOfHeld(
          home,
          project,
          group.map(({ listed }) => listed),
          group[0].reason,
        );
    }
    if (!this.#hasChanged("served", this.#versions.get("user"))) return;
    courier.adoptFor(home.userDir);
    await this.#abandoned.checkNow();
  }

  /** The mail that waits for this session, and that only a session of its project can take. */
  queueOf(peer: PeerRecord): InboxRow[] {
    return (this.inboxes.get(peer.project) ?? []).filter(
      ({ state, message }) => state === "waiting" && (!message?.headers.to || isFor(peer, message.headers.to)),
    );
  }

  #timeOf(dir: string): string {
    const time = ifReadable(() => statOf(dir))?.mtimeMs ?? 0;
    return `${time} ${Math.abs(this.#outbox.home.clock.date() - time) < FRESH_MS}`;
  }

  #hasChanged(part: string, ...facts: unknown[]): boolean {
    const before = this.#versions.get(part);
    this.#versions.set(part, facts.join());
    return facts.join() !== before;
  }

  async #readPeers(ended: number): Promise<void> {
    const { home, self } = this.#outbox;
    const shared = new Set([self.project, ...this.peers.map(({ project }) => project)]);
    const times = [home.records("peers").dir, ...[...shared].map(leasesDir)].map((dir) => this.#timeOf(dir));
    if (this.#hasChanged("peers", times, ended)) {
      const branchAt = (peer: PeerRecord): string | undefined => {
        if (!this.#branches.has(peer.project)) this.#branches.set(peer.project, branchOf(peer));
        return peer.branch ?? this.#branches.get(peer.project);
      };
      this.peers = home.presence
        .list(self.project)
        .map((peer) => ({ ...peer, branch: branchAt(peer) }))
        .sort((a, b) => compare(a.project, b.project) || compare(a.id, b.id));
      for (const { project } of this.peers) this.#projects.add(project);
    }
    const period = Math.floor(home.clock.now() / PROCESSES_MS);
    const isDue = this.#searchedIn !== period;
    this.#searchedIn = period;
    if (
      this.#hasChanged(
        "sessions",
        this.peers.map(({ id }) => id),
      ) ||
      isDue
    )
      this.unprompted = await findUnprompted(home, this.peers);
    this.#hasChanged(
      "unprompted",
      this.unprompted.map(({ owner }) => owner.pid),
    );
  }

  /**
   * Reads the person's mail again if it may have changed. The sessions' records count as a change too, because a
   * question to the person is withdrawn when its asker ends, and a waiting script has such a record.
   */
  async #readUserMail(mails: Mail[]): Promise<void> {
    const { home } = this.#outbox;
    const isLater = ({ project, headers, at }: Mail): boolean =>
      project === home.userDir && (timeOf(headers["not-before"], at) ?? 0) > home.clock.date();
    const later = mails.filter(isLater).length;
    if (
      this.#hasChanged("user", this.#timeOf(inboxOf(home.userDir)), home.records("peers").names(), later, this.#readAt)
    )
      this.forYou = await mailForUser(this.#outbox);
  }

  async #readInboxes(): Promise<void> {
    const { home } = this.#outbox;
    const now = home.clock.date();
    const isPassing = ({ state, reason }: InboxRow): boolean =>
      state === "claimed" ||
      PASSING.includes(reason?.code ?? "") ||
      (reason?.code === "later" && Number(reason.detail) <= now);
    const common = [this.#timeOf(home.records("released").dir), this.#versions.get("sessions")];
    const giveWay = timeSlicer();
    for (const project of this.#projects) {
      if (isPrivate(home, project) && !isPool(home, project)) continue;
      const { dir, claimsDir } = spoolOf(project);
      const isUnsettled = this.inboxes.get(project)?.some(isPassing) && now;
      if (!this.#hasChanged(`inbox ${project}`, this.#timeOf(dir), common, isUnsettled || 0)) continue;
      const names = ifReadable(() => [...namesIn(dir).filter(isMessageName), ...namesIn(claimsDir)]);
      const isEmpty = names?.length === 0 && home.ledger.waitingIn(project).length === 0;
      const unreadable = (error: unknown): InboxRow[] => {
        home.report(`Cannot look into ${dir} (${causeOf(error)}).`);
        return [];
      };
      this.inboxes.set(project, isEmpty ? [] : await inspect(home, project, undefined, this.peers).catch(unreadable));
      await giveWay();
    }
    for (const project of this.inboxes.keys()) if (!this.#projects.has(project)) this.inboxes.delete(project);
  }
}
