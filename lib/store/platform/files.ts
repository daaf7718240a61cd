// How the file systems of the platforms differ.
import { existsSync, type Stats } from "node:fs";
import { posix, win32 } from "node:path";
import type { Clock } from "../../delivery/clock.ts";
import { codeOf } from "../../message/text.ts";
import { PLATFORM } from "./system.mjs";

/** Linux shows its processes and their open files in `/proc`. Other systems have to be asked through a program. */
export const HAS_PROC = PLATFORM === "linux" && existsSync("/proc/self/stat");

/** Windows lets few users make a symlink, so there `setup` copies what it would otherwise link to. */
export const HAS_LINKS = PLATFORM !== "win32";

/**
 * libuv's flag for an open that shares the file with nobody, which works only on Windows and which Node has no name for.
 * Such an open fails with EBUSY while any other handle is open, and makes every other open fail in the same way.
 */
export const O_EXCLUSIVE = 0x10000000;

/** The pauses of `patiently` block the thread, so they add up to only 31 ms. That outlasts any of our own readers. */
const BUSY_PAUSES_MS = [1, 2, 4, 8, 16];

/**
 * Says whether an error may only mean that another program has the file open, as a virus scanner does with each new file.
 * That happens on Windows, and on its drives in WSL or a container.
 */
export function mayBeBusy(error: unknown): boolean {
  return ["EBUSY", "EPERM"].includes(codeOf(error) ?? "");
}

/** Runs a file operation, and tries it again for a moment if the file may be busy. */
export function patiently<Result>(operation: () => Result): Result {
  for (const pauseMs of BUSY_PAUSES_MS) {
    try {
      return operation();
    } catch (error) {
      if (!mayBeBusy(error)) throw error;
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, pauseMs);
    }
  }
  return operation();
}

/** Runs a file operation, and tries it again for about two seconds if the file may be busy. The thread is free meanwhile. */
export async function whileBusy<Result>(clock: Clock, operation: () => Result): Promise<Result> {
  for (const pauseMs of BUSY_PAUSES_MS) {
    try {
      return operation();
    } catch (error) {
      if (!mayBeBusy(error)) throw error;
      await clock.sleep(64 * pauseMs);
    }
  }
  return operation();
}

/** Git Bash writes `C:\work` as `/c/work`. This returns such a path as Windows spells it, and any other path as it is. */
export function nativePath(path: string, platform = PLATFORM): string {
  return platform === "win32" ? path.replace(/^\/([a-z])(?:\/|$)/i, (_, drive) => `${drive.toUpperCase()}:/`) : path;
}

/** Says whether a path is an entry of the folder. A file watcher may spell a Windows path with either kind of slash. */
export function isDirectlyIn(folder: string, path: string, platform = PLATFORM): boolean {
  const { dirname, relative } = platform === "win32" ? win32 : posix;
  return relative(folder, path) !== "" && relative(folder, dirname(path)) === "";
}

/**
 * When a file appeared on this file system. Where that is not recorded, the time of its last change stands in. The same
 * goes for a file on macOS whose birth has been moved back, as happens when a tool sets its modification time.
 */
export function birthOf(stats: Pick<Stats, "birthtimeMs" | "mtimeMs" | "ctimeMs">, platform = PLATFORM): number {
  const { birthtimeMs, mtimeMs, ctimeMs } = stats;
  return birthtimeMs === 0 || (platform === "darwin" && birthtimeMs === mtimeMs) ? ctimeMs : birthtimeMs;
}
