// Works out who stopped a run. pi reports Esc and another extension's `abort()` alike, but only Esc comes straight after
// input.
import { matchesKey } from "@earendil-works/pi-tui";
import type { Scope } from "./scope.ts";

/** A key or an RPC command aborts a run well within this time. */
const INPUT_TO_ABORT_MS = 300;
const STOPPING_COMMAND = /"(abort\w*|compact|\w+_session|fork|clone)"/;

export interface Aborts {
  /** Whether the user, or the RPC client, stopped the run that has just been aborted. */
  wasByUser(): boolean;
  /**
   * Whether Esc has just been pressed. If a failed run ends at that moment, pi was waiting to retry and the user
   * cancelled that.
   */
  wasEscJustPressed(): boolean;
}

export function followAborts(scope: Scope): Aborts {
  const { pi, ctx, now } = scope;
  let inputAt = -Infinity;
  let escapedAt = -Infinity;
  let isByUser: boolean | undefined;
  // If nobody else reads standard input, a program has embedded pi. We cannot see that program's calls, and count every
  // abort as the user's.
  const isJustAfterInput = (): boolean =>
    now() - inputAt < INPUT_TO_ABORT_MS || process.stdin.listenerCount("data") <= 1;
  const onInput = (data: string | Buffer): void => {
    if (ctx.mode === "tui" || STOPPING_COMMAND.test(String(data))) inputAt = now();
  };
  // Unlike `on`, `prependListener` does not start the stream flowing, and our listener runs before pi acts on the input.
  process.stdin.prependListener("data", onInput);
  scope.onEnd(() => process.stdin.off("data", onInput));
  ctx.ui.onTerminalInput((key) => {
    if (matchesKey(key, "escape")) escapedAt = now();
    return undefined;
  });
  pi.on("agent_start", () => {
    isByUser = undefined;
    ctx.signal?.addEventListener("abort", () => (isByUser = isJustAfterInput()));
  });
  return {
    wasByUser: () => isByUser ?? isJustAfterInput(),
    wasEscJustPressed: () => now() - escapedAt < INPUT_TO_ABORT_MS,
  };
}
