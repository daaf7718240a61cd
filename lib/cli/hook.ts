// The part of `pi-inbox hook` that starts the process which holds a session, or that runs as that process.

import { spawn } from "node:child_process";
import { homedir } from "node:os";
import { AGENTS } from "../hosts/agents.ts";
import { askSession } from "../hosts/relay.mjs";
import type { AgentRow, HookInput } from "../hosts/shim.ts";
import { openHome } from "../ledger/home.ts";
import { oneLine, parseObject } from "../message/text.ts";
import { isSameProcess } from "../store/owner.ts";

/** How long a hook waits for the session's process, which takes some seconds to start on a busy machine. */
const STARTING_MS = 20_000;

/**
 * Returns an agent's row of `AGENTS`. If it has two, the first is for its plugin's bridge and the last for its command
 * hooks.
 */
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

/**
 * Starts the process that holds a session, for an agent that has only short command hooks. Resolves to false if this event
 * needs no process, and otherwise to true once the process listens. `key` names the process's socket, and is the session's
 * id followed by the agent's pid.
 */
export async function startSession([agent = "claude-code"]: string[], text: string, key: string): Promise<boolean> {
  const input = parseObject<HookInput>(text);
  const shim = await rowOf(agent, false).shim?.(input);
  if (!shim || (!shim.eventsOf?.(input).length && !shim.problemOf?.(input))) return false;
  // Such an agent has one conversation at a time, and does not say when the one before has ended.
  for (const { id, owner } of openHome(AGENTS, () => {}).presence.list())
    if (id !== input.session_id && isSameProcess(owner, shim.owner))
      await askSession(`${id}${owner.pid}`, { event: { type: "closed" } });
  const child = spawn(process.execPath, [process.argv[1] ?? "", "hook", "watcher", agent], {
    cwd: homedir(),
    env: { ...process.env, PI_INBOX_AGENT_PID: String(shim.owner.pid) },
    stdio: ["pipe", "ignore", "pipe"],
    detached: true,
    windowsHide: true,
  });
  const ended = new AbortController();
  let errors = "";
  child.stderr.on("data", (chunk) => (errors += chunk));
  child.on("error", ({ message }) => (errors = message)).on("close", () => ended.abort());
  child.stdin.on("error", () => {}).end(JSON.stringify({ session_id: key }));
  await askSession(key, {}, { patienceMs: STARTING_MS, signal: ended.signal });
  child.stderr.destroy();
  child.unref();
  // If two hooks each start a process at once, only one of those processes listens, and either will do.
  if ((await askSession(key, {})) !== undefined) return true;
  throw new Error(`mail waits, since the mailbox's process did not start (${oneLine(errors) || "it took too long"})`);
}
