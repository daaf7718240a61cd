// What we remember of one Orca pane, through restarts of the agent and of the app.
import { readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { digest, namesIn } from "../../store/files.ts";
import { readRecord, writeRecord } from "../../store/record.ts";
import { makePrivateDir, writeAtomically } from "../../store/write.ts";
import type { OrcaMessage } from "./reply.ts";

/** A `check` that consumes mail. It is on disk from before it is made until its result is. */
export interface Consumption {
  /** Repeating the call under this id repeats its result. */
  requestId?: string;
  /** The Dispatch to name, if a plain `check` would not reach it. */
  dispatchId?: string;
  /** The messages of the peek before it. */
  peeked: string[];
}

interface Memory {
  runId?: string;
  /** Those that may still have mail. */
  dispatchIds?: string[];
  consumption?: Consumption;
}

export class Pane {
  readonly handle: string;
  readonly key: string;
  readonly #dir: string;
  readonly #savedDir: string;
  #memory?: Memory;

  constructor(stateDir: string, env = process.env) {
    this.handle = env.ORCA_TERMINAL_HANDLE ?? "";
    this.key = env.ORCA_PANE_KEY || this.handle;
    this.#dir = join(stateDir, "orca", "panes", digest(this.key));
    this.#savedDir = join(this.#dir, "consumed");
  }

  get memory(): Memory {
    this.#memory ??= readRecord<Memory>(join(this.#dir, "pane.json")) ?? {};
    return this.#memory;
  }

  remember(change: Memory): void {
    const memory = { ...this.memory, ...change };
    if (JSON.stringify(memory) === JSON.stringify(this.memory)) return;
    makePrivateDir(this.#dir);
    writeRecord(join(this.#dir, "pane.json"), memory);
    this.#memory = memory;
  }

  /** Keeps messages that Orca no longer has for us. */
  save(messages: OrcaMessage[]): void {
    for (const [place, message] of messages.entries()) {
      makePrivateDir(this.#savedDir);
      writeAtomically(this.#pathOf(message), JSON.stringify({ version: 1, place, message }), { sync: true });
    }
  }

  /** Oldest first. */
  saved(): OrcaMessage[] {
    return namesIn(this.#savedDir)
      .map((name): { place: number; message: OrcaMessage } =>
        JSON.parse(readFileSync(join(this.#savedDir, name), "utf8")),
      )
      .sort((a, b) => a.place - b.place)
      .map(({ message }) => message);
  }

  discard(message: OrcaMessage): void {
    rmSync(this.#pathOf(message), { force: true });
  }

  #pathOf({ id }: OrcaMessage): string {
    return join(this.#savedDir, `${digest(id)}.json`);
  }
}
