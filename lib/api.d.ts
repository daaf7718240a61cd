// The public API. Everything here is promised for good.

export interface SendOptions {
  subject?: string;
  /** The message enters a busy session at its next turn. */
  urgent?: boolean;
  /** The message starts no run, and goes with the next prompt or batch. */
  low?: boolean;
  /** The message replaces any waiting mail that has the same key and addressee. */
  key?: string;
  /** The message gets a run of its own. */
  alone?: boolean;
  /** Files whose paths and sizes the agent is given. */
  attach?: string[];
  /** The message is delivered no sooner than this time. */
  notBefore?: Date;
  /** The message is set aside if it has not been read by this time. */
  expires?: Date;
}

export interface WaitOptions {
  /** How long to wait. The default is 300 seconds. */
  timeoutSeconds?: number;
  signal?: AbortSignal;
}

export interface AskOptions extends SendOptions, WaitOptions {}

export interface Received {
  id: string;
  /** The message without its headers. */
  text: string;
  from?: string;
  subject?: string;
  /** The sender waits for an answer. */
  isQuestion: boolean;
  /** Answers the sender, and commits the message. The promise rejects if the sender takes no replies. */
  reply(text: string, options?: SendOptions): Promise<Sent>;
}

export interface Sent {
  /** For a broadcast, this is the id of the first copy. */
  id: string;
  /** The running sessions that may take the message. If there are none, the message waits until one starts. */
  readers: Peer[];
}

export interface Answer {
  text: string;
  from?: string;
  /** The outcome is `finished` when the agent sent no reply. `text` is then the last thing that the agent said. */
  outcome?: "finished";
}

export interface Peer {
  id: string;
  /** `pi`, `claude-code`, `codex`, `opencode`, `copilot`, or `reader` for a program that fetches its mail. */
  agent?: string;
  name?: string;
  /** The path of the session's project. For a session on another machine, this is `<machine>:<path>`. */
  project: string;
  machine?: string;
  /** The git branch that is checked out in the project. */
  branch?: string;
  busy: boolean;
  /** The reason why the session takes no mail although it is idle. */
  blocked?: string;
  state: "idle" | "working" | "needs you" | "failing" | "paused" | "not taking mail";
  /** More about the state, in words, such as what the session needs or why it fails. */
  detail?: string;
  /** The time at which the session entered this state, as an ISO date. */
  since?: string;
}

export interface Mailbox {
  /** Sends a message. Rejects with the `code` `BAD_TARGET` if the address is unknown or ambiguous. */
  send(to: string, text: string, options?: SendOptions): Promise<Sent>;
  /**
   * Sends a question, and resolves to its answer. Rejects as `send` does, or with the `code` `TIMEOUT`, `NO_ANSWER` or
   * `ABORTED`.
   */
  ask(to: string, text: string, options?: AskOptions): Promise<Answer>;
  /** Sends a question and does not wait. Give its id to `wait`, in this process or a later one. */
  askNoWait(to: string, text: string, options?: SendOptions): Promise<Sent>;
  /** Resolves to the answer to an earlier question, and rejects as `ask` does. */
  wait(id: string, options?: WaitOptions): Promise<Answer>;
  /**
   * Makes this program a session of the project, and gives its mail one message at a time. A message is committed when the
   * loop asks for the next one, or replies. If the loop breaks or throws before that, the message waits again.
   */
  receive(options?: { signal?: AbortSignal }): AsyncGenerator<Received, void>;
  /** The running sessions. */
  peers(): Peer[];
  /** The running sessions on one of the machines that the `machines` setting lists. */
  peers(machine: string): Promise<Peer[]>;
  /** Ends every wait, and the loop of `receive`. */
  close(): void;
}

/**
 * Opens a mailbox. Relative paths start at `cwd`, which is the current folder by default. `name` is the program's name and
 * address.
 */
export function openMailbox(options?: { cwd?: string; name?: string }): Mailbox;
