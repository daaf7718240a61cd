// All that passes between a host and its session: events in, answers and commands out. It has types alone, since some
// hosts run where there is no Node.
import type { RunEnding } from "../delivery/pause.ts";
import type { Delivery } from "../delivery/queue.ts";
import type { Obstacle } from "../delivery/reason.ts";
import type { ClaimRecord } from "../delivery/source.ts";

export interface RunEnd {
  ending: RunEnding;
  /** The last thing that the agent said. */
  lastText?: string;
  /** Why it failed. */
  cause?: string;
  /** What it was given may yet be stored, as when input is still queued. */
  mayStillStore?: boolean;
  /** Mail in the answer would keep the run going. */
  canContinue?: boolean;
}

/** Each is a fact. `opened` comes first, and the others in the order in which they happened. */
export type SessionEvent =
  /** Again whenever one of these changes. With no transcript, the conversation is not saved. */
  | {
      type: "opened";
      id: string;
      project: string;
      /** The folder in which the conversation began, from a host that may not have been running when it moved. */
      beganIn?: string;
      transcript?: string;
      name?: string;
      version?: string;
    }
  /** With no name, the conversation has none of its own, and keeps what it has inherited. An empty name removes that too. */
  | { type: "renamed"; name?: string }
  /** The user has sent a prompt, which may have to wait for the run that is under way. */
  | { type: "typed" }
  /** A prompt is about to start a run. Answered with the mail that goes along, or with `isMail` if `text` is ours. */
  | { type: "prompt"; text?: string }
  /** Our ring is about to start a run. Answered with the batch; with none, cancel the run. */
  | { type: "woken" }
  /** The program has asked for its mail. Answered with a batch. Low mail by itself makes one only `withLow`. */
  | { type: "fetch"; withLow: boolean }
  /** A prompt, ours or not, has entered the conversation. Answered with the text if it needs mending. */
  | { type: "entered"; text: string }
  | { type: "run started" }
  | { type: "model spoke" }
  /** Answered with `hops`, for the commands that the tool may start. */
  | { type: "tool started"; name: string; input?: unknown }
  /** Said again and again during a tool, by an agent that can only be steered ahead of time. Answered with urgent mail. */
  | { type: "tool running" }
  /** The run goes on after this. Answered with urgent mail. */
  | { type: "tool ended" }
  | ({ type: "run ended" } & RunEnd)
  /** A request to the model has ended, with an error if it failed. The agent may try again within the run. */
  | { type: "request ended"; error?: string }
  /** All that the agent has running in the background, as labels by id. */
  | { type: "background"; tasks: Record<string, string> }
  /** The user has pressed Esc, or taken a prompt back. */
  | { type: "stopped" }
  /** An undo, a rewind or a picker has taken this text out of the conversation that is on the screen. */
  | { type: "rewound"; text: string }
  /** A command of the user's, such as `/compact`, has stopped the run. The agent reported that as it would report Esc. */
  | { type: "not esc" }
  /** A reader that has no transcript has passed this delivery on, or dealt with it. That is its receipt. */
  | { type: "kept"; delivery: string }
  /** The agent will never store this delivery. A `reason` says that it would refuse another now. */
  | { type: "refused"; delivery?: string; reason?: string }
  | { type: "dialog"; isOpen: boolean }
  /** Something that the port is asked about may have changed. */
  | { type: "changed" }
  /** The agent has called the `inbox` tool. `timeoutSeconds` is the longest that the agent lets a call take. */
  | { type: "call"; input: unknown; isSubagent?: boolean; timeoutSeconds?: number }
  /** With `isReload`, another session of this process carries on with the conversation. */
  | { type: "closed"; isReload?: boolean }
  /** After `closed`: the conversation can store nothing more. */
  | { type: "disposed" };

export interface Answer {
  /** Mail, or the tool's result. */
  text?: string;
  /** The text is claimed under this id. Put it into the conversation, or say `refused`. */
  delivery?: string;
  isError?: boolean;
  /** The agent has gone on after the loop guard told it to stop. End its run, if that is possible. */
  mustStop?: boolean;
  /** The id of the message that the tool sent. */
  id?: string;
  isMail?: boolean;
  hops?: number;
}

export interface EventOptions {
  /** Aborts when the answer is no longer wanted. */
  signal?: AbortSignal;
  /** Told each second what a call of the tool waits for. */
  onProgress?(line: string): void;
}

export interface Port {
  /** With `wakes: "submit"`. Give it to the agent in this tick, and then say `entered` or `refused`. */
  submit?(delivery: Delivery): void;
  /** With `wakes: "ring"`. Start a run, which says `woken`. */
  ring?(): Promise<void>;
  /** Asks the user a question, in a host that can. Resolves to whether they have said yes. */
  confirm?(title: string, text: string): Promise<boolean>;
  /** Show this line, or none, until the next call. */
  status?(line: string | undefined): void;

  // Only a host in the agent's own process can be asked anything. Each is asked in the tick of the claim.
  isBusy?(): boolean;
  /** What stands in the way although no run does. */
  obstacle?(): Obstacle | undefined;
  /** Whether the user has refused to trust the project. */
  isUntrusted?(): boolean;
  /** If less than the spec's would be better now. */
  batchBytes?(): number;
  /** Looks for a receipt in a conversation that is not saved. */
  hasInMemory?(record: ClaimRecord): boolean;
  /** Whether another conversation of the same process can still store mail. Without this, each is taken to be able to. */
  isOpen?(sessionId: string): boolean;
}
