// One connection to `pi-inbox remote` on another machine, through the user's own ssh. The remote command line is fixed, and
// everything else travels on standard input.

import type { Socket } from "node:net";
import { homedir } from "node:os";
import { steadyNow } from "../delivery/clock.ts";
import { fieldsOf, lineFrom } from "../ledger/untrusted.ts";
import { causeOf, clip, formatBytes, oneLine, parseObject } from "../message/text.ts";
import { lineOf, onLines } from "../store/lines.ts";
import { VERSION } from "../store/package.ts";
import { HAS_GROUPS } from "../store/platform/processes.ts";
import { findProgram } from "../store/platform/programs.ts";
import { childProcess } from "../store/platform/system.mjs";
import {
  FAR_COMMAND,
  type FarRequest,
  MAX_LINE_LENGTH,
  MAX_STRAY_BYTES,
  MAX_STRAY_LINES,
  PROTOCOL,
} from "./protocol.ts";

/**
 * The options for ssh. With `ControlMaster=no`, our ssh uses a shared connection if one is open, but never becomes the
 * master of a connection that the user's own ssh would then share.
 */
const OPTIONS = ["BatchMode=yes", "ConnectTimeout=10", "ServerAliveInterval=5", "ServerAliveCountMax=2"]
  .concat("ClearAllForwardings=yes", "PermitLocalCommand=no", "RemoteCommand=none", "ControlMaster=no")
  .flatMap((option) => ["-o", option]);
/**
 * The start of the far side's first line. A shell there may print something just before this with no line feed, such as a
 * window title.
 */
const GREETING = '{"hello":';

/** A large answer may take long on a slow link, but a request in the background ends after this, even if bytes still come. */
const LONGEST_REQUEST_MS = 10 * 60_000;

/** The error for a request that the far side has refused, and so has not carried out. */
export class Refusal extends Error {
  isAddress = false;
}

export class SshLink {
  /** The version of this package on the other machine, once that machine has sent its greeting. */
  release?: string;
  /** Why the connection has ended, if it has. */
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
    // `detached` puts ssh in a process session of its own. So it has no terminal to prompt on, and nor has any ssh that it
    // starts.
    this.#child = childProcess().spawn(program, ["-T", "-a", "-x", ...OPTIONS, "--", machine, FAR_COMMAND], {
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
    // The master of a shared connection keeps the pipes open, so we listen for the exit and not for the end of the pipes.
    this.#child.on("exit", (status) => setTimeout(() => this.#fail(this.#whyEnded(status, said)), 50).unref());
    for (const handle of [this.#child, stdin, stdout, stderr]) (handle as Socket).unref();
  }

  /**
   * Sends a request, and resolves to the answer. A request that somebody awaits fails after `patienceMs`. A request in
   * the background fails after that much silence, and does not keep the process alive.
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

  /** Ends the far command's input. The command exits once it has dealt with all the requests that it has been sent. */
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
