// The protocol: how a claim ends. Every claim, live or recovered, ends here and nowhere else.

/** How long a claim may go without a receipt before the user hears of it. */
export const HOLD_AFTER_MS = 60_000;
/** The most runs that one message may start without leaving a receipt. After that, the message is held. */
export const MAX_ATTEMPTS = 3;

/** What became of the batch in the agent's hands. */
export type Stage =
  /**
   * The batch was handed to the agent. A slow handler of prompts looks just like one that has swallowed the batch, so the
   * batch may still be stored at any time.
   */
  | "sent"
  /** The current run has taken the batch. */
  | "taken"
  /** A run has acted on the batch. So the agent has had the batch, whatever the transcript says. */
  | "answered"
  /** The agent can no longer store the batch, because the batch was never sent or was dropped, or the session has ended. */
  | "dropped";

export interface Facts {
  /** False if the claim's record is damaged, or may have been planted. */
  isTrusted: boolean;
  receipt: "found" | "absent" | "unreadable";
  /** The state of the process that owns the claim. `self` means that the owner is the session that is deciding. */
  owner: "self" | "alive" | "dead" | "unknown";
  stage: Stage;
  isOverdue: boolean;
  /** Counting this claim's run, one of the claim's messages has started `MAX_ATTEMPTS` runs that left no receipt. */
  isRepeated: boolean;
  /** The user has asked for the mail to be delivered, even if the agent then gets the mail twice. */
  isReleasedByUser: boolean;
}

export type HoldReason = "untrusted" | "unreadable" | "elsewhere" | "unmarked" | "overdue" | "repeated";

export type Decision = { action: "commit" | "release" | "keep" } | { action: "hold"; reason: HoldReason };

export function decide({ isTrusted, receipt, owner, stage, isOverdue, isRepeated, isReleasedByUser }: Facts): Decision {
  const hold = (reason: HoldReason): Decision => ({ action: "hold", reason });
  const holdIfOverdue = (reason: HoldReason): Decision => (isOverdue ? hold(reason) : { action: "keep" });

  if (isTrusted && receipt === "found") return { action: "commit" };
  if (isReleasedByUser) return { action: "release" };
  if (!isTrusted) return holdIfOverdue("untrusted");
  if (owner === "unknown") return holdIfOverdue("elsewhere");
  if (owner === "alive" && stage !== "dropped") return { action: "keep" };
  if (receipt === "unreadable") return hold("unreadable");
  if (stage === "answered") return hold("unmarked");
  if (owner === "dead" || stage === "dropped") return isRepeated ? hold("repeated") : { action: "release" };
  return stage === "taken" ? { action: "keep" } : holdIfOverdue("overdue");
}
