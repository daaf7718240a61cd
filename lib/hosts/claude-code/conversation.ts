// What the plugin's bridge and the command hook both know of a Claude Code conversation.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { steadyNow } from "../../delivery/clock.ts";
import type { Owner, Transcript } from "../../delivery/source.ts";
import type { Mailbox } from "../../mailbox/mailbox.ts";
import { parseObject } from "../../message/text.ts";
import { resolvePath, sizeOf, unlessGone } from "../../store/files.ts";
import { processOf } from "../../store/owner.ts";

export const AGENT = "claude-code";
/** Claude Code writes its transcript about 0.1 s behind the conversation. */
export const LAG_MS = 3000;

export function configDir(): string {
  return resolvePath(".", process.env.CLAUDE_CONFIG_DIR || "~/.claude");
}

export function claudeProcess(): Owner {
  return processOf(Number(process.env.CLAUDE_PID) || process.ppid);
}

/** The name that the user gave the session, which only Claude Code's own record of its process has. */
export function sessionName({ pid }: Owner): string | undefined {
  const text = unlessGone(() => readFileSync(join(configDir(), "sessions", `${pid}.json`), "utf8")) ?? "";
  const { name, nameSource } = parseObject<{ name: string; nameSource: string }>(text);
  return typeof name === "string" && nameSource !== "derived" ? name : undefined;
}

export function transcriptAt(path: string): Transcript {
  return { format: AGENT, path, offset: sizeOf(path) };
}

/** Gives the transcript time to show what the conversation already holds. */
export async function awaitReceipts({ queue }: Mailbox): Promise<void> {
  for (const deadline = steadyNow() + LAG_MS; steadyNow() < deadline; await sleep(10)) {
    queue.checkReceipts();
    if (queue.inFlightSince() === undefined) return;
  }
}
