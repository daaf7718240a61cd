// `pi-inbox hook`, as far as it starts or is the process that holds a session.

import { spawn } from "node:child_process";
import { homedir } from "node:os";
import { AGENTS } from "../hosts/agents.ts";
import { askSession } from "../hosts/relay.mjs";
import type { AgentRow, HookInput } from "../hosts/shim.ts";
import { openHome } from "../ledger/home.ts";
import { parseObject } from "../message/text.ts";
import { isSameProcess } from "../store/owner.ts";

/** An agent with two rows has one for its plugin, which uses the bridge, and one for its command hooks. */
function rowOf(agent: string, isBridge: boolean): AgentRow {
  const spec = AGENTS.filter((row) => row.agent === agent && row.shim).at(isBridge ? 0 : -1);
  if (!spec) throw new Error(`there is no such hook for "${agent}"`);
  return spec;
}

/** Holds a session until its agent ends. Installed commands never change, and some were installed without an agent's name. */
export async function serve([mode, agent]: string[], text: string): Promise<void> {
  const isBridge = mode === "bridge";
  const spec = rowOf(agent ?? (isBridge ? "claude-code" : "codex"), isBridge);
  const input = parseObject<HookInput>(text);
  const shim = await spec.shim?.(input);
  if (!shim) return;
  const { serveOnSocket, serveOnStdio } = await import("../hosts/serve.ts");
  return isBridge ? serveOnStdio(spec, shim) : serveOnSocket(spec, shim, input);
}

/** For an agent that has only short command hooks. Resolves to whether this event has needed a process to be started. */
export async function startSession([agent = "claude-code"]: string[], text: string): Promise<boolean> {
  const input = parseObject<HookInput>(text);
  const shim = await rowOf(agent, false).shim?.(input);
  if (!shim || (!shim.eventsOf?.(input).length && !shim.problemOf?.(input))) return false;
  // Such an agent has one conversation at a time, and does not say when the one before has ended.
  for (const { id, owner } of openHome(AGENTS, () => {}).presence.list())
    if (id !== input.session_id && isSameProcess(owner, shim.owner))
      await askSession(id, { event: { type: "closed" } });
  const child = spawn(process.execPath, [process.argv[1] ?? "", "hook", "watcher", agent], {
    cwd: homedir(),
    env: { ...process.env, PI_INBOX_AGENT_PID: String(shim.owner.pid) },
    stdio: ["pipe", "ignore", "ignore"],
    detached: true,
    windowsHide: true,
  });
  child.on("error", () => {}).unref();
  child.stdin.on("error", () => {}).end(JSON.stringify({ session_id: input.session_id }));
  return true;
}
