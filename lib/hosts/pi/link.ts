// How pi's events reach the session, and what the session may ask of pi.

import { VERSION } from "@earendil-works/pi-coding-agent";
import { bytesInContext } from "../../delivery/budget.ts";
import type { Obstacle } from "../../delivery/reason.ts";
import type { Answer, EventOptions, Port, SessionEvent } from "../../session/events.ts";
import type { Session } from "../../session/session.ts";
import { Window } from "../../session/window.ts";
import { thisProcess } from "../../store/owner.ts";
import { isReceipt } from "../../transcripts/pi.ts";
import { reloadState } from "./reload-state.ts";
import type { Scope } from "./scope.ts";
import { pi as piSpec } from "./spec.ts";

export class Link {
  /** Until this time, a prompt of the user's may be on its way to starting a run. */
  promptExpectedUntil = 0;
  readonly #scope: Scope;
  readonly #window: Window;

  constructor(scope: Scope) {
    const { home, carried, project } = scope;
    this.#scope = scope;
    const startedAt = reloadState().startedIn.get(project);
    this.#window = new Window({ spec: piSpec, port: this.#port(), home, owner: thisProcess(), carried, startedAt });
  }

  get session(): Session {
    return this.#window.session;
  }

  /**
   * Opens the session. The session exists as soon as this method has been called, and takes mail once the promise has
   * resolved.
   */
  open(): Promise<Answer> {
    const { sessionId: id, project, carried, ctx } = this.#scope;
    const transcript = ctx.sessionManager.getSessionFile();
    return this.tell({ type: "opened", id, project, transcript, name: carried.name, version: VERSION });
  }

  tell(event: SessionEvent, options?: EventOptions): Promise<Answer> {
    return this.#window.handle(event, options);
  }

  isBusy(): boolean {
    return !this.#scope.isOver() && !this.#scope.ctx.isIdle();
  }

  #obstacle(): Obstacle | undefined {
    const scope = this.#scope;
    if (scope.isOver()) return "ended";
    const { model, modelRegistry } = scope.ctx;
    // A prompt that is sent with no usable model is lost.
    if (!model || !modelRegistry.hasConfiguredAuth(model)) return "no model";
    return scope.ctx.hasPendingMessages() || scope.now() < this.promptExpectedUntil ? "prompt first" : undefined;
  }

  #port(): Port {
    const scope = this.#scope;
    const { pi, ctx } = scope;
    // We keep the session manager, because it stays readable after the session's end, when `ctx` throws.
    const { sessionManager } = ctx;
    return {
      submit: ({ text }) => pi.sendUserMessage(text, { deliverAs: "followUp" }),
      status: (line) => scope.isOver() || ctx.ui.setStatus("inbox", line),
      // An RPC client gets no dialog that it did not ask for.
      confirm: async (title, text) => ctx.mode === "tui" && ctx.ui.confirm(title, text, { signal: scope.signal }),
      isBusy: () => this.isBusy(),
      obstacle: () => this.#obstacle(),
      isUntrusted: () => !scope.isOver() && !ctx.isProjectTrusted(),
      batchBytes: () => {
        const usage = ctx.getContextUsage();
        // Just after compaction, pi does not know how full the context is, so we assume that it is half full.
        return bytesInContext(usage ? usage.contextWindow - (usage.tokens ?? usage.contextWindow / 2) : Infinity);
      },
      hasInMemory: ({ id, at }) =>
        sessionManager.getEntries().some((entry) => Date.parse(entry.timestamp) >= at && isReceipt(entry, id)),
      isOpen: (sessionId) => reloadState().open.has(sessionId),
    };
  }
}
