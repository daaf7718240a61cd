// What every subcommand is given, and what it returns.

import { resolve } from "node:path";
import { AGENTS } from "../hosts/agents.ts";
import type { Home } from "../ledger/home.ts";
import { openHome, reporterOf } from "../ledger/home.ts";
import { isUser } from "../message/names.ts";
import { durationOf } from "../message/text.ts";
import type { Outbox } from "../post/outbox.ts";
import { scriptOutbox } from "../post/script-sender.ts";
import { folderAt } from "../store/files.ts";
import { isTypedCommand } from "../store/platform.ts";
import { type Flags, UsageError } from "./flags.ts";
import type { Cell } from "./table.ts";

export const EXIT = { done: 0, failed: 1, usage: 2, timedOut: 3, badTarget: 4, noAnswer: 5 } as const;

export interface Output {
  /** For people: a table, a text, or both. */
  rows?: Cell[][];
  text?: string;
  json?: unknown;
  status?: number;
  /** The text is not what was asked for, so a script that captures the output must not get it. */
  isFailure?: boolean;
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

function folderIn({ cwd }: Shell, path: string): string {
  const folder = folderAt(resolve(cwd, path));
  if (!folder) throw new Error(`There is no folder ${resolve(cwd, path)}.`);
  return folder;
}

interface SenderChoices {
  name?: string;
  /** The sender is the person, unless this is an agent's shell. */
  isPerson?: boolean;
  report?(problem: string): void;
}

/** `path` names the project. Without one, or with `.`, it is the project around the current folder. */
export function openOutbox(shell: Shell, path = ".", { name, isPerson, report }: SenderChoices = {}): Outbox {
  const home = shell.openHome(
    reporterOf({ reported: new Set() }, report ?? ((problem) => shell.warn(`pi-inbox: ${problem}`))),
  );
  const project = isUser(path) ? home.userDir : path === "." ? undefined : folderIn(shell, path);
  return scriptOutbox(home, {
    cwd: folderIn(shell, "."),
    project,
    name,
    kind: isPerson ? "person" : "script",
    env: shell.env,
  });
}

export function millisecondsOf(flag: string, text: string, defaultUnit = ""): number {
  const ms = durationOf(text, defaultUnit);
  if (ms === undefined) throw new UsageError(`--${flag} takes a time such as 90s, 15m, 12h or 30d, not "${text}".`);
  return ms;
}
