// What every subcommand is given, and what it returns.

import { resolve } from "node:path";
import { AGENTS } from "../hosts/agents.ts";
import { openHome } from "../ledger/home.ts";
import { isUser } from "../message/names.ts";
import { durationOf } from "../message/text.ts";
import { ScriptMailbox } from "../session/script.ts";
import { folderAt } from "../store/files.ts";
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

export type Run = (args: string[], flags: Flags) => Promise<Output>;

function projectAt(path: string): string {
  const project = folderAt(path);
  if (!project) throw new Error(`There is no folder ${resolve(path)}.`);
  return project;
}

interface ScriptChoices {
  name?: string;
  /** Unless this is an agent's shell. */
  isPerson?: boolean;
  report?(problem: string): void;
}

/** `path` names the project. Without one, or with `.`, it is the project around the current folder. */
export function openScript(path = ".", { name, isPerson, report = () => {} }: ScriptChoices = {}): ScriptMailbox {
  const home = openHome(AGENTS, report);
  const project = isUser(path) ? home.userDir : path === "." ? undefined : projectAt(path);
  const sender = isPerson ? "person" : "script";
  return new ScriptMailbox({ home, cwd: projectAt("."), project, name, sender, env: process.env, report });
}

export function millisecondsOf(flag: string, text: string, defaultUnit = ""): number {
  const ms = durationOf(text, defaultUnit);
  if (ms === undefined) throw new UsageError(`--${flag} takes a time such as 90s, 15m, 12h or 30d, not "${text}".`);
  return ms;
}

export function print(text: string): Promise<void> {
  return new Promise((resolve, reject) => {
    process.stdout.once("error", reject).write(`${text}\n`, (error) => {
      if (error) return reject(error);
      process.stdout.off("error", reject);
      resolve();
    });
  });
}
