// Puts `pi-inbox` on the user's PATH, as a link in a folder that is on it already.
import { accessSync, constants, existsSync, mkdirSync, readlinkSync, rmSync, symlinkSync } from "node:fs";
import { homedir } from "node:os";
import { delimiter, dirname, isAbsolute, join, resolve } from "node:path";
import { shellWord } from "../../message/text.ts";
import { statOf } from "../../store/files.ts";
import { BIN, CLI } from "../../store/package.ts";

/** What npm and the extension add to the PATH of the programs that they start. The user's shell has none of it. */
const PASSING = /[\\/]node_modules[\\/]|[\\/]node-gyp-bin$|[\\/]lib[\\/]cli[\\/]bin$/;
const SYSTEM = /^(\/usr)?\/s?bin$|\/sbin$/;

function folders(): string[] {
  const listed = (process.env.PATH ?? "").split(delimiter).filter(isAbsolute);
  return listed.map((folder) => resolve(folder)).filter((folder) => !PASSING.test(folder));
}

function commands(): { path: string; target?: string }[] {
  return [...new Set(folders())].flatMap((folder) => {
    const path = join(folder, "pi-inbox");
    const stats = existsSync(folder) && statOf(path);
    return stats ? { path, target: stats.isSymbolicLink() ? readlinkSync(path) : undefined } : [];
  });
}

function isWritable(folder: string): boolean {
  try {
    if (dirname(folder) === homedir() || folder === join(homedir(), ".local", "bin"))
      mkdirSync(folder, { recursive: true });
    accessSync(folder, constants.W_OK | constants.X_OK);
    return true;
  } catch {
    return false;
  }
}

/** The user's usual two, then others of theirs, then shared ones. Windows lets few users make a link. */
function chooseFolder(): string | undefined {
  const usual = [join(homedir(), ".local", "bin"), join(homedir(), "bin")];
  const rank = (folder: string): number => Number(!usual.includes(folder)) + Number(!folder.startsWith(homedir()));
  const candidates = process.platform === "win32" ? [] : folders().filter((folder) => !SYSTEM.test(folder));
  return candidates.sort((a, b) => rank(a) - rank(b)).find(isWritable);
}

/** Yields what it did, or what is left for the user to do. */
export function* linkCommand(): Iterable<string> {
  const isOurs = ({ target = "" }): boolean => /[\\/]cli[\\/]pi-inbox\.mjs$/.test(target);
  for (const { path } of commands().filter((command) => isOurs(command) && !existsSync(command.path))) rmSync(path);
  const [found] = commands();
  if (found && !isOurs(found)) yield `${found.path} is another program, and was left alone. Ours is ${CLI}.`;
  if (found) return;
  const folder = chooseFolder();
  if (folder) symlinkSync(CLI, join(folder, "pi-inbox"));
  const line = process.platform === "win32" ? `$env:Path += ";${BIN}"` : `export PATH="$PATH":${shellWord(BIN)}`;
  yield folder
    ? `Linked ${join(folder, "pi-inbox")} to ${CLI}.`
    : `No folder on the PATH can be written. To have pi-inbox, add this to your shell's profile:\n  ${line}`;
}

/** Removes the links to this copy of the package. */
export function* unlinkCommand(packageDir: string): Iterable<string> {
  for (const { path } of commands().filter(({ target }) => target === join(packageDir, "lib", "cli", "pi-inbox.mjs"))) {
    rmSync(path);
    yield `Removed ${path}.`;
  }
}
