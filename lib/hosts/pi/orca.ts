// Connects a session in an Orca terminal to its Run.
import { oneLine } from "../../message/text.ts";
import { orcaClient } from "../../sources/orca/client.ts";
import { bindsRun, orcaExecutable } from "../../sources/orca/detect.ts";
import { promptSection } from "../../sources/orca/envelope.ts";
import { Poller } from "../../sources/orca/poller.ts";
import { OrcaSource } from "../../sources/orca/source.ts";
import { lazy } from "./lazy.ts";
import type { Session } from "./session.ts";

export interface OrcaConnection {
  /** A line for `/inbox`. */
  status(): string;
}

export function connectOrca(session: Session): OrcaConnection {
  const { scope } = session;
  const executable = orcaExecutable();
  const source = lazy(async () => {
    const { queue } = await session.open();
    const opened = new OrcaSource(scope.stateDir, queue);
    queue.add(opened);
    return opened;
  });
  const poller = new Poller(orcaClient(executable), scope, {
    hold: async (runId, messages) => (await source()).hold(runId, messages),
    warn: (problem) => scope.warn(problem),
  });
  void poller.run(scope.signal);
  scope.after(0, () => void source().catch(() => {}));

  scope.pi.on("before_agent_start", ({ systemPromptOptions }) => {
    systemPromptOptions.sections.orca_mail = promptSection(executable);
  });
  scope.pi.on("tool_result", ({ input }) => {
    if (typeof input.command === "string" && bindsRun(input.command)) poller.probeNow();
  });
  return { status: () => oneLine(`Orca: ${poller.runId ? `Run ${poller.runId}, ` : ""}${poller.state}`) };
}
