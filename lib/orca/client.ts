// Runs Orca's CLI, with no shell.
import { spawn } from "node:child_process";
import { causeOf, clip, codeOf, oneLine } from "../message/text.ts";
import { type OrcaReply, parseReply, unknownShape } from "./reply.ts";

/** Never rejects: a failure to run comes back as a reply with the code `failed`. */
export type OrcaCall = (args: string[], deadlineMs: number, signal: AbortSignal) => Promise<OrcaReply>;

const STDERR_KEPT = 2000;

export function orcaClient(executable: string): OrcaCall {
  return (args, deadlineMs, signal) =>
    new Promise((resolve) => {
      const fail = (message: string): void => resolve({ ok: false, code: "failed", message });
      if (signal.aborted) return fail("stopped");
      // The launcher may be a wrapper, so it gets a process group that we can end as a whole.
      const ownGroup = process.platform !== "win32";
      // With stderr piped, a waiter that outlives a killed agent dies at its next keepalive and frees the Run's one slot.
      const child = spawn(executable, [...args, "--json"], {
        stdio: ["ignore", "pipe", "pipe"],
        detached: ownGroup,
        windowsHide: true,
      });
      const end = (message: string): void => {
        fail(message);
        try {
          if (child.pid) process.kill(ownGroup ? -child.pid : child.pid, "SIGKILL");
        } catch {
          // It had already ended.
        }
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
}
