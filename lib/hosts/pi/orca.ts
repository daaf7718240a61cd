// Connects a session in an Orca terminal to its mail there.
import { setTimeout as sleep } from "node:timers/promises";
import { orcaClient } from "../../orca/client.ts";
import { orcaExecutable } from "../../orca/detect.ts";
import { OrcaTerminal, stopCalls } from "../../orca/terminal.ts";
import { textOf } from "../../transcripts/pi.ts";
import type { Link } from "./link.ts";
import { reloadState } from "./reload-state.ts";
import type { Scope } from "./scope.ts";

/**
 * How long our calls to Orca outlive their session. The next session takes them over well within this time, unless the
 * extension has been removed.
 */
const HANDOVER_MS = 10_000;
/** How long a prompt at start-up waits to learn whether Orca answers. */
const FIRST_ANSWER_MS = 3000;

export function connectOrca(scope: Scope, link: Link): OrcaTerminal {
  const { pi, signal } = scope;
  const { stateDir } = scope.home;
  const executable = orcaExecutable();
  const state = reloadState();
  clearTimeout(state.orcaHandover);
  const terminal = new OrcaTerminal({
    executable,
    stateDir,
    signal,
    call: orcaClient(executable),
    calls: state.orcaCalls,
    clock: scope,
    requestCheck: () => void link.tell({ type: "changed" }),
    isBusy: () => link.isBusy(),
    warn: (problem) => scope.warn(problem),
    report: (problem) => scope.report(problem),
  });
  link.session.addSource(terminal.source);
  // Our wait for Orca's mail goes on through `/reload` and `/new`. Otherwise Orca would type into the terminal in the gap.
  scope.onEnd(() => {
    state.orcaHandover = setTimeout(stopCalls, HANDOVER_MS, state.orcaCalls).unref();
  });
  pi.on("session_shutdown", async ({ reason }) => {
    if (reason !== "quit") return;
    // Our calls to Orca do not keep the process alive, so this timer does that until the last calls have ended.
    const keepAlive = setInterval(() => {}, 1000);
    await terminal.quit().finally(() => clearInterval(keepAlive));
  });

  pi.on("before_agent_start", async ({ systemPromptOptions }) => {
    const deadline = scope.now() + FIRST_ANSWER_MS;
    while (terminal.isStarting && scope.now() < deadline) await sleep(20);
    const instructions = terminal.instructions();
    if (instructions) systemPromptOptions.sections.orca_mail = instructions;
  });
  pi.on("input", ({ source }) => {
    if (source !== "extension") terminal.prompted();
    return undefined;
  });
  pi.on("tool_call", ({ input }) => {
    if ("command" in input && typeof input.command === "string") terminal.running(input.command);
    return undefined;
  });
  pi.on("tool_result", async ({ input, content, isError }) => {
    const text = typeof input.command === "string" && (await terminal.ran(input.command, textOf(content), isError));
    return text ? { content: [...content, { type: "text", text }] } : undefined;
  });
  return terminal;
}
