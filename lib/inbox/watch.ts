// Watches an inbox, and tells a listener when something may have arrived. The session's regular sweep finds whatever
// the watcher misses.
import { basename, dirname, join } from "node:path";
import type { FSWatcher } from "chokidar";
import { sentAtOf } from "../message/id.ts";
import { causeOf, codeOf } from "../message/text.ts";
import { statOf, watchFolder } from "../store/door.ts";
import { ifReadable } from "../store/files.ts";
import { isDirectlyIn } from "../store/platform/files.ts";
import { isMessageName } from "./folder.ts";
import { QUIET_MS } from "./screen.ts";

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
const REST_MS = 250;
/** On macOS, a watcher misses what happens in its first moments, even after it says that it is ready. So we look again then. */
const STARTING_MS = 500;

/** Watches the project's folder, but none of its entries. Resolves to nothing if chokidar cannot be loaded. */
async function watchProject(project: string, listener: WatchListener): Promise<FSWatcher | undefined> {
  // chokidar is imported here, because a failed static import would stop the agent from starting.
  const chokidar = await import("chokidar").catch((error) => {
    const isMissing = codeOf(error)?.endsWith("MODULE_NOT_FOUND");
    listener.failed(isMissing ? 'chokidar is not installed; run "npm ci" in the extension\'s folder' : causeOf(error));
  });
  // CHOKIDAR_USEPOLLING would override our options, and a polling watcher sees nothing of the entries that it ignores.
  const { CHOKIDAR_USEPOLLING } = process.env;
  delete process.env.CHOKIDAR_USEPOLLING;
  try {
    // chokidar's record of the entries would cost a stat and memory for each. Raw events come for ignored entries too.
    const ignored = (path: string): boolean => isDirectlyIn(project, path);
    return chokidar?.watch(project, { ignored, depth: 0, atomic: false, persistent: false });
  } finally {
    if (CHOKIDAR_USEPOLLING !== undefined) Object.assign(process.env, { CHOKIDAR_USEPOLLING });
  }
}

/**
 * A watcher goes deaf when its folder is replaced. So chokidar watches the project, and has the inbox watched afresh
 * whenever it is created, removed or moved. The inbox's own events come straight from Node, because chokidar would compare
 * each of them with its record of the folder, and we only ever answer an event with a listing.
 */
export async function watchInbox(dir: string, signal: AbortSignal, listener: WatchListener): Promise<void> {
  const fail = (error: unknown): void => listener.failed(causeOf(error));
  let inbox: ReturnType<typeof watchFolder>;
  let timer: NodeJS.Timeout | undefined;
  const stop = (): void => {
    clearTimeout(timer);
    inbox?.close();
    inbox = undefined;
  };
  const restart = (afterMs = 0): void => {
    stop();
    timer = setTimeout(start, afterMs).unref();
  };
  const catchUp = (): void => (!inbox && ifReadable(() => statOf(dir))?.isDirectory() ? restart() : listener.changed());
  const start = (): void => {
    if (signal.aborted) return;
    try {
      // Windows reports the removal of a watched folder as an error.
      inbox = watchFolder(dir, onEvent)?.on("error", () => restart(REST_MS));
      timer = setTimeout(catchUp, STARTING_MS).unref();
    } catch (error) {
      fail(error);
    }
    listener.changed();
  };

  let eventsThisTurn = 0;
  const onEvent = (_event: string, name: string | null): void => {
    if (eventsThisTurn++ === 0) setImmediate(() => (eventsThisTurn = 0));
    const isFlood = eventsThisTurn === FLOOD_EVENTS;
    if (isFlood) restart(REST_MS);
    const readyInMs = isFlood || !name ? 0 : whenReady(dir, name);
    if (readyInMs !== undefined) listener.changed(readyInMs);
  };

  const project = await watchProject(dirname(dir), listener);
  project
    ?.on("error", fail)
    .on("ready", () => restart())
    .on("raw", (event, name) => event === "rename" && name === basename(dir) && restart());
  const close = (): void => {
    stop();
    project?.close().catch(fail);
  };
  if (signal.aborted) close();
  else signal.addEventListener("abort", close);
}

/**
 * Returns in how many milliseconds the file of an event could be delivered, or nothing if the file is no message in the
 * inbox. Each claim moves files out, and those events must not cost a listing.
 */
function whenReady(dir: string, name: string): number | undefined {
  try {
    const stats = isMessageName(name) ? statOf(join(dir, name)) : undefined;
    return stats && (sentAtOf(name) ? 0 : Math.min(QUIET_MS, Math.ceil(stats.mtimeMs + QUIET_MS - Date.now())));
  } catch {
    return 0;
  }
}
