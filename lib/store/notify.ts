// Runs the user's `notify` command. Every process may call this for one event, and a mark on disk lets just one through.
import { spawn } from "node:child_process";
import { rmSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { isAbsolute, join } from "node:path";
import { causeOf, clip, oneLine } from "../message/text.ts";
import { namesIn, statOf } from "./door.ts";
import { digest, makePrivateDir, resolvePath } from "./files.ts";
import { findProgram } from "./platform.ts";

/** More than this many within the time are a flood. */
const FLOOD = 3;
const FLOOD_MS = 10_000;
/** A flood that goes on is told of again after this. */
const SUMMARY_MS = 5 * 60_000;
const SUMMARY = "More keeps arriving for you. pi-inbox top shows it all.";
const KEPT_MS = 7 * 86_400_000;
const COMMAND_MS = 10_000;

export class Notifier {
  readonly #dir: string;
  readonly #command: string[];
  readonly #report: (problem: string) => void;

  constructor(stateDir: string, command: string[], report: (problem: string) => void) {
    this.#dir = join(stateDir, "notified");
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
      if (!this.isSet || !this.#mark(digest(event))) return;
      const recent = namesIn(this.#dir).filter((name) => this.#ageOf(name) < FLOOD_MS);
      const isFlood = recent.length > FLOOD;
      if (this.#ageOf("summary") > SUMMARY_MS) rmSync(join(this.#dir, "summary"), { force: true });
      if (!isFlood || this.#mark("summary")) this.#run(isFlood ? SUMMARY : line, failed);
    } catch (error) {
      failed(error);
    }
  }

  /** False if it was there already. */
  #mark(name: string): boolean {
    if (statOf(join(this.#dir, name))) return false;
    makePrivateDir(this.#dir);
    try {
      writeFileSync(join(this.#dir, name), "", { flag: "wx" });
      return true;
    } catch {
      return false;
    }
  }

  /** Removes a mark that is too old to matter. */
  #ageOf(name: string): number {
    const ageMs = Date.now() - (statOf(join(this.#dir, name))?.mtimeMs ?? Date.now());
    if (ageMs > KEPT_MS) rmSync(join(this.#dir, name), { force: true });
    return ageMs;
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
