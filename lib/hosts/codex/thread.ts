// A Codex thread as the mailbox needs it. Its turns are read from its rollout, and it is woken with `codex queue`.
import { execFile } from "node:child_process";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { steadyNow } from "../../delivery/clock.ts";
import type { Owner, Transcript } from "../../delivery/source.ts";
import type { Agent } from "../../mailbox/host.ts";
import type { RunEnd } from "../../mailbox/talking/outcomes.ts";
import { causeOf, parseObject } from "../../message/text.ts";
import { readLines, resolvePath, sizeOf } from "../../store/files.ts";
import { findProgram } from "../../store/platform.ts";
import { type TurnEvent, turnEventOf } from "../../transcripts/codex.ts";
import { HOOK_BYTES } from "../hook-output.ts";
import { WAKE_PROMPT } from "./link.mjs";

/** A ring can take 10 s to start its turn, and `codex queue` can hang. After this, we ring again. */
const RING_MS = 20_000;
/** Far more than a turn writes before its watcher is up. */
const RECENT_BYTES = 1024 * 1024;

export function codexHome(): string {
  return resolvePath(".", process.env.CODEX_HOME || "~/.codex");
}

/** Returns a function that gives the whole lines added to a file since its last call. */
function follow(path: string, position = 0): () => string[] {
  return () =>
    [...(sizeOf(path) > position ? readLines(path, position) : [])].flatMap(({ text, end, isEnded }) => {
      position = end;
      return isEnded ? text : [];
    });
}

function runEndOf({ type, error, last_agent_message: lastText }: TurnEvent): RunEnd {
  const ending = type === "turn_aborted" ? "aborted" : error ? "error" : "completed";
  return { ending, lastText: lastText ?? undefined, cause: error?.message };
}

export class Thread implements Agent {
  readonly #id: string;
  readonly #rollout: string;
  readonly #server: Owner;
  readonly #report: (problem: string) => void;
  readonly #readRollout: () => string[];
  readonly #readNames = follow(join(codexHome(), "session_index.jsonl"));
  #name?: string;
  #isBusy = true;
  #isNew = true;
  #rungAt = -Infinity;

  constructor(id: string, rollout: string, server: Owner, report: (problem: string) => void) {
    this.#id = id;
    this.#rollout = rollout;
    this.#server = server;
    this.#report = report;
    this.#readRollout = follow(rollout, Math.max(0, sizeOf(rollout) - RECENT_BYTES));
  }

  name(): string | undefined {
    for (const line of this.#readNames()) {
      if (line.includes(this.#id)) this.#name = parseObject<{ thread_name: string }>(line).thread_name;
    }
    return this.#name;
  }

  /** Reads on in the rollout, and returns the ends of the turns found there. */
  catchUp(): RunEnd[] {
    // What came before the turn that started us is history.
    const events = this.#readRollout()
      .flatMap((line) => turnEventOf(line) ?? [])
      .slice(this.#isNew ? -1 : 0);
    this.#isNew = false;
    for (const { type } of events) this.#isBusy = type === "task_started";
    return events.filter(({ type }) => type !== "task_started").map(runEndOf);
  }

  ringArrived(): void {
    this.#rungAt = -Infinity;
  }

  isBusy(): boolean {
    return this.#isBusy;
  }

  obstacle(): string | undefined {
    if (this.#isBusy) return "the agent is busy";
    return steadyNow() - this.#rungAt < RING_MS ? "the agent is being woken" : undefined;
  }

  batchBytes(): number {
    return HOOK_BYTES;
  }

  transcript(): Transcript {
    return { format: "codex", path: this.#rollout, offset: sizeOf(this.#rollout) };
  }

  /** Claims nothing: the hook of the turn that this starts does. */
  wake(): void {
    this.#rungAt = steadyNow();
    const own = `/proc/${this.#server.pid}/exe`;
    const program = existsSync(own) ? own : findProgram("codex");
    const failed = (cause: string): void => this.#report(`Cannot wake Codex for mail (${cause}). It will be retried.`);
    if (!program) return void failed("codex is not on the PATH");
    const args = ["queue", "--thread", this.#id, "--message", WAKE_PROMPT];
    execFile(program, args, { timeout: RING_MS, killSignal: "SIGKILL" }, (error) => error && failed(causeOf(error)));
  }
}
