// Whether this pi takes mail. Children inherit the environment, so a mark there tells them that they are nested.
import { realpathSync } from "node:fs";
import { delimiter } from "node:path";
import { type ExtensionContext, getPackageDir } from "@earendil-works/pi-coding-agent";
import { BIN, isOlder, OLDEST_PI } from "../../store/package.ts";

const OWNER = "PI_INBOX_OWNER";

/** Marks the environment as a side effect. A terminal has a person at it, so a nested TUI is on. */
export function isReceiving({ hasUI, mode }: Pick<ExtensionContext, "hasUI" | "mode">): boolean {
  const { env } = process;
  const pid = String(process.pid);
  if (mode === "tui" || !env[OWNER]) env[OWNER] = pid;
  return hasUI && env[OWNER] === pid;
}

/** Puts our command on the PATH of the agent's shell. It goes last, so that a `pi-inbox` of the user's own comes first. */
export function putCommandOnPath(): void {
  const folders = process.env.PATH?.split(delimiter) ?? [];
  if (folders.length > 0 && !folders.includes(BIN)) process.env.PATH = [...folders, BIN].join(delimiter);
}

/** Why this release of pi will not do, if so. */
export function versionProblem(version: string): string | undefined {
  if (!isOlder(version, OLDEST_PI)) return undefined;
  return `inbox: pi-inbox-monitor is off, because it needs pi ${OLDEST_PI} or later and this is ${version}. Run "pi update".`;
}

/** A compiled pi has no script, although its argv names one inside the binary. */
export function isCompiled(): boolean {
  const [, script = process.execPath] = process.argv;
  return script === process.execPath || /\$bunfs|~BUN/.test(script);
}

/** Whether this process is another program, which uses pi's SDK. */
export function isEmbedded(): boolean {
  try {
    return (
      !/^pi(-rpc)?$/.test(process.title) &&
      !realpathSync(process.argv[1] ?? "").startsWith(realpathSync(getPackageDir()))
    );
  } catch {
    return true;
  }
}
