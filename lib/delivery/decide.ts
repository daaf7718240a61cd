// The protocol: how a claim ends. Every claim, live or recovered, ends here and nowhere else.

/** How long a claim may go without a receipt before the user hears of it. */
export const HOLD_AFTER_MS = 60_000;
/** No message starts more runs that leave no receipt. */
export const MAX_ATTEMPTS = 3;

/** What became of the batch in the agent's hands. */
export type Stage =
  /** The batch was handed over. A slow handler looks just like one that swallowed it, so it may be stored at any time. */
  | "sent"
  /** The current run has it. */
  | "taken"
  /** A run has acted on it. Whatever the transcript says, the agent has had it. */
  | "answered"
  /** The agent can no longer store it: it was never sent, or it was dropped, or the session has ended. */
  | "dropped";

export interface Facts {
  /** False if the claim's record is damaged, or may have been planted. */
  isTrusted: boolean;
  receipt: "found" | "absent" | "unreadable";
  /** `self` is the session that is deciding. */
  owner: "self" | "alive" | "dead" | "unknown";
  stage: Stage;
  isOverdue: boolean;
  /** With this one, a message of it has started as many runs as any may. */
  isRepeated: boolean;
  /** The user has asked for the mail to be delivered, even if that doubles it. */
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
