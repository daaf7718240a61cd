// A session's inbox and presence: the two things that other sessions and scripts can see of it.
import type { DeliveryQueue } from "../delivery/queue.ts";
import { Inbox } from "../inbox/source.ts";
import { watchInbox } from "../inbox/watch.ts";
import { type Peer, Presence } from "../peers/presence.ts";
import { addressingFor } from "../peers/recipient.ts";
import { statOf } from "../store/files.ts";
import { causeOf } from "../text.ts";
import { carry } from "./carry.ts";
import type { PiHost } from "./host.ts";
import type { Scope } from "./scope.ts";

/** Loading chokidar would hold up pi's start. The queue looks at once, and again when the watcher is ready. */
const WATCH_AFTER_MS = 50;

export class Mailbox {
  readonly scope: Scope;
  readonly queue: DeliveryQueue;
  readonly inbox: Inbox;
  readonly presence: Presence;
  readonly #host: PiHost;
  #name?: string;
  #announced = "";
  #watchFailure?: string;

  constructor(scope: Scope, host: PiHost, queue: DeliveryQueue) {
    const { pi, ctx, project, settings } = scope;
    const { startedIn, released } = carry();
    if (!startedIn.has(project)) startedIn.set(project, Date.now());
    this.scope = scope;
    this.queue = queue;
    this.#host = host;
    this.#name = pi.getSessionName();
    this.presence = new Presence(scope.stateDir);
    this.inbox = new Inbox(
      project,
      {
        released,
        trusted: () => ctx.isProjectTrusted(),
        backlogBefore: settings.holdBacklog ? startedIn.get(project) : undefined,
        addressing: () => addressingFor(this.self(), () => this.presence.list(), settings.maxHops),
        howToAnswer: (id) => `(To answer, call the inbox tool with action "reply" and id ${JSON.stringify(id)}.)`,
      },
      queue,
    );

    pi.on("session_info_changed", ({ name }) => {
      this.#name = name;
      this.inbox.changed();
    });
    // A little later, so that the write does not delay the request.
    pi.on("agent_start", () => void scope.after(100, () => this.refresh()));
    scope.after(WATCH_AFTER_MS, () => this.#watch());
    this.refresh();
  }

  self(): Peer {
    const { ctx, sessionId: id, project } = this.scope;
    const blocked =
      (ctx.isProjectTrusted() ? undefined : "pi does not trust the project") ??
      (this.#host.hasModel() ? undefined : "no model is usable") ??
      this.queue.pause.reason();
    return { id, name: this.#name, project, busy: !ctx.isIdle(), blocked };
  }

  /** Brings the presence record up to date, and tells of a failed watcher once there is an inbox to watch. */
  refresh(): void {
    const { scope } = this;
    if (this.#watchFailure && statOf(this.inbox.spool.dir)) {
      const sweep = `Mail still arrives, within ${scope.settings.sweepSeconds} s.`;
      scope.report(`Cannot watch ${this.inbox.spool.dir} (${this.#watchFailure}). ${sweep}`);
    }
    const self = this.self();
    if (JSON.stringify(self) === this.#announced) return;
    this.#announced = JSON.stringify(self);
    try {
      this.presence.announce(self);
    } catch (error) {
      scope.report(`Cannot write to ${scope.stateDir} (${causeOf(error)}), so other sessions cannot list this one.`);
    }
  }

  #watch(): void {
    void watchInbox(this.inbox.spool.dir, this.scope.signal, {
      changed: () => this.inbox.changed(),
      failed: (cause) => {
        this.#watchFailure ??= cause;
        this.queue.ring();
      },
    });
  }
}
