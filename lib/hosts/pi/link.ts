// How pi's events reach the session. Its code loads a moment after pi is up, and until then there is no mail to look after.
import { VERSION } from "@earendil-works/pi-coding-agent";
import { bytesInContext } from "../../delivery/budget.ts";
import { Pause } from "../../delivery/pause.ts";
import type { Obstacle } from "../../delivery/reason.ts";
import type { Answer, Port, SessionEvent } from "../../session/events.ts";
import type { Session } from "../../session/session.ts";
import { thisProcess } from "../../store/owner.ts";
import { isReceipt } from "../../transcripts/pi.ts";
import { lazy } from "./lazy.ts";
import { reloadState } from "./reload-state.ts";
import type { Scope } from "./scope.ts";

export class Link {
  /** The same state as the session's, so that Esc counts before that has loaded. */
  readonly pause: Pause;
  readonly open = lazy(() => this.#open());
  session?: Session;
  /** Until this time, a prompt of the user's may be on its way to starting a run. */
  promptExpectedUntil = 0;
  #isDialogOpen = false;
  readonly #scope: Scope;

  constructor(scope: Scope) {
    this.#scope = scope;
    this.pause = new Pause(scope.carried.pause, scope.now);
  }

  async tell(event: SessionEvent, signal?: AbortSignal): Promise<Answer> {
    if (event.type === "dialog") this.#isDialogOpen = event.isOpen;
    return (await this.session?.handle(event, { signal })) ?? {};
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
    // The manager stays readable after the session's end, which `ctx` does not.
    const { sessionManager } = ctx;
    return {
      submit: ({ text }) => pi.sendUserMessage(text, { deliverAs: "followUp" }),
      notice: (text) => scope.warn(text),
      status: (line) => scope.isOver() || ctx.ui.setStatus("inbox", line),
      isBusy: () => this.isBusy(),
      obstacle: () => this.#obstacle(),
      isUntrusted: () => !scope.isOver() && !ctx.isProjectTrusted(),
      batchBytes: () => {
        const usage = ctx.getContextUsage();
        // Just after compaction, pi does not know how full the context is.
        return bytesInContext(usage ? usage.contextWindow - (usage.tokens ?? usage.contextWindow / 2) : Infinity);
      },
      hasInMemory: ({ id, at }) =>
        sessionManager.getEntries().some((entry) => Date.parse(entry.timestamp) >= at && isReceipt(entry, id)),
      isOpen: (sessionId) => reloadState().open.has(sessionId),
    };
  }

  async #open(): Promise<Session> {
    const scope = this.#scope;
    const { sessionId: id, project, carried } = scope;
    const { newSession } = await import("./open.ts");
    const session = newSession(scope, {
      port: this.#port(),
      owner: thisProcess(),
      carried,
      startedAt: reloadState().startedIn.get(project),
    });
    const transcript = scope.ctx.sessionManager.getSessionFile();
    const opened = session.handle({ type: "opened", id, project, transcript, name: carried.name, version: VERSION });
    this.session = session;
    await opened.catch((error) => {
      this.session = undefined;
      throw error;
    });
    if (this.#isDialogOpen) await this.tell({ type: "dialog", isOpen: true });
    return session;
  }
}
