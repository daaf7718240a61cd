// Keeps mail out of the way of the user's prompts. pi rejects a prompt that finds a run started since it was typed.
import { setTimeout as sleep } from "node:timers/promises";
import { parseArgs } from "@earendil-works/pi-coding-agent";
import type { Session } from "./session.ts";
import { MAIL_TYPE } from "./ui/display.ts";

/** How long input may spend in other extensions' handlers. Nothing tells us when one of them swallows it. */
const HANDLERS_MS = 10_000;

export function yieldToPrompts(session: Session, isStartup: boolean): void {
  const { scope, agent } = session;
  const { pi, ctx } = scope;
  const sentAt = (): number | undefined => session.mailbox?.queue.inFlightSince();
  let mailStartedRun = false;

  if (isStartup && ctx.mode === "tui") {
    const { messages, fileArgs } = parseArgs(process.argv.slice(2));
    if (messages.length + fileArgs.length > 0) agent.promptExpectedUntil = scope.now() + HANDLERS_MS;
  }

  pi.on("input", async ({ source, text, images = [], streamingBehavior }) => {
    if (source === "extension" || scope.signal.aborted) return undefined;
    session.pause.userPrompted();
    if (!streamingBehavior) {
      // A batch that is still in a slow handler would start its run under this prompt's feet.
      while (!scope.signal.aborted && ctx.isIdle() && scope.now() < (sentAt() ?? -Infinity) + HANDLERS_MS)
        await sleep(20);
    }
    session.mailbox?.userPrompted();
    if (streamingBehavior || scope.signal.aborted) return undefined;
    if (ctx.isIdle()) {
      agent.promptExpectedUntil = scope.now() + HANDLERS_MS;
      return undefined;
    }
    if (!mailStartedRun && sentAt() === undefined) return undefined;
    pi.sendUserMessage([{ type: "text", text }, ...images], { deliverAs: "followUp", expandPromptTemplates: true });
    return { action: "handled" };
  });

  pi.on("before_agent_start", async (event) => {
    const queue = session.mailbox?.queue;
    agent.promptExpectedUntil = 0;
    mailStartedRun = "prompt" in event && queue?.sawPrompt(event.prompt) === true;
    const low = !mailStartedRun && queue?.tally().waiting ? await queue.take("low") : undefined;
    return low && { message: { customType: MAIL_TYPE, content: low.text, display: true } };
  });
}
