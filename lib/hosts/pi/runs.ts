// Tells the session how runs go, and stores urgent mail in them.
import type { RunEnding } from "../../delivery/pause.ts";
import { textOf } from "../../transcripts/pi.ts";
import { followAborts } from "./aborts.ts";
import type { Link } from "./link.ts";
import type { Scope } from "./scope.ts";
import { MAIL_TYPE } from "./ui/display.ts";

/** Reports pi's runs to the session. `completed` is called with the closing words of each run that has ended well. */
export function followRuns(scope: Scope, link: Link, completed: (lastText: string) => void): void {
  const { pi, ctx } = scope;
  const aborts = followAborts(scope);
  let ending: RunEnding = "error";
  let lastText = "";
  let cause: string | undefined;

  pi.on("agent_start", () => {
    ending = "error";
    void link.tell({ type: "run started" });
  });
  pi.on("message_start", ({ message }) => {
    if (message.role === "assistant") void link.tell({ type: "model spoke" });
  });
  pi.on("message_end", async ({ message }) => {
    if (message.role === "assistant") {
      lastText = textOf(message.content).trim() || lastText;
      cause = message.errorMessage;
      if (message.stopReason !== "aborted") void link.tell({ type: "request ended", error: cause });
    }
    if (message.role !== "user") return undefined;
    lastText = "";
    const { text } = await link.tell({ type: "entered", text: textOf(message.content) });
    return text ? { message: { ...message, content: [{ type: "text", text }] } } : undefined;
  });
  pi.on("tool_call", async ({ toolName: name, input }) => {
    const { hops = 0 } = await link.tell({ type: "tool started", name, input });
    process.env.PI_INBOX_HOPS = String(hops);
    return undefined;
  });

  pi.on("turn_end", async (event) => {
    ending = event.outcome;
    // Urgent mail enters only a run that goes on. After the last turn, urgent mail goes with the other mail in one prompt.
    const goesOn = event.toolResults.length > 0 || event.continue || ctx.hasPendingMessages();
    const { text } =
      ending === "completed" && goesOn ? await link.tell({ type: "tool ended" }, { signal: ctx.signal }) : {};
    if (!text) return undefined;
    const entry = { type: "custom_message", customType: MAIL_TYPE, content: text, display: true } as const;
    return { entries: [...event.entries, entry], continue: true };
  });

  pi.on("agent_settled", async ({ aborted }) => {
    if (aborted) ending = aborts.wasByUser() ? "aborted" : "interrupted";
    if (ending === "error" && aborts.wasEscJustPressed()) ending = "aborted";
    await link.tell({ type: "run ended", ending, lastText, cause, mayStillStore: ctx.hasPendingMessages() });
    if (ending === "completed") completed(lastText);
  });

  const compacting = ({ reason }: { reason: string }): void => {
    void link.tell({ type: reason === "manual" ? "not esc" : "changed" });
  };
  pi.on("session_before_compact", compacting);
  pi.on("session_compact_failed", compacting);
  pi.on("ui_prompt_start", () => void link.tell({ type: "dialog", isOpen: true }));
  pi.on("ui_prompt_end", () => void link.tell({ type: "dialog", isOpen: false }));
}
