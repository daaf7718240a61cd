// One conversation of a session, from its opening to its end: its mailbox, its watcher, and what others are told of it.
import { resolve } from "node:path";
import { setImmediate } from "node:timers/promises";
import type { Clock } from "../delivery/clock.ts";
import type { Receiver } from "../delivery/queue.ts";
import type { Obstacle } from "../delivery/reason.ts";
import type { Batch, Owner, Route, Transcript } from "../delivery/source.ts";
import { Holds } from "../inbox/holds.ts";
import type { Inbox } from "../inbox/source.ts";
import { watchInbox } from "../inbox/watch.ts";
import type { Home } from "../ledger/home.ts";
import type { Identity, PeerRecord } from "../ledger/presence.ts";
import type { AgentSpec } from "../ledger/spec.ts";
import { type StateFacts, sessionStateOf } from "../ledger/states.ts";
import { describeReason } from "../ledger/wording.ts";
import { causeOf, clip, oneLine, someOf } from "../message/text.ts";
import { statusLine } from "../reports/overview.ts";
import { statOf } from "../store/door.ts";
import { folderAt } from "../store/files.ts";
import { notifyIfStuck, watchUserMail } from "./attention.ts";
import type { CarriedState } from "./carried.ts";
import type { Port } from "./events.ts";
import { Housekeeping } from "./housekeeping.ts";
import { keepInTouch } from "./in-touch.ts";
import { Mailbox } from "./mailbox.ts";
import { Outcomes } from "./outcomes.ts";

export interface ConversationOptions extends Pick<Receiver, "obstacle" | "wake" | "report"> {
  spec: AgentSpec;
  port: Port;
  home: Home;
  self: Identity;
  writer?: Owner;
  transcript?: string;
  version?: string;
  carried: CarriedState;
  startedAt: number;
  clock?: Clock;
  isBusy(): boolean;
  helper?: Owner;
  facts(): Pick<StateFacts, "isDialogOpen" | "failure"> & { hasGivenUp: boolean };
}

export class Conversation {
  readonly mailbox: Mailbox;
  readonly outcomes: Outcomes;
  /** The agent, with its version. */
  readonly program: string;
  readonly #options: ConversationOptions;
  readonly #housekeeping: Housekeeping;
  readonly #backlogBefore?: number;
  #status?: string;
  #announced?: PeerRecord;
  #renewSoon?: () => void;

  constructor(options: ConversationOptions) {
    const { spec, port, home, carried, obstacle, wake, isBusy, startedAt } = options;
    this.#options = options;
    this.program = [spec.title, options.version].filter(Boolean).join(" ");
    this.#backlogBefore = home.settings.holdBacklog ? startedAt : undefined;
    this.mailbox = new Mailbox({
      ...options,
      isOpen: port.isOpen,
      hasInMemory: port.hasInMemory,
      reader: {
        ...{ spec, obstacle, wake },
        backlogBefore: this.#backlogBefore,
        isUntrusted: port.isUntrusted,
        batchBytes: () => Math.min(spec.batchBytes, port.batchBytes?.() ?? Infinity),
        transcript: () => this.#transcript(),
        listed: (files) => this.#housekeeping.listed(files),
        claimed: (batches, route) => this.#claimed(batches, route),
        stored: (claim) => this.outcomes.stored(claim),
        changed: () => this.#changed(),
      },
    });
    const { self, clock, queue, inbox, outbox, correspondence, report } = this.mailbox;
    const parts = { self, clock, outbox, correspondence, report };
    this.#housekeeping = new Housekeeping({
      ...parts,
      spec,
      spool: inbox.spool,
      journal: home.journal,
      notifier: home.notifier,
      holds: new Holds(home.stateDir, self.project),
      program: this.program,
    });
    this.outcomes = new Outcomes({
      ...parts,
      queue,
      isBusy,
      carried,
      backgroundSeconds: home.settings.backgroundSeconds,
    });
    queue.add(this.outcomes.retry);
  }

  /** Takes mail from now on. */
  async start(): Promise<void> {
    const { inbox, formerInboxes, queue, questions, correspondence, signal } = this.mailbox;
    for (const _ of correspondence.readAhead()) await setImmediate();
    if (signal.aborted) return;
    for (const each of [inbox, ...formerInboxes]) this.#watch(each);
    queue.start();
    this.announce();
    questions.watch();
    this.#renewSoon = keepInTouch(this.mailbox, () => this.#announced ?? this.presence());
    watchUserMail(this.mailbox);
    void this.outcomes.failInherited();
  }

  rename(name: string | undefined): void {
    if (name === this.mailbox.self.name) return;
    this.mailbox.self.name = name;
    this.announce();
    // Held mail may be addressed to the new name.
    this.mailbox.inbox.changed();
  }

  /** Its claims stay, since the agent may yet store them. A reload leaves its questions and its presence too. */
  async close(isReload = false): Promise<void> {
    this.mailbox.stop();
    this.mailbox.home.presence.leases.end();
    if (isReload) return;
    this.mailbox.home.presence.withdraw(this.mailbox.self);
    if (!this.#options.spec.fetches) await this.outcomes.failAll("Its session ended before it answered.");
  }

  /** Returns whether a run's end is awaited. */
  rest(): boolean {
    const { queue, correspondence } = this.mailbox;
    this.#changed();
    this.#housekeeping.giveNotices();
    const hasClaim = queue.inFlightSince() !== undefined;
    return (
      hasClaim ||
      this.#options.isBusy() ||
      !!this.#options.carried.loop.received ||
      correspondence.openQuestions().length > 0
    );
  }

  presence(supposed?: Partial<StateFacts>): PeerRecord {
    const { self, home, queue, guard, correspondence } = this.mailbox;
    const { spec, isBusy, facts, helper } = this.#options;
    const cause = this.#lastingObstacle() ?? queue.pause.reason();
    const blocked = cause && describeReason({ code: cause, detail: this.receiptFault() }, spec);
    const work = someOf(this.outcomes.awaitedWork());
    const isAsking = correspondence.awaited().some(({ project, answer }) => project === home.userDir && !answer);
    const { state, detail, asksUser } = sessionStateOf({
      ...facts(),
      ...supposed,
      asksUser: isAsking,
      cause,
      blocked,
      work,
      isBusy: isBusy(),
    });
    return {
      ...self,
      ...{ state, cause, blocked, helper, asksUser },
      detail: detail && clip(oneLine(detail), 200),
      busy: isBusy(),
      fetches: spec.fetches,
      agentVersion: this.#options.version,
      backlogBefore: this.#backlogBefore,
      travel: guard.next(),
      ifWorked: spec.toolCallsIn && guard.nextIfWorked(),
    };
  }

  /** Brings the presence record up to date. */
  announce(): void {
    const { home, signal, report, queue } = this.mailbox;
    try {
      if (signal.aborted) return;
      this.#announced = home.presence.announce(this.presence());
      notifyIfStuck(home, this.#announced, home.notifier.isSet ? queue.tally().waiting : 0);
      this.#renewSoon?.();
    } catch (error) {
      report(
        `Cannot write to ${home.stateDir} (${causeOf(error)}), so other sessions cannot list this one. Make it writable.`,
      );
    }
  }

  /** Why a delivery could get no receipt, if so. */
  receiptFault(): string | undefined {
    const { transcript, port } = this.#options;
    return transcript || port.hasInMemory ? this.mailbox.queue.receiptFault() : "the conversation is not saved";
  }

  /** What keeps mail away although the agent is idle. */
  #lastingObstacle(): Obstacle | undefined {
    const { self, spec, facts, port } = this.#options;
    if (!folderAt(self.project)) return "folder gone";
    if (port.isUntrusted?.()) return "untrusted project";
    const obstacle = port.obstacle?.();
    if (obstacle === "no model" || obstacle === "fetches") return obstacle;
    if (this.receiptFault()) return "no receipts";
    if (spec.wakes === "never") return "never woken";
    return facts().hasGivenUp ? "cannot wake" : undefined;
  }

  #watch(inbox: Inbox): void {
    const { clock, signal, report, home } = this.mailbox;
    const { dir } = inbox.spool;
    const { sweepSeconds } = home.settings;
    // A project with no inbox hears nothing of ours, so the warning waits for one.
    const watchFailed = (cause: string): void => {
      if (statOf(dir)) report(`Cannot watch ${dir} (${cause}). Mail still arrives, within ${sweepSeconds} s.`);
      else clock.after(sweepSeconds * 1000, () => watchFailed(cause));
    };
    void watchInbox(dir, signal, {
      changed: () => inbox.changed(),
      patienceMs: () => inbox.patienceMs(),
      failed: (cause) => clock.after(0, () => watchFailed(cause)),
    });
  }

  #transcript(): Transcript | undefined {
    const { spec, home, transcript: path } = this.#options;
    const place = path && spec.receipts?.placeIn(resolve(path));
    if (!place) return undefined;
    home.transcripts.note(place.path);
    return { format: spec.agent, ...place };
  }

  #claimed(batches: Batch[], route: Route): void {
    const [farthest] = batches.flatMap(({ travel }) => travel ?? []).sort((a, b) => b.hops - a.hops);
    const [first] = batches;
    if (farthest) this.mailbox.guard.received(farthest, route !== "entry", first?.claim.record.transcript);
    if (first && route !== "entry") this.outcomes.startsRun(first.claim.record.id);
  }

  #changed(): void {
    this.#housekeeping.claimsHeld(this.mailbox.queue.judged());
    const { facts, transcript, port, report } = this.#options;
    if (facts().hasGivenUp) report(`${this.program} has not answered three rings, so mail goes with your prompts.`);
    if (!transcript && !port.hasInMemory)
      report(`${this.program} does not save this conversation, so it takes no mail.`);
    this.announce();
    const line = statusLine(this.mailbox);
    if (line !== this.#status) port.status?.(line);
    this.#status = line;
  }
}
