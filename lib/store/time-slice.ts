import { setImmediate } from "node:timers/promises";

/** The longest that a loop runs without giving way. This is short enough for typing to stay smooth. */
const SLICE_MS = 5;

/** Lets a long loop of quick synchronous calls give way to the agent. The loop awaits the returned function in each round. */
export function timeSlicer(): () => Promise<void> | undefined {
  let since = performance.now();
  return () => {
    if (performance.now() - since < SLICE_MS) return undefined;
    return setImmediate().then(() => {
      since = performance.now();
    });
  };
}
