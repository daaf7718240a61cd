// What the eight session tools ask of whoever runs the children: this extension, or the taiji app.

export type Action = "create" | "send" | "history" | "list" | "status" | "abort" | "archive" | "delete";

export interface Params {
  sessionId?: string;
  cwd?: string;
  label?: string;
  prompt?: string;
  tailTurns?: number;
  model?: string;
  thinking?: string;
  tools?: string[];
  urgent?: boolean;
}

/** Resolves to the tool's result. `signal` aborts on Esc and on the call's time-out. */
export type SessionHost = (action: Action, params: Params, signal: AbortSignal) => Promise<object>;

export class SessionError extends Error {
  readonly hint?: string;

  constructor(message: string, hint?: string) {
    super(message);
    this.hint = hint;
  }
}

/** Stops waiting when the signal aborts, whether or not the work heeds it. */
export function untilAborted<Result>(work: Promise<Result>, signal: AbortSignal): Promise<Result> {
  return new Promise((resolve, reject) => {
    const abort = (): void => reject(signal.reason);
    if (signal.aborted) abort();
    signal.addEventListener("abort", abort);
    work.then(resolve, reject).finally(() => signal.removeEventListener("abort", abort));
  });
}
