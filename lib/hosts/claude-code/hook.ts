// The Claude Code hook. Claude Code gives no receipt, so a batch is committed once it has been printed:
// a hook that dies before then leaves a claim to be released, which makes this at-least-once.
import { statSync } from "node:fs";
import { text } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { Context, EXIT, print, projectAt } from "../../cli/command.ts";
import { budgetOf } from "../../delivery/budget.ts";
import { recover } from "../../delivery/recover.ts";
import type { Batch } from "../../delivery/source.ts";
import { screenHops } from "../../mailbox/recipient.ts";
import type { Headers } from "../../message/headers.ts";
import { clip, messageOf, parseObject, someOf } from "../../message/text.ts";
import type { Verdict } from "../../sources/inbox/screen.ts";
import type { Inbox } from "../../sources/inbox/source.ts";
import { newClaimRecord } from "../../store/claims.ts";
import { lifeOf } from "../../store/owner.ts";
import { fileReceipt } from "../../transcripts/receipt.ts";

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
/** The user's prompt waits for us, so a file that is not ready this soon goes with the next event. */
const PATIENCE_MS = 100;

async function claimMail(context: Context, inbox: Inbox): Promise<Batch | undefined> {
  const deadline = Date.now() + PATIENCE_MS;
  for (;;) {
    context.ringsIn = Infinity;
    await inbox.list();
    const batch = (await inbox.offer(() => true))?.(
      newClaimRecord(),
      budgetOf(OUTPUT_BYTES, context.settings.maxInlineBytes),
    );
    if (batch || Date.now() + context.ringsIn > deadline) return batch;
    await sleep(context.ringsIn);
  }
}

async function deliver(input: HookInput): Promise<void> {
  const event = input.hook_event_name ?? "";
  // Claude Code overrides a Stop hook that keeps a turn going, and its output would be thrown away.
  if (!EVENTS.includes(event) || input.agent_id || input.stop_hook_active) return;
  const context = new Context();
  const { maxHops, holdBacklog } = context.settings;
  const addressing = (headers: Headers): Verdict =>
    headers.to ? { kind: "leave", reason: "it is for a pi session" } : screenHops(headers, maxHops);
  const startedAt = statSync(input.transcript_path ?? "", { throwIfNoEntry: false })?.birthtimeMs || Date.now();
  const inbox = context.inbox(projectAt(process.env.CLAUDE_PROJECT_DIR || input.cwd), {
    addressing: () => addressing,
    backlogBefore: holdBacklog ? startedAt : undefined,
  });
  recover(await inbox.claims(), { standing: ({ owner }) => lifeOf(owner), receipt: fileReceipt }, Date.now());

  const batch = await claimMail(context, inbox);
  // With no memory between calls, once a session is the nearest we get to reporting a problem once.
  const notices = [batch && `📬 ${someOf(batch.claim.names)}`, ...(event === "SessionStart" ? context.problems : [])];
  const systemMessage = clip(notices.filter(Boolean).join("\n"), OUTPUT_BYTES);
  if (!systemMessage) return;
  const additionalContext = `Mail arrived in this project's inbox:\n\n${batch?.text}`;
  try {
    await print(
      JSON.stringify({ systemMessage, hookSpecificOutput: batch && { hookEventName: event, additionalContext } }),
    );
  } catch (error) {
    batch?.claim.release();
    throw error;
  }
  try {
    batch?.claim.commit();
  } catch (error) {
    // Claude Code reads our output only on exit 0.
    console.error(`pi-inbox hook: delivered, but not archived: ${messageOf(error)}`);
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
