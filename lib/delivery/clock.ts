import { causeOf } from "../message/text.ts";

export interface Clock {
  /** For waits within this process. */
  now(): number;
  /** For comparing with times that other processes wrote. */
  date(): number;
  /** Runs the task in a later turn of the event loop, unless the returned function is called first. */
  after(ms: number, task: () => void): () => void;
}

/** Milliseconds since 1970, for waits within one process. Unlike `Date.now()`, it cannot be set back. */
export function steadyNow(): number {
  return performance.timeOrigin + performance.now();
}

/** Its timers keep no process alive, and none fires once `signal` has aborted. */
export function clockUntil(signal: AbortSignal, failed: (error: unknown) => void): Clock {
  const after: Clock["after"] = (ms, task) => {
    const guarded = (): void => {
      try {
        if (!signal.aborted) task();
      } catch (error) {
        failed(error);
      }
    };
    if (ms <= 0) {
      const immediate = setImmediate(guarded);
      return () => clearImmediate(immediate);
    }
    const timer = setTimeout(guarded, ms).unref();
    return () => clearTimeout(timer);
  };
  return { now: steadyNow, date: Date.now, after };
}

/** For an error that a timer's task has thrown. */
export function describeFault(error: unknown): string {
  return `The mailbox met an unexpected error (${causeOf(error)}). If mail stops, restart the agent; nothing is lost.`;
}
