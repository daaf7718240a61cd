// One session as our code sees it. Its signal ends every watcher, timer and process, and nothing may touch pi after it:
// an old `ctx` throws, and a throw in a timer exits pi.
import { realpathSync } from "node:fs";
import { type ExtensionAPI, type ExtensionContext, getAgentDir } from "@earendil-works/pi-coding-agent";
import type { Clock } from "../../delivery/queue.ts";
import { causeOf, clean } from "../../message/text.ts";
import { loadSettings, type Settings, stateDir } from "../../store/settings.ts";
import { reloadState } from "./reload-state.ts";

/** Bounds the memory of notices in a session that runs for months. */
const REMEMBERED_NOTICES = 1000;

export class Scope implements Clock {
  readonly pi: ExtensionAPI;
  readonly ctx: ExtensionContext;
  readonly sessionId: string;
  readonly project: string;
  readonly stateDir = stateDir(getAgentDir());
  readonly settings: Settings;
  readonly #controller = new AbortController();
  readonly signal = this.#controller.signal;

  constructor(pi: ExtensionAPI, ctx: ExtensionContext) {
    this.pi = pi;
    this.ctx = ctx;
    this.sessionId = ctx.sessionManager.getSessionId();
    this.project = realpathSync(ctx.cwd);
    this.settings = loadSettings(getAgentDir(), (problem) => this.report(problem));
  }

  close(): void {
    this.#controller.abort();
  }

  /** For a tool call, which ends on Esc or with the session. */
  signalWith(callSignal: AbortSignal | undefined): AbortSignal {
    return AbortSignal.any([this.signal, callSignal ?? this.signal]);
  }

  now(): number {
    return Date.now();
  }

  after(ms: number, task: () => void): () => void {
    const guarded = (): void => {
      try {
        if (!this.signal.aborted) task();
      } catch (error) {
        this.report(`Unexpected error: ${causeOf(error)}`);
      }
    };
    if (ms <= 0) {
      const immediate = setImmediate(guarded);
      return () => clearImmediate(immediate);
    }
    const timer = setTimeout(guarded, ms).unref();
    return () => clearTimeout(timer);
  }

  warn(problem: string): void {
    if (!this.signal.aborted) this.ctx.ui.notify(`inbox: ${clean(problem)}`, "warning");
  }

  /** Warns once in the life of the process. */
  report(problem: string): void {
    const { reported } = reloadState();
    if (this.signal.aborted || reported.has(problem)) return;
    if (reported.size >= REMEMBERED_NOTICES) reported.clear();
    reported.add(problem);
    this.warn(problem);
  }
}
