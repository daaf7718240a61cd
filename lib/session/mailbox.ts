// Puts together what a session and a script both have: an inbox with its queue, and the means to send, ask and reply.

import { budgetOf } from "../delivery/budget.ts";
import { type Clock, clockUntil } from "../delivery/clock.ts";
import { Pause } from "../delivery/pause.ts";
import { DeliveryQueue, type Receiver } from "../delivery/queue.ts";
import type { Claim, Owner, Transcript } from "../delivery/source.ts";
import { DELIVER } from "../inbox/screen.ts";
import { Inbox, type InboxOptions } from "../inbox/source.ts";
import { type Claimant, claimContext } from "../ledger/claim-context.ts";
import { type Home, policyOf } from "../ledger/home.ts";
import type { JournalEntry } from "../ledger/journal.ts";
import { type Identity, type PeerRecord, takesMail } from "../ledger/presence.ts";
import { addressingFor, onlyAddressedTo } from "../ledger/recipient.ts";
import type { AgentSpec } from "../ledger/spec.ts";
import { howToAnswer } from "../ledger/wording.ts";
import type { Sender } from "../message/message.ts";
import { MAX_MESSAGE_BYTES } from "../message/message.ts";
import { Correspondence } from "../post/correspondence.ts";
import { Courier } from "../post/courier.ts";
import { LoopGuard } from "../post/loop-guard.ts";
import { Outbox } from "../post/outbox.ts";
import { newDeliveryId } from "../store/claims.ts";
import { isSameProcess, lifeOf } from "../store/owner.ts";
import type { CarriedState } from "./carried.ts";
import { Questions } from "./questions.ts";

/** The conversation that takes the mail. */
export interface Reader
  extends Pick<Receiver, "obstacle" | "wake" | "claimed" | "changed">,
    Pick<InboxOptions, "isUntrusted" | "backlogBefore" | "listed"> {
  spec: AgentSpec;
  batchBytes(): number;
  /** Where the receipt of a batch sent now would appear. */
  transcript(): Transcript | undefined;
  stored(claim: Claim): void;
}

export interface MailboxOptions extends Pick<Claimant, "isOpen" | "hasInMemory"> {
  home: Home;
  /** Its name may change. */
  self: Identity;
  /** The process that writes the transcript, if that is not the session's own. */
  writer?: Owner;
  carried: Pick<CarriedState, "pause" | "loop">;
  /** Absent for a script, which takes no mail but the answers to its own questions. */
  reader?: Reader;
  /** For a script: where relative paths start, and the session in whose shell it runs. */
  cwd?: string;
  actsFor?: string;
  sender?: Sender;
  /** For a script: the session that gets an answer which comes too late. */
  heir?: Pick<Identity, "id" | "project">;
  clock?: Clock;
  report(problem: string): void;
}

export class Mailbox {
  readonly home: Home;
  readonly self: Identity;
  readonly spec?: AgentSpec;
  readonly report: (problem: string) => void;
  readonly clock: Clock;
  readonly correspondence: Correspondence;
  readonly guard: LoopGuard;
  readonly queue: DeliveryQueue;
  readonly inbox: Inbox;
  readonly formerInboxes: Inbox[];
  readonly outbox: Outbox;
  readonly courier: Courier;
  readonly questions: Questions;
  readonly #stopper = new AbortController();
  /** Ends every watcher, timer and wait. */
  readonly signal = this.#stopper.signal;

  constructor(options: MailboxOptions) {
    const { home, self, reader, carried, report, cwd } = options;
    const { settings } = home;
    const sessionId = reader ? self.id : options.actsFor;
    const clock = clockUntil(this.signal, report, options.clock);
    const correspondence = new Correspondence(home.journal, { id: self.id, project: self.project, reader: sessionId });
    const guard = new LoopGuard(carried.loop, settings.maxHops);
    const peers = (...projects: string[]): PeerRecord[] => this.peers(...projects);
    const courier = new Courier({ home, correspondence, clock, report, signal: this.signal });
    const queue = new DeliveryQueue(
      receiverOf(options, correspondence),
      clock,
      new Pause(carried.pause, clock.now),
      settings,
    );
    const inboxOf = (project: string, policy: Partial<InboxOptions> & Pick<InboxOptions, "addressing">): Inbox =>
      new Inbox(
        project,
        {
          ...policyOf(home, project, reader && self.id),
          ...policy,
          howToAnswer: (id) => howToAnswer(id, reader?.spec),
        },
        queue,
      );
    const isAskedElsewhere = (id: string): boolean => {
      const { asker } = correspondence.awaited().find((question) => question.id === id) ?? {};
      return !!asker && !isSameProcess(asker, self.owner) && lifeOf(asker) === "alive";
    };
    const isShared = (): boolean =>
      peers().some((peer) => peer.project === self.project && takesMail(peer) && !peer.blocked);
    const addressing: InboxOptions["addressing"] = () =>
      addressingFor(self, { ...settings, running: peers, scripts: home.scripts, isAskedElsewhere });
    const inbox = inboxOf(self.project, { ...reader, addressing, isShared });
    this.formerInboxes = (self.formerProjects ?? []).map((project) =>
      inboxOf(project, { ...reader, listed: undefined, addressing: () => onlyAddressedTo(self, addressing()) }),
    );
    const outbox = new Outbox({
      home,
      self,
      isSession: !!reader,
      sender: options.sender ?? "agent",
      sessionId,
      cwd,
      peers,
      correspondence,
      guard,
      courier,
      hasHeir: !!options.heir,
    });
    this.questions = new Questions({
      ...{ home, self, outbox, correspondence, queue, clock, peers, report, courier },
      signal: this.signal,
      heir: options.heir,
      inbox: reader && inbox,
      answersIn: (project) => inboxOf(project, { addressing: () => () => DELIVER }),
      changed: () => reader?.changed(),
    });
    for (const source of [...this.formerInboxes, inbox]) queue.add(source, "last");
    this.home = home;
    this.self = self;
    this.spec = reader?.spec;
    this.report = report;
    this.clock = clock;
    this.correspondence = correspondence;
    this.guard = guard;
    this.queue = queue;
    this.inbox = inbox;
    this.outbox = outbox;
    this.courier = courier;
  }

  /** Leaves every claim and question as it is. */
  stop(): void {
    this.queue.stop();
    this.#stopper.abort();
  }

  /** The other running sessions, with those from elsewhere that share our project or one of these. */
  peers(...projects: string[]): PeerRecord[] {
    return this.home.presence.list(this.self.project, ...projects).filter(({ id }) => id !== this.self.id);
  }
}

function receiverOf(options: MailboxOptions, correspondence: Correspondence): Receiver {
  const { home, self, writer = self.owner, reader, report } = options;
  const context = claimContext(home, { ...options, id: self.id, writer });
  return {
    ...context,
    report,
    receiptFound: (claim) => {
      // The end of a process that only fetched a question does not end that question.
      const owner = reader?.spec.fetches ? undefined : self.owner;
      const record = context.ownerOf(claim.record) === "self" ? { ...claim.record, owner } : claim.record;
      const project = claim.project ?? self.project;
      // A planted claim can borrow the id of a real delivery, whose receipt says nothing of the planted files.
      const isIt = (entry: JournalEntry): boolean => entry.delivery === record.id && entry.project === project;
      if (home.journal.reader(record.id, "recent")().some(isIt)) return;
      correspondence.recordStored(project, record, claim.messages?.() ?? []);
      reader?.stored(claim);
    },
    // A script gets its answer whole, however long.
    budget: () =>
      reader ? budgetOf(reader.batchBytes(), home.settings.maxInlineBytes) : budgetOf(2 * MAX_MESSAGE_BYTES, Infinity),
    newRecord: () => ({
      id: newDeliveryId(),
      at: (options.clock ?? { date: Date.now }).date(),
      owner: writer,
      sessionId: self.id,
      sessionName: self.name,
      transcript: reader?.transcript(),
    }),
    obstacle: () => reader?.obstacle(),
    wake: (claim) => reader?.wake(claim),
    claimed: (batches, route) => reader?.claimed(batches, route),
    changed: () => reader?.changed(),
  };
}
