// Claude Code and Codex: what the hook adds to a prompt, and how soon a file wakes them.
import { Agents } from "../support/agents.ts";
import { sleep } from "../support/wait.ts";
import { CLI } from "../support/world.ts";
import { echoing, interleave } from "./latency.ts";
import { atMost, inWorld, median, now, timeCommands } from "./measure.ts";

export const hook = () =>
  inWorld({}, async (w) => {
    const input = JSON.stringify({ hook_event_name: "UserPromptSubmit", session_id: "s", cwd: w.project.dir });
    const commands = [
      ["-e", ""],
      [CLI, "hook"],
    ].map((args) => () => w.run([process.env.SYSTEM_NODE ?? process.execPath, ...args], { input }));
    const [bare, ours] = await timeCommands(commands, 100);
    return [atMost("The hook with no mail, over a bare node", ours, bare, 1.3)];
  });

const waking = (program, kind, name) =>
  inWorld({}, async (w, sh) => {
    const agents = new Agents(w);
    await agents.setUp(program);
    const terminal = await agents[program]();
    await agents.idle(kind);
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

export const wake = async () => [
  await waking("claude", "claude-code", "Claude Code"),
  await waking("codex", "codex", "Codex"),
];
