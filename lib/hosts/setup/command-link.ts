// Puts `pi-inbox` on the user's PATH, as a link to the launcher in a folder that is already on the PATH.
import { accessSync, constants, existsSync, mkdirSync, readlinkSync, symlinkSync, unlinkSync } from "node:fs";
import { homedir } from "node:os";
import { delimiter, dirname, isAbsolute, join, resolve } from "node:path";
import { statOf } from "../../store/door.ts";
import { HAS_LINKS } from "../../store/platform/files.ts";
import { profileLine } from "../../store/platform/programs.ts";
import { launcherPath } from "../bridge.mjs";
import type { Change } from "./change.ts";

/**
 * The folders that npm and our extension add to the PATH of the programs that they start. The user's shell has none of
 * them.
 */
const PASSING = /[\\/]node_modules[\\/]|[\\/]node-gyp-bin$|[\\/]lib[\\/]cli[\\/]bin$/;
const SYSTEM = /^(\/usr)?\/s?bin$|\/sbin$/;
/** A folder that leaves the PATH when the user picks another Node. */
const VERSIONED = /[\\/]v?\d+\.\d+\.\d+[\\/]|[\\/]fnm_multishells[\\/]/;
const CLI = /[\\/]cli[\\/]pi-inbox\.mjs$/;

function folders(): string[] {
  const listed = (process.env.PATH ?? "").split(delimiter).filter(isAbsolute);
  return listed.map((folder) => resolve(folder)).filter((folder) => !PASSING.test(folder));
}

function commands(): { path: string; target: string }[] {
  return [...new Set(folders())].flatMap((folder) => {
    const path = join(folder, "pi-inbox");
    const stats = existsSync(folder) && statOf(path);
    return stats ? { path, target: stats.isSymbolicLink() ? readlinkSync(path) : "" } : [];
  });
}

/**
 * Whether a link is an old one that we should remove. Version 0.2 linked straight to the package by an absolute path. npm
 * also links to the package, but by a relative path, and we leave such a link alone unless it is broken.
 */
function isOutdated({ path, target }: { path: string; target: string }): boolean {
  return CLI.test(target) && (isAbsolute(target) || !existsSync(path));
}

/**
 * Whether we can put a link into this folder. A missing folder such as `~/bin` or `~/.local/bin` counts if we can make
 * it.
 */
function isWritable(folder: string): boolean {
  try {
    const isUsual = dirname(folder) === homedir() || folder === join(homedir(), ".local", "bin");
    accessSync(isUsual && !existsSync(folder) ? homedir() : folder, constants.W_OK | constants.X_OK);
    return true;
  } catch {
    return false;
  }
}

/**
 * Chooses the folder for the link. We prefer `~/.local/bin` and `~/bin`, then the user's other folders, then shared
 * folders.
 */
function chooseFolder(): string | undefined {
  const usual = [join(homedir(), ".local", "bin"), join(homedir(), "bin")];
  const rank = (folder: string): number =>
    VERSIONED.test(folder) ? 3 : Number(!usual.includes(folder)) + Number(!folder.startsWith(homedir()));
  const candidates = HAS_LINKS ? folders().filter((folder) => !SYSTEM.test(folder)) : [];
  return candidates.sort((a, b) => rank(a) - rank(b)).find(isWritable);
}

/** Yields the changes that put the command on the PATH. A string that is yielded says what is left for the user to do. */
export function* linkCommand(): Iterable<Change | string> {
  const launcher = launcherPath();
  const outdated = commands().filter((command) => isOutdated(command) && isWritable(dirname(command.path)));
  const others = commands().filter(({ path }) => !outdated.some((command) => command.path === path));
  for (const { path } of outdated) yield { verb: "remove", what: path, make: () => unlinkSync(path) };
  const [first] = others;
  if (first && dirname(first.path) !== dirname(launcher) && first.target !== launcher && !CLI.test(first.target))
    return yield `${first.path} is another program, and was left alone. Ours is ${launcher}.`;
  if (folders().includes(dirname(launcher)) || others.some(({ path }) => !VERSIONED.test(path))) return;
  const folder = chooseFolder();
  const path = folder && join(folder, "pi-inbox");
  if (path && !others.some((command) => command.path === path)) {
    const make = (): void => {
      mkdirSync(folder, { recursive: true });
      symlinkSync(launcher, path);
    };
    yield { verb: "link", what: `${path} to ${launcher}`, make };
  }
  const line = profileLine(dirname(launcher));
  if (!path || VERSIONED.test(path)) yield `To have the pi-inbox command, add this to your shell's profile:\n  ${line}`;
}

export function* unlinkCommand(): Iterable<Change> {
  for (const { path } of commands().filter((command) => command.target === launcherPath() || isOutdated(command)))
    yield { verb: "remove", what: path, make: () => unlinkSync(path) };
}
