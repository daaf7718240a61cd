// The story of a session: what each of its agent's events does, and every rule about which mail goes when.
//
// | Moment                  | Mail that goes                                                             |
// | ----------------------- | -------------------------------------------------------------------------- |
// | The agent is idle       | Everything, unless it is all low. `alone` mail gets a run to itself.       |
// | With somebody's prompt  | Low mail. If the agent cannot be woken, everything but `alone` mail.       |
// | After a tool            | Urgent mail                                                                |
// | When it asks for mail   | Everything                                                                 |
// | As a run ends           | For an agent that cannot be woken, what would have woken it                |

import { budgetOf } from "../delivery/budget.ts";
import type { Clock } from "../delivery/clock.ts";
import { clockUntil } from "../delivery/clock.ts";
import { Pause } from "../delivery/pause.ts";
import type { Delivery, Receiver } from "../delivery/queue.ts";
import { DeliveryQueue } from "../delivery/queue.ts";
import type { Obstacle } from "../delivery/reason.ts";
import type { Batch, Claim, Owner, Source, WayIn } from "../delivery/source.ts";
import { WHOLE_TEXT_BYTES } from "../inbox/content.ts";
import { renderMail } from "../inbox/render.ts";
import type { Addressing, ListedFile } from "../inbox/screen.ts";
import { DELIVER } from "../inbox/screen.ts";
import type { InboxOptions } from "../inbox/source.ts";
import { Inbox, isArriving } from "../inbox/source.ts";
import { watchInbox } from "../inbox/watch.ts";
import type { Home } from "../ledger/home.ts";
import { noteLoadedIn } from "../ledger/loaded.ts";
import type { Identity, PeerRecord } from "../ledger/presence.ts";
import { takesMail } from "../ledger/presence.ts";
import { addressingFor, forPool, onlyAddressedTo } from "../ledger/recipient.ts";
import type { AgentSpec } from "../ledger/spec.ts";
import { recordsOf } from "../ledger/standing.ts";
import { sessionStateOf } from "../ledger/states.ts";
import { describeReason, howToAnswer } from "../ledger/wording.ts";
import { formatAddress } from "../message/address.ts";
import { isNote } from "../message/message.ts";
import { shortId } from "../message/names.ts";
import { causeOf, clip, errorText, oneLine, someOf } from "../message/text.ts";
import { Abandoned } from "../post/abandoned.ts";
import { isTalk } from "../post/loop-guard.ts";
import type { OutboxOptions } from "../post/outbox.ts";
import { Outbox } from "../post/outbox.ts";
import { setAsideAs } from "../post/set-aside.ts";
import { statOf } from "../store/door.ts";
import { folderAt, ifReadable, makePrivateDir } from "../store/files.ts";
import { isSameProcess, lifeOf } from "../store/owner.ts";
import { Announcer } from "./announcer.ts";
import type { WindowState } from "./carried.ts";
import { newWindowState } from "./carried.ts";
import type { Answer, EventOptions, Port, RunEnd, SessionEvent } from "./events.ts";
import { Housekeeping } from "./housekeeping.ts";
import { Outcomes } from "./outcomes.ts";
import { receiptsOf } from "./receipts.ts";
import { describeLeft, mailLeftIn, putBackMail } from "./rewinds.ts";
import { statusLine } from "./status-line.ts";
import { TOOL } from "./tool-schema.ts";

export interface SessionOptions {
  spec: AgentSpec;
  port: Port;
  home: Home;
  /** The session's identity, whose name may change while the session runs. */
  self: Identity;
  /** The path at which the conversation is saved. `version` is the version of the agent. */
  transcript?: string;
  version?: string;
  /** The process that writes the transcript, and so owns the claims, if that process is not `self.owner`. */
  writer?: Owner;
  /** Our own process that runs the session, if the agent can outlive that process. */
  helper?: Owner;
  state?: WindowState;
  /** Overrides for the session's outbox, because a script or the person sends in another way than an agent does. */
  sending?: Partial<OutboxOptions>;
  /** True for a script or the person, who picks single messages out of the inbox, whomever those are addressed to. */
  picksMail?: boolean;
}

type WantedMail = "all" | "along" | "urgent" | "low";

/**
 * At the start of a run we wait this long before we write the presence record, so that the write does not delay the run's
 * first request to the model.
 */
const BUSY_AFTER_MS = 100;
/** The time that a file which was written just before a prompt needs in order to count as complete. */
const SETTLE_MS = 15;

export class Session {
  readonly home: Home;
  readonly self: Identity;
  readonly spec: AgentSpec;
  readonly clock: Clock;
  readonly outbox: Outbox;
  readonly queue: DeliveryQueue;
  readonly inbox: Inbox;
  readonly abandoned: Abandoned;
  readonly #stopper = new AbortController();
  /** Aborts when the session ends, and with it every watcher, timer and wait. */
  readonly signal = this.#stopper.signal;
  readonly #options: SessionOptions;
  readonly #port: Port;
  readonly #state: WindowState;
  readonly #inboxes: Inbox[];
  readonly #outcomes: Outcomes;
  readonly #housekeeping: Housekeeping;
  readonly #announcer: Announcer;
  /** The agent's title, with its version. */
  readonly #program: string;
  /** The deliveries that a reader without a transcript has kept. */
  readonly #kept = new Set<string>();
  /** Settles once the end of the last run has been dealt with. */
  #runEnding?: Promise<void>;
  #status?: string;
  readonly #render: InboxOptions["render"] = (file, text, delivery) =>
    renderMail(file, text, delivery, (id) => howToAnswer(id, this.spec), this.home.clock.date());

  constructor(options: SessionOptions) {
    const { home, self, spec, port, state = newWindowState(home.clock), sending } = options;
    const { signal } = this;
    const { carried } = state;
    const clock = clockUntil(signal, home.report, home.clock);
    const address = formatAddress({ path: self.project, session: shortId(self.id) });
    const hasRuns = !spec.fetches;
    const { loop } = carried;
    const claims = (): Claim[] => this.queue.judged().flatMap(({ owner, claim }) => (owner === "self" ? claim : []));
    const outbox = new Outbox({ home, self, kind: "agent", address, hasRuns, claims, loop, signal, ...sending });
    this.home = home;
    this.self = self;
    this.spec = spec;
    this.clock = clock;
    this.outbox = outbox;
    this.#options = options;
    this.#port = port;
    this.#state = state;
    this.#program = [spec.title, options.version].filter(Boolean).join(" ");
    this.queue = new DeliveryQueue(this.#receiver(), clock, new Pause(carried.pause, clock.now), home.settings);
    this.inbox = this.#openInbox(self.project);
    this.#inboxes = [...(self.formerProjects ?? []).map((project) => this.#openInbox(project)), this.inbox];
    if (self.pool) this.#inboxes.push(this.#openPool(self.pool));
    this.#outcomes = new Outcomes(outbox, this.queue, clock, carried, () => this.#isBusy());
    this.#housekeeping = new Housekeeping(outbox, this.inbox, spec, this.#program, clock);
    this.#announcer = new Announcer(outbox, clock, () => this.presence());
    const isAnswerTo =
      (id: string) =>
      ({ message }: ListedFile) =>
        message?.headers["in-reply-to"] === id && !isNote(message);
    this.abandoned = new Abandoned(outbox, clock, (id) => this.inbox.listing.mail.some(isAnswerTo(id)));
    this.queue.add(this.#outcomes.retry);
    for (const inbox of this.#inboxes) this.queue.add(inbox, "last");
  }

  /** Makes the session watch its inboxes, announce itself, and take its mail by itself from now on. */
  async start(): Promise<void> {
    await this.home.ledger.journal.prepare();
    if (this.signal.aborted) return;
    for (const inbox of this.#inboxes) this.#watch(inbox);
    this.queue.start();
    this.announce();
    this.#announcer.keepInTouch();
    if (this.#options.version) noteLoadedIn(this.home, this.spec, this.#options.version);
    void this.#outcomes.failInherited();
  }

  /**
   * Handles one of the agent's events. The event takes effect before this call returns, and only the answer may have to
   * wait.
   */
  async handle(event: Exclude<SessionEvent, { type: "opened" | "call" }>, options: EventOptions = {}): Promise<Answer> {
    const { queue, spec } = this;
    const { guard } = this.outbox;
    const state = this.#state;
    const { waking } = state;
    switch (event.type) {
      case "renamed":
        if (event.name === undefined || event.name === (this.self.name ?? "")) return {};
        this.self.name = event.name || undefined;
        this.announce();
        // Held mail may be addressed to the new name.
        this.inbox.changed();
        return {};
      case "typed":
        if (this.#runEnding) await this.#runEnding;
        queue.pause.userPrompted();
        guard.reset();
        waking.userPrompted();
        this.#outcomes.userPrompted();
        // No check is requested, so that the prompt goes before the mail that was paused.
        return {};
      case "prompt":
        if (queue.sawPrompt(event.text ?? "")) return { isMail: true };
        return this.#take(spec.wakes === "never" || waking.isFailing ? "along" : "low", options);
      case "woken":
        waking.woke();
        return this.#take("all", options);
      case "fetch": {
        waking.woke();
        const answer = await this.#take("all", options);
        return answer.delivery || !event.withLow ? answer : this.#take("low", options);
      }
      case "entered":
        if (queue.sawPrompt(event.text)) waking.woke();
        return { text: queue.restamp(event.text) };
      case "run started":
        state.isInRun = true;
        this.clock.after(BUSY_AFTER_MS, () => this.announce());
        return {};
      case "kept":
        this.#kept.add(event.delivery);
        queue.checkReceipts();
        return {};
      case "model spoke":
        // The prompt is stored by now, and committing its claim can no longer delay the request to the model.
        queue.checkReceipts();
        return {};
      case "tool started":
        this.#noteActedOn();
        if (!isTalk(event.name, event.input)) guard.worked();
        // A command that the tool starts reads its hop count from the presence record, so we update that record first. Our
        // own tool does not read the record, and is not kept waiting for the write.
        if (event.name !== TOOL.name) this.announce();
        return { hops: guard.next().hops };
      case "tool running":
      case "tool ended":
        return this.#take("urgent", options);
      case "run ended":
        await this.#endRun(event);
        return spec.wakes === "never" && event.canContinue ? this.#take("all", options) : {};
      case "request ended":
        if (state.failure === event.error) return {};
        state.failure = event.error;
        this.announce();
        return {};
      case "background":
        this.#outcomes.backgroundIs(event.tasks);
        break;
      case "stopped":
        queue.pause.runEnded("aborted");
        break;
      case "rewound":
        void this.#offerAgain(event.text).catch((error) => this.home.report(errorText(error)));
        break;
      case "not esc":
        queue.pause.abortWasNotEsc();
        break;
      case "refused":
        queue.dropped(event.delivery);
        if (event.reason === undefined) break;
        queue.pause.runEnded("interrupted");
        waking.failed();
        this.home.report(
          `${spec.title} did not take mail (${clip(oneLine(event.reason), 200)}). It waits, and comes again.`,
        );
        break;
      case "dialog":
        if (state.isDialogOpen === event.isOpen) return {};
        state.isDialogOpen = event.isOpen;
        break;
      case "changed":
        break;
      case "closed":
        await this.close(event.isReload);
        break;
      case "disposed":
        queue.dropped();
        break;
    }
    queue.requestCheck();
    return {};
  }

  /**
   * Ends the session. The session's claims stay open, since the agent may yet store their mail. For a reload, the open
   * questions and the presence record stay too.
   */
  async close(isReload = false): Promise<void> {
    this.queue.stop();
    this.#stopper.abort();
    this.#announcer.end(isReload);
    if (!isReload && !this.spec.fetches) await this.#outcomes.failAll("Its session ended before it answered.");
  }

  /** Adds a source of mail, whose mail is delivered by the same rules as the inbox's. */
  addSource(source: Source): void {
    this.queue.add(source);
  }

  /** When the batch was sent that is on its way into the conversation, if there is one. */
  sendingSince(): number | undefined {
    return this.queue.inFlightSince();
  }

  /**
   * Gives the pending notices now, without waiting to gather more. A host needs this if it can show notices only in
   * answer to an event.
   */
  giveNotices(): void {
    this.changed();
    this.#housekeeping.giveNotices();
  }

  /** Gives the transcript time to show what the conversation already holds. */
  async awaitTranscript(): Promise<void> {
    await this.#runEnding;
    await this.#awaitReceipts();
  }

  /**
   * The session as other sessions see it, or as they would see it if the `supposed` facts were true. One of our own
   * screens uses `supposed` to leave itself out, since that screen counts as an open dialog.
   */
  presence(supposed?: { isDialogOpen: boolean }): PeerRecord {
    const { self, home, queue, spec } = this;
    const { guard, correspondence } = this.outbox;
    const { isDialogOpen, failure, startedAt } = this.#state;
    const isBusy = this.#isBusy();
    const cause = this.#lastingObstacle() ?? queue.pause.reason();
    const blocked = cause && describeReason({ code: cause, detail: this.#receiptFault() }, spec);
    const work = someOf(this.#outcomes.awaitedWork());
    const asksUser = correspondence
      .awaited()
      .some(({ project, replies }) => project === home.userDir && replies.length === 0);
    const doing = sessionStateOf({ isDialogOpen, failure, asksUser, cause, blocked, work, isBusy, ...supposed });
    return {
      ...self,
      ...doing,
      detail: doing.detail && clip(oneLine(doing.detail), 200),
      cause,
      blocked,
      busy: isBusy,
      helper: this.#options.helper,
      writer: this.#options.writer,
      fetches: spec.fetches,
      isScript: this.#options.picksMail,
      agentVersion: this.#options.version,
      backlogBefore: home.settings.holdBacklog ? startedAt : undefined,
      travel: guard.next(),
      ifWorked: spec.toolCallsIn && guard.nextIfWorked(),
    };
  }

  /** Brings the presence record up to date. */
  announce(): void {
    if (!this.signal.aborted) this.#announcer.announce(() => this.queue.tally().waiting);
  }

  /** Tells the user and the other sessions of whatever has changed. */
  changed(): void {
    const { report } = this.home;
    this.#housekeeping.claimsHeld(this.queue.judged());
    if (this.#state.waking.hasGivenUp)
      report(`${this.#program} has not answered three rings, so mail goes with your prompts.`);
    if (!this.#hasReceipts()) report(`${this.#program} does not save this conversation, so it takes no mail.`);
    this.announce();
    // A command in the agent's shell can ask in the agent's name too.
    if (this.outbox.correspondence.awaited().length > 0) this.abandoned.watch();
    const line = statusLine(this.outbox, this.inbox, this.queue, this.spec);
    if (line !== this.#status) this.#port.status?.(line);
    this.#status = line;
  }

  #receiver(): Receiver {
    const { home, self, spec } = this;
    const { writer = self.owner, transcript } = this.#options;
    const port = this.#port;
    const batchBytes = (): number => Math.min(spec.batchBytes, port.batchBytes?.() ?? Infinity);
    return {
      ...receiptsOf(home, {
        self,
        spec,
        writer,
        transcript,
        name: () => this.outbox.name(),
        isOpen: port.isOpen,
        stored: (claim) => this.#outcomes.stored(claim),
        hasInMemory: (record) => this.#kept.delete(record.id) || !!port.hasInMemory?.(record),
      }),
      report: home.report,
      budget: () => ({
        ...budgetOf(batchBytes(), home.settings.maxInlineBytes, spec.batchMessages),
        ...(spec.takesLongText && { inlineBytes: WHOLE_TEXT_BYTES }),
      }),
      obstacle: () => this.#obstacle(),
      wake: (claim) => this.#wake(claim),
      claimed: (batches, route) => this.#claimed(batches, route),
      changed: () => this.changed(),
    };
  }

  /**
   * Opens the inbox of a project. In a folder that the session has moved away from, it takes only mail that is addressed
   * to it.
   */
  #openInbox(project: string): Inbox {
    const { home, self, outbox } = this;
    const isCurrent = project === self.project;
    const isAskedElsewhere = (id: string): boolean => {
      const { owner } = outbox.correspondence.awaited().find((question) => question.id === id)?.sent ?? {};
      return !!owner && !isSameProcess(owner, self.owner) && lifeOf(owner) === "alive";
    };
    const own = (): Addressing => addressingFor(home, self, isAskedElsewhere);
    const options: InboxOptions = {
      sessionId: self.id,
      addressing: () => (this.#options.picksMail ? () => DELIVER : isCurrent ? own() : onlyAddressedTo(self, own())),
      isUntrusted: this.#port.isUntrusted,
      backlogBefore: home.settings.holdBacklog && !this.#options.picksMail ? this.#state.startedAt : undefined,
      isShared: () => outbox.peers().some((peer) => peer.project === project && takesMail(peer) && !peer.blocked),
      listed: (files) => isCurrent && this.#housekeeping.listed(files),
      render: this.#render,
    };
    return new Inbox(project, recordsOf(home, project), options, this.queue);
  }

  #openPool(pool: string): Inbox {
    const { home, self, outbox } = this;
    const reader = {
      ids: [self.id, ...this.#state.carried.formerIds],
      name: () => outbox.name(),
      isOccupied: () => this.#outcomes.isOccupied(),
    };
    const options: InboxOptions = {
      sessionId: self.id,
      isPool: true,
      addressing: () => forPool(reader, addressingFor(home, self)),
      isUntrusted: this.#port.isUntrusted,
      listed: (files) => {
        for (const { verdict, message } of files)
          if (verdict.kind === "discard" && message) setAsideAs(outbox, pool, message, verdict.reason);
      },
      render: this.#render,
    };
    return new Inbox(pool, recordsOf(home, pool), options, this.queue);
  }

  #watch(inbox: Inbox): void {
    const { dir } = inbox.spool;
    const { settings, report } = this.home;
    // A watcher needs a folder to watch. If the pool's folder cannot be made, the sweep still finds the pool's mail.
    if (inbox.project === this.self.pool) ifReadable(() => makePrivateDir(inbox.project));
    // We show no notices in a project that has no inbox, so the warning waits until there is an inbox.
    const warn = (cause: string): void => {
      if (statOf(dir)) report(`Cannot watch ${dir} (${cause}). Mail still arrives, within ${settings.sweepSeconds} s.`);
      else this.clock.after(settings.sweepSeconds * 1000, () => warn(cause));
    };
    const failed = (cause: string): unknown => this.clock.after(0, () => warn(cause));
    void watchInbox(dir, this.signal, { changed: (readyInMs) => inbox.changed(readyInMs), failed });
  }

  #isBusy(): boolean {
    return this.#port.isBusy?.() ?? (this.#state.isInRun && !this.spec.fetches);
  }

  #hasReceipts(): boolean {
    return !!(this.#options.transcript || this.#port.hasInMemory || this.spec.fetches);
  }

  /** Why a delivery could get no receipt, or undefined if receipts work. */
  #receiptFault(): string | undefined {
    return this.#hasReceipts() ? this.queue.receiptFault() : "the conversation is not saved";
  }

  /** Why the agent cannot be woken now, or undefined if it can. */
  #obstacle(): Obstacle | undefined {
    const { waking, isDialogOpen } = this.#state;
    if (this.#isBusy() || this.#runEnding) return "busy";
    if (this.#receiptFault()) return "no receipts";
    if (this.spec.wakes === "never") return "never woken";
    if (!this.spec.fetches && this.home.presence.isBusyElsewhere(this.self)) return "busy";
    if (waking.isRinging) return "waking";
    if (waking.hasGivenUp) return "cannot wake";
    return this.#port.obstacle?.() ?? (isDialogOpen ? "dialog" : undefined);
  }

  /** The obstacle that would keep mail away even if the agent were idle, if there is one. */
  #lastingObstacle(): Obstacle | undefined {
    if (!folderAt(this.self.project)) return "folder gone";
    if (this.#port.isUntrusted?.()) return "untrusted project";
    const obstacle = this.#port.obstacle?.();
    if (obstacle === "no model" || obstacle === "fetches") return obstacle;
    if (this.#receiptFault()) return "no receipts";
    if (this.spec.wakes === "never") return "never woken";
    return this.#state.waking.hasGivenUp ? "cannot wake" : undefined;
  }

  /**
   * Submits a batch or rings, as the agent's spec says. There is no `await` between a claim and its hand-over, so the
   * agent cannot turn busy in between.
   */
  #wake(claim: () => Delivery | undefined): void {
    const { waking } = this.#state;
    if (this.spec.wakes === "submit") {
      const delivery = claim();
      if (delivery) this.#port.submit?.(delivery);
      return;
    }
    waking.rang();
    this.#port.ring?.().catch((error) => {
      waking.failed();
      this.home.report(
        `Cannot wake ${this.#program} (${causeOf(error)}). Until it can be, mail goes with your prompts.`,
      );
    });
  }

  async #take(wanted: WantedMail, { signal }: EventOptions): Promise<Answer> {
    if (this.#runEnding) await this.#runEnding;
    if (this.#receiptFault()) return {};
    const isStillOpen = (): boolean => !signal?.aborted && !(wanted === "urgent" && this.#state.isDialogOpen);
    // An agent that cannot be woken has no later chance, so a file that was written a moment ago is waited for.
    const isLastChance = this.spec.wakes === "never";
    if (isLastChance) this.inbox.listing.expire();
    let delivery = await this.queue.take(wanted, isStillOpen);
    if (!delivery && isLastChance && this.inbox.listing.mail.some(isArriving))
      delivery = await this.clock.sleep(SETTLE_MS).then(() => this.queue.take(wanted, isStillOpen));
    // A batch that is taken here starts or continues a run. An agent that only has hooks sends no event to say so.
    if (delivery && wanted === "all") this.#state.isInRun = true;
    return { text: delivery?.text, delivery: delivery?.id };
  }

  async #offerAgain(text: string): Promise<void> {
    const { home, self, spec } = this;
    await this.awaitTranscript();
    const mails = mailLeftIn(home, self.project, text);
    if (mails.length === 0) return;
    home.report(describeLeft(mails, spec));
    if (!(await this.#port.confirm?.("Deliver it again?", describeLeft(mails, spec)))) return;
    for (const mail of mails) putBackMail(home, mail, self.id);
    this.inbox.changed();
  }

  #claimed(batches: Batch[], route: WayIn): void {
    const [farthest] = batches.flatMap(({ hopCount }) => hopCount ?? []).sort((a, b) => b.hops - a.hops);
    const record = batches[0]?.claim.record;
    if (farthest) this.outbox.guard.received(farthest, route !== "entry", record?.transcript);
    const messages = batches.flatMap(({ claim }) => claim.messages?.() ?? []);
    if (record) this.#outcomes.audience.claimed(record.id, route, messages);
  }

  /**
   * Marks the delivery that started this run as acted on, if it has no receipt yet. If the agent then dies in the middle
   * of the run, the mail is held, and its work is not done twice.
   */
  #noteActedOn(): void {
    const id = this.queue.unconfirmedStarter();
    if (id) this.clock.after(this.spec.lagMs ?? 0, () => this.queue.actedOn(id));
  }

  #endRun(run: RunEnd): Promise<void> {
    const state = this.#state;
    // A batch can wait in the agent's queue behind a prompt of the user's, and then has no part in the run that has ended.
    const queued = this.queue.queued();
    const isNextInLine = queued.some(({ decision }) => decision.action === "keep");
    const end = (): Promise<void> => {
      this.queue.runEnded(run.ending, run.mayStillStore ?? false);
      return this.#outcomes.runEnded(
        run,
        queued.map(({ claim }) => claim.record.id),
      );
    };
    state.isInRun = false;
    state.failure = run.ending === "error" ? (run.cause ?? state.failure ?? "no cause was given") : undefined;
    if (run.mayStillStore || isNextInLine || !this.spec.lagMs) return end();
    const ending = this.#awaitReceipts().then(() => {
      if (this.#runEnding === ending) this.#runEnding = undefined;
      return end();
    });
    this.#runEnding = ending;
    return ending;
  }

  async #awaitReceipts(): Promise<void> {
    const { clock, queue } = this;
    for (const deadline = clock.now() + (this.spec.lagMs ?? 0); ; await clock.sleep(10)) {
      queue.checkReceipts();
      if (queue.inFlightSince() === undefined || clock.now() >= deadline) return;
    }
  }
}
