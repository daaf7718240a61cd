// The scripts in `~/.pi-inbox/bin`, which run the package in `~/.pi-inbox/package`. Each shell of Windows needs its own.
import { readFileSync } from "node:fs";
import { homedir } from "node:os";
import { join, sep } from "node:path";
import { shellWord } from "../../message/text.ts";
import { PACKAGE } from "../package.ts";
import { IS_WINDOWS } from "./system.mjs";

/** Returns a script of `lib/cli/bin`, changed to run from the launchers' folder and to prefer the Node that runs now. */
function adapted(name: string, emptyNode: string, thisNode: string): string {
  return readFileSync(join(PACKAGE, "lib", "cli", "bin", name), "utf8")
    .replace("..\\pi-inbox.mjs", "..\\package\\lib\\cli\\pi-inbox.mjs")
    .replace(emptyNode, () => thisNode);
}

/** Returns the text of each launcher by its file name. `installed` is the path of `~/.pi-inbox/package`. */
export function launcherScripts(installed: string): Record<string, string> {
  const script = join(installed, "lib", "cli", "bin", "pi-inbox").split(sep).join("/");
  const forSh = { "pi-inbox": `#!/bin/sh\nexec /bin/sh ${shellWord(script)} "$@"\n` };
  if (!IS_WINDOWS) return forSh;
  // cmd reads its script in an old code page, which garbles a user name with an accent. So the home folder is not spelled out.
  const node = process.execPath.replaceAll("%", "%%").replace(homedir() + sep, "%~dp0..\\..\\");
  // PowerShell 5 reads a script as UTF-8 only if it starts with a byte order mark.
  const forPowerShell = adapted("pi-inbox.ps1", "$node = ''", `$node = '${process.execPath.replaceAll("'", "''")}'`);
  return {
    ...forSh,
    "pi-inbox.cmd": adapted("pi-inbox.cmd", 'set "node="', `set "node=${node}"`),
    "pi-inbox.ps1": `\ufeff${forPowerShell}`,
  };
}

/**
 * Returns the changed text of Claude Code's `hooks.json` for a copy of the package. Windows may have no `sh`, so there each
 * hook names Node and its arguments, and needs no shell at all.
 */
export function adaptedHooks(hooksJson: string, installed: string): string {
  if (!IS_WINDOWS) return hooksJson;
  const direct = { command: process.execPath, args: [join(installed, "lib", "cli", "pi-inbox.mjs"), "hook"] };
  const adapt = (_key: string, value: { command?: string }): unknown =>
    value.command ? { ...value, ...direct } : value;
  return JSON.stringify(JSON.parse(hooksJson), adapt, 2);
}
