// Claude Code's command hook, for where the plugin's mod does not run. Each event opens the mailbox afresh: it ends the
// claims of earlier events by the transcript, and prints what waits.
import { readFileSync, rmSync, statSync } from "node:fs";
import { dirname, resolve } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import type { Delivery } from "../../delivery/queue.ts";
import type { Agent } from "../../mailbox/host.ts";
import { Mailbox, userOptions } from "../../mailbox/mailbox.ts";
import type { LoopState } from "../../mailbox/talking/loop-guard.ts";
import { parseObject, shellWord } from "../../message/text.ts";
import { folderAt, unlessGone } from "../../store/files.ts";
import { isSameProcess } from "../../store/owner.ts";
import { writeRecord } from "../../store/record.ts";
import { makePrivateDir } from "../../store/write.ts";
import { hasPrompt } from "../../transcripts/claude-code.ts";
import { HOOK_BYTES, type HookInput, hookOutput } from "../hook-output.ts";
import { sessionPath } from "../places.mjs";
import { AGENT, awaitReceipts, claudeProcess, sessionName, transcriptAt } from "./conversation.ts";
import { type Memory, recall } from "./quick-check.mjs";

const EVENTS = ["SessionStart", "UserPromptSubmit", "Stop"];
/** Long enough for a file that was written just before the prompt to settle. */
const SETTLE_MS = 15;

function open(input: HookInput, loop: LoopState, report: (problem: string) => void): Mailbox {
  const { session_id: id = "", cwd = "." } = input;
  const transcript = input.transcript_path ?? "";
  const folder = process.env.CLAUDE_PROJECT_DIR || cwd;
  const project = folderAt(folder);
  if (!project) throw new Error(`There is no folder ${resolve(folder)}.`);
  const owner = claudeProcess();
  const agent: Agent = {
    isBusy: () => false,
    obstacle: () => undefined,
    blockedReason: () => "takes mail only with a prompt, or as a run ends",
    batchBytes: () => HOOK_BYTES,
    transcript: () => transcriptAt(transcript),
    // A process has one conversation at a time.
    isOpen: () => false,
    wake: () => {},
    howToAnswer: ({ name }) =>
      `(The sender is waiting. This command answers: pi-inbox reply -- ${shellWord(name)} "<answer>")`,
  };
  const identity = { agent: AGENT, id, name: sessionName(owner), project, owner };
  const startedAt = statSync(transcript, { throwIfNoEntry: false })?.birthtimeMs || Date.now();
  return new Mailbox({ identity: () => identity, agent, report }, { ...userOptions(report), loop, startedAt });
}

/**
 * A prompt that is typed during a run has its hooks called at once, under the running prompt's id. What they print
 * waits with it in Claude Code's queue, past the end of that run, where it would look lost.
 */
function isQueued({ hook_event_name: event, prompt_id: id, transcript_path: path }: HookInput): boolean {
  if (event !== "UserPromptSubmit" || !id || !path) return false;
  return unlessGone(() => hasPrompt(readFileSync(path), id)) ?? false;
}

async function deliver(mailbox: Mailbox, input: HookInput): Promise<Delivery | undefined> {
  const { queue, presence } = mailbox;
  const { owner, id } = mailbox.host.identity();
  for (const peer of presence.list()) if (peer.id !== id && isSameProcess(peer.owner, owner)) presence.withdraw(peer);
  await queue.sweep();
  if (input.hook_event_name === "UserPromptSubmit") mailbox.userPrompted();
  if (input.hook_event_name === "Stop") {
    // What an earlier event printed has been stored by now, or was lost with a blocked or cancelled prompt.
    await awaitReceipts(mailbox);
    queue.dropped();
    const { last_assistant_message: lastText, stop_hook_active: wasStartedByMail } = input;
    await mailbox.runEnded({ ending: "completed", lastText, wasStartedByMail });
  }
  await sleep(SETTLE_MS);
  return input.stop_hook_active || isQueued(input) ? undefined : queue.take("all");
}

function remember(sessionId: string, memory: Required<Memory>): void {
  const path = sessionPath("hooks", sessionId);
  if (!memory.isOpen && Object.keys(memory.followed).length === 0) return void rmSync(path, { force: true });
  makePrivateDir(dirname(path));
  writeRecord(path, memory);
}

export async function hook(text: string, print: (text: string) => Promise<void>): Promise<void> {
  const input = parseObject<HookInput>(text);
  const { hook_event_name: event, session_id: id = "" } = input;
  if (!event) throw new Error("standard input must be Claude Code's JSON, with hook_event_name");
  if (!EVENTS.includes(event) || input.agent_id) return;
  const problems = new Set<string>();
  const { loop = {} } = recall(id);
  const mailbox = open(input, loop, (problem) => problems.add(problem));
  if (!input.transcript_path) throw new Error("Claude Code gave no transcript_path, so mail could get no receipt");
  const delivery = await deliver(mailbox, input);
  mailbox.housekeeping.giveNotices();
  mailbox.announce();
  const isOpen = !!delivery || !!loop.received || mailbox.correspondence.openQuestions().length > 0;
  remember(id, { isOpen, loop, followed: mailbox.inbox.followedSizes() });
  const output = hookOutput(event, delivery, event === "SessionStart" ? [...problems] : []);
  try {
    if (output) await print(JSON.stringify(output));
  } catch (error) {
    if (delivery) mailbox.queue.dropped(delivery.id);
    throw error;
  }
}
