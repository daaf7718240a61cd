// One window of an agent, which has one session at a time. A host tells the window of every event. The window opens a new
// session for each conversation, runs the `inbox` tool, and passes all other events on.

import type { Owner } from "../delivery/source.ts";
import type { Home } from "../ledger/home.ts";
import { teamAround } from "../ledger/team.ts";
import { scriptOutbox } from "../post/script-sender.ts";
import { folderAt } from "../store/files.ts";
import { watchUserMail } from "./attention.ts";
import type { CarriedState, WindowState } from "./carried.ts";
import { newWindowState } from "./carried.ts";
import type { Answer, EventOptions, SessionEvent } from "./events.ts";
import type { SessionOptions } from "./session.ts";
import { Session } from "./session.ts";
import { callTool } from "./tool.ts";

type Opened = Extract<SessionEvent, { type: "opened" }>;

export type WindowOptions = Pick<SessionOptions, "spec" | "port" | "home" | "writer" | "helper" | "sending"> & {
  /** The process whose end is the session's end. */
  owner: Owner;
  carried?: CarriedState;
  /** When the agent started. The `holdBacklog` setting holds the mail that is older than this. */
  startedAt?: number;
  /** The reader only looks in for a moment, and so is no idle session that could take mail for `any`. */
  isPassing?: boolean;
};

/** How many of a conversation's former folders we still take mail from. Each of those folders costs a watcher. */
const FORMER_FOLDERS = 5;
const FORMER_IDS = 20;
/** An agent may end the old conversation this long after the new one has begun. */
const HAND_OVER_MS = 3000;

export class Window {
  readonly #options: WindowOptions;
  readonly #home: Home;
  readonly #state: WindowState;
  #session?: Session;
  #opened?: Opened;

  constructor(options: WindowOptions) {
    this.#options = options;
    this.#home = options.home;
    this.#state = newWindowState(options.home.clock, options.carried, options.startedAt);
  }

  get session(): Session {
    if (!this.#session) throw new Error("No conversation is open.");
    return this.#session;
  }

  /**
   * Handles one of the agent's events. The event takes effect before this call returns, and only the answer may have to
   * wait.
   */
  async handle(event: SessionEvent, options: EventOptions = {}): Promise<Answer> {
    if (event.type === "opened") return this.#open(event);
    const { session } = this;
    if (event.type !== "call") return session.handle(event, options);
    // The agent may be replying to mail that it stored only a moment ago, so we first wait for that mail's receipt.
    await session.awaitTranscript();
    if (!event.isSubagent || (event.input as { action?: unknown } | null)?.action !== "ask")
      return callTool(session, event, options);
    // A sub-agent's tool results are not in the conversation's transcript, and a sub-agent gets no mail later. So a
    // sub-agent asks as a script does, and its answer is committed when the answer is handed over.
    const { project } = session.self;
    const script = scriptOutbox(this.#home, {
      cwd: project,
      project,
      actsFor: session.presence(),
      signal: session.signal,
    });
    const signal = AbortSignal.any([session.signal, options.signal ?? session.signal]);
    const { settle, ...answer } = await callTool(script, event, { ...options, signal, hasStandIn: false });
    settle?.(!signal.aborted);
    return answer;
  }

  async #open(opened: Opened): Promise<Answer> {
    const { id, project, transcript, version } = opened;
    const { spec, owner, isPassing } = this.#options;
    const { carried } = this.#state;
    const old = this.#session;
    const before = this.#opened;
    if (before?.id === id && before.project === project && before.transcript === transcript) return {};
    const folder = folderAt(project);
    if (!folder) throw new Error(`There is no folder ${project}.`);
    // A conversation that has moved goes on as after a reload: its claims, questions and presence are on disk.
    const hasMoved = before?.id === id;
    const name = opened.name ?? (hasMoved ? old?.self.name : undefined);
    void old
      ?.close(hasMoved)
      .then(() => hasMoved || this.#home.clock.after(spec.lagMs ?? 0, () => old.queue.dropped()));
    if (old && !hasMoved) {
      Object.assign(carried, { loop: {}, starters: [], background: [], folders: [] });
      carried.formerIds = [...carried.formerIds, old.self.id].slice(-FORMER_IDS);
      this.#state.isInRun = false;
    }
    const beganIn = (opened.beganIn && folderAt(opened.beganIn)) || [];
    const visited = [...new Set(carried.folders.concat(beganIn))];
    const formerProjects = visited.filter((former) => former !== folder).slice(-FORMER_FOLDERS);
    carried.folders = [...formerProjects, folder];
    // An agent that cannot be woken is never there to take a task while it is idle.
    const pool = spec.wakes === "never" || isPassing ? undefined : teamAround(this.#home, folder)?.pool;
    const self = { agent: spec.agent, id, name, project: folder, formerProjects, pool, owner };
    const session = new Session({ ...this.#options, self, transcript, version, state: this.#state });
    this.#opened = opened;
    this.#session = session;
    if (!hasMoved) this.#inheritName(session);
    await session.start();
    watchUserMail(session);
    if (spec.wakes === "never" || hasMoved) await session.queue.sweep();
    return {};
  }

  /**
   * Gives a new conversation the name that the user gave to the window's previous conversation, even if another process
   * of ours served that one.
   */
  #inheritName(session: Session): void {
    const { owner, writer = owner } = this.#options;
    const { self, clock } = session;
    const take = (): string | undefined => this.#home.presence.takeNameLeftBy(writer, self.project);
    const left = take();
    self.name ??= left;
    if (!self.name) clock.after(HAND_OVER_MS, () => self.name ?? session.handle({ type: "renamed", name: take() }));
  }
}
