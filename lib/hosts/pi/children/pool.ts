// One parent's running children. It outlives `/reload`, and reaches the current session only through `queue`.
import { setTimeout as sleep } from "node:timers/promises";
import type { QueueHandle } from "../../../delivery/source.ts";
import { causeOf } from "../../../message/text.ts";
import { SessionError } from "../../../sources/children/requests.ts";
import { hasResult, type Result, storeResult } from "../../../sources/children/results.ts";
import type { Sidecar, Sidecars } from "../../../sources/children/sidecars.ts";
import { folderAt } from "../../../store/files.ts";
import { isSameProcess, lifeOf, ownerOf, thisProcess } from "../../../store/owner.ts";
import { Child } from "./child.ts";

/** A killed parent's child needs a moment to notice. */
const ORPHAN_MS = 5000;
const RETRY_MS = 2000;

const INTERRUPTED: Result = {
  outcome: "was interrupted",
  text: "This session ended while it worked. read_session_history shows how far it got; send_to_session resumes it.",
};

export function childFolder(path: string): string {
  const folder = folderAt(path);
  if (!folder) throw new SessionError(`There is no folder ${path}.`);
  return folder;
}

export class Pool {
  queue: QueueHandle;
  maxChildren: number;
  readonly sidecars: Sidecars;
  readonly #piCommand: string[];
  readonly #children = new Map<string, Child>();
  #closed = false;

  constructor(sidecars: Sidecars, piCommand: string[], maxChildren: number, queue: QueueHandle) {
    this.sidecars = sidecars;
    this.#piCommand = piCommand;
    this.maxChildren = maxChildren;
    this.queue = queue;
  }

  get size(): number {
    return this.#children.size;
  }

  get(id: string): Child | undefined {
    return this.#children.get(id);
  }

  anyActive(): boolean {
    return [...this.#children.values()].some((child) => child.active);
  }

  /** Stores a result for each child whose work was cut off with its parent. */
  reportInterrupted(): void {
    for (const { id, active, runner, results } of this.sidecars.all()) {
      if (!active || this.#children.has(id)) continue;
      const abandoned = !runner || isSameProcess(runner) || lifeOf(runner) !== "alive";
      if (!abandoned) continue;
      const finishedAfterAll = hasResult(this.sidecars, id, results + 1);
      this.#record(id, false, finishedAfterAll ? undefined : INTERRUPTED, finishedAfterAll ? results + 1 : undefined);
    }
  }

  /** Starts the child's process, ending an idle one if the limit has been reached. */
  async start(id: string, signal: AbortSignal): Promise<Child> {
    await this.stop(id);
    while (this.#children.size >= this.maxChildren) {
      const spare = [...this.#children.values()].find((child) => child.spare);
      if (!spare)
        throw new SessionError(
          `${this.size} children are working, which is the limit (maxChildren).`,
          "Wait for a result.",
        );
      await spare.stop();
    }
    signal.throwIfAborted();
    if (this.#closed) throw new SessionError("This session is ending.");
    return this.#spawn(this.sidecars.get(id));
  }

  async prompt(id: string, prompt: string, signal: AbortSignal): Promise<void> {
    const running = this.#children.get(id);
    const child = running && !running.stopping ? running : await this.start(id, signal);
    this.sidecars.update(id, { active: true });
    child.prompt(prompt);
  }

  /** When this resolves, no process is writing the child's history. pi has no lock, and two writers would fork it. */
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

  /** Work that this cuts off is reported when the parent is resumed. */
  async close(): Promise<void> {
    this.#closed = true;
    await Promise.all([...this.#children.values()].map((child) => child.stop()));
    this.reportInterrupted();
  }

  #spawn({ id, label, cwd, model, thinking, distrusted }: Sidecar): Child {
    const args = [
      "--mode",
      "rpc",
      "--session-dir",
      this.sidecars.dirOf(id),
      "--session-id",
      id,
      "--name",
      label,
      "--model",
      model,
    ];
    if (thinking) args.push("--thinking", thinking);
    if (distrusted) args.push("--no-approve");
    const child = new Child(
      { command: [...this.#piCommand, ...args], cwd: childFolder(cwd) },
      { changed: (active, result) => this.#record(id, active, result), gone: () => this.#children.delete(id) },
    );
    this.#children.set(id, child);
    const { pid } = child.process;
    this.sidecars.update(id, { process: pid ? ownerOf(pid) : undefined, runner: thisProcess() });
    return child;
  }

  /** `stored` is the number of a result that is on disk and not yet counted in the sidecar. */
  #record(id: string, active: boolean, result?: Result, stored?: number): void {
    let results = stored;
    try {
      const sidecar = this.sidecars.get(id);
      if (result) results ??= storeResult(this.sidecars, sidecar, result);
      this.sidecars.update(id, { active, results: Math.max(sidecar.results, results ?? 0) });
      this.queue.requestCheck();
    } catch (error) {
      if (error instanceof SessionError || this.#closed) return;
      this.queue.report(`Cannot store the state of child ${id} (${causeOf(error)}). It will be retried.`);
      setTimeout(() => this.#record(id, this.get(id)?.active ?? false, result, results), RETRY_MS).unref();
    }
  }
}
