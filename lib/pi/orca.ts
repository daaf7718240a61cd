// Connects a session in an Orca terminal to its Run.
import type { Bell, Source } from "../delivery/source.ts";
import { orcaClient } from "../orca/client.ts";
import { bindsRun, orcaExecutable } from "../orca/detect.ts";
import { promptSection } from "../orca/envelope.ts";
import { Poller } from "../orca/poller.ts";
import { OrcaSource } from "../orca/source.ts";
import { oneLine } from "../text.ts";
import type { Scope } from "./scope.ts";

export interface OrcaConnection {
  source: Source;
  /** A line for `/inbox`. */
  status(): string;
}

export function connectOrca(scope: Scope, bell: Bell): OrcaConnection {
  const executable = orcaExecutable();
  const source = new OrcaSource(scope.stateDir, bell);
  const poller = new Poller(orcaClient(executable), scope, {
    hold: (runId, messages) => source.hold(runId, messages),
    warn: (problem) => scope.warn(problem),
  });
  void poller.run(scope.signal);

  scope.pi.on("before_agent_start", ({ systemPromptOptions }) => {
    systemPromptOptions.sections.orca_mail = promptSection(executable);
  });
  scope.pi.on("tool_result", ({ input }) => {
    if (typeof input.command === "string" && bindsRun(input.command)) poller.probeNow();
  });
  return { source, status: () => oneLine(`Orca: ${poller.runId ? `Run ${poller.runId}, ` : ""}${poller.state}`) };
}
