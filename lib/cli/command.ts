// What every subcommand is given, and what it returns.
import { resolve } from "node:path";
import type { QueueHandle } from "../delivery/source.ts";
import { Presence } from "../mailbox/presence.ts";
import { shellWord } from "../message/text.ts";
import type { Policy } from "../sources/inbox/listing.ts";
import { Inbox } from "../sources/inbox/source.ts";
import { folderAt, resolvePath } from "../store/files.ts";
import { loadSettings, type Settings, stateDir } from "../store/settings.ts";

export const EXIT = { done: 0, failed: 1, usage: 2, timedOut: 3, badTarget: 4 } as const;

export class UsageError extends Error {}

export interface Flags {
  subject?: string;
  urgent?: boolean;
  wait?: boolean;
  timeout?: string;
  "older-than"?: string;
}

export interface Output {
  text: string;
  json: unknown;
  status?: number;
  /** Runs once the output has been written. */
  afterwards?(): void;
}

export class Context implements QueueHandle {
  readonly settings: Settings;
  readonly presence: Presence;
  readonly problems = new Set<string>();
  /** How soon the inbox last asked to be looked at again. */
  ringsIn = Infinity;

  constructor() {
    const agentDir = resolvePath(".", process.env.PI_CODING_AGENT_DIR || "~/.pi/agent");
    this.settings = loadSettings(agentDir, (problem) => this.report(problem));
    this.presence = new Presence(stateDir(agentDir));
  }

  requestCheck(afterMs = 0): void {
    this.ringsIn = Math.min(this.ringsIn, afterMs);
  }

  report(problem: string): void {
    this.problems.add(problem);
  }

  /** Only pi knows whether it trusts a project. Whoever runs a command in one has chosen to. */
  inbox(project: string, policy: Pick<Policy, "addressing" | "backlogBefore">): Inbox {
    const howToAnswer = (_id: string, name: string): string =>
      `(The sender is waiting. This command answers: pi-inbox reply -- ${shellWord(name)} "<answer>")`;
    return new Inbox(project, { ...policy, trusted: () => true, howToAnswer }, this);
  }
}

export function projectAt(path = "."): string {
  const project = folderAt(path);
  if (!project) throw new Error(`There is no folder ${resolve(path)}.`);
  return project;
}

const UNIT_MS: Record<string, number> = { s: 1000, m: 60_000, h: 3_600_000, d: 86_400_000 };

export function millisecondsOf(flag: string, text: string, defaultUnit = ""): number {
  const [, amount, unit] = /^(\d+(?:\.\d+)?)([smhd]?)$/.exec(text) ?? [];
  const unitMs = UNIT_MS[unit || defaultUnit];
  if (!amount || !unitMs) throw new UsageError(`--${flag} takes a time such as 90s, 15m, 12h or 30d, not "${text}".`);
  return Number(amount) * unitMs;
}

export function print(text: string): Promise<void> {
  return new Promise((resolve, reject) => {
    process.stdout.once("error", reject).write(`${text}\n`, (error) => (error ? reject(error) : resolve()));
  });
}
