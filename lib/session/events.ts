// Everything that passes between a host and its session: events go in, and answers and commands come out. This file has
// only types, since some hosts run where there is no Node.
import type { RunEnding } from "../delivery/pause.ts";
import type { Delivery } from "../delivery/queue.ts";
import type { Obstacle } from "../delivery/reason.ts";
import type { ClaimRecord } from "../delivery/source.ts";

export interface RunEnd {
  ending: RunEnding;
  /** The last thing that the agent said. */
  lastText?: string;
  /** Why the run failed. */
  cause?: string;
  /** The agent may yet store a batch that it was given, for example because input is still queued. */
  mayStillStore?: boolean;
  /** The agent would continue the run if the answer to this event had mail. */
  canContinue?: boolean;
}

/**
 * A fact that a host reports to its session. `opened` comes first, and the other events follow in the order in which they
 * happened.
 */
export type SessionEvent =
  /**
   * A conversation is open. The host sends this event again whenever the id, the project or the transcript changes. If
   * there is no `transcript`, the conversation is not saved.
   */
  | {
      type: "opened";
      id: string;
      project: string;
      /**
       * The folder in which the conversation began. A host gives this if it may not have been running when the
       * conversation moved.
       */
      beganIn?: string;
      transcript?: string;
      name?: string;
      version?: string;
    }
  /**
   * The conversation's name has changed. If `name` is absent, the conversation has no name of its own, and keeps the name
   * that it has inherited. An empty `name` removes the inherited name too.
   */
  | { type: "renamed"; name?: string }
  /** The user has sent a prompt, which may have to wait for the run that is under way. */
  | { type: "typed" }
  /**
   * A prompt is about to start a run. The answer has the mail that goes along, or has `isMail` if `text` is our own
   * batch.
   */
  | { type: "prompt"; text?: string }
  /**
   * Our ring is about to start a run. The answer has the batch. If the answer has no batch, the host should cancel the
   * run.
   */
  | { type: "woken" }
  /**
   * The program has asked for its mail, and the answer has the batch. If only low-priority mail waits, there is a batch
   * only when `withLow` is true.
   */
  | { type: "fetch"; withLow: boolean }
  /**
   * A prompt, ours or not, has entered the conversation. If the prompt is our batch and has lost its delivery id, the
   * answer has the mended text.
   */
  | { type: "entered"; text: string }
  | { type: "run started" }
  | { type: "model spoke" }
  /** A tool is starting. The answer has `hops`, the loop guard's count for any command that the tool starts. */
  | { type: "tool started"; name: string; input?: unknown }
  /**
   * A tool is still running. A host sends this event repeatedly if its agent must be given urgent mail before the tool
   * ends. The answer has the urgent mail.
   */
  | { type: "tool running" }
  /** A tool has ended, and the run goes on. The answer has any urgent mail. */
  | { type: "tool ended" }
  | ({ type: "run ended" } & RunEnd)
  /** A request to the model has ended, with an error if it failed. The agent may try again within the run. */
  | { type: "request ended"; error?: string }
  /** `tasks` lists everything that the agent has running in the background, as a label for each id. */
  | { type: "background"; tasks: Record<string, string> }
  /** The user has pressed Esc, or taken a prompt back. */
  | { type: "stopped" }
  /** An undo, a rewind or a picker has taken this text out of the conversation that is on the screen. */
  | { type: "rewound"; text: string }
  /** A command of the user's, such as `/compact`, has stopped the run. The agent reported that as it would report Esc. */
  | { type: "not esc" }
  /**
   * A reader that has no transcript has passed this delivery on, or has dealt with it. This event is the delivery's
   * receipt.
   */
  | { type: "kept"; delivery: string }
  /** The agent will never store this delivery. If a `reason` is given, the agent would also refuse another delivery now. */
  | { type: "refused"; delivery?: string; reason?: string }
  | { type: "dialog"; isOpen: boolean }
  /** The result of one of the port's methods, such as `isBusy` or `obstacle`, may have changed. */
  | { type: "changed" }
  /** The agent has called the `inbox` tool. `timeoutSeconds` is the longest that the agent lets a call take. */
  | { type: "call"; input: unknown; isSubagent?: boolean; timeoutSeconds?: number }
  /** The session ends. If `isReload` is true, another session carries on with the same conversation. */
  | { type: "closed"; isReload?: boolean }
  /** The conversation can store nothing more. This event comes after `closed`. */
  | { type: "disposed" };

export interface Answer {
  /** Mail, or the tool's result. */
  text?: string;
  /**
   * The id under which the mail in `text` is claimed. The host must put the text into the conversation, or send
   * `refused`.
   */
  delivery?: string;
  isError?: boolean;
  /** The agent has gone on sending after the loop guard told it to stop. The host should end the run, if it can. */
  mustStop?: boolean;
  /** The id of the message that the tool sent. */
  id?: string;
  isMail?: boolean;
  hops?: number;
}

export interface EventOptions {
  /** Aborts when the answer is no longer wanted. */
  signal?: AbortSignal;
  /** Called each second with a line that says what a call of the tool is waiting for. */
  onProgress?(line: string): void;
}

export interface Port {
  /**
   * Gives a batch to an agent whose spec has `wakes: "submit"`. The host must hand the batch over in this tick, and later
   * send `entered` or `refused`.
   */
  submit?(delivery: Delivery): void;
  /** Starts a run in an agent whose spec has `wakes: "ring"`. The host sends `woken` when that run begins. */
  ring?(): Promise<void>;
  /** Asks the user a question, in a host that can. Resolves to whether they have said yes. */
  confirm?(title: string, text: string): Promise<boolean>;
  /** Shows this status line until the next call. Undefined clears the line. */
  status?(line: string | undefined): void;

  // The methods below ask about the agent, so only a host in the session's own process can have them. The session calls
  // them in the same tick as the claim.
  isBusy?(): boolean;
  /** What keeps the agent from taking a prompt, other than a run. */
  obstacle?(): Obstacle | undefined;
  /** Whether the user has refused to trust the project. */
  isUntrusted?(): boolean;
  /** The size limit of the next batch, if a smaller one than the spec's `batchBytes` would be better now. */
  batchBytes?(): number;
  /** Looks for a receipt in a conversation that is not saved. */
  hasInMemory?(record: ClaimRecord): boolean;
  /**
   * Whether another conversation of the same process can still store mail. If this method is absent, we assume that it
   * can.
   */
  isOpen?(sessionId: string): boolean;
}
