// Says "look now" when something arrives in an inbox. The sweep covers whatever this misses.
import { basename, dirname, join } from "node:path";
import { statOf } from "../store/files.ts";
import { causeOf, codeOf } from "../text.ts";
import { isMessageName } from "./folder.ts";

export interface WatchListener {
  changed(): void;
  failed(cause: string): void;
}

/**
 * Node handles file events for as long as they keep coming, so a fast writer could freeze pi. After more events than a
 * claim causes, we stop watching for a moment and list instead.
 */
const FLOOD_EVENTS = 300;
const FLOOD_REST_MS = 250;

export async function watchInbox(dir: string, signal: AbortSignal, listener: WatchListener): Promise<void> {
  try {
    // Imported here, because a failed static import would stop pi from starting.
    const { watch } = await import("chokidar");
    if (signal.aborted) return;
    const watcher = watch(dir, {
      // With depth 0, chokidar goes deaf for good in a folder that was created after the watch began.
      depth: 1,
      // We need no record of the files, which would cost a stat and memory for each. Raw events come regardless.
      ignored: (path) => dirname(path) === dir,
      atomic: false,
      followSymlinks: false,
      persistent: false,
    });
    const close = (): void => {
      signal.removeEventListener("abort", close);
      watcher.close().catch(() => {});
    };
    signal.addEventListener("abort", close);
    let eventsThisTurn = 0;
    watcher.on("raw", (_event, name) => {
      if (eventsThisTurn++ === 0) setImmediate(() => (eventsThisTurn = 0));
      const isFlood = eventsThisTurn === FLOOD_EVENTS;
      if (isFlood) {
        close();
        setTimeout(() => void watchInbox(dir, signal, listener), FLOOD_REST_MS).unref();
      }
      if (isFlood || !name || name === basename(dir) || hasArrived(dir, name)) listener.changed();
    });
    watcher.on("addDir", listener.changed).on("ready", listener.changed);
    watcher.on("error", (error) => listener.failed(causeOf(error)));
  } catch (error) {
    const isMissing = codeOf(error)?.endsWith("MODULE_NOT_FOUND");
    listener.failed(isMissing ? 'chokidar is not installed; run "npm ci" in the extension\'s folder' : causeOf(error));
  }
}

/** Each claim moves files out, and those events must not cost a listing. */
function hasArrived(dir: string, name: string): boolean {
  try {
    return isMessageName(name) && statOf(join(dir, name)) !== undefined;
  } catch {
    return true;
  }
}
