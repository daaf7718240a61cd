// What runs outside pi: the command, and the helper that holds another agent's session.
import { spawn } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { machine } from "../support/machine.ts";
import { childrenOf } from "../support/processes.ts";
import { unpackRelease } from "../support/released.ts";
import { write } from "../support/scratch.ts";
import { sleep } from "../support/wait.ts";
import { CLI } from "../support/world.ts";
import { withEachAgent } from "./agents.ts";
import { atMost, inWorld, residentMib, row, timeCommands } from "./measure.ts";

export const command = () =>
  inWorld({}, async (w) => {
    const released = join(unpackRelease(join(w.home, "released"), "03746e7"), "lib", "cli", "pi-inbox.mjs");
    const rows = [];
    for (const node of new Set([process.env.SYSTEM_NODE ?? process.execPath, process.execPath])) {
      const version = (await w.run([node, "-v"])).stdout.trim();
      for (const args of [["send", ".", "hello"], ["peers"]]) {
        const lines = [["-e", ""], ...[released, CLI].map((script) => [script, ...args])];
        const [bare, before, ours] = await timeCommands(
          lines.map((line) => () => w.run([node, ...line])),
          15,
        );
        rows.push(atMost(`What ${args[0]} adds to Node ${version}, over 03746e7`, ours - bare, before - bare, 0.5));
      }
    }
    return rows;
  });

export const remote = () =>
  inWorld({}, async (w) => {
    const far = await machine(w, { isDirect: true });
    await far.pi({ args: ["--name", "api"] });
    const [login, near, distant] = await timeCommands(
      [
        () => w.run(["ssh", "build", "true"]),
        ...[".", "build:api"].map((address) => () => w.cli(["send", address, "hello", "--low"])),
      ],
      15,
    );
    return [atMost("send to another machine, over an ssh login and a local send", distant, login + near, 1.5)];
  });

const withChildren = (pid) => [pid, ...childrenOf(pid).flatMap(withChildren)];
const isHelper = (pid) => !readFileSync(`/proc/${pid}/cmdline`, "utf8").includes("\0mcp");

/** Every Node finds no /proc, and notes each program that it starts. */
const withoutProc = (log) => `
  const { existsSync } = fs, programs = require("node:child_process");
  fs.existsSync = (path) => !String(path).startsWith("/proc/") && existsSync(path);
  for (const [name, start] of Object.entries(programs).filter(([name]) => /^(spawn|exec|fork)/.test(name)))
    programs[name] = new Proxy(start, { apply: (_, self, args) => {
      fs.appendFileSync(${JSON.stringify(log)}, args[0] + "\\n");
      return start.apply(self, args);
    } })`;

const UNTIL_IDLE_MS = 20_000;

export const helper = () =>
  withEachAgent(async ({ w, agents, name }) => {
    await sleep(UNTIL_IDLE_MS);
    const idle = spawn(process.execPath, ["-e", "setInterval(() => {}, 1e6)"], { env: w.env });
    await sleep(2000);
    const pids = agents.ourProcesses().filter(isHelper).flatMap(withChildren);
    const [ours, floor] = [pids.reduce((sum, pid) => sum + residentMib(pid), 0), residentMib(idle.pid)];
    const holds = pids.length === 1 && ours <= 1.5 * floor;
    const detail = `${pids.length} of ${ours.toFixed(0)} MiB in all, over ${floor.toFixed(0)} MiB`;
    const measure = `Memory of ${name}'s helper, over an idle node`;
    return row(measure, (ours / floor).toFixed(2), "one process, 1.5 or less", holds, detail);
  });

export function noProc() {
  const logOf = (w) => join(w.home, "started");
  const hide = (w) => Object.assign(w.env, w.patchFs(withoutProc(write(logOf(w), ""))));
  return withEachAgent(async ({ w, name }) => {
    await sleep(UNTIL_IDLE_MS);
    const started = () => readFileSync(logOf(w), "utf8").split("\n").slice(0, -1);
    const before = started();
    if (!before.some((path) => path.endsWith("/ps"))) throw new Error("/proc is not hidden.");
    await sleep(60_000);
    const added = started().slice(before.length);
    const measure = `Processes that an idle ${name} session starts in a minute, without /proc`;
    return row(measure, added.length, "4 or fewer", added.length <= 4, [...new Set(added)].join(" "));
  }, hide);
}
