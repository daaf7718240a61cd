// Runs the user's `notify` command. Every process may call this for one event, and a mark on disk lets just one through.
// If the command fails in that process, the mark is removed, so that another process can try.

import { once } from "node:events";
import { existsSync } from "node:fs";
import { homedir } from "node:os";
import { isAbsolute } from "node:path";
import type { Clock } from "../delivery/clock.ts";
import type { Owner } from "../delivery/source.ts";
import { causeOf, clip, oneLine } from "../message/text.ts";
import { digest, ifReadable, resolvePath } from "./files.ts";
import { lifeOf, processOf } from "./owner.ts";
import { killTree } from "./platform/processes.ts";
import { findProgram } from "./platform/programs.ts";
import { childProcess, invocation } from "./platform/system.mjs";
import type { Records } from "./records.ts";

/** More notifications than this within `FLOOD_MS` are a flood, which gives one summary. */
const FLOOD = 3;
const FLOOD_MS = 10_000;
/** A flood that goes on gives another summary after this time. */
const SUMMARY_MS = 5 * 60_000;
const SUMMARY = "More keeps arriving for you. pi-inbox top shows it all.";
const COMMAND_MS = 10_000;
const KILLED = `it was killed after ${COMMAND_MS / 1000} s`;

/** The start of the name of a record that holds a running command's process. */
const RUNNING = "running-";

interface Mark {
  /**
   * When the event happened. The mtime of the mark's file cannot tell, since it is renewed for as long as the event lasts.
   */
  at?: number;
  kind?: "notice" | "blocker";
  child?: Owner;
  failure?: string;
}

export class Notifier {
  readonly #marks: Records<Mark>;
  readonly #clock: Clock;
  readonly #command: string[];
  readonly #report: (problem: string) => void;
  /** The name of the record of how this command's last run ended. */
  readonly #result: string;
  /** The marks for which the command has failed in this process, which does not try them again. */
  readonly #failed = new Set<string>();

  constructor(marks: Records<Mark>, clock: Clock, command: string[], report: (problem: string) => void) {
    this.#marks = marks;
    this.#clock = clock;
    this.#command = command;
    this.#report = report;
    this.#result = `result-${digest(command.join("\0"))}`;
  }

  get isSet(): boolean {
    return this.#command.length > 0;
  }

  /**
   * Tells the user of an event, once. `event` is a key that every process gives to this event. A notice blocks nobody, so a
   * flood of notices is counted apart and hides no other kind. This never throws. The process stays alive until the command
   * has ended.
   */
  notify(event: string, line: string, isNotice = false): void {
    const marks = this.#marks;
    const kind = isNotice ? "notice" : "blocker";
    const mark = digest(event);
    const summary = `summary-${kind}`;
    try {
      if (!this.isSet || this.#failed.has(mark) || marks.renew(mark)) return;
      const now = this.#clock.date();
      if (!marks.add(mark, { at: now, kind })) return;
      this.killOverdue();
      const recent = marks.names().flatMap((name) => (marks.ageOf(name) < FLOOD_MS && marks.get(name)) || []);
      const isFlood = recent.filter((each) => each.kind === kind && now - (each.at ?? 0) < FLOOD_MS).length > FLOOD;
      if (marks.ageOf(summary) > SUMMARY_MS) marks.delete(summary);
      if (isFlood && !marks.add(summary, {})) return;
      void this.#run(isFlood ? SUMMARY : line).then((failure) => {
        if (failure === undefined) return;
        this.#report(describeFailure(failure));
        // A command that hangs may well have shown its line, so it is not run again.
        if (failure === KILLED) return;
        this.#failed.add(mark);
        for (const name of isFlood ? [mark, summary] : [mark]) ifReadable(() => marks.delete(name));
      });
    } catch (error) {
      this.#report(describeFailure(causeOf(error)));
    }
  }

  /** Notes that an event is over, so that the user is told if it happens again. */
  forget(event: string): void {
    if (this.isSet) ifReadable(() => this.#marks.delete(digest(event)));
  }

  /** Says what went wrong, if the command failed the last time that any process ran it. */
  lastProblem(): string | undefined {
    const { failure } = (this.isSet && this.#marks.get(this.#result)) || {};
    return failure && describeFailure(failure);
  }

  /** Resolves to what is wrong with the command. Unless its last run succeeded, this runs it with a test line. */
  async check(): Promise<string | undefined> {
    if (!this.isSet || (this.#marks.has(this.#result) && !this.lastProblem() && this.#program())) return undefined;
    const failure = await this.#run("This is a test by pi-inbox doctor.");
    return failure && describeFailure(failure);
  }

  /** Kills each hanging command whose starting process ended before it could kill the command itself. */
  killOverdue(): void {
    const marks = this.#marks;
    for (const name of marks.names().filter((each) => each.startsWith(RUNNING) && marks.ageOf(each) > COMMAND_MS)) {
      const { child } = marks.get(name) ?? {};
      if (child?.started && lifeOf(child) === "alive") killTree(child.pid);
      ifReadable(() => marks.delete(name));
    }
  }

  #program(): string | undefined {
    const [name = ""] = this.#command;
    const path = isAbsolute(name) || name.startsWith("~") ? resolvePath(homedir(), name) : findProgram(name);
    return path && existsSync(path) ? path : undefined;
  }

  /** Runs the command, records how it ended, and resolves to the cause if it failed. */
  async #run(line: string): Promise<string | undefined> {
    const failure = await this.#spawn(line).catch(causeOf);
    ifReadable(() => this.#marks.set(this.#result, { failure }));
    return failure;
  }

  async #spawn(line: string): Promise<string | undefined> {
    const [name, ...args] = this.#command;
    const program = this.#program();
    if (!program) return `there is no program ${name}`;
    // The mailbox sign keeps a sender's name from passing for an option.
    const child = childProcess().spawn(
      ...invocation(program, [...args, `📬 ${clip(oneLine(line), 200)}`], { cwd: homedir(), stdio: "ignore" as const }),
    );
    const ended = once(child, "exit");
    const { pid } = child;
    const timer = pid && setTimeout(() => killTree(pid), COMMAND_MS);
    if (pid) ifReadable(() => this.#marks.set(RUNNING + pid, { child: processOf(pid) }));
    const [status, signal] = await ended.finally(() => clearTimeout(timer));
    ifReadable(() => this.#marks.delete(RUNNING + pid));
    if (status === 0) return undefined;
    return signal === "SIGKILL" ? KILLED : `it ended with ${signal ?? `exit code ${status}`}`;
  }
}

function describeFailure(cause: string): string {
  return `The notify command failed (${cause}). Mail is not affected.`;
}
