// Claude Code and Codex: what the hook adds to a prompt, and how soon a file wakes them.
import { Agents } from "../support/agents.ts";
import { sleep } from "../support/wait.ts";
import { CLI } from "../support/world.ts";
import { echoing, interleave } from "./latency.ts";
import { atMost, inWorld, median, now, timeCommands } from "./measure.ts";

export const hook = () =>
  inWorld({}, async (w) => {
    const transcript_path = `${w.home}/projects/p/s.jsonl`;
    const event = { hook_event_name: "UserPromptSubmit", session_id: "s", transcript_path, cwd: w.project.dir };
    const input = JSON.stringify(event);
    const commands = [
      ["-e", ""],
      [CLI, "hook"],
    ].map((args) => () => w.run([process.env.SYSTEM_NODE ?? process.execPath, ...args], { input }));
    const [bare, ours] = await timeCommands(commands, 100);
    return [atMost("The hook with no mail, over a bare node", ours, bare, 1.3)];
  });

/** Measures each agent in turn, in a world of its own, once it has had one message. */
export async function withEachAgent(measure, prepare) {
  const rows = [];
  for (const [program, kind, name] of [
    ["claude", "claude-code", "Claude Code"],
    ["codex", "codex", "Codex"],
  ]) {
    await inWorld({}, async (w, sh) => {
      const agents = new Agents(w);
      prepare?.(w);
      await agents.setUp(program);
      const terminal = await agents[program]();
      await agents.idle(kind);
      await w.flush();
      rows.push(await measure({ w, sh, agents, terminal, name }));
    });
  }
  return rows;
}

export const wake = () =>
  withEachAgent(async ({ w, sh, terminal, name }) => {
    const typed = (token) => {
      let enteredAt = 0;
      terminal.type(token);
      sleep(600).then(() => {
        terminal.press("Enter");
        enteredAt = now();
      });
      return () => enteredAt;
    };
    const times = await interleave(w, { typed, echo: echoing(sh, w.project) }, 20, 1000);
    return atMost(
      `echo > file to an idle ${name}'s model, over a typed prompt`,
      median(times.echo),
      median(times.typed),
      3,
    );
  });
