import { causeOf } from "../message/text.ts";

export interface Clock {
  /** The time by a clock that cannot be set back. Use this for waits within this process. */
  now(): number;
  /** The time by the system's clock. Use this for comparing with times that other processes wrote. */
  date(): number;
  /** Runs the task in a later turn of the event loop, unless the returned function is called first. */
  after(ms: number, task: () => void): () => void;
  /** Resolves after `ms` milliseconds. Unlike the timer of `after`, this timer keeps the process alive. */
  sleep(ms: number): Promise<void>;
}

/** Milliseconds since 1970, for waits within one process. Unlike `Date.now()`, it cannot be set back. */
export function steadyNow(): number {
  return performance.timeOrigin + performance.now();
}

export const SYSTEM_CLOCK: Clock = {
  now: steadyNow,
  date: () => Date.now(),
  sleep: (ms) => new Promise((resolve) => setTimeout(resolve, ms)),
  after(ms, task) {
    if (ms <= 0) {
      const immediate = setImmediate(task);
      return () => clearImmediate(immediate);
    }
    const timer = setTimeout(task, ms).unref();
    return () => clearTimeout(timer);
  },
};

/** Returns a clock whose `after` runs no task once `signal` has aborted, and reports any error that a task throws. */
export function clockUntil(signal: AbortSignal, report: (problem: string) => void, base = SYSTEM_CLOCK): Clock {
  const after: Clock["after"] = (ms, task) =>
    base.after(ms, () => {
      try {
        if (!signal.aborted) task();
      } catch (error) {
        report(
          `The mailbox met an unexpected error (${causeOf(error)}). If mail stops, restart the agent; nothing is lost.`,
        );
      }
    });
  return { now: base.now, date: base.date, sleep: (ms) => base.sleep(ms), after };
}
