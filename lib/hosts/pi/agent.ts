// pi as the mailbox needs it.
import { bytesInContext } from "../../delivery/budget.ts";
import type { Delivery } from "../../delivery/queue.ts";
import type { Transcript } from "../../delivery/source.ts";
import type { Agent } from "../../mailbox/host.ts";
import { sizeOf } from "../../store/files.ts";
import { reloadState } from "./reload-state.ts";
import type { Scope } from "./scope.ts";

export class PiAgent implements Agent {
  isDialogOpen = false;
  /** Until this time, a prompt of the user's may be on its way to starting a run. */
  promptExpectedUntil = 0;
  readonly #scope: Scope;

  constructor(scope: Scope) {
    this.#scope = scope;
  }

  isBusy(): boolean {
    return !this.#scope.isOver() && !this.#scope.ctx.isIdle();
  }

  obstacle(): string | undefined {
    const scope = this.#scope;
    if (scope.isOver()) return "the session has ended";
    if (this.isBusy()) return "the agent is busy";
    if (scope.ctx.hasPendingMessages() || scope.now() < this.promptExpectedUntil) return "your prompt goes first";
    return this.blockedReason() ?? (this.isDialogOpen ? "a dialog is open" : undefined);
  }

  /** A prompt sent with no usable model is lost. */
  blockedReason(): string | undefined {
    if (this.#scope.isOver()) return undefined;
    const { model, modelRegistry } = this.#scope.ctx;
    return model && modelRegistry.hasConfiguredAuth(model) ? undefined : "no model is usable; try /login or /model";
  }

  untrustedReason(): string | undefined {
    return this.#scope.isOver() || this.#scope.ctx.isProjectTrusted()
      ? undefined
      : "pi does not trust this project; change that with /trust or --approve";
  }

  batchBytes(): number {
    const usage = this.#scope.ctx.getContextUsage();
    // Just after compaction, pi does not know how full the context is.
    return bytesInContext(usage ? usage.contextWindow - (usage.tokens ?? usage.contextWindow / 2) : Infinity);
  }

  transcript(): Transcript | undefined {
    const path = this.#scope.ctx.sessionManager.getSessionFile();
    return path ? { format: "pi", path, offset: sizeOf(path) } : undefined;
  }

  isOpen(sessionId: string): boolean {
    return reloadState().open.has(sessionId);
  }

  wake(claim: () => Delivery | undefined): void {
    const delivery = claim();
    if (delivery) this.#scope.pi.sendUserMessage(delivery.text, { deliverAs: "followUp" });
  }
}
