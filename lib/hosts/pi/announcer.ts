// Keeps this session's presence record up to date.
import type { Pause } from "../../delivery/pause.ts";
import { type Peer, Presence } from "../../mailbox/presence.ts";
import { causeOf } from "../../message/text.ts";
import type { PiHost } from "./host.ts";
import type { Scope } from "./scope.ts";

/** At the start of a run, so that the write does not delay its first request. */
const BUSY_AFTER_MS = 100;

export class Announcer {
  readonly presence: Presence;
  readonly #scope: Scope;
  readonly #host: PiHost;
  readonly #pause: Pause;
  /** Kept here, because pi searches the whole session for it. */
  #name?: string;
  #announced = "";

  constructor(scope: Scope, host: PiHost, pause: Pause) {
    this.presence = new Presence(scope.stateDir);
    this.#scope = scope;
    this.#host = host;
    this.#pause = pause;
    this.#name = scope.pi.getSessionName();
    scope.pi.on("session_info_changed", ({ name }) => {
      this.#name = name;
      this.refresh();
    });
    scope.pi.on("agent_start", () => void scope.after(BUSY_AFTER_MS, () => this.refresh()));
    this.refresh();
  }

  self(): Peer {
    const { ctx, sessionId: id, project } = this.#scope;
    const blocked =
      (ctx.isProjectTrusted() ? undefined : "pi does not trust the project") ??
      (this.#host.hasModel() ? undefined : "no model is usable") ??
      this.#pause.reason();
    return { id, name: this.#name, project, busy: !ctx.isIdle(), blocked };
  }

  others(): Peer[] {
    return this.presence.list().filter((peer) => peer.id !== this.#scope.sessionId);
  }

  refresh(): void {
    const self = this.self();
    const state = JSON.stringify(self);
    if (state === this.#announced) return;
    this.#announced = state;
    try {
      this.presence.announce(self);
    } catch (error) {
      const { stateDir } = this.#scope;
      this.#scope.report(`Cannot write to ${stateDir} (${causeOf(error)}), so other sessions cannot list this one.`);
    }
  }
}
