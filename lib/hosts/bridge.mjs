// Starts the process that holds the session, and talks to that process. This file is for a plugin that runs on its agent's
// own Node or Bun.
import { spawn } from "node:child_process";
import { homedir } from "node:os";
import { join } from "node:path";
import { invocation, LAUNCHER } from "../store/platform/system.mjs";
import { commandsIn, EVENT_MS, PendingRequests, START_MS, waitAtMost } from "./claude-code/plugin/hooks/requests.mjs";

export { PendingRequests, START_MS, waitAtMost };

/** @import { Answer, SessionEvent } from "../session/events.ts" */
/** @import { PluginCommand } from "./protocol.ts" */
/** @typedef {ReturnType<typeof openBridge>} Bridge */

/** @returns {string} */
export function launcherPath() {
  return join(homedir(), ".pi-inbox", "bin", LAUNCHER);
}

/**
 * @param {string} agent
 * @param {Record<string, string>} variables The environment variables that the agent's shim reads.
 * @param {(command: PluginCommand) => void} obey Gets each command, and a notice if our process hangs or stops unasked.
 */
export function openBridge(agent, variables, obey) {
  const env = { ...process.env, ...variables };
  const child = spawn(...invocation(launcherPath(), ["hook", "bridge", agent], { env }));
  const requests = new PendingRequests();
  let start = "";
  let errors = "";
  let isOpen = true;
  const notice = (/** @type {string} */ text) => obey({ type: "notice", text });
  const write = (/** @type {import("./protocol.ts").Request} */ request) =>
    void (isOpen && child.stdin.write(`${JSON.stringify(request)}\n`));

  child.stdin.on("error", () => {});
  child.stderr.setEncoding("utf8").on("data", (text) => (errors = (errors + text).slice(-300)));
  child.stdout.setEncoding("utf8").on("data", (text) => {
    const lines = (start + text).split("\n");
    start = lines.pop() ?? "";
    for (const command of commandsIn(lines)) {
      if (command.type !== "answer") obey(command);
      else requests.answered(command.id, command.answer);
    }
  });
  child.on("error", ({ message }) => (errors = message));
  const ended = new Promise((resolve) => child.on("close", resolve));
  void ended.then(() => {
    if (isOpen) notice(`The mailbox has stopped, so until you restart, mail waits. ${errors}`);
    isOpen = false;
    requests.failAll();
  });

  return {
    /** @param {SessionEvent} event */
    tell: (event) => write({ event }),
    /**
     * @param {SessionEvent} event
     * @param {AbortSignal} [signal]
     * @returns {Promise<Answer>}
     */
    ask(event, signal) {
      return isOpen ? requests.ask(event, { write, notice, signal }) : Promise.resolve({ isError: true });
    },
    close() {
      isOpen = false;
      child.stdin.end();
      return waitAtMost(EVENT_MS, ended);
    },
  };
}
