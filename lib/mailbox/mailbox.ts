// One session's or script's mailbox. Every host talks to this, and it holds or delegates all policy.
import { type Clock, clockUntil, describeFault } from "../delivery/clock.ts";
import { Pause, type PauseState } from "../delivery/pause.ts";
import { DeliveryQueue } from "../delivery/queue.ts";
import { NOTES } from "../message/envelope.ts";
import type { Message } from "../message/message.ts";
import { causeOf } from "../message/text.ts";
import type { Policy } from "../sources/inbox/listing.ts";
import { DELIVER } from "../sources/inbox/screen.ts";
import { Inbox, type InboxOptions } from "../sources/inbox/source.ts";
import { watchInbox } from "../sources/inbox/watch.ts";
import { folderAt, statOf } from "../store/files.ts";
import { Journal } from "../store/journal.ts";
import { defaultAgentDir, loadSettings, type Settings, stateDir } from "../store/settings.ts";
import type { Host } from "./host.ts";
import { Approvals } from "./receiving/approvals.ts";
import { Housekeeping } from "./receiving/housekeeping.ts";
import { receiverFor } from "./receiving/receiver.ts";
import { addressingFor } from "./receiving/recipient.ts";
import { Correspondence } from "./talking/correspondence.ts";
import { LoopGuard, type LoopState } from "./talking/loop-guard.ts";
import { type Draft, Outbox, type Sent } from "./talking/outbox.ts";
import { Outcomes, type RunEnd } from "./talking/outcomes.ts";
import { type PeerRecord, Presence } from "./talking/presence.ts";
import { type AskOptions, Questions, type WaitEnd } from "./talking/questions.ts";

export interface MailboxOptions {
  stateDir: string;
  settings: Settings;
  /** What the host keeps for the session through a reload. */
  pause?: PauseState;
  loop?: LoopState;
  /** When the agent started in this project, for `holdBacklog`. */
  startedAt?: number;
  /** For a script: the session in whose shell it runs. */
  actsFor?: string;
}

/** For a host that is not told where the user's settings and state are. */
export function userOptions(report: (problem: string) => void): MailboxOptions {
  return { stateDir: stateDir(defaultAgentDir()), settings: loadSettings(defaultAgentDir(), report) };
}

export class Mailbox {
  readonly host: Host;
  readonly settings: Settings;
  readonly stateDir: string;
  /** The session whose mail it answers, if any. */
  readonly sessionId?: string;
  readonly clock: Clock;
  readonly presence: Presence;
  readonly journal: Journal;
  readonly releases: Approvals;
  readonly correspondence: Correspondence;
  readonly guard: LoopGuard;
  readonly queue: DeliveryQueue;
  readonly inbox: Inbox;
  readonly outbox = new Outbox(this);
  readonly housekeeping = new Housekeeping(this);
  readonly outcomes: Outcomes;
  readonly #questions: Questions;
  readonly #stopper = new AbortController();
  /** Ends every watcher, timer and wait. */
  readonly signal = this.#stopper.signal;
  readonly #backlogBefore?: number;

  constructor(
    host: Host,
    { stateDir, settings, pause = {}, loop = {}, startedAt = Date.now(), actsFor }: MailboxOptions,
  ) {
    const { id, project } = host.identity();
    this.host = host;
    this.settings = settings;
    this.stateDir = stateDir;
    this.sessionId = host.agent ? id : actsFor;
    this.#backlogBefore = settings.holdBacklog && host.agent ? startedAt : undefined;
    this.clock = clockUntil(this.signal, (error) => host.report(describeFault(error)));
    this.presence = new Presence(stateDir);
    this.journal = new Journal(stateDir);
    this.releases = new Approvals(stateDir);
    this.correspondence = new Correspondence(this.journal, { id, project, reader: this.sessionId });
    this.guard = new LoopGuard(loop, settings.maxHops);
    this.queue = new DeliveryQueue(receiverFor(this), this.clock, new Pause(pause, this.clock.now), settings);
    this.outcomes = new Outcomes(this, this.clock);
    this.#questions = new Questions(this, this.clock);
    this.inbox = this.#inboxOf(project, {
      untrustedReason: () => host.agent?.untrustedReason?.(),
      addressing: () => addressingFor(host.identity(), () => this.peers(), settings.maxHops),
      listed: (mail) => this.housekeeping.listed(mail),
    });
    this.queue.add(this.inbox, "last");
    this.queue.add(this.outcomes.retry);
  }

  /** Takes mail from now on, until `stop` or `close`. */
  start(): void {
    const { dir } = this.inbox.spool;
    const { sweepSeconds } = this.settings;
    // A project with no inbox hears nothing of ours, so the warning waits for one.
    const watchFailed = (cause: string): void => {
      if (statOf(dir))
        this.host.report(`Cannot watch ${dir} (${cause}). Mail still arrives, within ${sweepSeconds} s.`);
      else this.clock.after(sweepSeconds * 1000, () => watchFailed(cause));
    };
    void watchInbox(dir, this.signal, {
      changed: () => this.inbox.changed(),
      failed: (cause) => this.clock.after(0, () => watchFailed(cause)),
    });
    this.queue.start();
    this.announce();
    this.#questions.watch();
    void this.outcomes.failInherited();
  }

  /** Leaves everything as it is, for the next mailbox of the same session. */
  stop(): void {
    this.queue.stop();
    this.#stopper.abort();
  }

  /** The session is ending. Call `queue.dropped` too, once the agent can store nothing more. */
  close(): Promise<void> {
    this.stop();
    this.presence.withdraw(this.host.identity());
    return this.outcomes.failAll("Its session ended before it answered.");
  }

  self(): PeerRecord {
    const { agent } = this.host;
    const { writer: _, ...identity } = this.host.identity();
    const blocked =
      (folderAt(identity.project) ? undefined : "its folder has been renamed or removed") ??
      agent?.untrustedReason?.() ??
      agent?.blockedReason?.() ??
      this.queue.pause.reason();
    return { ...identity, busy: agent?.isBusy() ?? false, blocked, travel: this.guard.next() };
  }

  /** Brings this session's presence record up to date. */
  announce(): void {
    try {
      if (this.host.agent && !this.signal.aborted) this.presence.announce(this.self());
    } catch (error) {
      this.host.report(
        `Cannot write to ${this.stateDir} (${causeOf(error)}), so other sessions cannot list this one. Make it writable.`,
      );
    }
  }

  /** The other running sessions. */
  peers(): PeerRecord[] {
    const { id } = this.host.identity();
    return this.presence.list().filter((peer) => !this.host.agent || peer.id !== id);
  }

  send(address: string, draft: Draft): Promise<Sent[]> {
    return this.outbox.send(address, draft);
  }

  ask(address: string, draft: Draft, options: AskOptions = {}): Promise<WaitEnd & { sent: Sent }> {
    return this.#questions.ask(address, draft, options);
  }

  /** `to` narrows the search for the message to one sender's. */
  reply(draft: Draft, id?: string, to?: string): Promise<Sent> {
    return this.outbox.reply(draft, id, to);
  }

  userPrompted(): void {
    this.queue.pause.userPrompted();
    this.guard.reset();
    this.outcomes.userPrompted();
  }

  /** The agent is about to use a tool. `isTalk` says that it only talks to agents with it. */
  toolStarted(isTalk: boolean): void {
    if (!isTalk) this.guard.worked();
    this.announce();
  }

  runEnded(run: RunEnd): Promise<void> {
    this.queue.runEnded(run.ending, run.hasQueuedInput ?? false);
    return this.outcomes.runEnded(run);
  }

  /** A project's inbox as no session in particular sees it. */
  onlookerAt(project: string): Inbox {
    return this.#inboxOf(project, {
      addressing: () => addressingFor({ id: "", project }, () => this.presence.list(), this.settings.maxHops),
    });
  }

  /** Where a script waits for its answers. It picks them out itself. */
  answersIn(project: string): Inbox {
    return this.#inboxOf(project, { addressing: () => () => DELIVER });
  }

  #inboxOf(
    project: string,
    policy: Pick<Policy, "addressing" | "untrustedReason"> & Pick<InboxOptions, "listed">,
  ): Inbox {
    const howToAnswer = (question: Message): string =>
      this.host.agent?.howToAnswer?.(question) ?? NOTES.howToAnswer.of(question.id);
    return new Inbox(
      project,
      { ...policy, backlogBefore: this.#backlogBefore, released: () => this.releases.read(), howToAnswer },
      this.queue,
    );
  }
}
