// A child's `pi --mode rpc` process. The process ends when its standard input closes, so it cannot outlive its parent,
// even if the parent gets `kill -9`.
import { type ChildProcessWithoutNullStreams, spawn } from "node:child_process";
import { causeOf, clean, parseObject } from "../message/text.ts";
import { lineOf, onLines } from "../store/lines.ts";
import type { Usage } from "./run-summary.ts";

/** The fields that we read of pi's responses and events. */
export interface RpcRecord {
  type?: string;
  id?: string;
  success?: boolean;
  error?: string;
  data?: { disposition?: string };
  message?: { role?: string; stopReason?: string; usage?: Usage };
  aborted?: boolean;
  toolCallId?: string;
  toolName?: string;
  args?: Record<string, unknown>;
  placeholder?: string;
  steering?: string[];
  followUp?: string[];
  method?: string;
  title?: string;
}

export interface Launch {
  command: string[];
  cwd: string;
  /** The folder in which the child keeps its transcript. */
  dir: string;
  env?: Record<string, string>;
}

const STDERR_KEPT = 1500;
/**
 * A process that has not exited this long after we closed its input is killed. pi normally ends its running tool and
 * exits within half a second.
 */
const STOP_MS = 3000;
/**
 * How long we wait for the last of stderr after the process has exited. A program that the child started may keep the
 * pipe open.
 */
const DRAIN_MS = 200;

export class RpcProcess {
  /** Resolves to a sentence on how the process ended, followed by the end of its stderr. */
  readonly ended: Promise<string>;
  readonly #child: ChildProcessWithoutNullStreams;
  readonly #awaited = new Map<string, (response: RpcRecord) => void>();
  #commands = 0;
  #stderr = "";

  constructor({ command: [executable = "", ...args], cwd, env }: Launch, onEvent: (event: RpcRecord) => void) {
    const child = spawn(executable, args, { cwd, env: { ...process.env, ...env }, windowsHide: true });
    this.#child = child;
    onLines(child.stdout, (line) => {
      const record = parseObject<RpcRecord>(line);
      if (record.type !== "response") onEvent(record);
      else this.#awaited.get(record.id ?? "")?.(record);
    });
    child.stderr.setEncoding("utf8").on("data", (chunk: string) => {
      this.#stderr = (this.#stderr + chunk).slice(-STDERR_KEPT);
    });
    // A write to a child that has died fails, and `ended` tells of that.
    child.stdin.on("error", () => {});
    this.ended = new Promise((resolve) => {
      const finish = (): void => {
        const how = child.signalCode ? `was killed by ${child.signalCode}` : `exited with status ${child.exitCode}`;
        const stderr = clean(this.#stderr).trim();
        resolve(`Its process ${how}.${stderr && ` The end of its stderr:\n${stderr}`}`);
      };
      child.on("close", finish).on("exit", () => setTimeout(finish, DRAIN_MS));
      child.on("error", (error) => resolve(`Its process could not be started (${causeOf(error)}).`));
    });
  }

  get pid(): number | undefined {
    return this.#child.pid;
  }

  /**
   * Forgets what the process has written to stderr so far. Warnings from a successful start do not explain a later
   * death.
   */
  forgetStderr(): void {
    this.#stderr = "";
  }

  write(record: object): void {
    this.#child.stdin.write(lineOf(record));
  }

  /**
   * Sends pi a command. The response goes to a callback and not to a promise, so that it is handled before the events
   * that follow it.
   */
  command(record: object, onResponse: (response: RpcRecord) => void): void {
    const id = String(++this.#commands);
    this.#awaited.set(id, (response) => {
      this.#awaited.delete(id);
      onResponse(response);
    });
    this.write({ id, ...record });
  }

  /** Sends pi a command that has no arguments, and resolves to whether pi answered in time. */
  answers(type: string, withinMs: number): Promise<boolean> {
    return new Promise((resolve) => {
      setTimeout(resolve, withinMs, false).unref();
      this.command({ type }, () => resolve(true));
      void this.ended.then(() => resolve(false));
    });
  }

  async stop(): Promise<void> {
    this.#child.stdin.end();
    const timer = setTimeout(() => this.#child.kill("SIGKILL"), STOP_MS);
    await this.ended;
    clearTimeout(timer);
  }
}
