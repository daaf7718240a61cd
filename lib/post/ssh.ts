// One connection to `pi-inbox remote` on another machine, through the user's own ssh. Its command line never changes.

import { spawn } from "node:child_process";
import type { Socket } from "node:net";
import { homedir } from "node:os";
import { steadyNow } from "../delivery/clock.ts";
import { fieldsOf, lineFrom } from "../ledger/untrusted.ts";
import { causeOf, clip, formatBytes, oneLine, parseObject } from "../message/text.ts";
import { lineOf, onLines } from "../store/lines.ts";
import { VERSION } from "../store/package.ts";
import { HAS_GROUPS } from "../store/platform/processes.ts";
import { findProgram } from "../store/platform/programs.ts";
import {
  FAR_COMMAND,
  type FarRequest,
  MAX_LINE_LENGTH,
  MAX_STRAY_BYTES,
  MAX_STRAY_LINES,
  PROTOCOL,
} from "./protocol.ts";

/** With `ControlMaster=no` we use a shared connection that is open, and never become one that the user's own ssh would get. */
const OPTIONS = ["BatchMode=yes", "ConnectTimeout=10", "ServerAliveInterval=5", "ServerAliveCountMax=2"]
  .concat("ClearAllForwardings=yes", "PermitLocalCommand=no", "RemoteCommand=none", "ControlMaster=no")
  .flatMap((option) => ["-o", option]);
/** A far shell may print something with no line feed behind it, such as a window title, just before this. */
const GREETING = '{"hello":';

/** A large answer may take long on a slow link, but a request in the background ends after this, even if bytes still come. */
const LONGEST_REQUEST_MS = 10 * 60_000;

/** The far side said no, so it did nothing. */
export class Refusal extends Error {
  isAddress = false;
}

export class SshLink {
  /** The version of this package on the other machine, once that has spoken. */
  release?: string;
  /** Why it has ended, if it has. */
  failure?: Error;
  readonly #machine: string;
  readonly #child;
  readonly #awaited = new Map<number, { settle(answer: Record<string, unknown> | Error): void; heard(): void }>();
  readonly #stray = { lines: 0, bytes: 0 };
  #requests = 0;

  constructor(machine: string) {
    const program = findProgram("ssh");
    if (!program) throw new Refusal("there is no ssh on the PATH");
    this.#machine = machine;
    // In a session of its own it has no terminal to prompt on, and nor has an ssh that it starts.
    this.#child = spawn(program, ["-T", "-a", "-x", ...OPTIONS, "--", machine, FAR_COMMAND], {
      cwd: homedir(),
      detached: HAS_GROUPS,
      windowsHide: true,
      env: { ...process.env, SSH_ASKPASS_REQUIRE: "never" },
    });
    const { stdin, stdout, stderr } = this.#child;
    let said = "";
    stderr.setEncoding("utf8").on("data", (text: string) => {
      said = (said + text).slice(-1000);
      this.#countStray(0, text.length);
    });
    stdin.on("error", () => {});
    onLines(stdout, (line) => this.#heard(line), MAX_LINE_LENGTH);
    stdout.on("data", () => {
      for (const { heard } of this.release ? this.#awaited.values() : []) heard();
    });
    this.#child.on("error", (error) => this.#fail(new Refusal(causeOf(error))));
    // A shared connection's master keeps the pipes open, so their end may never come.
    this.#child.on("exit", (status) => setTimeout(() => this.#fail(this.#whyEnded(status, said)), 50).unref());
    for (const handle of [this.#child, stdin, stdout, stderr]) (handle as Socket).unref();
  }

  /**
   * A request that somebody awaits fails after `patienceMs`. Any other fails after that much silence, and keeps no process
   * alive.
   */
  request(request: FarRequest, patienceMs: number, isAwaited = true): Promise<Record<string, unknown>> {
    if (this.failure) return Promise.reject(this.failure);
    const number = ++this.#requests;
    this.#child.stdin.write(lineOf({ ...request, number }));
    return new Promise((resolve, reject) => {
      const silent = (): void => this.#fail(new Error(`no answer in ${Math.ceil(patienceMs / 1000)} s`));
      const timer = setTimeout(silent, Math.min(patienceMs, 2 ** 31 - 1));
      if (!isAwaited) timer.unref();
      const settle = (answer: Record<string, unknown> | Error): void => {
        clearTimeout(timer);
        this.#awaited.delete(number);
        if (answer instanceof Error) reject(answer);
        else resolve(answer);
      };
      const latest = isAwaited ? 0 : steadyNow() + LONGEST_REQUEST_MS;
      this.#awaited.set(number, { settle, heard: () => steadyNow() < latest && timer.refresh() });
    });
  }

  /** The far command ends with its input, once it has dealt with all of that. */
  close(): void {
    this.#child.stdin.end();
  }

  #heard(line: string): void {
    if (this.failure) return;
    if (line.length > MAX_LINE_LENGTH) return void this.#fail(new Error("its answer is over the size limit"));
    const start = this.release ? 0 : Math.max(0, line.lastIndexOf(GREETING));
    const { hello, number, error, isAddress, ...answer } = parseObject(line.slice(start));
    const { release, protocols } = fieldsOf(hello);
    const awaited = this.release ? this.#awaited.get(Number(number)) : undefined;
    if (awaited) {
      const refusal = typeof error === "string" && new Refusal(clip(error, 2000));
      awaited.settle(refusal ? Object.assign(refusal, { isAddress: isAddress === true }) : answer);
    } else if (!this.release && Array.isArray(protocols)) {
      this.release = lineFrom(release, 20) ?? "unknown";
      const older = Number(protocols.at(-1)) < PROTOCOL ? this.#machine : "this machine";
      if (!protocols.includes(PROTOCOL))
        this.#fail(new Refusal(`it has version ${this.release}, and this is ${VERSION}. Upgrade pi-inbox on ${older}`));
    } else this.#countStray(1, line.length);
  }

  #countStray(lines: number, bytes: number): void {
    this.#stray.lines += lines;
    this.#stray.bytes += bytes;
    if (this.#stray.lines <= MAX_STRAY_LINES && this.#stray.bytes <= MAX_STRAY_BYTES) return;
    this.#fail(
      new Error(`it printed over ${MAX_STRAY_LINES} lines or ${formatBytes(MAX_STRAY_BYTES)} that answer nothing`),
    );
  }

  #whyEnded(status: number | null, said: string): Error {
    const words = clip(oneLine(said.trim().split("\n").slice(-2).join(" ")), 300).replace(/\.$/, "");
    const cure = `Install or upgrade to version ${VERSION} there, and run pi-inbox setup --all`;
    const isMissing = !this.release && (status === 127 || /no command "remote"/.test(said));
    return isMissing ? new Refusal(`pi-inbox is not set up there. ${cure}`) : new Error(words || "the link was cut");
  }

  #fail(failure: Error): void {
    this.failure ??= failure;
    this.#child.kill();
    for (const stream of [this.#child.stdin, this.#child.stdout, this.#child.stderr]) stream.destroy();
    for (const { settle } of this.#awaited.values()) settle(this.failure);
  }
}
