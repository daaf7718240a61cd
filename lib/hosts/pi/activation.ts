// Decides whether this pi takes mail. Child processes inherit the environment, so a variable there tells a pi that it is
// nested.
import { realpathSync } from "node:fs";
import { delimiter } from "node:path";
import { type ExtensionContext, getPackageDir } from "@earendil-works/pi-coding-agent";
import { BIN, isOlder, OLDEST_PI } from "../../store/package.ts";

const OWNER = "PI_INBOX_OWNER";

/**
 * Whether this pi takes mail. As a side effect, the call sets `PI_INBOX_OWNER` for nested processes. A nested pi with a
 * terminal UI does take mail, since a person is using it.
 */
export function isReceiving({ hasUI, mode }: Pick<ExtensionContext, "hasUI" | "mode">): boolean {
  const { env } = process;
  const pid = String(process.pid);
  if (mode === "tui" || !env[OWNER]) env[OWNER] = pid;
  return hasUI && env[OWNER] === pid;
}

/**
 * Puts our command on the PATH of the agent's shell. Our folder goes last, so that the user's own `pi-inbox` comes first.
 */
export function putCommandOnPath(): void {
  const folders = process.env.PATH?.split(delimiter) ?? [];
  if (folders.length > 0 && !folders.includes(BIN)) process.env.PATH = [...folders, BIN].join(delimiter);
}

/** The warning for a release of pi that is too old, or undefined if the release is new enough. */
export function versionProblem(version: string): string | undefined {
  if (!isOlder(version, OLDEST_PI)) return undefined;
  return `inbox: pi-inbox-monitor is off, because it needs pi ${OLDEST_PI} or later and this is ${version}. Run "pi update".`;
}

/** Whether pi is a compiled binary. Such a pi has no script file, although its argv names one inside the binary. */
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
