// Gives Codex its hooks, the MCP server, and the setting that ends a thread with its terminal.
import { existsSync, mkdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { statOf } from "../../store/door.ts";
import { hookCommand } from "../../store/platform/programs.ts";
import { launcherPath } from "../bridge.mjs";
import { type Change, rewrite } from "../setup/change.ts";
import { type Handler, hooksEdit, ourHandlers } from "../setup/hooks-file.ts";
import { type Installer, present, readJson, readText, runProgram } from "../setup/installer.ts";
import { installedPackage } from "../setup/launcher.ts";
import { codexHome } from "./home.ts";

interface ListedMcpServer {
  name: string;
  transport: { command?: string; args?: string[]; env?: Record<string, string> | null; env_vars?: string[] };
}

const NAME = "pi-inbox";
/** Without this setting, a thread goes on taking mail for a minute after the user has left it. */
const UNLOAD = "thread_unload_delay_secs = 1 # added by pi-inbox setup\n";
const SERVER_TITLE = /^\[mcp_servers\."?pi-inbox"?\].*$/m;
/** Codex gives an MCP server few variables. The `notify` command and ssh need these. */
const PASSED_ON = [
  "DBUS_SESSION_BUS_ADDRESS",
  "DISPLAY",
  "WAYLAND_DISPLAY",
  "XAUTHORITY",
  "XDG_RUNTIME_DIR",
  "SSH_AUTH_SOCK",
];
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

/**
 * Returns how our MCP server is registered in Codex, if it is. This function throws if the hooks file or the
 * configuration cannot be read, so call it before making any change.
 */
function registeredServer(): ListedMcpServer["transport"] | undefined {
  ourHandlers(hooksPath());
  if (!existsSync(configPath())) return undefined;
  const servers: ListedMcpServer[] = JSON.parse(runProgram("codex", ["mcp", "list", "--json"], codexHome()));
  return servers.find(({ name }) => name === NAME)?.transport;
}

function setsUnloadDelay(config: string): boolean {
  return /^\s*["']?thread_unload_delay_secs\b/m.test(config);
}

function hookProblem(config: string): string | undefined {
  const found = ourHandlers(hooksPath());
  // We do not require the `PermissionRequest` hook. Set-ups of version 0.2 lack that hook, and mail arrives without it.
  const missing = Object.keys(handlers()).filter(
    (wanted) => wanted !== "PermissionRequest" && !found.some(({ event }) => event === wanted),
  );
  if (missing.length > 0) return `${hooksPath()} lacks our hook for ${missing.join(", ")}. Run pi-inbox setup codex.`;
  const gone = found.flatMap(({ handler }) => pathsIn(handler.command)).find((path) => !existsSync(path));
  if (gone) return `Its hooks run ${gone}, which has gone. Run pi-inbox setup codex.`;
  const snake = (event: string): string => event.replace(/\B[A-Z]/g, "_$&").toLowerCase();
  // Either quote can end the key, because Codex puts a key that has backslashes in single quotes.
  const isTrusted = found.every(({ event, place }) =>
    new RegExp(`hooks\\.json:${snake(event)}:${place}["']`).test(config),
  );
  return isTrusted ? undefined : 'Its hooks are not trusted yet. Start codex, and choose "Trust all and continue".';
}

/** Returns the files that a hook's command line names. On Windows, that is only the launcher. */
function pathsIn(command: string): string[] {
  const [launcher] = /\w:\\[^:"]*\.cmd(?="? hook)/.exec(command) ?? [];
  if (launcher) return [launcher];
  const words = command.match(/(?:'[^']*'|\\'|[^\s'])+/g) ?? [];
  return words.map((word) => word.replace(/\\'|'/g, (quote) => quote.slice(1))).filter((word) => word.startsWith("/"));
}

const editConfig = (edit: (config: string) => string) => (): void =>
  rewrite(configPath(), edit(readText(configPath()) ?? ""));

function* addServer(): Iterable<Change> {
  const file = configPath();
  const server = registeredServer();
  // Our MCP server must use the same agent dir as the hooks, so we pass this variable on.
  const agentDir = process.env.PI_CODING_AGENT_DIR;
  const command = [launcherPath(), "mcp"];
  const passedOn = `env_vars = ${JSON.stringify(PASSED_ON)}`;
  const passOn = editConfig((config) => config.replace(SERVER_TITLE, (title) => `${title}\n${passedOn}`));
  // If the server is already registered correctly, we keep it. Adding it again would make Codex forget that the user has
  // allowed the tool.
  if ([server?.command, server?.args].join() === command.join() && server?.env?.PI_CODING_AGENT_DIR === agentDir) {
    const what = `env_vars to the MCP server ${NAME} in ${file}, so that it can notify you`;
    if (!server?.env_vars?.length) yield { verb: "add", what, make: passOn, file };
    return;
  }
  const make = (): void => {
    mkdirSync(codexHome(), { recursive: true });
    const env = agentDir === undefined ? [] : ["--env", `PI_CODING_AGENT_DIR=${agentDir}`];
    runProgram("codex", ["mcp", "add", NAME, ...env, "--", ...command], codexHome());
    passOn();
  };
  const lines = present(
    `[mcp_servers.${NAME}]\ncommand = ${JSON.stringify(launcherPath())}\nargs = ["mcp"]\n${passedOn}`,
    agentDir && `env = { PI_CODING_AGENT_DIR = ${JSON.stringify(agentDir)} }`,
  );
  yield { verb: "add", what: `the MCP server ${NAME} to ${file}`, make, file, lines: lines.join("\n") };
}

export const codex: Installer = {
  *install() {
    const file = configPath();
    yield* addServer();
    if (!setsUnloadDelay(readText(file) ?? "")) {
      const what = `thread_unload_delay_secs = 1 to ${file}, so that a thread which you have left takes no mail`;
      const lines = `# This line goes above the first [table].\n${UNLOAD}`;
      yield { verb: "add", what, make: editConfig((config) => UNLOAD + config), file, lines };
    }
    const edit = hooksEdit(hooksPath(), handlers());
    if (edit) yield { verb: "add", what: `hooks for ${Object.keys(handlers()).join(", ")} to ${hooksPath()}`, ...edit };
  },
  *remove() {
    const file = configPath();
    const removeServer = (): unknown => runProgram("codex", ["mcp", "remove", NAME], codexHome());
    if (registeredServer())
      yield { verb: "remove", what: `the MCP server ${NAME} from ${file}`, make: removeServer, file };
    const removeDelay = editConfig((config) => config.replace(UNLOAD, ""));
    if (readText(file)?.includes(UNLOAD))
      yield { verb: "remove", what: `thread_unload_delay_secs from ${file}`, make: removeDelay, file };
    const edit = hooksEdit(hooksPath(), {});
    const make = (): void => {
      edit?.make();
      if (JSON.stringify(readJson(hooksPath())) === '{"hooks":{}}' && statOf(hooksPath())?.isFile())
        rmSync(hooksPath());
    };
    if (edit) yield { verb: "remove", what: `our hooks from ${hooksPath()}`, ...edit, make };
  },
  nextSteps:
    'Restart it, choose "Trust all and continue", and type one prompt in each session. When it first calls the inbox tool, choose "Always allow".',
  update: "npm install -g @openai/codex",
  switchedOff() {
    const isOff = /^\s*(features(\.|\s*=\s*\{([^}#]*,)?\s*))?["']?(codex_)?hooks["']?\s*=\s*false\b/m.test(
      readText(configPath()) ?? "",
    );
    return present(isOff && `"hooks = false" in ${configPath()} turns the mailbox off. Remove it.`);
  },
  check() {
    const config = readText(configPath()) ?? "";
    const hasServer = SERVER_TITLE.test(config);
    const [first] = ourHandlers(hooksPath());
    if (!first && !hasServer) return undefined;
    // A set-up of version 0.2 has no launcher, and its hooks name the package's own `.mjs` file.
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
