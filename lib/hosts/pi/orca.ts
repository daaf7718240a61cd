// Connects a session in an Orca terminal to its Run.
import type { DeliveryQueue } from "../../delivery/queue.ts";
import { oneLine } from "../../message/text.ts";
import { orcaClient } from "../../sources/orca/client.ts";
import { bindsRun, orcaExecutable } from "../../sources/orca/detect.ts";
import { promptSection } from "../../sources/orca/envelope.ts";
import { Poller } from "../../sources/orca/poller.ts";
import { OrcaSource } from "../../sources/orca/source.ts";
import type { Scope } from "./scope.ts";

export interface OrcaConnection {
  /** A line for `/inbox`. */
  status(): string;
}

export function connectOrca(scope: Scope, queue: DeliveryQueue): OrcaConnection {
  const executable = orcaExecutable();
  const source = new OrcaSource(scope.stateDir, queue);
  queue.add(source);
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
  return { status: () => oneLine(`Orca: ${poller.runId ? `Run ${poller.runId}, ` : ""}${poller.state}`) };
}
