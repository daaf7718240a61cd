// Counts how often agents have passed mail on, in hops. Agents that only talk are stopped at `maxHops`, and agents that do
// real work between their messages get ten times as many passes.
import type { HopCount, Transcript } from "../delivery/source.ts";

/** The guard's state is plain data, so that it can outlive a reload. */
export interface LoopState {
  /**
   * The hop count of the mail that the agent is acting on. This field is absent when the agent acts on the user's prompt.
   */
  received?: HopCount;
  /** The place in the transcript at which the received mail was delivered. */
  since?: Transcript;
  usedTools?: boolean;
  /** The hop count that an agent would send, if the sender is a command in that agent's shell. */
  given?: HopCount;
  /** The agent has been told that the exchange is over. */
  wasStopped?: boolean;
}

const TALKING_TOOL = /(^|__)inbox$|_sessions?(_history|_status)?$|^tool_?search$/i;
const TALKING_COMMAND = /\bpi-inbox(\.mjs)?["']? +(send|ask|reply|peers)\b/;

/** Whether a tool call only talks to other agents. Every other call counts as work. */
export function isTalk(tool: string, input: unknown): boolean {
  const { command = "", cmd = "" } = (input ?? {}) as { command?: unknown; cmd?: unknown };
  return TALKING_TOOL.test(tool) || TALKING_COMMAND.test(`${command} ${cmd}`);
}

const TALK = 1;
const WORK = 0.1;

/**
 * The hop count of a message that an agent sends after it has received mail with the count `received`. Passing on another
 * agent's work, as a planner does, counts as work.
 */
export function passedOn(received: HopCount, usedTools: boolean): HopCount {
  const step = usedTools || received.worked ? WORK : TALK;
  return { hops: Math.round((received.hops + step) * 10) / 10, worked: usedTools };
}

/** The error for an agent that goes on sending after it was told to stop. */
export class LoopError extends Error {
  override name = "LoopError";
}

export class LoopGuard {
  readonly maxHops: number;
  readonly #state: LoopState;

  constructor(state: LoopState, maxHops: number) {
    this.#state = state;
    this.maxHops = maxHops;
  }

  reset(): void {
    Object.assign(this.#state, { received: undefined, usedTools: false, wasStopped: false });
  }

  received(hopCount: HopCount, startsRun: boolean, since?: Transcript): void {
    // Mail past the limit arrives only when the user has released it, and then the exchange starts afresh.
    const isReleased = hopCount.hops > this.maxHops;
    if (!startsRun && !isReleased && hopCount.hops < (this.#state.received?.hops ?? 0)) return;
    this.reset();
    this.#state.received = isReleased ? { hops: 0, worked: false } : hopCount;
    this.#state.since = since;
  }

  /** Notes that the agent has used a tool for something other than talking to agents. */
  worked(): void {
    this.#state.usedTools = true;
  }

  /** The hop count of a message that is sent now. */
  next(): HopCount {
    const { received, usedTools = false, given } = this.#state;
    if (given && given.hops > (received?.hops ?? 0)) return given;
    if (!received) return { hops: 0, worked: false };
    return passedOn(received, usedTools);
  }

  /**
   * The hop count that applies if the transcript shows work after `since`. We need this for an agent that does not report
   * its tool calls, so that only its transcript shows them.
   */
  nextIfWorked(): { travel: HopCount; since: Transcript } | undefined {
    const { received, since } = this.#state;
    return received && since && { travel: passedOn(received, true), since };
  }

  /**
   * The hop count of an answer, which never exceeds the limit, so that no question is left open. The pass after the
   * answer is the one that is stopped.
   */
  nextForAnswer(): HopCount {
    const next = this.next();
    return { ...next, hops: Math.min(next.hops, this.maxHops) };
  }

  /**
   * Checks a message against the limit. The first message past the limit is allowed, and is held for the user to release.
   * This method throws for any further message.
   */
  admit({ hops }: HopCount): void {
    if (hops <= this.maxHops) return;
    if (this.#state.wasStopped) throw this.refusal();
    this.#state.wasStopped = true;
  }

  refusal(): LoopError {
    return new LoopError(
      `Not sent: this exchange has passed ${this.maxHops} hops (maxHops). Stop, and leave it to the user.`,
    );
  }
}
