// Where the platforms differ, one function for each difference.
import { existsSync, type Stats } from "node:fs";
import { posix, win32 } from "node:path";
import { shellWord } from "../message/text.ts";

/**
 * The absolute path of a system program, or undefined if it is not installed. A bare name would not do: Windows looks in
 * the current folder first, as does a relative PATH entry, and that folder is the project.
 */
export function findProgram(
  name: string,
  env = process.env,
  platform = process.platform,
  exists = existsSync,
): string | undefined {
  const { delimiter, isAbsolute, join } = platform === "win32" ? win32 : posix;
  const folders = (env.PATH ?? "/usr/bin:/bin").split(delimiter).filter((folder) => isAbsolute(folder));
  return folders
    .map((folder) => join(folder, platform === "win32" && !name.includes(".") ? `${name}.exe` : name))
    .find((path) => exists(path));
}

/** Windows starts a script only through its shell, which takes one line. */
export function invocation(program: string, args: string[]): [file: string, args: string[], { shell?: boolean }] {
  if (!program.endsWith(".cmd")) return [program, args, {}];
  return [[program, ...args].map((word) => `"${word}"`).join(" "), [], { shell: true }];
}

/** The start of a hook's command line. With `exec`, the hook's parent is the agent itself. */
export function hookCommand(program: string, platform = process.platform): string {
  if (platform !== "win32") return `exec ${shellWord(program)}`;
  // Quoted, it would be a string to PowerShell. Both that and cmd run a bare path, and both run `cmd /c`.
  return /^[\w:\\.-]+$/.test(program) ? program : `cmd /c "${program}"`;
}

/** What tells this machine from others that share a folder. macOS changes its host name with the network. */
export function machineName(platform: string, hostName: string, hardwareId: () => string | undefined): string {
  return (platform === "darwin" && hardwareId()) || hostName;
}

/** One `-o` for each column, because FreeBSD takes all that follows `=` as the first column's title. */
export function psArguments(pids: number[]): string[] {
  return ["-o", "pid=", "-o", "stat=", "-o", "lstart=", "-p", pids.join(",")];
}

/** A file watcher may spell a Windows path with either kind of slash. */
export function isDirectlyIn(folder: string, path: string, platform = process.platform): boolean {
  const { dirname, relative } = platform === "win32" ? win32 : posix;
  return relative(folder, path) !== "" && relative(folder, dirname(path)) === "";
}

/**
 * Whether a person typed this command. A shell gives each command that is typed at its prompt a process group of its own,
 * and the commands of a script share the script's group. Windows has no such groups.
 */
export function isTypedCommand(platform = process.platform): boolean {
  if (!process.stdin.isTTY || !process.stdout.isTTY) return false;
  try {
    return platform === "win32" || process.kill(-process.pid, 0);
  } catch {
    return false;
  }
}

/**
 * When a file appeared on this file system. Where that is not recorded, the time of its last change stands in. The same
 * goes for a file on macOS whose birth has been moved back, as happens when a tool sets its modification time.
 */
export function birthOf(
  stats: Pick<Stats, "birthtimeMs" | "mtimeMs" | "ctimeMs">,
  platform = process.platform,
): number {
  const { birthtimeMs, mtimeMs, ctimeMs } = stats;
  return birthtimeMs === 0 || (platform === "darwin" && birthtimeMs === mtimeMs) ? ctimeMs : birthtimeMs;
}
