// Whether this process is an Orca terminal's own, and what Orca's CLI is called here.
import { existsSync } from "node:fs";
import { basename, delimiter, isAbsolute, join } from "node:path";
import { PLATFORM } from "../store/platform/system.mjs";

const OWNER = "PI_INBOX_ORCA_OWNER";

/**
 * Says whether this process may read the Orca terminal's mail. Child processes inherit Orca's variables and could
 * acknowledge the coordinator's mail, so the first agent in a terminal records its pid in the environment.
 */
export function ownsOrcaTerminal(env = process.env, pid = process.pid): boolean {
  const handle = env.ORCA_TERMINAL_HANDLE;
  if (!handle) return false;
  if (!env[OWNER]?.startsWith(`${handle} `)) env[OWNER] = `${handle} ${pid}`;
  return env[OWNER] === `${handle} ${pid}`;
}

export function orcaExecutable(env = process.env, platform = PLATFORM): string {
  const named = env.ORCA_CLI_COMMAND?.trim();
  if (named) return named;
  if (env.ORCA_DEV_REPO_ROOT) return "orca-dev";
  if (platform === "win32") return "orca.exe";
  // Any other `orca` on Linux may be the GNOME screen reader, which even a probe can start talking.
  const isOrcas = (dir: string): boolean =>
    isAbsolute(dir) && (basename(dir) === "linux-orca-cli-shim" || /\/\.orca-relay\/bin\/?$/.test(dir));
  const own = (env.PATH ?? "")
    .split(delimiter)
    .filter(isOrcas)
    .map((dir) => join(dir, "orca"))
    .find(existsSync);
  return own ?? (platform === "darwin" ? "orca" : "orca-ide");
}
