// Tells the mailbox how runs go, and stores urgent mail in them.
import type { RunEnding } from "../../delivery/pause.ts";
import { textOf } from "../../transcripts/pi.ts";
import { isTalk } from "../talk.ts";
import { followAborts } from "./aborts.ts";
import type { Session } from "./session.ts";
import { MAIL_TYPE } from "./ui/display.ts";

/** At the start of a run, so that the write does not delay its first request. */
const BUSY_AFTER_MS = 100;

export function followRuns(session: Session): void {
  const { scope, agent, pause } = session;
  const { pi, ctx } = scope;
  const aborts = followAborts(scope);
  let ending: RunEnding = "error";
  let lastText = "";
  let cause: string | undefined;

  pi.on("agent_start", () => {
    ending = "error";
    scope.after(BUSY_AFTER_MS, () => session.mailbox?.announce());
  });
  pi.on("message_start", ({ message }) => {
    if (message.role === "user") session.mailbox?.queue.sawPrompt(textOf(message.content));
    // The prompt is stored by now, and its commit no longer delays the request.
    if (message.role === "assistant") session.mailbox?.queue.checkReceipts();
  });
  pi.on("message_end", ({ message }) => {
    if (message.role === "assistant")
      [lastText, cause] = [textOf(message.content).trim() || lastText, message.errorMessage];
    if (message.role !== "user") return undefined;
    lastText = "";
    const text = session.mailbox?.queue.restamp(textOf(message.content));
    return text ? { message: { ...message, content: [{ type: "text", text }] } } : undefined;
  });
  pi.on("tool_call", ({ toolName, input }) => {
    const { mailbox } = session;
    // Our own tool is no work, and runs in this process. So nothing needs announcing before it sends.
    if (toolName !== "inbox") mailbox?.toolStarted(isTalk(toolName, input));
    // For a command that the tool may start.
    process.env.PI_INBOX_HOPS = String(mailbox?.guard.next().hops ?? 0);
    return undefined;
  });

  pi.on("turn_end", async (event) => {
    ending = event.outcome;
    // After the last turn, urgent mail goes with the rest in one prompt.
    const goesOn = event.toolResults.length > 0 || event.continue || ctx.hasPendingMessages();
    if (ending !== "completed" || !goesOn) return undefined;
    const delivery = await session.mailbox?.queue.take("urgent", () => !ctx.signal?.aborted && !agent.isDialogOpen);
    if (!delivery) return undefined;
    const entry = { type: "custom_message", customType: MAIL_TYPE, content: delivery.text, display: true } as const;
    return { entries: [...event.entries, entry], continue: true };
  });

  pi.on("agent_settled", async ({ aborted }) => {
    if (aborted) ending = aborts.wasByUser() ? "aborted" : "interrupted";
    if (ending === "error" && aborts.wasEscJustPressed()) ending = "aborted";
    if (session.mailbox)
      await session.mailbox.runEnded({ ending, lastText, cause, hasQueuedInput: ctx.hasPendingMessages() });
    else pause.runEnded(ending);
    if (ending === "completed") session.children?.runEnded(lastText);
  });

  const compacting = ({ reason }: { reason: string }): void => {
    if (reason === "manual") pause.abortWasNotEsc();
    session.mailbox?.queue.requestCheck();
  };
  pi.on("session_before_compact", compacting);
  pi.on("session_compact_failed", compacting);

  pi.on("ui_prompt_start", () => {
    agent.isDialogOpen = true;
  });
  pi.on("ui_prompt_end", () => {
    agent.isDialogOpen = false;
    session.mailbox?.queue.requestCheck();
  });
}
