// Which files some process still has open for writing, as in `npm test > .claude-inbox/ci.md`.
import { execFile } from "node:child_process";
import { constants, lstatSync, readdirSync, readlinkSync, statSync } from "node:fs";
import { basename, join } from "node:path";
import { sameFile } from "../../store/files.ts";
import type { SpoolFile } from "../../store/spool.ts";
import { timeSlicer } from "../../store/time-slice.ts";

export function openForWriting<File extends SpoolFile>(dir: string, files: File[]): Promise<File[]> {
  if (files.length === 0) return Promise.resolve([]);
  return process.platform === "linux" ? askProc(files) : askLsof(dir, files);
}

/** Processes end and close files while we look, and other users' are closed to us. */
function ifVisible<Result>(read: () => Result): Result | undefined {
  try {
    return read();
  } catch {
    return undefined;
  }
}

export async function askProc<File extends SpoolFile>(files: File[]): Promise<File[]> {
  const byName = new Map(files.map((file) => [file.name, file]));
  const open = new Set<File>();
  const yieldIfDue = timeSlicer();
  for (const pid of readdirSync("/proc")) {
    if (!/^\d+$/.test(pid)) continue;
    for (const fd of ifVisible(() => readdirSync(`/proc/${pid}/fd`)) ?? []) {
      const link = `/proc/${pid}/fd/${fd}`;
      ifVisible(() => {
        // Matched by name and inode, since a container sees the folder under another path.
        const file = byName.get(basename(readlinkSync(link)));
        // The link's own mode shows how the file was opened.
        if (file && lstatSync(link).mode & constants.S_IWUSR && sameFile(statSync(link), file.stats)) open.add(file);
      });
    }
    await yieldIfDue();
  }
  return [...open];
}

export async function askLsof<File extends SpoolFile>(dir: string, files: File[]): Promise<File[]> {
  const args = ["-w", "-F", "ai", "--", ...files.map((file) => join(dir, file.name))];
  // lsof exits 1 when any of the files is not open, so only its output counts.
  const output = await new Promise<string>((resolve) => {
    execFile("lsof", args, { timeout: 5000 }, (_error, stdout) => resolve(stdout));
  });
  const inodes = new Set([...output.matchAll(/^a[wu]\ni(\d+)$/gm)].map((match) => Number(match[1])));
  return files.filter((file) => inodes.has(file.stats.ino));
}
