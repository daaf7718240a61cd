// pi as the delivery queue needs it.
import type { Route } from "../../delivery/flights.ts";
import type { Host } from "../../delivery/queue.ts";
import type { ClaimRecord } from "../../delivery/source.ts";
import { recordHops } from "../../mailbox/hops.ts";
import { newClaimRecord } from "../../store/claims.ts";
import { isThisProcess, lifeOf } from "../../store/owner.ts";
import { fileReceipt, isReceipt, sizeOf } from "../../transcripts/receipt.ts";
import { reloadState } from "./reload-state.ts";
import type { Scope } from "./scope.ts";

export class PiHost implements Host {
  dialogOpen = false;
  /** Until this time, a prompt of the user's may be on its way to starting a run. */
  promptExpectedUntil = 0;
  changed: () => void = () => {};
  readonly #scope: Scope;

  constructor(scope: Scope) {
    this.#scope = scope;
  }

  /** A prompt sent with no usable model is lost. */
  hasModel(): boolean {
    const { model, modelRegistry } = this.#scope.ctx;
    return model !== undefined && modelRegistry.hasConfiguredAuth(model);
  }

  obstacle(): string | undefined {
    if (!this.#scope.ctx.isIdle()) return "the agent is busy";
    if (this.hasQueuedInput() || Date.now() < this.promptExpectedUntil) return "your prompt goes first";
    if (!this.hasModel()) return "no model is usable; try /login or /model";
    return this.dialogOpen ? "a dialog is open" : undefined;
  }

  hasQueuedInput(): boolean {
    return this.#scope.ctx.hasPendingMessages();
  }

  freeTokens(): number {
    const usage = this.#scope.ctx.getContextUsage();
    if (!usage) return Infinity;
    // Just after compaction, pi does not know how full the context is.
    return usage.contextWindow - (usage.tokens ?? usage.contextWindow / 2);
  }

  newRecord(): ClaimRecord {
    const sessionFile = this.#scope.ctx.sessionManager.getSessionFile();
    const offset = sessionFile ? sizeOf(sessionFile) : undefined;
    return { ...newClaimRecord(), sessionId: this.#scope.sessionId, sessionFile, offset };
  }

  send(text: string): void {
    this.#scope.pi.sendUserMessage(text, { deliverAs: "followUp" });
  }

  countHops(hops: number, route: Route): void {
    // An answer does not count: many questions in a row are work, not a loop.
    if (route !== "result") recordHops(hops, route === "prompt" ? "starts run" : "joins run");
  }

  report(problem: string): void {
    this.#scope.report(problem);
  }

  standing({ owner, sessionId = "" }: ClaimRecord): "ours" | "alive" | "gone" | "unknown" {
    if (!isThisProcess(owner)) return lifeOf(owner);
    if (sessionId === this.#scope.sessionId) return "ours";
    return reloadState().open.has(sessionId) ? "alive" : "gone";
  }

  receipt(record: ClaimRecord): () => boolean {
    if (record.sessionFile || this.standing(record) !== "ours") return fileReceipt(record);
    // Under --no-session. The manager stays readable after the session's end, which `ctx` does not.
    const { sessionManager } = this.#scope.ctx;
    return () => {
      const recent = sessionManager.getEntries().filter((entry) => Date.parse(entry.timestamp) >= record.at);
      return recent.some((entry) => isReceipt(entry, record.id));
    };
  }
}
