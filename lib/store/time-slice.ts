import { setImmediate } from "node:timers/promises";

/** Short enough that typing stays smooth. */
const SLICE_MS = 5;

/** For long loops of quick synchronous calls: await the returned function in each round to let the agent run in between. */
export function timeSlicer(): () => Promise<void> | undefined {
  let since = performance.now();
  return () => {
    if (performance.now() - since < SLICE_MS) return undefined;
    return setImmediate().then(() => {
      since = performance.now();
    });
  };
}
