// Keeps mail out of the way of the user's prompts. pi rejects a prompt that finds a run started since it was typed.
import { setTimeout as sleep } from "node:timers/promises";
import { parseArgs } from "@earendil-works/pi-coding-agent";
import type { DeliveryQueue } from "../../delivery/queue.ts";
import { resetHops } from "../../mailbox/hops.ts";
import type { PiHost } from "./host.ts";
import type { Scope } from "./scope.ts";

/** How long input may spend in other extensions' handlers. Nothing tells us when one of them swallows it. */
const HANDLERS_MS = 10_000;

export function yieldToPrompts(scope: Scope, host: PiHost, queue: DeliveryQueue, isStartup: boolean): void {
  const { pi, ctx } = scope;
  let mailStartedRun = false;

  if (isStartup && ctx.mode === "tui") {
    const { messages, fileArgs } = parseArgs(process.argv.slice(2));
    if (messages.length + fileArgs.length > 0) host.promptExpectedUntil = Date.now() + HANDLERS_MS;
  }

  pi.on("input", async ({ source, text, images = [], streamingBehavior }) => {
    if (source === "extension" || scope.signal.aborted) return undefined;
    queue.pause.userPrompted();
    if (!streamingBehavior) {
      // A batch that is still in a slow handler would start its run under this prompt's feet.
      const sentAt = (): number => queue.inFlight()?.at ?? 0;
      while (!scope.signal.aborted && ctx.isIdle() && Date.now() < sentAt() + HANDLERS_MS) await sleep(20);
    }
    resetHops();
    if (streamingBehavior || scope.signal.aborted) return undefined;
    if (ctx.isIdle()) {
      host.promptExpectedUntil = Date.now() + HANDLERS_MS;
      return undefined;
    }
    if (!mailStartedRun && !queue.inFlight()) return undefined;
    pi.sendUserMessage([{ type: "text", text }, ...images], { deliverAs: "followUp", expandPromptTemplates: true });
    return { action: "handled" };
  });

  pi.on("before_agent_start", (event) => {
    host.promptExpectedUntil = 0;
    mailStartedRun = "prompt" in event && queue.sawPrompt(event.prompt);
  });
}
