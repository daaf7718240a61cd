// The story of a session: what each of its agent's events does, and every rule about which mail goes when.
//
// | Moment                  | Mail that goes                                                             |
// | ----------------------- | -------------------------------------------------------------------------- |
// | The agent is idle       | Everything, unless it is all low. `alone` mail gets a run to itself.       |
// | With somebody's prompt  | Low mail. If the agent cannot be woken, everything but `alone` mail.       |
// | After a tool            | Urgent mail                                                                |
// | When it asks for mail   | Everything                                                                 |
// | As a run ends           | For an agent that cannot be woken, what would have woken it                |
import { type Clock, SYSTEM_CLOCK } from "../delivery/clock.ts";
import type { Delivery } from "../delivery/queue.ts";
import type { Obstacle } from "../delivery/reason.ts";
import type { Owner, Source } from "../delivery/source.ts";
import type { Home } from "../ledger/home.ts";
import type { PeerRecord } from "../ledger/presence.ts";
import type { AgentSpec } from "../ledger/spec.ts";
import { causeOf, clip, oneLine } from "../message/text.ts";
import { isTalk } from "../post/loop-guard.ts";
import { folderAt } from "../store/files.ts";
import { type CarriedState, freshState, isNews } from "./carried.ts";
import { Conversation } from "./conversation.ts";
import type { Answer, EventOptions, Port, RunEnd, SessionEvent } from "./events.ts";
import type { Mailbox } from "./mailbox.ts";
import { ScriptMailbox } from "./script.ts";
import { callTool } from "./tool.ts";
import { TOOL } from "./tool-schema.ts";
import { Waking } from "./waking.ts";

export interface SessionOptions {
  spec: AgentSpec;
  port: Port;
  home: Home;
  /** The process whose end is the session's end. */
  owner: Owner;
  /** The process that writes the transcript, and so owns the claims, if that is another. */
  writer?: Owner;
  /** The process that holds the session, if the agent outlives it. */
  helper?: Owner;
  carried?: CarriedState;
  /** When the agent started, for `holdBacklog`. */
  startedAt?: number;
  clock?: Clock;
}

type Wanted = "all" | "along" | "urgent" | "low";
type Opened = Extract<SessionEvent, { type: "opened" }>;

/** At the start of a run, so that writing our presence does not delay its first request. */
const BUSY_AFTER_MS = 100;
/** Each costs a watcher. */
const FORMER_FOLDERS = 5;
/** Long enough for a file that was written just before a prompt to settle. */
const SETTLE_MS = 15;

export class Session {
  readonly #options: SessionOptions;
  readonly #spec: AgentSpec;
  readonly #port: Port;
  readonly #carried: CarriedState;
  readonly #clock: Clock;
  readonly #startedAt: number;
  readonly #waking: Waking;
  #conversation?: Conversation;
  #isInRun = false;
  #isDialogOpen = false;
  #failure?: string;
  #opened?: Opened;
  /** Settles once the end of the last run has been dealt with. */
  #runEnding?: Promise<void>;

  constructor(options: SessionOptions) {
    this.#options = options;
    this.#spec = options.spec;
    this.#port = options.port;
    this.#carried = options.carried ?? freshState();
    this.#clock = options.clock ?? SYSTEM_CLOCK;
    this.#waking = new Waking(this.#clock);
    this.#startedAt = options.startedAt ?? Date.now();
  }

  /** For screens and child sessions. */
  get mailbox(): Mailbox {
    return this.#current.mailbox;
  }

  get #current(): Conversation {
    if (!this.#conversation) throw new Error("No conversation is open.");
    return this.#conversation;
  }

  /** An event takes effect before this returns, and only its answer may have to wait. */
  async handle(event: SessionEvent, options: EventOptions = {}): Promise<Answer> {
    if (event.type === "opened") return this.#open(event);
    const conversation = this.#current;
    const { queue, guard } = conversation.mailbox;
    switch (event.type) {
      case "renamed":
        conversation.rename(event.name);
        return {};
      case "typed":
        if (this.#runEnding) await this.#runEnding;
        queue.pause.userPrompted();
        guard.reset();
        this.#waking.userPrompted();
        conversation.outcomes.userPrompted();
        // No check is requested, so that the prompt goes before the mail that was paused.
        return {};
      case "prompt":
        if (queue.sawPrompt(event.text ?? "")) return { isMail: true };
        return this.#take(this.#spec.wakes === "never" || this.#waking.isFailing ? "along" : "low", options);
      case "woken":
        this.#waking.woke();
        return this.#take("all", options);
      case "fetch": {
        this.#waking.woke();
        const answer = await this.#take("all", options);
        return answer.delivery || !event.withLow ? answer : this.#take("low", options);
      }
      case "entered":
        if (queue.sawPrompt(event.text)) this.#waking.woke();
        return { text: queue.restamp(event.text) };
      case "run started":
        this.#isInRun = true;
        conversation.mailbox.clock.after(BUSY_AFTER_MS, () => conversation.announce());
        return {};
      case "model spoke":
        // The prompt is stored by now, and its commit no longer delays the request.
        queue.checkReceipts();
        return {};
      case "tool started":
        this.#noteActedOn(conversation);
        if (!isTalk(event.name, event.input)) guard.worked();
        // A command that the tool starts reads its hop count there. Our own tool needs none, and is not kept waiting.
        if (event.name !== TOOL.name) conversation.announce();
        return { hops: guard.next().hops };
      case "tool running":
      case "tool ended":
        return this.#take("urgent", options);
      case "run ended":
        await this.#endRun(conversation, event);
        return this.#spec.wakes === "never" && event.canContinue ? this.#take("all", options) : {};
      case "request ended":
        if (this.#failure === event.error) return {};
        this.#failure = event.error;
        conversation.announce();
        return {};
      case "background":
        conversation.outcomes.backgroundIs(event.tasks);
        break;
      case "stopped":
        queue.pause.runEnded("aborted");
        break;
      case "refused":
        queue.dropped(event.delivery);
        if (event.reason === undefined) break;
        queue.pause.runEnded("interrupted");
        this.#waking.failed();
        this.report(
          `${this.#spec.title} did not take mail (${clip(oneLine(event.reason), 200)}). It waits, and comes again.`,
        );
        break;
      case "dialog":
        if (this.#isDialogOpen === event.isOpen) return {};
        this.#isDialogOpen = event.isOpen;
        break;
      case "changed":
        break;
      case "call":
        // What the agent is answering may have been stored only a moment ago.
        await this.#runEnding;
        await this.#awaitReceipts(conversation);
        if (event.isSubagent && (event.input as { action?: unknown } | null)?.action === "ask")
          return this.#askForSubagent(event, options);
        return callTool(conversation.mailbox, () => this.presence(), event, options);
      case "closed":
        await conversation.close(event.isReload);
        break;
      case "disposed":
        queue.dropped();
        break;
    }
    queue.requestCheck();
    return {};
  }

  /** Its mail goes by the same rules as the inbox's. */
  addSource(source: Source): void {
    this.mailbox.queue.add(source);
  }

  /** When the batch was sent that is on its way into the conversation, if there is one. */
  sendingSince(): number | undefined {
    return this.mailbox.queue.inFlightSince();
  }

  /** As the other sessions see it, or would if these facts held. A screen of ours is itself a dialog. */
  presence(supposed?: { isDialogOpen: boolean }): PeerRecord {
    return this.#current.presence(supposed);
  }

  /** For a host that ends after each event: does what timers would have, and says whether the next event matters. */
  rest(): boolean {
    return this.#current.rest();
  }

  /** Tells the user, once. */
  report(problem: string): void {
    if (isNews(this.#carried, problem)) this.#port.notice(problem);
  }

  async #open(opened: Opened): Promise<Answer> {
    const { id, project, transcript, version } = opened;
    const { agent, wakes, lagMs = 0 } = this.#spec;
    const [old, before] = [this.#conversation, this.#opened];
    if (before?.id === id && before.project === project && before.transcript === transcript) return {};
    const folder = folderAt(project);
    if (!folder) throw new Error(`There is no folder ${project}.`);
    // A conversation that has moved goes on as after a reload: its claims, questions and presence are on disk.
    const hasMoved = before?.id === id;
    const name = opened.name ?? (hasMoved ? old?.mailbox.self.name : undefined);
    void old?.close(hasMoved).then(() => hasMoved || this.#clock.after(lagMs, () => old.mailbox.queue.dropped()));
    if (old && !hasMoved) {
      Object.assign(this.#carried, { loop: {}, starters: [], background: [], folders: [] });
      this.#isInRun = false;
    }
    const formerProjects = this.#carried.folders.filter((former) => former !== folder).slice(-FORMER_FOLDERS);
    this.#carried.folders = [...formerProjects, folder];
    this.#opened = opened;
    this.#conversation = new Conversation({
      ...this.#options,
      self: { agent, id, name, project: folder, formerProjects, owner: this.#options.owner },
      transcript,
      version,
      carried: this.#carried,
      startedAt: this.#startedAt,
      report: (problem) => this.report(problem),
      isBusy: () => this.#isBusy(),
      facts: () => ({ isDialogOpen: this.#isDialogOpen, failure: this.#failure, hasGivenUp: this.#waking.hasGivenUp }),
      obstacle: () => this.#obstacle(),
      wake: (claim) => this.#wake(claim),
    });
    if (wakes !== "never") await this.#conversation.start();
    if (wakes === "never" || hasMoved) await this.mailbox.queue.sweep();
    return {};
  }

  #isBusy(): boolean {
    return this.#port.isBusy?.() ?? this.#isInRun;
  }

  /** Why the agent cannot be woken now, if so. */
  #obstacle(): Obstacle | undefined {
    if (this.#isBusy() || this.#runEnding) return "busy";
    if (this.#conversation?.receiptFault()) return "no receipts";
    if (this.#waking.isRinging) return "waking";
    if (this.#waking.hasGivenUp) return "cannot wake";
    return this.#port.obstacle?.() ?? (this.#isDialogOpen ? "dialog" : undefined);
  }

  /** There is no `await` between a claim and its hand-over, so the agent cannot turn busy in between. */
  #wake(claim: () => Delivery | undefined): void {
    if (this.#spec.wakes === "submit") {
      const delivery = claim();
      if (delivery) this.#port.submit?.(delivery);
      return;
    }
    this.#waking.rang();
    this.#port.ring?.().catch((error) => {
      this.#waking.failed();
      this.report(
        `Cannot wake ${this.#current.program} (${causeOf(error)}). Until it can be, mail goes with your prompts.`,
      );
    });
  }

  async #take(wanted: Wanted, { signal }: EventOptions): Promise<Answer> {
    if (this.#runEnding) await this.#runEnding;
    const { queue } = this.mailbox;
    if (this.#current.receiptFault()) return {};
    if (this.#spec.wakes === "never") await this.#sleep(SETTLE_MS);
    const isStillOpen = (): boolean => !signal?.aborted && !(wanted === "urgent" && this.#isDialogOpen);
    const delivery = await queue.take(wanted, isStillOpen);
    // An agent that only has hooks does not say that the run goes on.
    if (delivery && wanted === "all") this.#isInRun = true;
    return { text: delivery?.text, delivery: delivery?.id };
  }

  /**
   * What a sub-agent is given is not in the conversation's transcript, and it gets no mail later. So it asks as a script
   * does, and its answer is committed as it is handed over.
   */
  async #askForSubagent(call: Extract<SessionEvent, { type: "call" }>, options: EventOptions): Promise<Answer> {
    const { home, self, report, signal } = this.mailbox;
    const session = this.presence();
    const script = new ScriptMailbox({
      home,
      report,
      session,
      cwd: self.project,
      project: self.project,
      isSubagent: true,
    });
    const stopped = AbortSignal.any([signal, options.signal ?? signal]);
    const { delivery, ...answer } = await callTool(script, () => undefined, call, { ...options, signal: stopped });
    if (delivery && !stopped.aborted) script.keep(delivery);
    script.close();
    return answer;
  }

  /** If the agent dies in the middle of this run, its mail must not run again for want of a receipt. */
  #noteActedOn({ mailbox: { queue, clock } }: Conversation): void {
    const id = queue.unconfirmedStarter();
    if (id) clock.after(this.#spec.lagMs ?? 0, () => queue.actedOn(id));
  }

  #endRun(conversation: Conversation, run: RunEnd): Promise<void> {
    const end = (): Promise<void> => {
      conversation.mailbox.queue.runEnded(run.ending, run.mayStillStore ?? false);
      return conversation.outcomes.runEnded(run);
    };
    this.#isInRun = false;
    this.#failure = run.ending === "error" ? (run.cause ?? this.#failure ?? "no cause was given") : undefined;
    if (run.mayStillStore || !this.#spec.lagMs) return end();
    const ending = this.#awaitReceipts(conversation).then(() => {
      if (this.#runEnding === ending) this.#runEnding = undefined;
      return end();
    });
    this.#runEnding = ending;
    return ending;
  }

  /** Gives the transcript time to show what the conversation already holds. */
  async #awaitReceipts({ mailbox: { queue } }: Conversation): Promise<void> {
    for (const deadline = this.#clock.now() + (this.#spec.lagMs ?? 0); ; await this.#sleep(10)) {
      queue.checkReceipts();
      if (queue.inFlightSince() === undefined || this.#clock.now() >= deadline) return;
    }
  }

  #sleep(ms: number): Promise<void> {
    return new Promise((resolve) => this.#clock.after(ms, resolve));
  }
}
