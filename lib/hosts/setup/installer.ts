// What `setup` and `doctor` need for each agent, and the careful handling of the user's files that they share.

import { readFileSync } from "node:fs";
import { homedir } from "node:os";
import { causeOf, clip, oneLine } from "../../message/text.ts";
import { unlessGone } from "../../store/door.ts";
import { findProgram } from "../../store/platform/programs.ts";
import { childProcess, invocation } from "../../store/platform/system.mjs";
import type { Change } from "./change.ts";

export interface Installer {
  /**
   * `install` and `remove` only yield changes, and make none themselves. They must not assume that a change which they
   * have yielded has been made, since a dry run makes none.
   */
  install(): Iterable<Change>;
  remove(): Iterable<Change>;
  /** What the user has to do or answer next, in a few sentences. */
  nextSteps: string;
  /** The command that gets a newer version of the agent. */
  update: string;
  /** Describes each setting that turns the mailbox off and that we may not change, and says how the user can fix it. */
  switchedOff?(version: string | undefined): string[];
  /** If the set-up was made for another version of the agent than `version`, says what is wrong and how to fix it. */
  mismatchWith?(version: string): string | undefined;
  /**
   * Checks the set-up by reading files, and runs no program. Returns undefined if the agent has not been set up. `folder`
   * is the copy of this package that the agent runs, and `ownsFolder` says that removing the set-up also removes that
   * copy.
   */
  check(): { folder?: string; ownsFolder?: boolean; problems: string[]; notes?: string[] } | undefined;
}

export function readText(path: string): string | undefined {
  return unlessGone(() => readFileSync(path, "utf8"));
}

/** Reads a JSON file that holds an object. A missing file counts as an empty object. */
export function readJson<Shape>(path: string): Partial<Shape> {
  try {
    const parsed = JSON.parse(new TextDecoder().decode(unlessGone(() => readFileSync(path))).trim() || "{}");
    if (typeof parsed !== "object" || !parsed || Array.isArray(parsed)) throw new Error("it holds no JSON object");
    return parsed;
  } catch (error) {
    throw unreadable(path, causeOf(error));
  }
}

export function unreadable(path: string, cause: string): Error {
  return new Error(`${path} cannot be read (${cause}), and was left alone. Correct it, and try again.`);
}

/** Returns the problems from a list in which each item is either a problem or false. */
export function present(...problems: (string | false | undefined)[]): string[] {
  return problems.filter((problem): problem is string => !!problem);
}

/** Resolves to a program's version, or to undefined if the program is not installed or does not say. */
export function programVersion(name: string): Promise<string | undefined> {
  const program = findProgram(name);
  if (!program) return Promise.resolve(undefined);
  return new Promise((resolve) =>
    childProcess()
      .execFile(...invocation(program, ["--version"], { cwd: homedir(), timeout: 20_000 }), (_, stdout) =>
        resolve(/\d+\.\d+\.\d+/.exec(stdout)?.[0]),
      )
      .stdin?.end(),
  );
}

/** Runs one of an agent's own commands, and returns its output. */
export function runProgram(name: string, args: string[], cwd?: string): string {
  const program = findProgram(name);
  if (!program) throw new Error(`There is no ${name} on the PATH. Install it, and try again.`);
  const options = { cwd, encoding: "utf8", timeout: 120_000 } as const;
  const { status, stdout, stderr, error } = childProcess().spawnSync(...invocation(program, args, options));
  if (status === 0) return stdout;
  throw new Error(
    `"${name} ${args.join(" ")}" failed: ${error ? causeOf(error) : clip(oneLine(stderr || stdout), 500)}`,
  );
}
