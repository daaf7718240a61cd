// What to do about each way in which Orca refuses a call.

export interface Remedy {
  /** The mailbox is no longer this terminal's, or is gone. */
  isMailboxLost?: true;
  dropAck?: true;
  /** Orca may have carried the call out, so it has to be repeated under its id. */
  isUnanswered?: true;
  /** Orca will not repeat the call, so what it consumed has to be found another way. */
  isIdRefused?: true;
  pause: "back off" | "retry" | "dormant";
  tell?: "once" | "each minute";
}

const LOST: Remedy = { isMailboxLost: true, dropAck: true, pause: "back off" };
const DORMANT: Remedy = { pause: "dormant" };
const AWAY: Remedy = { isUnanswered: true, pause: "retry", tell: "each minute" };

const REMEDIES = new Map<string, Remedy>([
  ["failed", AWAY],
  ["runtime_unavailable", AWAY],
  ["runtime_timeout", AWAY],
  ["runtime_busy", { isUnanswered: true, pause: "retry" }],
  ["waiter_exists", { pause: "retry" }],
  ["connection_lost", { pause: "back off" }],
  ["cancelled", { pause: "back off" }],
  ["consumer_fenced", LOST],
  ["run_not_found", LOST],
  ["stale_delivery", { dropAck: true, pause: "back off" }],
  ["request_mismatch", { isIdRefused: true, pause: "back off" }],
  ["operation_unknown", { isIdRefused: true, pause: "back off" }],
  ["stable_pane_required", DORMANT],
  ["no_active_sender_terminal", DORMANT],
  ["legacy_read_only", DORMANT],
  ["invalid_argument", { ...DORMANT, isIdRefused: true, tell: "once" }],
  ["orchestration_migration_required", { ...DORMANT, isUnanswered: true, tell: "once" }],
  ["unknown_shape", { ...DORMANT, isUnanswered: true }],
]);

/** Returns the remedy for a refusal's code. An error that we do not know may have come after the mail was consumed. */
export function remedyFor(code: string): Remedy {
  return REMEDIES.get(code) ?? { ...DORMANT, isIdRefused: true, tell: "once" };
}
