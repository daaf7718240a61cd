// What every subcommand is given, and what it returns.

import { resolve } from "node:path";
import { AGENTS } from "../hosts/agents.ts";
import { inboxOf } from "../inbox/folder.ts";
import type { Home } from "../ledger/home.ts";
import { openHome, reporterOf } from "../ledger/home.ts";
import { parseAddress } from "../message/address.ts";
import { clean } from "../message/terminal.ts";
import { durationOf } from "../message/text.ts";
import { AddressError } from "../post/address.ts";
import type { Outbox } from "../post/outbox.ts";
import { scriptOutbox } from "../post/script-sender.ts";
import { statOf } from "../store/door.ts";
import { folderAt } from "../store/files.ts";
import { isTypedCommand } from "../store/platform/programs.ts";
import { type Flags, UsageError } from "./flags.ts";
import type { Cell } from "./table.ts";

export const EXIT = { done: 0, failed: 1, usage: 2, timedOut: 3, badTarget: 4, noAnswer: 5 } as const;

/** The `code` that JSON gives a failure, by its exit code. The API's errors have the same codes. */
export const ERROR_CODES: Record<number, string> = {
  1: "FAILED",
  2: "USAGE",
  3: "TIMEOUT",
  4: "BAD_TARGET",
  5: "NO_ANSWER",
};

export interface Output {
  /** The output for people, which is a table, a text, or both. */
  rows?: Cell[][];
  text?: string;
  json?: unknown;
  status?: number;
  /**
   * The text is not what was asked for, so it goes to standard error, where a script that captures the output does not get
   * it.
   */
  isFailure?: boolean;
  /** The command has written its output as it went. */
  isWritten?: boolean;
  /** Runs once the output has been written, or could not be. */
  afterwards?(isWritten: boolean): unknown;
}

/** All that a command knows of the process that runs it. Tests give a command another one. */
export interface Shell {
  cwd: string;
  env: NodeJS.ProcessEnv;
  stdin: AsyncIterable<Buffer> & { isTTY?: boolean };
  /** Resolves once the line has been written to standard output. */
  print(text: string): Promise<void>;
  /** Writes a line to standard error. */
  warn(text: string): void;
  /** Whether a person typed the command at a prompt. */
  isTyped(): boolean;
  openHome(report: (problem: string) => void): Home;
}

export type Run = (args: string[], flags: Flags, shell: Shell) => Promise<Output>;

export function print(text: string): Promise<void> {
  return new Promise((resolve, reject) => {
    process.stdout.once("error", reject).write(`${text}\n`, (error) => {
      if (error) return reject(error);
      process.stdout.off("error", reject);
      resolve();
    });
  });
}

export const PROCESS_SHELL: Shell = {
  cwd: ".",
  env: process.env,
  get stdin() {
    return process.stdin;
  },
  print,
  warn: (text) => console.error(text),
  isTyped: isTypedCommand,
  openHome: (report) => openHome(AGENTS, report),
};

interface SenderChoices {
  name?: string;
  /** The sender is the person, unless this is an agent's shell. */
  isPerson?: boolean;
  report?(problem: string): void;
}

/**
 * Returns the project that a word names. A folder that has an inbox means itself. Any other word is first tried as an
 * address, such as a session's name or a branch.
 */
function projectCalled(outbox: Outbox, called: string): string {
  const folder = folderAt(resolve(outbox.options.cwd ?? ".", called));
  if (folder && statOf(inboxOf(folder))) return folder;
  try {
    const { project, machine } = outbox.resolve(called);
    if (!machine) return project;
    throw new AddressError(`"${called}" is on another machine. Run the command there.`);
  } catch (error) {
    if (folder && error instanceof AddressError) return folder;
    if (!(error instanceof AddressError)) throw error;
    throw new Error(
      parseAddress(called).isPath ? error.message : `There is no folder "${called}" here. ${error.message}`,
    );
  }
}

/**
 * Opens the outbox of the project that `called` names. By default, or with `.`, that is the project around the current
 * folder.
 */
export function openOutbox(shell: Shell, called = ".", { name, isPerson, report }: SenderChoices = {}): Outbox {
  const home = shell.openHome(
    reporterOf({ reported: new Set() }, report ?? ((problem) => shell.warn(`pi-inbox: ${problem}`))),
  );
  const cwd = folderAt(shell.cwd);
  if (!cwd) throw new Error(`There is no folder ${resolve(shell.cwd)}.`);
  const options = { cwd, name, kind: isPerson ? "person" : "script", env: shell.env } as const;
  const here = scriptOutbox(home, options);
  return called === "." ? here : scriptOutbox(home, { ...options, project: projectCalled(here, called) });
}

export function millisecondsOf(flag: string, text: string, defaultUnit = ""): number {
  const ms = durationOf(text, defaultUnit);
  if (ms === undefined) throw new UsageError(`--${flag} takes a time such as 90s, 15m, 12h or 30d, not "${text}".`);
  return ms;
}

/** Writes a command's output, and returns its exit code. */
export async function emit(output: Output, flags: Flags, shell: Shell): Promise<number> {
  const { rows, text = "", json, isFailure, afterwards, status = EXIT.done } = output;
  if (output.isWritten) return status;
  let isWritten = false;
  try {
    const hasCode = status !== EXIT.done && isFailure && !Array.isArray(json);
    if (flags.json)
      await shell.print(JSON.stringify(hasCode ? { ...(json as object), code: ERROR_CODES[status] } : json));
    else if (isFailure) shell.warn(`pi-inbox: ${clean(text)}`);
    else {
      const table = rows && new (await import("./table.ts")).Table().format(rows);
      await shell.print([table, clean(text)].filter(Boolean).join("\n\n"));
    }
    isWritten = true;
  } finally {
    await afterwards?.(isWritten);
  }
  return status;
}
