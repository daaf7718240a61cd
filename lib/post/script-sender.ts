// Works out who a program that is no agent sends as: a script, the person, or the agent in whose shell it runs.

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
  /** The sender's name. By default it is that of the session for which the program acts. */
  name?: string;
  /** In an agent's shell, the sender is the agent whatever this says. */
  kind?: SenderKind;
  /** The project to work in, if not the one around `cwd`. */
  project?: string;
  /** The environment, if it may be that of an agent's shell. */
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
  // An agent that runs in the shell of another inherits its variable, and later rows are more often the inner ones.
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
