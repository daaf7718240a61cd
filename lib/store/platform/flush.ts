// Makes files survive a power loss. A flush can take tens of milliseconds, above all on macOS, so it runs on another thread.
// A message is delivered meanwhile, and only its sender's confirmation waits.

import fs from "node:fs";
import { IS_WINDOWS } from "./system.mjs";

const running = new Set<Promise<void>>();

/**
 * Flushes an open file to the disk, and closes the descriptor afterwards. The flush starts once the caller's synchronous work
 * is done. So it comes after the rename that gives the file its real name, and that rename does not wait for the disk.
 */
export function flushAndClose(fd: number): void {
  // Windows can neither replace a file that we still have open nor move its folder, so there the caller waits.
  if (IS_WINDOWS) {
    try {
      fs.fsyncSync(fd);
    } finally {
      fs.closeSync(fd);
    }
    return;
  }
  const flush = new Promise<void>((resolve, reject) =>
    queueMicrotask(() => fs.fsync(fd, (error) => fs.close(fd, () => (error ? reject(error) : resolve())))),
  );
  const forget = (): boolean => running.delete(flush);
  running.add(flush);
  flush.then(forget, forget);
}

/**
 * Resolves once every flush that is running now has ended, and rejects if one has failed. Call this straight after a write,
 * and wait for it before you confirm the message or give up another copy of it.
 */
export async function flushed(): Promise<void> {
  await Promise.all(running);
}
