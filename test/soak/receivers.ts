// Who shares the soak's inbox, and the pi that asks them questions.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { rmSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { Agents } from "../support/agents.ts";
import { container } from "../support/container.ts";
import { machine } from "../support/machine.ts";
import { startParent } from "../support/parent.ts";
import { write } from "../support/scratch.ts";
import { sleep, until } from "../support/wait.ts";
import { CLI } from "../support/world.ts";
import { readByFetcher } from "./auditor.ts";

const HOOK = { input: { session_id: "hook" } };
const PROGRAM = fileURLToPath(new URL("program.mjs", import.meta.url));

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

/** Returns what stops it. */
export function repeat(everyMs, task, last = task) {
  let isOn = true;
  const running = (async () => {
    for (; isOn; await sleep(everyMs)) await task();
    await last();
  })();
  return () => {
    isOn = false;
    return running;
  };
}

/** Runs the command hook now and then, as a Claude Code would whose turns keep ending. */
export function runHook(w) {
  const claude = spawn("sleep", ["86400"], { stdio: "ignore" });
  const env = { CLAUDE_PID: String(claude.pid) };
  const last = () =>
    w.hook("Stop", { env, input: { ...HOOK.input, stop_hook_active: true } }).finally(() => claude.kill());
  return repeat(4000, () => w.hook("Stop", { ...HOOK, env }), last);
}

/** A program that cannot be woken. What it has printed is its conversation. */
export const runFetcher = (w) =>
  repeat(5000, async () => {
    const [before = ""] = readByFetcher(w.home);
    await w.run(["sh", "-c", '"$@" >> "$HOME/fetched"', "sh", process.execPath, CLI, "read", "--as", "fetcher"]);
    const stdout = readByFetcher(w.home)[0].slice(before.length);
    for (const [, id] of stdout.matchAll(/^\[inbox\] .* asks #(\w+)/gm))
      await until(async () => (await w.cli(["reply", id, "yes"])).status === 0);
  });

/** The program that receives through the API of the build in `dir`. */
export class Program {
  constructor(w, dir) {
    Object.assign(this, { w, dir });
  }

  async start() {
    const { project, env } = this.w;
    const stdio = ["ignore", "ignore", "inherit"];
    this.process = spawn(process.execPath, ["--no-warnings", PROGRAM, this.dir], { cwd: project.dir, env, stdio });
    this.exited = once(this.process, "exit");
    await until(async () => (await this.w.cli(["peers", "--json"])).stdout.includes('"program"'));
    return this;
  }

  /** Has the program die with its next message in its hands, and starts it again. `send` must send it one. */
  async crash(send) {
    const order = write(join(this.w.home, "program-must-die"), "");
    send();
    await until(() => this.process.signalCode, 120_000);
    rmSync(order);
    await this.start();
  }

  async stop() {
    this.process.kill();
    await this.exited;
  }
}

/** Sets these programs up with the build in `dir`, and returns a seat for each. */
export async function startAgents(w, programs, dir) {
  if (programs.length === 0) return {};
  const agents = new Agents(w, join(dir, "lib", "cli", "pi-inbox.mjs"));
  for (const program of programs) await agents.setUp(program);
  agents.allowCodexTool();
  const seats = {};
  for (const program of programs) {
    const kind = program === "claude" ? "claude-code" : program;
    const seat = {
      peer: () => sleep(200).then(() => agents.running(kind, ({ id }) => id !== HOOK.input.session_id)),
      async start() {
        seat.terminal = await agents[program]({ prompt: false });
        if (program === "codex") await seat.terminal.submit("hello");
        await until(seat.peer);
        return seat;
      },
      kill() {
        process.kill(program === "codex" ? agents.codexServer() : seat.terminal.pid, "SIGKILL");
        seat.terminal.kill();
        return until(async () => !(await seat.peer()));
      },
      restart: () => seat.kill().then(seat.start),
    };
    seats[program] = await seat.start();
  }
  return seats;
}

/** A pi in a container that shares the inbox, and one on another machine. */
export async function startElsewhere(w, settings) {
  const [box, far] = [await container(w), await machine(w, { settings })];
  return { box: await new Seat(box, "boxed").start(), far: await new Seat(far, "api").start() };
}

/** `results` maps a prompt for the child to what its model will answer. */
export async function startAsker(w, results) {
  const { pi, create } = await startParent(w, { project: w.newProject("asker") });
  const child = await create({ prompt: "hello" });
  pi.keepEvents = false;
  return { pi, child, results };
}
