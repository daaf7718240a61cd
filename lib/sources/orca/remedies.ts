// What to do about each way in which Orca refuses a call.

export interface Remedy {
  /** The Run is no longer this terminal's, or is gone. */
  isRunLost?: true;
  dropAck?: true;
  /** Ask `run-current` before waiting again. */
  probe?: true;
  pause: "back off" | "retry" | "dormant";
  tell?: "once" | "each minute";
}

const LOST_RUN: Remedy = { isRunLost: true, dropAck: true, probe: true, pause: "back off" };
const DORMANT: Remedy = { probe: true, pause: "dormant" };
const FAILURE: Remedy = { pause: "retry", tell: "each minute" };

const REMEDIES = new Map<string, Remedy>([
  ["waiter_exists", { pause: "retry" }],
  ["runtime_busy", { pause: "retry" }],
  ["cancelled", { probe: true, pause: "back off" }],
  ["consumer_fenced", LOST_RUN],
  ["run_not_found", LOST_RUN],
  ["stale_delivery", { dropAck: true, pause: "back off" }],
  ["stable_pane_required", DORMANT],
  ["no_active_sender_terminal", DORMANT],
  ["legacy_read_only", DORMANT],
  ["invalid_argument", { ...DORMANT, tell: "once" }],
  ["orchestration_migration_required", { ...DORMANT, tell: "once" }],
]);

export function remedyFor(code: string): Remedy {
  return REMEDIES.get(code) ?? FAILURE;
}
