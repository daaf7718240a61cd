// Runs Orca's CLI, with no shell.
import { type StdioOptions, spawn } from "node:child_process";
import { isAbsolute } from "node:path";
import { causeOf, clip, codeOf, oneLine } from "../message/text.ts";
import { flushed } from "../store/platform/flush.ts";
import { HAS_GROUPS, killGroup } from "../store/platform/processes.ts";
import { findProgram } from "../store/platform/programs.ts";
import { invocation } from "../store/platform/system.mjs";
import { type OrcaReply, parseReply, unknownShape } from "./reply.ts";

/** One call of Orca's CLI. The promise never rejects: a failure to run comes back as a reply with the code `failed`. */
export type OrcaCall = (args: string[], deadlineMs: number, signal: AbortSignal) => Promise<OrcaReply>;

const STDERR_KEPT = 2000;

export function orcaClient(executable: string): OrcaCall {
  const call: OrcaCall = (args, deadlineMs, signal) =>
    new Promise((resolve) => {
      const fail = (message: string): void => resolve({ ok: false, code: "failed", message });
      if (signal.aborted) return fail("stopped");
      const program = isAbsolute(executable) ? executable : findProgram(executable);
      if (!program) return fail(`${executable} is not installed`);
      // The launcher may be a wrapper, so it gets a process group that we can end as a whole. With stderr piped, a waiter
      // that outlives a killed agent dies at its next keepalive, and so frees the Run's one slot.
      const stdio: StdioOptions = ["ignore", "pipe", "pipe"];
      const child = spawn(...invocation(program, [...args, "--json"], { stdio, detached: HAS_GROUPS }));
      const end = (message: string): void => {
        fail(message);
        if (child.pid) killGroup(child.pid);
      };
      const stop = (): void => end("stopped");
      const timer = setTimeout(() => end(`no answer in ${deadlineMs / 1000} s`), deadlineMs).unref();
      signal.addEventListener("abort", stop);

      let stdout = "";
      let stderr = "";
      child.stdout?.setEncoding("utf8").on("data", (chunk: string) => {
        stdout += chunk;
        // The mail need not wait for the process to exit.
        const reply = chunk.trimEnd().endsWith("}") && parseReply(stdout);
        if (reply) resolve(reply);
      });
      child.stderr?.setEncoding("utf8").on("data", (chunk: string) => {
        stderr = (stderr + chunk.replace(/^\{"_keepalive".*\n/gm, "")).slice(-STDERR_KEPT);
      });
      child.on("error", (error) =>
        fail(codeOf(error) === "ENOENT" ? `${executable} is not installed` : causeOf(error)),
      );
      child.on("close", (status, killedBy) => {
        clearTimeout(timer);
        signal.removeEventListener("abort", stop);
        if (status === 0 && stdout.trim()) resolve(unknownShape(stdout));
        fail(`it ended with ${killedBy ?? `status ${status}`} and no JSON: ${clip(oneLine(stdout || stderr), 200)}`);
      });
      for (const handle of [child, child.stdout, child.stderr]) (handle as { unref?(): void } | null)?.unref?.();
    });
  // A call can consume or acknowledge mail, so what we have recorded before it must be safe on the disk.
  const notSaved = (error: unknown): OrcaReply => ({ ok: false, code: "failed", message: causeOf(error) });
  return (...given) =>
    flushed()
      .then(() => call(...given))
      .catch(notSaved);
}
