// Counts passes between agents. Chatter stops at `maxHops`, and real work goes ten times as far.
import type { HopCount, Transcript } from "../delivery/source.ts";

/** Plain data, so that it can outlive a reload. */
export interface LoopState {
  /** The hop count of the mail that the agent is acting on. It is absent when the agent acts on the user's prompt. */
  received?: HopCount;
  /** Where that mail stands in the transcript. */
  since?: Transcript;
  usedTools?: boolean;
  /** For a command in an agent's shell: what that agent would send. */
  given?: HopCount;
  /** The agent has been told that the exchange is over. */
  wasStopped?: boolean;
}

const TALKING_TOOL = /(^|__)inbox$|_sessions?(_history|_status)?$|^tool_?search$/i;
const TALKING_COMMAND = /\bpi-inbox(\.mjs)?["']? +(send|ask|reply|peers)\b/;

/** Whether a tool call only talks to other agents. Every other counts as work. */
export function isTalk(tool: string, input: unknown): boolean {
  const { command = "", cmd = "" } = (input ?? {}) as { command?: unknown; cmd?: unknown };
  return TALKING_TOOL.test(tool) || TALKING_COMMAND.test(`${command} ${cmd}`);
}

const TALK = 1;
const WORK = 0.1;

/** The hop count of what an agent sends after it has received this. Passing on another's work, as a planner does, counts as work. */
export function passedOn(received: HopCount, usedTools: boolean): HopCount {
  const step = usedTools || received.worked ? WORK : TALK;
  return { hops: Math.round((received.hops + step) * 10) / 10, worked: usedTools };
}

/** The agent goes on sending after it was told to stop. */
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

  /** The agent has used a tool for something other than talking to agents. */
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

  /** For an agent whose tool calls only its transcript shows: what it sends once that shows work. */
  nextIfWorked(): { travel: HopCount; since: Transcript } | undefined {
    const { received, since } = this.#state;
    return received && since && { travel: passedOn(received, true), since };
  }

  /** An answer always gets through, so that no question is left open. It is the next pass that stops. */
  nextForAnswer(): HopCount {
    const next = this.next();
    return { ...next, hops: Math.min(next.hops, this.maxHops) };
  }

  /** The first message past the limit is written, for the user to release. This throws for any further one. */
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
