// Watches an inbox, and tells a listener when something may have arrived. The session's regular sweep finds whatever
// the watcher misses.
import { basename, dirname, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import type { FSWatcher } from "chokidar";
import { isPostedWhole } from "../message/id.ts";
import { causeOf, codeOf } from "../message/text.ts";
import { statOf } from "../store/door.ts";
import { ifReadable } from "../store/files.ts";
import { isDirectlyIn } from "../store/platform/files.ts";
import { isMessageName } from "./folder.ts";
import { screenProgress } from "./screen.ts";

export interface WatchListener {
  /** `readyInMs` says how long it will be before the file that has changed could be delivered. */
  changed(readyInMs?: number): void;
  failed(cause: string): void;
}

/**
 * Node handles file events for as long as they keep coming, so a fast writer could freeze the agent. After more events than a
 * claim causes, we stop watching for a moment and list instead.
 */
const FLOOD_EVENTS = 150;
const FLOOD_REST_MS = 250;
/** On macOS, a watcher misses what happens in its first moments, even after it says that it is ready. So we look again then. */
const STARTING_MS = 500;

/**
 * chokidar can go deaf for good in a folder that is replaced quickly. So a second watcher, on the project, has the
 * inbox watched afresh whenever it is created, removed or moved.
 */
export async function watchInbox(dir: string, signal: AbortSignal, listener: WatchListener): Promise<void> {
  const fail = (error: unknown): void => listener.failed(causeOf(error));
  // chokidar is imported here, because a failed static import would stop the agent from starting.
  const chokidar = await import("chokidar").catch((error) => {
    if (!codeOf(error)?.endsWith("MODULE_NOT_FOUND")) return fail(error);
    listener.failed('chokidar is not installed; run "npm ci" in the extension\'s folder');
  });
  if (!chokidar || signal.aborted) return;

  // chokidar is told to ignore the folder's entries, since its record of them would cost a stat and memory for each.
  // Raw events come regardless.
  const watch = (folder: string): FSWatcher => {
    // CHOKIDAR_USEPOLLING would override our options, and a polling watcher sees nothing of the entries that it ignores.
    const { CHOKIDAR_USEPOLLING } = process.env;
    delete process.env.CHOKIDAR_USEPOLLING;
    try {
      const ignored = (path: string): boolean => isDirectlyIn(folder, path);
      return chokidar.watch(folder, { ignored, depth: 0, atomic: false, persistent: false }).on("error", fail);
    } finally {
      if (CHOKIDAR_USEPOLLING !== undefined) Object.assign(process.env, { CHOKIDAR_USEPOLLING });
    }
  };

  let inbox: FSWatcher | undefined;
  let isRestarting = false;
  let lookAgain: NodeJS.Timeout | undefined;
  const catchUp = (): void => {
    if (signal.aborted) return;
    if (!inbox && ifReadable(() => statOf(dir))?.isDirectory()) void restart();
    else listener.changed();
  };
  const restart = async (restMs = 0): Promise<void> => {
    if (isRestarting) return;
    isRestarting = true;
    try {
      await Promise.all([inbox?.close(), sleep(restMs, undefined, { ref: false })]);
      if (signal.aborted) return;
      inbox = statOf(dir)?.isDirectory() ? watch(dir).on("raw", onEvent).on("ready", listener.changed) : undefined;
      if (!inbox) listener.changed();
      clearTimeout(lookAgain);
      lookAgain = setTimeout(catchUp, STARTING_MS).unref();
    } catch (error) {
      fail(error);
    } finally {
      isRestarting = false;
    }
  };

  let eventsThisTurn = 0;
  const onEvent = (_event: string, name: string | null): void => {
    if (eventsThisTurn++ === 0) setImmediate(() => (eventsThisTurn = 0));
    const isFlood = eventsThisTurn === FLOOD_EVENTS;
    if (isFlood) void restart(FLOOD_REST_MS);
    const readyInMs = isFlood || !name ? 0 : whenReady(dir, name);
    if (readyInMs !== undefined) listener.changed(readyInMs);
  };

  const project = watch(dirname(dir))
    .on("ready", () => restart())
    .on("raw", (event, name) => event === "rename" && name === basename(dir) && restart());
  signal.addEventListener("abort", () => {
    for (const watcher of [project, inbox]) watcher?.close().catch(fail);
  });
}

/**
 * Returns in how many milliseconds the file of an event could be delivered, or nothing if the file is no message in the
 * inbox. Each claim moves files out, and those events must not cost a listing.
 */
function whenReady(dir: string, name: string): number | undefined {
  try {
    const stats = isMessageName(name) ? statOf(join(dir, name)) : undefined;
    if (!stats) return undefined;
    const file = { name, stats, isWhole: isPostedWhole(name, stats) };
    const verdict = screenProgress(file, Math.max(0, Date.now() - stats.mtimeMs), process.getuid?.());
    return verdict?.kind === "wait" ? (verdict.retryMs ?? 0) : 0;
  } catch {
    return 0;
  }
}
