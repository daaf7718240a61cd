// Tells the queue how runs go, and stores urgent mail in them.
import { matchesKey } from "@earendil-works/pi-tui";
import type { Outcome } from "../../delivery/pause.ts";
import type { DeliveryQueue } from "../../delivery/queue.ts";
import { textOf } from "../../transcripts/pi.ts";
import type { PiHost } from "./host.ts";
import type { Scope } from "./scope.ts";
import { MAIL_TYPE } from "./ui/display.ts";

/** A failed run that settles this soon after Esc was waiting to retry, and Esc cancelled that. */
const ESCAPE_TO_SETTLED_MS = 300;

export function followRuns({ pi, ctx }: Scope, host: PiHost, queue: DeliveryQueue): void {
  let outcome: Outcome = "error";
  let escapedAt = 0;

  pi.on("agent_start", () => {
    outcome = "error";
  });
  pi.on("message_start", ({ message }) => {
    if (message.role === "user") queue.sawPrompt(textOf(message.content));
    // The prompt is stored by now, and its commit no longer delays the request.
    if (message.role === "assistant") queue.checkReceipts();
  });
  pi.on("message_end", ({ message }) => {
    if (message.role !== "user") return undefined;
    const text = queue.restamp(textOf(message.content));
    return text ? { message: { ...message, content: [{ type: "text", text }] } } : undefined;
  });

  pi.on("turn_end", async (event) => {
    outcome = event.outcome;
    // After the last turn, urgent mail goes with the rest in one prompt.
    const goesOn = event.toolResults.length > 0 || event.continue || host.hasQueuedInput();
    if (outcome !== "completed" || !goesOn) return undefined;
    const content = await queue.atTurnBoundary(() => !ctx.signal?.aborted && !host.dialogOpen);
    if (!content) return undefined;
    const entry = { type: "custom_message", customType: MAIL_TYPE, content, display: true } as const;
    return { entries: [...event.entries, entry], continue: true };
  });

  pi.on("agent_settled", ({ aborted }) => {
    const cancelledRetry = outcome === "error" && Date.now() - escapedAt < ESCAPE_TO_SETTLED_MS;
    queue.runSettled(aborted || cancelledRetry ? "aborted" : outcome);
  });
  ctx.ui.onTerminalInput((key) => {
    if (matchesKey(key, "escape")) escapedAt = Date.now();
    return undefined;
  });

  const compacting = ({ reason }: { reason: string }): void => {
    if (reason === "manual") queue.pause.abortWasNotEsc();
    queue.requestCheck();
  };
  pi.on("session_before_compact", compacting);
  pi.on("session_compact_failed", compacting);

  pi.on("ui_prompt_start", () => {
    host.dialogOpen = true;
  });
  pi.on("ui_prompt_end", () => {
    host.dialogOpen = false;
    queue.requestCheck();
  });
}
