// Gives Codex its hooks, the MCP server, and the setting that ends a thread with its terminal.
import { existsSync, mkdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { statOf } from "../../store/door.ts";
import { hookCommand } from "../../store/platform.ts";
import { launcherPath } from "../bridge.mjs";
import { type Handler, ourHandlers, setOurHandlers } from "../setup/hooks-file.ts";
import { type Installer, present, readJson, readText, rewrite, runProgram } from "../setup/installer.ts";
import { installedPackage } from "../setup/launcher.ts";
import { codexHome } from "./shim.ts";

interface ListedMcpServer {
  name: string;
  transport: { command?: string; args?: string[]; env?: Record<string, string> | null };
}

const NAME = "pi-inbox";
/** Without this setting, a thread goes on taking mail for a minute after the user has left it. */
const UNLOAD = "thread_unload_delay_secs = 1 # added by pi-inbox setup\n";
const YEAR_SECONDS = 31_536_000;

const hooksPath = (): string => join(codexHome(), "hooks.json");
const configPath = (): string => join(codexHome(), "config.toml");

function handlers(): Record<string, Handler> {
  const hook = `${hookCommand(launcherPath())} hook`;
  const relay: Handler = { type: "command", command: `${hook} codex`, timeout: 30 };
  return {
    SessionStart: { type: "command", command: `${hook} watcher`, timeout: YEAR_SECONDS, async: true },
    UserPromptSubmit: relay,
    PostToolUse: relay,
    PermissionRequest: relay,
  };
}

/** Throws if either file cannot be read, so it comes before any change. */
function registeredServer(): ListedMcpServer["transport"] | undefined {
  ourHandlers(hooksPath());
  const servers: ListedMcpServer[] = JSON.parse(runProgram("codex", ["mcp", "list", "--json"], codexHome()));
  return servers.find(({ name }) => name === NAME)?.transport;
}

function setsUnloadDelay(config: string): boolean {
  return /^\s*["']?thread_unload_delay_secs\b/m.test(config);
}

function hookProblem(config: string): string | undefined {
  const found = ourHandlers(hooksPath());
  // Mail arrives without this hook, which set-ups of version 0.2 lack.
  const missing = Object.keys(handlers()).filter(
    (wanted) => wanted !== "PermissionRequest" && !found.some(({ event }) => event === wanted),
  );
  if (missing.length > 0) return `${hooksPath()} lacks our hook for ${missing.join(", ")}. Run pi-inbox setup codex.`;
  const gone = found.flatMap(({ handler }) => pathsIn(handler.command)).find((path) => !existsSync(path));
  if (gone) return `Its hooks run ${gone}, which has gone. Run pi-inbox setup codex.`;
  const snake = (event: string): string => event.replace(/\B[A-Z]/g, "_$&").toLowerCase();
  const isTrusted = found.every(({ event, place }) => config.includes(`hooks.json:${snake(event)}:${place}"`));
  return isTrusted ? undefined : 'Its hooks are not trusted yet. Start codex, and choose "Trust all and continue".';
}

function pathsIn(command: string): string[] {
  const words = command.match(/(?:'[^']*'|\\'|[^\s'])+/g) ?? [];
  return words.map((word) => word.replace(/\\'|'/g, (quote) => quote.slice(1))).filter((word) => word.startsWith("/"));
}

export const codex: Installer = {
  *install() {
    mkdirSync(codexHome(), { recursive: true });
    const server = registeredServer();
    // Codex gives a server few variables, and ours must find the same state as the hooks.
    const agentDir = process.env.PI_CODING_AGENT_DIR;
    const command = [launcherPath(), "mcp"];
    // Adding the server again would forget that the user has allowed the tool.
    if ([server?.command, server?.args].join() !== command.join() || server?.env?.PI_CODING_AGENT_DIR !== agentDir) {
      const env = agentDir === undefined ? [] : ["--env", `PI_CODING_AGENT_DIR=${agentDir}`];
      runProgram("codex", ["mcp", "add", NAME, ...env, "--", ...command], codexHome());
      yield `Added the MCP server ${NAME} to ${configPath()}.`;
    }
    const config = readText(configPath()) ?? "";
    if (!setsUnloadDelay(config)) {
      rewrite(configPath(), UNLOAD + config);
      yield `Added thread_unload_delay_secs = 1 to ${configPath()}, so that a thread which you have left takes no mail.`;
    }
    if (setOurHandlers(hooksPath(), handlers()))
      yield `Added hooks for ${Object.keys(handlers()).join(", ")} to ${hooksPath()}.`;
  },
  *remove() {
    if (existsSync(codexHome()) && registeredServer()) {
      runProgram("codex", ["mcp", "remove", NAME], codexHome());
      yield `Removed the MCP server ${NAME} from ${configPath()}.`;
    }
    const config = readText(configPath()) ?? "";
    if (config.includes(UNLOAD)) {
      rewrite(configPath(), config.replace(UNLOAD, ""));
      yield `Removed thread_unload_delay_secs from ${configPath()}.`;
    }
    if (!setOurHandlers(hooksPath(), {})) return;
    if (JSON.stringify(readJson(hooksPath())) === '{"hooks":{}}' && statOf(hooksPath())?.isFile()) rmSync(hooksPath());
    yield `Removed our hooks from ${hooksPath()}.`;
  },
  nextSteps: [
    'Restart codex. It will say "Hooks need review": choose "Trust all and continue".',
    'At the first call of the inbox tool it asks again: choose "Always allow", so that it can reply while you are away.',
    "Each session takes mail once you have typed one prompt in it.",
  ].join("\n"),
  update: "npm install -g @openai/codex",
  switchedOff() {
    const isOff = /^\s*(features\.)?(codex_)?hooks\s*=\s*false\b/m.test(readText(configPath()) ?? "");
    return present(isOff && `"hooks = false" in ${configPath()} turns the mailbox off. Remove it.`);
  },
  check() {
    const config = readText(configPath()) ?? "";
    const hasServer = /^\[mcp_servers\."?pi-inbox"?\]/m.test(config);
    const [first] = ourHandlers(hooksPath());
    if (!first && !hasServer) return undefined;
    // Version 0.2 has no launcher.
    const cli = pathsIn(first?.handler.command ?? "").find((path) => path.endsWith(".mjs"));
    const problems = present(
      hookProblem(config),
      !hasServer && `${configPath()} lacks the MCP server, so it cannot send. Run pi-inbox setup codex.`,
      !setsUnloadDelay(config) &&
        "A thread that you have left takes mail for another minute. Run pi-inbox setup codex.",
    );
    return {
      folder: cli ? join(cli, "../../..") : installedPackage(),
      problems,
    };
  },
};
