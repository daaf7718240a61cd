// The Claude Code hook. A batch counts as stored once it has been printed.
import { randomUUID } from "node:crypto";
import { statSync } from "node:fs";
import { text } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { EXIT, print, projectAt } from "../../cli/command.ts";
import type { Agent } from "../../mailbox/host.ts";
import { Mailbox } from "../../mailbox/mailbox.ts";
import { messageOf, parseObject, shellWord, someOf } from "../../message/text.ts";
import { ownerOf } from "../../store/owner.ts";
import { defaultAgentDir, loadSettings, stateDir } from "../../store/settings.ts";

interface HookInput {
  hook_event_name?: string;
  cwd?: string;
  transcript_path?: string;
  agent_id?: string;
  stop_hook_active?: boolean;
}

const EVENTS = ["SessionStart", "UserPromptSubmit", "Stop"];
/** Claude Code replaces anything over 10,000 characters with a preview. The rest is margin for names and escapes. */
const OUTPUT_BYTES = 9000;
/** Long enough for a file that was written just before the prompt to settle. */
const SETTLE_MS = 15;

async function deliver(input: HookInput): Promise<void> {
  const event = input.hook_event_name ?? "";
  if (!EVENTS.includes(event) || input.agent_id || input.stop_hook_active) return;
  const problems = new Set<string>();
  const report = (problem: string): void => void problems.add(problem);
  const project = projectAt(process.env.CLAUDE_PROJECT_DIR || input.cwd || ".");
  const identity = { agent: "claude-code", id: randomUUID(), project, owner: ownerOf(process.ppid) };
  const agent: Agent = {
    isBusy: () => true,
    obstacle: () => undefined,
    batchBytes: () => OUTPUT_BYTES,
    transcript: () => undefined,
    wake: () => {},
    howToAnswer: ({ name }) =>
      `(The sender is waiting. This command answers: pi-inbox reply -- ${shellWord(name)} "<answer>")`,
  };
  let isPrinted = false;
  const startedAt = statSync(input.transcript_path ?? "", { throwIfNoEntry: false })?.birthtimeMs || Date.now();
  const mailbox = new Mailbox(
    { identity: () => identity, agent, report, hasInMemory: () => isPrinted },
    { stateDir: stateDir(defaultAgentDir()), settings: loadSettings(defaultAgentDir(), report), startedAt },
  );
  await mailbox.queue.sweep();
  await sleep(SETTLE_MS);
  const delivery = await mailbox.queue.take("all");
  mailbox.housekeeping.giveNotices();
  const names = [...(delivery?.text.matchAll(/^\[inbox\] (.*)/gm) ?? [])].map(([, name = ""]) => name);
  const systemMessage = [delivery && `📬 ${someOf(names)}`, ...(event === "SessionStart" ? problems : [])]
    .filter(Boolean)
    .join("\n");
  if (!systemMessage) return;
  const additionalContext = `Mail arrived in this project's inbox:\n\n${delivery?.text.replace(/\n\n.*$/, "")}`;
  try {
    await print(
      JSON.stringify({ systemMessage, hookSpecificOutput: delivery && { hookEventName: event, additionalContext } }),
    );
    isPrinted = true;
  } finally {
    mailbox.queue.dropped();
  }
}

/** Never exits 2, which would erase the user's prompt. */
export async function hook(): Promise<number> {
  if (/^(off|0|false)$/i.test(process.env.PI_INBOX_HOOK ?? "")) return EXIT.done;
  try {
    const input = process.stdin.isTTY ? {} : parseObject<HookInput>(await text(process.stdin));
    if (!input.hook_event_name) throw new Error("standard input must be Claude Code's JSON, with hook_event_name");
    await deliver(input);
    return EXIT.done;
  } catch (error) {
    console.error(`pi-inbox hook: ${messageOf(error)}`);
    return EXIT.failed;
  }
}
