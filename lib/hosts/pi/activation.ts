// Whether this pi takes mail. Children inherit the environment, so a mark there tells them that they are nested.
import type { ExtensionContext } from "@earendil-works/pi-coding-agent";

const OWNER = "PI_INBOX_OWNER";

/** Marks the environment as a side effect. A terminal has a person at it, so a nested TUI is on. */
export function takesMail({ hasUI, mode }: Pick<ExtensionContext, "hasUI" | "mode">): boolean {
  const { env } = process;
  const pid = String(process.pid);
  if (mode === "tui" || !env[OWNER]) env[OWNER] = pid;
  return hasUI && env[OWNER] === pid;
}
