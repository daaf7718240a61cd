// A scope is the lifetime of one pi session. The scope's signal ends every watcher, timer and process. Nothing may touch pi
// after that, because an old `ctx` throws, and a throw in a timer exits pi.

import { realpathSync } from "node:fs";
import { type ExtensionAPI, type ExtensionContext, getAgentDir } from "@earendil-works/pi-coding-agent";
import { type Clock, clockUntil, SYSTEM_CLOCK, steadyNow } from "../../delivery/clock.ts";
import type { Home } from "../../ledger/home.ts";
import { openHome, reporterOf } from "../../ledger/home.ts";
import { clean } from "../../message/text.ts";
import { AGENTS } from "../agents.ts";
import { type Carried, takeCarried } from "./reload-state.ts";

export class Scope implements Clock {
  readonly pi: ExtensionAPI;
  readonly ctx: ExtensionContext;
  readonly sessionId: string;
  readonly project: string;
  readonly carried: Carried;
  readonly home: Home;
  /** Shows a warning. Each text is shown only once, even across `/reload` and `/new`. */
  readonly report: Home["report"];
  readonly #controller = new AbortController();
  readonly signal = this.#controller.signal;
  readonly now = steadyNow;
  readonly date = Date.now;
  readonly sleep = SYSTEM_CLOCK.sleep;
  readonly after = clockUntil(this.signal, (problem) => this.report(problem)).after;
  readonly #endings: ((isReload: boolean) => unknown)[] = [];

  constructor(pi: ExtensionAPI, ctx: ExtensionContext, reason: string) {
    this.pi = pi;
    this.ctx = ctx;
    this.sessionId = ctx.sessionManager.getSessionId();
    this.project = realpathSync.native(ctx.cwd);
    this.carried = takeCarried(reason, this.sessionId, ctx.sessionManager.getSessionFile());
    this.carried.name = pi.getSessionName() ?? this.carried.name;
    const warnOnce = reporterOf(this.carried, (problem) => this.warn(problem));
    this.report = (problem) => void (this.isOver() || warnOnce(problem));
    this.home = openHome(AGENTS, this.report, getAgentDir());
  }

  onEnd(task: (isReload: boolean) => unknown): void {
    this.#endings.push(task);
  }

  async end(isReload: boolean): Promise<void> {
    this.#controller.abort();
    await Promise.all(this.#endings.splice(0).map((task) => task(isReload)));
  }

  /**
   * Whether the session has ended. A program that embeds pi disposes of a session with no event, so we also check whether
   * `ctx` has begun to throw.
   */
  isOver(): boolean {
    try {
      return this.signal.aborted || !this.ctx.cwd;
    } catch {
      this.end(false).catch(() => {});
      return true;
    }
  }

  /** Returns the signal for a tool call, which ends on Esc or with the session. */
  signalWith(callSignal: AbortSignal | undefined): AbortSignal {
    return AbortSignal.any([this.signal, callSignal ?? this.signal]);
  }

  warn(problem: string): void {
    if (!this.isOver()) this.ctx.ui.notify(`inbox: ${clean(problem)}`, "warning");
  }
}
