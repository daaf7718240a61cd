// A Windows user whose name has a space and an accent, and who has installed the pinned agents as npm does.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { delimiter, dirname, join } from "node:path";
import { createInterface } from "node:readline";
import { killTree } from "../../lib/store/platform/processes.ts";
import { findProgram } from "../../lib/store/platform/programs.ts";
import { invocation } from "../../lib/store/platform/system.mjs";
import { Agents } from "./agents.ts";
import { write } from "./scratch.ts";
import { until } from "./wait.ts";
import { installed, PI, world } from "./world.ts";

export async function windowsUser(t) {
  const w = await world(t, { install: false, homeName: "José Q " });
  const agents = new Agents(w);
  const commands = {
    pi: `node "${PI[1]}"`,
    codex: `node "${installed("@openai/codex/bin/codex.js")}"`,
    claude: `"${installed("@anthropic-ai/claude-code-win32-x64/claude.exe")}"`,
  };
  for (const [name, line] of Object.entries(commands)) write(join(agents.bin, `${name}.cmd`), `@${line} %*\r\n`);
  const launchers = join(w.home, ".pi-inbox", "bin");
  const folders = [agents.bin, launchers, ...[process.execPath, findProgram("pwsh"), process.env.ComSpec].map(dirname)];
  Object.assign(w.env, { PATH: folders.join(delimiter), SHELL: undefined, CODEX_HOME: agents.codexDir });

  return {
    w,
    agents,
    launcher: join(launchers, "pi-inbox.cmd"),
    powerShell: (script) =>
      w.run([findProgram("pwsh"), "-NoProfile", "-File", write(join(w.home, "typed.ps1"), script)]),
    /** Starts an agent that speaks lines of JSON. */
    start(name, args, env) {
      const options = { cwd: w.project.dir, env: { ...w.env, ...env }, stdio: ["pipe", "pipe", "ignore"] };
      const child = spawn(...invocation(join(agents.bin, `${name}.cmd`), args, options));
      const [said, closed] = [[], once(child, "close")];
      createInterface(child.stdout).on("line", (line) => said.push(JSON.parse(line)));
      w.beforeClose(async () => {
        // An agent ends with its input. Its helper ends a moment later, and has the project open until then.
        child.stdin.end();
        const timer = setTimeout(() => killTree(child.pid), 30_000);
        await closed.finally(() => clearTimeout(timer));
      });
      return {
        write: (record) => child.stdin.write(`${JSON.stringify(record)}\n`),
        says: (isWanted) => until(() => said.find(isWanted)),
      };
    },
  };
}
