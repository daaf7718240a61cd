// The fixed place under the home folder through which all that we install runs. So nothing else has to change when the
// package or Node moves.
import { cpSync, existsSync, mkdirSync, readlinkSync, renameSync, rmSync, symlinkSync, unlinkSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, join } from "node:path";
import { pathToFileURL } from "node:url";
import { shellWord } from "../../message/text.ts";
import { statOf, writeAtomically } from "../../store/door.ts";
import { folderAt } from "../../store/files.ts";
import { PACKAGE } from "../../store/package.ts";
import { launcherPath } from "../bridge.mjs";
import { readText, rewrite, runProgram } from "./installer.ts";

const place = (name = ""): string => join(homedir(), ".pi-inbox", name);

/** A link to the package, or a copy of it. */
export const installedPackage = (...names: string[]): string => join(place("package"), ...names);

function scriptOf(platform: string): string {
  if (platform !== "win32")
    return `#!/bin/sh\nexec /bin/sh ${shellWord(installedPackage("lib", "cli", "bin", "pi-inbox"))} "$@"\n`;
  const run = `"${installedPackage("lib", "cli", "pi-inbox.mjs")}" %*`;
  return `@if exist "${process.execPath}" goto known\r\n@node ${run}\r\n@exit /b\r\n:known\r\n@"${process.execPath}" ${run}\r\n`;
}

/** `rmSync` looks through a link on some releases of Node. */
function remove(path: string): void {
  if (statOf(path)?.isSymbolicLink()) unlinkSync(path);
  else rmSync(path, { recursive: true, force: true });
}

function link(target: string, path: string): boolean {
  if (statOf(path)?.isSymbolicLink() && readlinkSync(path) === target) return false;
  remove(path);
  symlinkSync(target, path, "junction");
  return true;
}

/** With `asCopy`, the launcher gets a copy of the package, and so outlasts the folder that this package is in now. */
export function* writeLauncher(asCopy = false): Iterable<string> {
  const path = launcherPath();
  const script = scriptOf(process.platform);
  const isNew = readText(path) !== script;
  mkdirSync(dirname(path), { recursive: true });
  if (isNew) writeAtomically(path, script, { mode: 0o755 });
  if (process.platform !== "win32") link(process.execPath, place("node"));
  const hasMoved = folderAt(installedPackage()) !== PACKAGE && link(PACKAGE, installedPackage());
  if (asCopy) yield copyPackage();
  else if (isNew || hasMoved) yield `Wrote ${path}, which runs ${PACKAGE}.`;
}

function copyPackage(): string {
  const copy = place("next");
  remove(copy);
  cpSync(PACKAGE, copy, { recursive: true, verbatimSymlinks: true });
  // npm may have put our dependencies beside the package.
  if (!existsSync(join(copy, "node_modules")))
    runProgram("npm", ["install", "--omit=dev", "--omit=peer", "--ignore-scripts", "--prefer-offline"], copy);
  remove(installedPackage());
  renameSync(copy, installedPackage());
  return `Copied the package to ${installedPackage()}, for the other agents.`;
}

export function* removeLauncher(): Iterable<string> {
  if (!statOf(place())) return;
  for (const name of ["package", "node", ""]) remove(place(name));
  yield `Removed ${place()}.`;
}

/** A file in an agent's own folder that only imports one of ours. `module` is under `lib/hosts/`. */
export function* writeStub(path: string, module: string, code: (quotedUrl: string) => string): Iterable<string> {
  const url = JSON.stringify(pathToFileURL(installedPackage("lib", "hosts", module)).href);
  const text = `// Written by pi-inbox setup.\n${code(url)}\n`;
  if (readText(path) === text) return;
  rewrite(path, text);
  yield `Wrote ${path}.`;
}

export function* removeStub(path: string): Iterable<string> {
  if (!statOf(path)) return;
  remove(path);
  yield `Removed ${path}.`;
}
