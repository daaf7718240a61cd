// Which files some process still has open for writing, as in `npm test > .claude-inbox/ci.md`.

import { constants, lstatSync, readdirSync, readFileSync, readlinkSync, statSync } from "node:fs";
import { basename } from "node:path";
import { oneLine } from "../../message/text.ts";
import { isOpenAnywhere } from "../door.ts";
import { ifReadable } from "../files.ts";
import type { LocatedFile, SpoolFile } from "../spool.ts";
import { timeSlicer } from "../time-slice.ts";
import { HAS_PROC } from "./files.ts";
import { findProgram } from "./programs.ts";
import { childProcess, IS_WINDOWS } from "./system.mjs";

/** What stands for a writer that cannot be named. */
export const ANOTHER_PROGRAM = "another program";

/**
 * A desktop has tens of thousands of descriptors, and a new file's writer is nearly always a new process.
 * So a quick search takes the newest processes first, and stops after this many.
 */
const QUICK_DESCRIPTORS = 400;

/** Maps each such file to its writer, as `<command> (pid <number>)`. Writers that we do not see leave late bytes. */
export async function writersOf<File extends LocatedFile>(
  files: File[],
  search: "quick" | "full" = "full",
): Promise<Map<File, string>> {
  if (files.length === 0) return new Map();
  // Windows does not say who has a file open, or for what purpose, so a reader counts too.
  if (IS_WINDOWS)
    return new Map(files.filter(({ path }) => isOpenAnywhere(path)).map((file) => [file, ANOTHER_PROGRAM]));
  if (!HAS_PROC) return askLsof(files);
  return askProc(files, search === "quick" ? QUICK_DESCRIPTORS : Infinity);
}

/** Process ids wrap around, so those above the last one given out are the oldest. */
function newestFirst(): number[] {
  const last = Number(ifReadable(() => readFileSync("/proc/loadavg", "utf8").split(" ")[4]));
  const pids = readdirSync("/proc").map(Number).filter(Number.isInteger);
  return pids.sort((a, b) => Number(a > last) - Number(b > last) || b - a);
}

export async function askProc<File extends SpoolFile>(files: File[], limit = Infinity): Promise<Map<File, string>> {
  const names = new Set(files.map(({ name }) => name));
  const open = new Map<File, string>();
  const yieldIfDue = timeSlicer();
  let left = limit;
  for (const pid of newestFirst()) {
    if (left <= 0) break;
    const fds = ifReadable(() => readdirSync(`/proc/${pid}/fd`).slice(0, left)) ?? [];
    left -= fds.length;
    for (const fd of fds) {
      const link = `/proc/${pid}/fd/${fd}`;
      ifReadable(() => {
        // A container sees the folder under another path, and a delivered file has lost the name that it was opened by.
        if (!names.has(basename(readlinkSync(link)).replace(/ \(deleted\)$/, ""))) return;
        const inode = String(statSync(link, { bigint: true }).ino);
        const file = files.find(({ stats }) => stats.inode === inode);
        // The link's own mode shows how the file was opened.
        if (file && lstatSync(link).mode & constants.S_IWUSR)
          open.set(file, `${oneLine(readFileSync(`/proc/${pid}/comm`, "utf8"))} (pid ${pid})`);
      });
    }
    await yieldIfDue();
  }
  return open;
}

export async function askLsof<File extends LocatedFile>(files: File[]): Promise<Map<File, string>> {
  const open = new Map<File, string>();
  const lsof = findProgram("lsof");
  if (!lsof) return open;
  const args = ["-w", "-F", "cai", "--", ...files.map(({ path }) => path)];
  // lsof exits 1 when any of the files is not open, so only its output counts.
  const output = await new Promise<string>((resolve) => {
    childProcess().execFile(lsof, args, { timeout: 5000 }, (_error, stdout) => resolve(stdout));
  });
  for (const [, pid, command = "", fields = ""] of output.matchAll(/^p(\d+)\nc(.*)\n((?:[^p].*\n)*)/gm)) {
    const inodes = [...fields.matchAll(/^a[wu]\ni(\d+)$/gm)].map((match) => match[1]);
    for (const file of files) if (inodes.includes(file.stats.inode)) open.set(file, `${oneLine(command)} (pid ${pid})`);
  }
  return open;
}
