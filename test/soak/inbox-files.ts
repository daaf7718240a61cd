// Reads an inbox while sessions are moving its files.
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";

/** Returns nothing if the file or folder has gone meanwhile. */
export function unlessMoved(action) {
  try {
    return action();
  } catch (error) {
    if (error.code !== "ENOENT") throw error;
    return undefined;
  }
}

/** The regular files of a folder, down to this depth. No link is followed. */
export function filesIn(dir, depth = Infinity) {
  return (unlessMoved(() => readdirSync(dir, { withFileTypes: true })) ?? []).flatMap((entry) => {
    const path = join(dir, entry.name);
    return entry.isFile() ? path : entry.isDirectory() && depth > 1 ? filesIn(path, depth - 1) : [];
  });
}

export const textsIn = (dir, depth) =>
  filesIn(dir, depth).flatMap((path) => unlessMoved(() => readFileSync(path, "utf8")) ?? []);
