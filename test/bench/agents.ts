// Claude Code and Codex: what the hook adds to a prompt, how soon a file wakes them, and what their helper costs.
import { spawn } from "node:child_process";
import { readFileSync } from "node:fs";
import { Agents } from "../support/agents.ts";
import { childrenOf } from "../support/processes.ts";
import { sleep } from "../support/wait.ts";
import { CLI } from "../support/world.ts";
import { echoing, interleave } from "./latency.ts";
import { atMost, inWorld, median, now, residentMib, row, timeCommands } from "./measure.ts";

export const hook = () =>
  inWorld({}, async (w) => {
    const transcript_path = `${w.home}/projects/p/s.jsonl`;
    const event = { hook_event_name: "UserPromptSubmit", session_id: "s", transcript_path, cwd: w.project.dir };
    const input = JSON.stringify(event);
    const commands = [
      ["-e", ""],
      [CLI, "hook"],
    ].map((args) => () => w.run([process.env.SYSTEM_NODE ?? process.execPath, ...args], { input }));
    const [bare, ours] = await timeCommands(commands, 40);
    return [atMost("The hook with no mail, over a bare node", ours, bare, 1.3)];
  });

async function wakeRow(w, sh, terminal, name) {
  const typed = (token) => {
    let enteredAt = 0;
    terminal.type(token);
    sleep(600).then(() => {
      terminal.press("Enter");
      enteredAt = now();
    });
    return () => enteredAt;
  };
  const times = await interleave(w, { typed, echo: echoing(sh, w.project) }, 7, 500);
  const measure = `echo > file to an idle ${name}'s model, over a typed prompt`;
  return atMost(measure, median(times.echo), median(times.typed), 3);
}

const withChildren = (pid) => [pid, ...childrenOf(pid).flatMap(withChildren)];
const isHelper = (pid) => !readFileSync(`/proc/${pid}/cmdline`, "utf8").includes("\0mcp");

async function helperRow(w, agents, name) {
  const idle = spawn(process.execPath, ["-e", "setInterval(() => {}, 1e6)"], { env: w.env });
  await sleep(1500);
  const pids = agents.ourProcesses().filter(isHelper).flatMap(withChildren);
  const ours = pids.reduce((sum, pid) => sum + residentMib(pid), 0);
  const floor = residentMib(idle.pid);
  const holds = pids.length === 1 && ours <= 1.5 * floor;
  const detail = `${pids.length} of ${ours.toFixed(0)} MiB in all, over ${floor.toFixed(0)} MiB`;
  const measure = `Memory of ${name}'s helper, over an idle node`;
  return row(measure, (ours / floor).toFixed(2), "one process, 1.5 or less", holds, detail);
}

/** Measures each agent in turn, in a world of its own, once it has had one message. */
export async function otherAgents() {
  const rows = [];
  for (const [program, kind, name] of [
    ["claude", "claude-code", "Claude Code"],
    ["codex", "codex", "Codex"],
  ]) {
    await inWorld({}, async (w, sh) => {
      const agents = new Agents(w);
      await agents.setUp(program);
      const terminal = await agents[program]();
      await agents.idle(kind);
      await w.flush();
      rows.push(await helperRow(w, agents, name), await wakeRow(w, sh, terminal, name));
    });
  }
  return rows;
}
