// Runs the user's `notify` command. Every process may call this for one event, and a mark on disk lets just one through.

import { spawn } from "node:child_process";
import { homedir } from "node:os";
import { isAbsolute } from "node:path";
import { causeOf, clip, oneLine } from "../message/text.ts";
import { digest, resolvePath } from "./files.ts";
import { findProgram } from "./platform.ts";
import type { Records } from "./records.ts";

/** More than this many within the time are a flood. */
const FLOOD = 3;
const FLOOD_MS = 10_000;
/** A flood that goes on is told of again after this. */
const SUMMARY_MS = 5 * 60_000;
const SUMMARY = "More keeps arriving for you. pi-inbox top shows it all.";
const COMMAND_MS = 10_000;

export class Notifier {
  readonly #marks: Records;
  readonly #command: string[];
  readonly #report: (problem: string) => void;

  constructor(marks: Records, command: string[], report: (problem: string) => void) {
    this.#marks = marks;
    this.#command = command;
    this.#report = report;
  }

  get isSet(): boolean {
    return this.#command.length > 0;
  }

  /** `event` is the same in every process. This never waits for the command, and never throws. */
  notify(event: string, line: string): void {
    const failed = (error: unknown): void =>
      this.#report(`The notify command failed (${causeOf(error)}). Mail is not affected.`);
    try {
      const marks = this.#marks;
      if (!this.isSet || !marks.add(digest(event), {})) return;
      const isFlood = marks.names().filter((name) => marks.ageOf(name) < FLOOD_MS).length > FLOOD;
      if (marks.ageOf("summary") > SUMMARY_MS) marks.delete("summary");
      if (!isFlood || marks.add("summary", {})) this.#run(isFlood ? SUMMARY : line, failed);
    } catch (error) {
      failed(error);
    }
  }

  #run(line: string, failed: (error: unknown) => void): void {
    const [name = "", ...args] = this.#command;
    const program = isAbsolute(name) || name.startsWith("~") ? resolvePath(homedir(), name) : findProgram(name);
    if (!program) throw new Error(`there is no ${name} on the PATH`);
    // The mark keeps a sender's name from passing for an option.
    const child = spawn(program, [...args, `📬 ${clip(oneLine(line), 200)}`], { cwd: homedir(), stdio: "ignore" });
    child.on("error", failed).on("exit", (status) => status && failed(new Error(`it exited with ${status}`)));
    child.unref();
    setTimeout(() => child.kill("SIGKILL"), COMMAND_MS).unref();
  }
}
