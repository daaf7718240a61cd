// Who shares the soak's inbox, and the pi that asks them questions.
import { Agents } from "../support/agents.ts";
import { startParent } from "../support/parent.ts";
import { sleep, until } from "../support/wait.ts";

const HOOK = { input: { session_id: "hook" } };

/** A place for one pi after another, under one name. */
export class Seat {
  notices = new Set();

  constructor(w, name, env) {
    Object.assign(this, { w, name, env });
  }

  async start(args = []) {
    this.keepNotices();
    this.pi = await this.w.pi({ env: this.env, args: ["--name", this.name, ...args] });
    this.pi.keepEvents = false;
    return this;
  }

  keepNotices() {
    for (const notice of this.pi?.notices ?? []) this.notices.add(notice);
  }
}

/** Runs the command hook now and then, as a Claude Code would whose turns keep ending. Returns what stops it. */
export function runHook(w) {
  let isOn = true;
  const running = (async () => {
    for (; isOn; await sleep(4000)) await w.hook("Stop", HOOK);
    await w.hook("Stop", { input: { ...HOOK.input, stop_hook_active: true } });
  })();
  return () => {
    isOn = false;
    return running;
  };
}

export async function startClaudeAndCodex(w) {
  const agents = new Agents(w);
  for (const program of ["claude", "codex"]) await agents.setUp(program);
  agents.allowCodexTool();
  const startCodex = async () => {
    const terminal = await agents.codex({ prompt: false });
    await terminal.submit("hello");
    return terminal;
  };
  const seatOf = async (kind, start, pidOf) => {
    const isListed = async () =>
      (await agents.peers()).some(({ agent, id }) => agent === kind && id !== HOOK.input.session_id);
    const seat = {
      async start() {
        seat.terminal = await start();
        await until(isListed);
        return seat;
      },
      kill() {
        process.kill(pidOf(seat.terminal), "SIGKILL");
        seat.terminal.kill();
        return until(async () => !(await isListed()));
      },
      restart: () => seat.kill().then(seat.start),
    };
    return seat.start();
  };
  return {
    "Claude Code": await seatOf(
      "claude-code",
      () => agents.claude(),
      ({ pid }) => pid,
    ),
    Codex: await seatOf("codex", startCodex, () => agents.codexServer()),
  };
}

/** `results` maps a prompt for the child to what its model will answer. */
export async function startAsker(w, results) {
  const { pi, create } = await startParent(w, { project: w.newProject("asker") });
  const child = await create({ prompt: "hello" });
  pi.keepEvents = false;
  return { pi, child, results };
}
