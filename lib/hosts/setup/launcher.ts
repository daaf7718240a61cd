// The launcher is a script at a fixed place under the home folder, through which everything that we install runs. So
// nothing else has to change when the package or Node moves.
import { cpSync, existsSync, mkdirSync, readlinkSync, rmSync, symlinkSync, unlinkSync } from "node:fs";
import { homedir } from "node:os";
import { basename, dirname, join } from "node:path";
import { pathToFileURL } from "node:url";
import { rename, statOf, unlessGone, writeAtomically } from "../../store/door.ts";
import { folderAt } from "../../store/files.ts";
import { PACKAGE, VERSION } from "../../store/package.ts";
import { HAS_LINKS } from "../../store/platform/files.ts";
import { adaptedHooks, launcherScripts } from "../../store/platform/launchers.ts";
import { launcherPath } from "../bridge.mjs";
import { type Change, rewrite } from "./change.ts";
import { readText, runProgram } from "./installer.ts";

const place = (name = ""): string => join(homedir(), ".pi-inbox", name);

/** A path in the installed package, which is either a link to this package or a copy of it. */
export const installedPackage = (...names: string[]): string => join(place("package"), ...names);

/**
 * Whether this package is running from the cache of npx, or of its equivalent in pnpm, Yarn or Bun. Such a cache may be
 * cleared at any time.
 */
const IS_PASSING = /[\\/](_npx|dlx|dlx-[^\\/]+|bunx-[^\\/]+)[\\/]/.test(PACKAGE);

/** The real path of the folder from which this package will run once it has been set up. */
export function lastingPackage(): string {
  return IS_PASSING || !HAS_LINKS ? join(folderAt(homedir()) ?? homedir(), ".pi-inbox", "package") : PACKAGE;
}

/**
 * Removes a file, a folder or a link. We unlink a link ourselves, because `rmSync` follows links on some releases of
 * Node.
 */
function remove(path: string): void {
  if (statOf(path)?.isSymbolicLink()) unlinkSync(path);
  else rmSync(path, { recursive: true, force: true, maxRetries: 5 });
}

function link(target: string, path: string): void {
  remove(path);
  symlinkSync(target, path);
}

/**
 * Yields the changes that install the launcher. With `asCopy`, the launcher gets a copy of the package, and so outlasts
 * the folder that this package is in now.
 */
export function* writeLauncher(asCopy = false): Iterable<Change> {
  const path = launcherPath();
  const scripts = Object.entries(launcherScripts(installedPackage()));
  const isInstalled = folderAt(installedPackage()) === PACKAGE;
  const isCopied = asCopy || IS_PASSING || (!HAS_LINKS && !isInstalled);
  const isLinked = isCopied || isInstalled;
  const hasNode = !HAS_LINKS || unlessGone(() => readlinkSync(place("node"))) === process.execPath;
  const make = (): void => {
    mkdirSync(dirname(path), { recursive: true });
    for (const [name, script] of scripts) writeAtomically(join(dirname(path), name), script, { mode: 0o755 });
    if (!hasNode) link(process.execPath, place("node"));
    if (!isLinked) link(PACKAGE, installedPackage());
  };
  if (isCopied) yield { verb: "copy", what: `version ${VERSION} to ${installedPackage()}`, make: copyPackage };
  if (scripts.some(([name, script]) => readText(join(dirname(path), name)) !== script) || !isLinked || !hasNode)
    yield { verb: "write", what: `${path}, which runs ${isCopied ? "that copy" : PACKAGE}`, make };
}

/**
 * Copies this package. The new copy is complete before it replaces the old one, so a failure leaves the old copy working.
 */
function copyPackage(): void {
  const copy = place("next");
  remove(copy);
  // A checkout also has tests, tools and git's history, which the copy does not need. Without any filter, Node for Windows
  // would garble the accents in the copy's path.
  const filter = (path: string): boolean => dirname(path) !== PACKAGE || !/^(test$|\.)/.test(basename(path));
  cpSync(PACKAGE, copy, { recursive: true, verbatimSymlinks: true, filter });
  const hooks = join(copy, "lib", "hosts", "claude-code", "plugin", "hooks", "hooks.json");
  writeAtomically(hooks, adaptedHooks(readText(hooks) ?? "", installedPackage()), { mode: 0o666 });
  // npm may have put our dependencies beside the package.
  if (!existsSync(join(copy, "node_modules", "tsx")))
    runProgram(
      "npm",
      ["install", "--omit=dev", "--omit=peer", "--ignore-scripts", "--prefer-offline", "--no-audit"],
      copy,
    );
  // Windows refuses to move a folder in which a file is open, so the last copy is removed only once the new one is in place.
  const last = place("last");
  remove(last);
  unlessGone(() => rename(installedPackage(), last));
  try {
    rename(copy, installedPackage());
  } catch (error) {
    unlessGone(() => rename(last, installedPackage()));
    throw error;
  }
  remove(last);
}

export function* removeLauncher(): Iterable<Change> {
  const make = (): void => {
    for (const name of ["package", "node", ""]) remove(place(name));
  };
  if (statOf(place())) yield { verb: "remove", what: place(), make };
}

/**
 * Writes a stub, which is a file in an agent's own folder that only imports one of our modules. `module` is under
 * `lib/hosts/`.
 */
export function* writeStub(path: string, module: string, code: (quotedUrl: string) => string): Iterable<Change> {
  const url = JSON.stringify(pathToFileURL(installedPackage("lib", "hosts", module)).href);
  const text = `// Written by pi-inbox setup.\n${code(url)}\n`;
  if (readText(path) !== text)
    yield { verb: "write", what: path, make: () => rewrite(path, text), file: path, lines: text };
}

export function* removeStub(path: string): Iterable<Change> {
  if (statOf(path)) yield { verb: "remove", what: path, make: () => remove(path), file: dirname(path) };
}
