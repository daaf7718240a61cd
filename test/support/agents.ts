// The real agents other than pi, in a scratch home. Only the copies that the project installs are ever on their PATH.
import assert from "node:assert/strict";
import { existsSync, mkdirSync, readFileSync, rmSync, symlinkSync } from "node:fs";
import { networkInterfaces } from "node:os";
import { join } from "node:path";
import { findProgram } from "../../lib/store/platform/programs.ts";
import { IS_WINDOWS } from "./platform.ts";
import { isRunning, ourProcessesIn } from "./processes.ts";
import { visibleIn, write } from "./scratch.ts";
import { readByAll } from "./transcripts.ts";
import { occurrences, until } from "./wait.ts";
import { CLI, installed, newWorld } from "./world.ts";

const KEY = "sk-ant-made-up-for-the-tests-0123456789";
const SYSTEM_PROGRAMS = [
  "sh",
  "bash",
  "env",
  "git",
  "ps",
  "lsof",
  "sleep",
  "rm",
  "cat",
  "ls",
  "tmux",
  "uname",
  "dirname",
];

const opencodeOf = (major) =>
  installed(`${major === 1 ? "opencode" : "@opencode/cli"}-linux-${process.arch}/bin/opencode`);

export class Agents {
  #terminals = [];

  /** `cli` is the command of the build that `setUp` installs. */
  constructor(w, cli = CLI) {
    if (
      Object.values(networkInterfaces())
        .flat()
        .some(({ internal }) => !internal)
    )
      throw new Error("Start these tests with npm run test:hosts, which cuts off the network.");
    this.w = w;
    this.cli = cli;
    this.claudeDir = join(w.home, ".claude");
    this.codexDir = join(w.home, ".codex");
    this.bin = join(w.home, "bin");
    const programs = {
      ...Object.fromEntries(SYSTEM_PROGRAMS.map((name) => [name, findProgram(name)])),
      node: process.execPath,
      "pi-inbox": CLI,
      claude: installed(`@anthropic-ai/claude-code-linux-${process.arch}/claude`),
      codex: installed("@openai/codex/bin/codex.js"),
      opencode: opencodeOf(1),
      copilot: installed(`@github/copilot-linux-${process.arch}/copilot`),
    };
    for (const dir of [this.bin, join(w.home, "tmp")]) mkdirSync(dir);
    for (const [name, path] of Object.entries(programs)) {
      if (path && !IS_WINDOWS) symlinkSync(path, join(this.bin, name));
    }
    Object.assign(w.env, {
      PATH: this.bin,
      SHELL: join(this.bin, "bash"),
      TMPDIR: join(w.home, "tmp"),
      CLAUDE_CONFIG_DIR: this.claudeDir,
      ANTHROPIC_API_KEY: KEY,
      ANTHROPIC_BASE_URL: w.model.url.replace("/v1", ""),
      CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1",
      OPENCODE_DISABLE_AUTOUPDATE: "1",
      OPENCODE_DISABLE_MODELS_FETCH: "1",
      OPENCODE_DISABLE_LSP_DOWNLOAD: "1",
      COPILOT_OFFLINE: "true",
      COPILOT_AUTO_UPDATE: "false",
      COPILOT_MODEL: "m",
      COPILOT_PROVIDER_BASE_URL: `${w.model.url}/copilot`,
      COPILOT_PROVIDER_API_KEY: KEY,
    });
    const worktrees = ["shop-pay", "shop-api", "shop-ui"].map((name) => join(w.home, name));
    const projects = [...["project", "api", "web"].map((name) => w.newProject(name).dir), ...worktrees];
    const trusted = Object.fromEntries(projects.map((dir) => [dir, { hasTrustDialogAccepted: true }]));
    write(
      join(this.claudeDir, ".claude.json"),
      JSON.stringify({
        hasCompletedOnboarding: true,
        customApiKeyResponses: { approved: [KEY.slice(-20)] },
        projects: trusted,
      }),
    );
    const limit = { context: 1_000_000, output: 1000 };
    const provider = {
      npm: "@ai-sdk/openai-compatible",
      options: { baseURL: `${w.model.url}/opencode`, apiKey: KEY },
      models: { m: { limit }, cheap: { limit, variants: { low: { reasoningEffort: "low" } } } },
    };
    // With these, opencode takes its plugin package to be installed.
    const dependencies = { "@opencode-ai/plugin": "*" };
    for (const [name, content] of Object.entries({
      ".config/opencode/opencode.json": { model: "mock/m", enabled_providers: ["mock"], provider: { mock: provider } },
      ".config/opencode/package.json": { dependencies },
      ".config/opencode/package-lock.json": { packages: { "": { dependencies } } },
      ".config/opencode/node_modules/.package-lock.json": {},
      ".copilot/settings.json": { banner: "never" },
      ".copilot/config.json": { trustedFolders: projects },
    }))
      write(join(w.home, name), JSON.stringify(content));
    // By default, Codex starts a turn without an MCP server that a busy machine has made late.
    write(
      join(this.codexDir, "config.toml"),
      `mcp_optional_startup_grace_ms = 30000
model = "m"\nmodel_provider = "mock"\ncheck_for_update_on_startup = false\nsandbox_mode = "workspace-write"\napproval_policy = "on-request"\n
[analytics]\nenabled = false\n
[sandbox_workspace_write]\nexclude_slash_tmp = true\nexclude_tmpdir_env_var = true\n
[model_providers.mock]\nname = "mock"\nbase_url = "${w.model.url}"\nwire_api = "responses"\nrequest_max_retries = 0\nstream_max_retries = 0\n
${projects.map((dir) => `[projects.${JSON.stringify(dir)}]\ntrust_level = "trusted"\n`).join("\n")}`,
    );
  }

  async setUp(agent, ...flags) {
    const result = await this.w.cli(["setup", agent, ...flags], { script: this.cli });
    if (result.status !== 0) throw new Error(result.stdout + result.stderr);
    return result.stdout;
  }

  /** Both major versions of opencode have one command, so the one takes the other's place. */
  installOpencode(major) {
    rmSync(join(this.bin, "opencode"));
    symlinkSync(opencodeOf(major), join(this.bin, "opencode"));
  }

  claudeSettings(settings) {
    const path = join(this.claudeDir, "settings.json");
    write(path, JSON.stringify({ ...(existsSync(path) && JSON.parse(readFileSync(path, "utf8"))), ...settings }));
  }

  async claude({ args = [], ...options } = {}) {
    const command = [join(this.bin, "claude"), "--permission-mode", "default", "--allowedTools=Bash", ...args];
    const terminal = this.w.terminal(command, options);
    this.#terminals.push(terminal);
    await terminal.shows(/^❯/m);
    return terminal;
  }

  /** Answers the question about hooks as the user is told to, and types the first prompt unless `prompt` is false. */
  async codex({ args = [], prompt = "hello", ...options } = {}) {
    const terminal = this.w.terminal([join(this.bin, "codex"), ...args], options);
    this.#terminals.push(terminal);
    terminal.editor = () => terminal.screen().split(/^› /m).at(-1);
    // Codex takes keys that come fast for a paste, and Enter then for a line break.
    terminal.pauseMs = 400;
    await terminal.shows(/Hooks need review|m default/);
    if (/Hooks need review/.test(terminal.screen())) {
      await terminal.pressUntil("Down", (screen) => screen.includes("› 2. Trust all"));
      await terminal.pressUntil("Enter", (screen) => !screen.includes("Hooks need review"));
      await terminal.shows(/m default/);
    }
    if (prompt) {
      const before = this.w.model.requests.length;
      await terminal.submit(prompt);
      await until(() => this.w.model.requests.length > before);
      await this.idle("codex");
    }
    return terminal;
  }

  async opencode({ args = [], ...options } = {}) {
    const terminal = this.w.terminal([join(this.bin, "opencode"), ...args], options);
    this.#terminals.push(terminal);
    terminal.editor = () =>
      (
        terminal
          .screen()
          .split("╹")[0]
          .match(/( *┃.*\n)+ *$/)?.[0] ?? ""
      ).replaceAll("┃", "");
    terminal.pauseMs = 300;
    await terminal.shows(/commands/);
    return terminal;
  }

  async copilot({ args = [], allowed = ["shell", "custom-tool(inbox)"], ...options } = {}) {
    const flags = allowed.map((tool) => `--allow-tool=${tool}`);
    const terminal = this.w.terminal([join(this.bin, "copilot"), ...flags, ...args], options);
    this.#terminals.push(terminal);
    terminal.pauseMs = 300;
    await terminal.shows(/commands/);
    return terminal;
  }

  /** Everything that the agents' transcripts put before a model, other than its own words. */
  stored() {
    return readByAll(this.w.home).join("\n");
  }

  timesStored(text) {
    return occurrences(this.stored(), text);
  }

  ourProcesses() {
    return ourProcessesIn(this.w.home);
  }

  closeTerminals() {
    for (const terminal of this.#terminals.splice(0)) terminal.kill();
  }

  /** The presence record of a running session of this kind that is wanted. Unlike `peers`, it starts no Node. */
  running(agent, isWanted) {
    const dir = join(this.w.stateDir, "peers");
    const recordOf = (name) => {
      try {
        return JSON.parse(readFileSync(join(dir, name), "utf8"));
      } catch {
        return {};
      }
    };
    return visibleIn(dir)
      .map(recordOf)
      .find((peer) => peer.agent === agent && isWanted(peer) && isRunning(peer.owner.pid));
  }

  /** Waits until a session of this kind is listed, and idle. */
  idle(agent) {
    return until(() => this.running(agent, ({ busy }) => !busy));
  }

  /** What the user's "Always allow" does. */
  allowCodexTool() {
    const path = join(this.codexDir, "config.toml");
    write(
      path,
      readFileSync(path, "utf8").replace("[mcp_servers.pi-inbox]\n", '$&default_tools_approval_mode = "approve"\n'),
    );
  }

  codexServer() {
    return JSON.parse(readFileSync(join(this.codexDir, "app-server-daemon", "daemon.pid"), "utf8")).pid;
  }

  /** Waits until nothing waits or is claimed, and checks that each text is in one conversation, once. */
  async assertStoredOnce(...texts) {
    const { project } = this.w;
    await until(() => project.waiting().length + project.claims().length === 0 && project.read().length > 0);
    const stored = this.stored();
    assert.deepEqual(
      texts.map((text) => [text, occurrences(stored, text)]).filter(([, times]) => times !== 1),
      [],
    );
  }

  async peers() {
    return JSON.parse((await this.w.cli(["peers", "--json"])).stdout);
  }
}

export async function withAgents(t, options) {
  const w = await newWorld(options);
  t.after(() => w.close());
  return { w, agents: new Agents(w) };
}
