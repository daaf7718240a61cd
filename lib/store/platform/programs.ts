// How each platform finds a program, and how a command line is written for its shells.
import { existsSync } from "node:fs";
import { posix, win32 } from "node:path";
import { shellWord } from "../../message/text.ts";
import { IS_WINDOWS, PLATFORM, windowsProgram } from "./system.mjs";

/**
 * Returns the absolute path of a program, or undefined if it is not installed. A bare name would not do: Windows looks in
 * the current folder first, as does a relative PATH entry, and that folder is the project. Start it with `invocation`.
 */
export function findProgram(
  name: string,
  env = process.env,
  platform = PLATFORM,
  exists = existsSync,
): string | undefined {
  const { delimiter, isAbsolute, join } = platform === "win32" ? win32 : posix;
  const names = platform === "win32" && !name.includes(".") ? [`${name}.exe`, `${name}.cmd`] : [name];
  const folders = (env.PATH ?? "/usr/bin:/bin").split(delimiter).filter((folder) => isAbsolute(folder));
  return folders.flatMap((folder) => names.map((each) => join(folder, each))).find((path) => exists(path));
}

/** Returns the start of a hook's command line, for an agent that runs its hooks in the user's shell. */
export function hookCommand(program: string, platform = PLATFORM): string {
  // With `exec`, the hook's parent is the agent itself.
  if (platform !== "win32") return `exec ${shellWord(program)}`;
  // The shell is PowerShell or cmd. PowerShell takes a path in quotes for a mere string, but both shells can start cmd.
  return /^[\w:\\.-]+$/.test(program) ? program : `${windowsProgram("cmd.exe")} /d /c call "${program}"`;
}

/** Returns the shell's command line that opens a file in the user's editor. The variables hold a line such as `code --wait`. */
export function editorCommand(path: string): { editor: string; line: string } {
  const editor = process.env.VISUAL || process.env.EDITOR || (IS_WINDOWS ? windowsProgram("notepad.exe") : "vi");
  return { editor, line: `${editor} ${IS_WINDOWS ? `"${path}"` : shellWord(path)}` };
}

/** Returns the line for the user's shell profile that puts a folder on the PATH. On Windows, the shell is PowerShell. */
export function profileLine(folder: string): string {
  return IS_WINDOWS ? `$env:Path += ';${folder.replaceAll("'", "''")}'` : `export PATH="$PATH":${shellWord(folder)}`;
}

/**
 * Says whether a person typed this command. A shell gives each command that is typed at its prompt a process group of its
 * own, and the commands of a script share the script's group. Windows has no such groups, so no command there counts
 * as typed, and the person speaks through `top`.
 */
export function isTypedCommand(): boolean {
  if (!process.stdout.isTTY || !process.stdin.isTTY) return false;
  try {
    return !IS_WINDOWS && process.kill(-process.pid, 0);
  } catch {
    return false;
  }
}
