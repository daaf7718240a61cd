// Works out in whose name a program other than an agent sends: a script's, the person's, or that of the agent in whose
// shell the program runs.

import { randomUUID } from "node:crypto";
import type { HopCount } from "../delivery/source.ts";
import type { Home } from "../ledger/home.ts";
import type { PeerRecord } from "../ledger/presence.ts";
import { nameOf } from "../ledger/presence.ts";
import type { AgentSpec } from "../ledger/spec.ts";
import type { SenderKind } from "../message/message.ts";
import { USER } from "../message/names.ts";
import { thisProcess } from "../store/owner.ts";
import { projectAround } from "./address.ts";
import { isTalk } from "./loop-guard.ts";
import { Outbox } from "./outbox.ts";

export interface ScriptOptions {
  /** The real path of the folder in which the program runs. */
  cwd: string;
  /** The sender's name. The default is the name of the session for which the program acts. */
  name?: string;
  /** The kind of sender. In an agent's shell, the kind is always `agent`, whatever this field says. */
  kind?: SenderKind;
  /** The project to work in, if not the one around `cwd`. */
  project?: string;
  /** The program's environment, which shows whether the program runs in an agent's shell. */
  env?: NodeJS.ProcessEnv;
  /** The session for which the program acts, if that is known. */
  actsFor?: PeerRecord;
  signal?: AbortSignal;
}

/** The hop count of what this session would send now. */
function hopCountOf({ agent, travel, ifWorked }: PeerRecord, agents: AgentSpec[]): HopCount | undefined {
  const { toolCallsIn } = agents.find((spec) => spec.agent === agent && spec.toolCallsIn) ?? {};
  const calls = ifWorked && toolCallsIn?.(ifWorked.since.path, ifWorked.since.offset);
  return calls?.some(({ name, input }) => !isTalk(name, input)) ? ifWorked?.travel : travel;
}

export function scriptOutbox(home: Home, options: ScriptOptions): Outbox {
  const { cwd, name, kind = "script", env = {}, signal } = options;
  const { agents, presence } = home;
  const project = options.project ?? projectAround(cwd, presence.list());
  // An agent that runs in the shell of another agent inherits the outer agent's session variable. We want the inner agent,
  // which is more often the later row in the table of agents.
  const callers = agents.toReversed().flatMap(({ sessionVariable = "" }) => env[sessionVariable] ?? []);
  // If a session is open in two windows, the one that runs a command is the busy one.
  const running = callers.length > 0 ? presence.list(project).sort((a, b) => Number(b.busy) - Number(a.busy)) : [];
  const actsFor = options.actsFor ?? callers.flatMap((id) => running.find((peer) => peer.id === id) ?? [])[0];
  const inherited = { hops: Number.parseFloat(env.PI_INBOX_HOPS ?? "") || 0, worked: false };
  const isAgent = !!actsFor || callers.length > 0;
  const fallback = actsFor ? nameOf(actsFor) : kind === "person" && !isAgent ? USER : "pi-inbox";
  return new Outbox({
    home,
    cwd,
    actsFor,
    signal,
    hasRuns: actsFor && !actsFor.fetches,
    self: { agent: "script", id: randomUUID(), name: name ?? fallback, project, owner: thisProcess() },
    kind: isAgent ? "agent" : kind,
    loop: { given: (actsFor && hopCountOf(actsFor, agents)) ?? inherited },
  });
}
