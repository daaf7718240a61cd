// The public API. Everything here is promised for good.

export interface SendOptions {
  subject?: string;
  /** Enter a busy session at its next turn. */
  urgent?: boolean;
  /** Start no run, and go with the next prompt or batch. */
  low?: boolean;
  /** Replace waiting mail that has this key and addressee. */
  key?: string;
  /** Get a run of its own. */
  alone?: boolean;
  /** Files whose paths and sizes the agent is given. */
  attach?: string[];
  /** Deliver it no sooner than this. */
  notBefore?: Date;
  /** Set it aside if it has not been read by then. */
  expires?: Date;
}

export interface WaitOptions {
  /** 300 by default. */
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
  /** Answers the sender, and commits the message. It rejects if the sender takes no replies. */
  reply(text: string, options?: SendOptions): Promise<Sent>;
}

export interface Sent {
  /** For a broadcast, this is the id of the first copy. */
  id: string;
  /** The running sessions that may take it. With none, it waits for one. */
  readers: Peer[];
}

export interface Answer {
  text: string;
  from?: string;
  /** `finished` when the agent sent no reply, and the text is the last thing that it said. */
  outcome?: "finished";
}

export interface Peer {
  id: string;
  /** `pi`, `claude-code`, `codex`, `opencode`, `copilot`, or `reader` for a program that fetches its mail. */
  agent?: string;
  name?: string;
  /** On another machine, it is `<machine>:<path>`. */
  project: string;
  machine?: string;
  /** The git branch that is checked out there. */
  branch?: string;
  busy: boolean;
  /** Why it takes no mail although it is idle. */
  blocked?: string;
  state: "idle" | "working" | "needs you" | "failing" | "paused" | "not taking mail";
  /** What it needs, why it fails, and so on, in words. */
  detail?: string;
  /** Since when it has been in that state, as an ISO date. */
  since?: string;
}

export interface Mailbox {
  /** Rejects with the `code` `BAD_TARGET` if the address is unknown or ambiguous. */
  send(to: string, text: string, options?: SendOptions): Promise<Sent>;
  /** Also rejects with the `code` `TIMEOUT`, `NO_ANSWER` or `ABORTED`. */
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
  /** The running sessions on a machine of the `machines` setting. */
  peers(machine: string): Promise<Peer[]>;
  /** Ends every wait, and the loop of `receive`. */
  close(): void;
}

/** `cwd` is where paths start, the current folder by default. `name` is the program's name and address. */
export function openMailbox(options?: { cwd?: string; name?: string }): Mailbox;
