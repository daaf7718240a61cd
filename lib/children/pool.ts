// The running children of one parent. The children outlive pi's `/reload`, after which a new pool takes them over.

import { setTimeout as sleep } from "node:timers/promises";
import type { HopCount, QueueHandle } from "../delivery/source.ts";
import { causeOf, clip } from "../message/text.ts";
import { passedOn } from "../post/loop-guard.ts";
import { ifReadable } from "../store/files.ts";
import { isSameProcess, lifeOf, processOf, thisProcess } from "../store/owner.ts";
import { Child } from "./child.ts";
import type { ToParent } from "./link.ts";
import type { Launch } from "./process.ts";
import { SessionError } from "./requests.ts";
import type { Result, Results } from "./results.ts";
import { type Sidecar, type Sidecars, type Spent, sumOf } from "./sidecars.ts";

/** How long we wait for the child of a parent that was killed to notice that, and to exit. */
const ORPHAN_MS = 5000;
const RETRY_MS = 2000;

function interruption(dropped: string[] = []): Result {
  const lines = [
    "This session ended while it worked. read_session_history shows how far it got; send_to_session resumes it.",
    ...(dropped.length > 0 ? ["These prompts are not in its history. Send again any that you still want run:"] : []),
    ...dropped.map((prompt) => `- ${clip(prompt, 200)}`),
  ];
  return { outcome: "was interrupted", text: lines.join("\n") };
}

export class Pool {
  queue: QueueHandle;
  /** Carries a child's message to the person, and resolves to the tool's result. */
  tellUser?: (child: Sidecar, message: ToParent, signal: AbortSignal) => Promise<string>;
  readonly #maxChildren: number;
  readonly results: Results;
  readonly sidecars: Sidecars;
  readonly #launchOf: (child: Sidecar) => Launch;
  readonly #children = new Map<string, Child>();
  #closed = false;

  constructor(results: Results, launchOf: (child: Sidecar) => Launch, maxChildren: number, queue: QueueHandle) {
    this.results = results;
    this.sidecars = results.sidecars;
    this.#launchOf = launchOf;
    this.#maxChildren = maxChildren;
    this.queue = queue;
  }

  get(id: string): Child | undefined {
    return this.#children.get(id);
  }

  working(): Child[] {
    return [...this.#children.values()].filter((child) => child.active);
  }

  takeOver(earlier: Pick<Pool, "get">): void {
    for (const { id } of this.sidecars.all()) {
      const child = earlier.get(id);
      if (child) this.#keep(id, child);
    }
  }

  /** Stores a result for each child whose work was cut off with its parent. */
  reportInterrupted(): void {
    for (const { id, active, runner, results } of this.sidecars.all()) {
      if (!active || this.#children.has(id)) continue;
      const abandoned = !runner || isSameProcess(runner) || lifeOf(runner) !== "alive";
      if (!abandoned) continue;
      const finishedAfterAll = this.results.has(id, results + 1);
      if (finishedAfterAll) this.#record(id, false, { stored: results + 1 });
      else this.#record(id, false, { result: interruption(ifReadable(() => this.results.droppedPrompts(id))) });
    }
  }

  /** Starts the child's process, ending an idle one if the limit has been reached. */
  async start(id: string, signal: AbortSignal): Promise<Child> {
    await this.stop(id);
    while (this.#children.size >= this.#maxChildren) {
      const spare = [...this.#children.values()].find((child) => child.spare);
      if (!spare)
        throw new SessionError(
          `${this.#children.size} children are working, which is the limit (maxChildren).`,
          "Wait for a result.",
        );
      await spare.stop();
    }
    signal.throwIfAborted();
    if (this.#closed) throw new SessionError("This session is ending.");
    return this.#spawn(this.sidecars.get(id));
  }

  /**
   * Gives a child a prompt, and starts its process if need be. If the child waits for an answer, the prompt is that
   * answer.
   */
  async prompt(id: string, prompt: string, signal: AbortSignal, travel: HopCount, isUrgent?: boolean): Promise<void> {
    const running = this.#children.get(id);
    // The parent may have lost a tool, or the project's trust, since an idle child was started.
    const isCurrent =
      running?.active || `${running?.launch?.command}` === `${this.#launchOf(this.sidecars.get(id)).command}`;
    const child = running && isCurrent && !running.stopping ? running : await this.start(id, signal);
    this.sidecars.update(id, { active: true, travel, task: this.results.notePrompt(this.sidecars.get(id), prompt) });
    if (child.question) child.answer(prompt);
    else child.prompt(prompt, isUrgent);
    this.queue.requestCheck();
  }

  /**
   * Ends a child's process, or waits for the end of one that another pi started. Afterwards no process is writing the
   * child's transcript. pi has no lock, and two writers would fork the conversation.
   */
  async stop(id: string): Promise<void> {
    const ours = this.#children.get(id);
    if (ours) return ours.stop();
    const { process } = this.sidecars.get(id);
    const deadline = Date.now() + ORPHAN_MS;
    while (process && lifeOf(process) === "alive") {
      if (Date.now() > deadline) throw new SessionError(`Another pi is running this child, as process ${process.pid}.`);
      await sleep(50);
    }
  }

  /** Stops all the children. The parent is told of any work that this cuts off when the parent is resumed. */
  async close(): Promise<void> {
    this.#closed = true;
    await Promise.all([...this.#children.values()].map((child) => child.stop()));
    this.reportInterrupted();
    // The children's results are now for whichever process resumes this session.
    for (const { id, runner } of this.sidecars.all())
      if (runner && isSameProcess(runner)) this.sidecars.update(id, { runner: undefined });
  }

  #keep(id: string, child: Child): void {
    this.#children.set(id, child);
    void child.process.ended.then(() => this.#children.get(id) === child && this.#children.delete(id));
  }

  #spawn(sidecar: Sidecar): Child {
    const { id } = sidecar;
    const child = new Child(this.#launchOf(sidecar), {
      changed: (active, result, spent) => this.#record(id, active, { result, spent }),
      tellUser: this.tellUser?.bind(undefined, sidecar),
    });
    this.#keep(id, child);
    const { pid } = child.process;
    this.sidecars.update(id, { process: pid ? processOf(pid) : undefined, runner: thisProcess() });
    return child;
  }

  /**
   * Stores a child's result, if there is one, and updates its sidecar. A failure is retried. `news.stored` is the
   * number of a result that is on disk already, and is not yet counted in the sidecar.
   */
  #record(id: string, active: boolean, news: { result?: Result; spent?: Spent; stored?: number }): void {
    const { result, spent } = news;
    try {
      const sidecar = this.sidecars.get(id);
      if (result) news.stored ??= this.results.store(sidecar, result);
      this.sidecars.update(id, {
        active,
        results: Math.max(sidecar.results, news.stored ?? 0),
        spent: sumOf(sidecar.spent, spent),
        travel: result && sidecar.travel ? passedOn(sidecar.travel, result.worked ?? false) : sidecar.travel,
      });
      this.queue.requestCheck();
    } catch (error) {
      if (error instanceof SessionError || this.#closed) return;
      this.queue.report(`Cannot store the state of child ${id} (${causeOf(error)}). It will be retried.`);
      setTimeout(() => this.#record(id, this.get(id)?.active ?? false, news), RETRY_MS).unref();
    }
  }
}
