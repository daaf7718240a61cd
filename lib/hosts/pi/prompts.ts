// Keeps mail out of the way of the user's prompts. pi rejects a prompt if a run has started since the prompt was typed.
import { setTimeout as sleep } from "node:timers/promises";
import { parseArgs } from "@earendil-works/pi-coding-agent";
import type { Link } from "./link.ts";
import type { Scope } from "./scope.ts";
import { MAIL_TYPE } from "./ui/display.ts";

/**
 * How long we allow for a prompt to pass through other extensions' handlers. Nothing tells us if a handler swallows the
 * prompt.
 */
const HANDLERS_MS = 10_000;

export function yieldToPrompts(scope: Scope, link: Link, isStartup: boolean): void {
  const { pi, ctx } = scope;
  const sentAt = (): number | undefined => link.session.sendingSince();
  let mailStartedRun = false;

  if (isStartup && ctx.mode === "tui") {
    const { messages, fileArgs } = parseArgs(process.argv.slice(2));
    if (messages.length + fileArgs.length > 0) link.promptExpectedUntil = scope.now() + HANDLERS_MS;
  }

  pi.on("input", async ({ source, text, images = [], streamingBehavior }) => {
    if (source === "extension" || scope.signal.aborted) return undefined;
    if (!streamingBehavior) {
      // A batch that is still in a slow handler could start its run just before this prompt does, so we wait for that batch
      // first.
      while (!scope.signal.aborted && ctx.isIdle() && scope.now() < (sentAt() ?? -Infinity) + HANDLERS_MS)
        await sleep(20);
    }
    void link.tell({ type: "typed" });
    if (streamingBehavior || scope.signal.aborted) return undefined;
    if (ctx.isIdle()) {
      link.promptExpectedUntil = scope.now() + HANDLERS_MS;
      return undefined;
    }
    if (!mailStartedRun && sentAt() === undefined) return undefined;
    pi.sendUserMessage([{ type: "text", text }, ...images], { deliverAs: "followUp", expandPromptTemplates: true });
    return { action: "handled" };
  });

  pi.on("before_agent_start", async (event) => {
    link.promptExpectedUntil = 0;
    const { isMail = false, text } = await link.tell({ type: "prompt", text: "prompt" in event ? event.prompt : "" });
    mailStartedRun = isMail;
    return text ? { message: { customType: MAIL_TYPE, content: text, display: true } } : undefined;
  });
}
