// Which files some process still has open for writing, as in `npm test > .claude-inbox/ci.md`.
import { execFile } from "node:child_process";
import { constants, lstatSync, readdirSync, readFileSync, readlinkSync, statSync } from "node:fs";
import { basename, join } from "node:path";
import { oneLine } from "../../message/text.ts";
import { sameFile } from "../../store/files.ts";
import { findProgram } from "../../store/platform.ts";
import type { SpoolFile } from "../../store/spool.ts";
import { timeSlicer } from "../../store/time-slice.ts";

/** Maps each such file to its writer, as `<command> (pid <number>)`. Writers that we cannot see leave late bytes. */
export async function writersOf<File extends SpoolFile>(dir: string, files: File[]): Promise<Map<File, string>> {
  if (files.length === 0) return new Map();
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

export async function askProc<File extends SpoolFile>(files: File[]): Promise<Map<File, string>> {
  const byName = new Map(files.map((file) => [file.name, file]));
  const open = new Map<File, string>();
  const yieldIfDue = timeSlicer();
  for (const pid of readdirSync("/proc")) {
    if (!/^\d+$/.test(pid)) continue;
    for (const fd of ifVisible(() => readdirSync(`/proc/${pid}/fd`)) ?? []) {
      const link = `/proc/${pid}/fd/${fd}`;
      ifVisible(() => {
        // Matched by name and inode, since a container sees the folder under another path.
        const file = byName.get(basename(readlinkSync(link)));
        // The link's own mode shows how the file was opened.
        if (file && lstatSync(link).mode & constants.S_IWUSR && sameFile(statSync(link), file.stats)) {
          open.set(file, `${oneLine(readFileSync(`/proc/${pid}/comm`, "utf8"))} (pid ${pid})`);
        }
      });
    }
    await yieldIfDue();
  }
  return open;
}

export async function askLsof<File extends SpoolFile>(dir: string, files: File[]): Promise<Map<File, string>> {
  const open = new Map<File, string>();
  const lsof = findProgram("lsof");
  if (!lsof) return open;
  const args = ["-w", "-F", "cai", "--", ...files.map((file) => join(dir, file.name))];
  // lsof exits 1 when any of the files is not open, so only its output counts.
  const output = await new Promise<string>((resolve) => {
    execFile(lsof, args, { timeout: 5000 }, (_error, stdout) => resolve(stdout));
  });
  for (const [, pid, command = "", fields = ""] of output.matchAll(/^p(\d+)\nc(.*)\n((?:[^p].*\n)*)/gm)) {
    const inodes = [...fields.matchAll(/^a[wu]\ni(\d+)$/gm)].map((match) => Number(match[1]));
    for (const file of files) if (inodes.includes(file.stats.ino)) open.set(file, `${oneLine(command)} (pid ${pid})`);
  }
  return open;
}
