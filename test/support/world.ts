// A scratch home with the real pi, this extension and a scripted model. Nothing of the user's is read or written.
import { spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { appendFileSync, existsSync, mkdirSync, readFileSync, rmSync, symlinkSync } from "node:fs";
import { rm } from "node:fs/promises";
import { dirname, join } from "node:path";
import { text as readText } from "node:stream/consumers";
import { fileURLToPath } from "node:url";
import { invocation } from "../../lib/store/platform/system.mjs";
import { startModel } from "./model.ts";
import { homeVariables, IS_WINDOWS } from "./platform.ts";
import { isRunning, killProcessesWithHome, stateOf } from "./processes.ts";
import { RpcPi } from "./rpc.ts";
import { makeScratch, Project, write } from "./scratch.ts";
import { readByPi } from "./transcripts.ts";
import { Terminal } from "./tui.ts";
import { occurrences, until } from "./wait.ts";

export const ROOT = fileURLToPath(new URL("../..", import.meta.url));

/** A file of a pinned package. TEST_INSTALL names a folder whose node_modules have other releases, which then go first. */
export function installed(path) {
  const pinned = ["pi", "agents"].map((name) => join(ROOT, "test", "installs", name));
  return [process.env.TEST_INSTALL ?? [], pinned]
    .flat()
    .map((folder) => join(folder, "node_modules", path))
    .find(existsSync);
}

const PI_PACKAGE = installed("@earendil-works/pi-coding-agent");
export const PI = [
  process.execPath,
  join(PI_PACKAGE, JSON.parse(readFileSync(join(PI_PACKAGE, "package.json"), "utf8")).bin.pi),
];

export const CLI = join(ROOT, "lib", "cli", "pi-inbox.mjs");

/** RPC has no command for `/reload`. */
const RELOAD = `export default (pi) => pi.registerCommand("test-reload", { handler: (_, ctx) => ctx.reload() });`;

export class World {
  #pis = [];
  #terminals = 0;
  #cleanUps = [];
  #hookLeaves = new Map();

  constructor(
    model,
    { settings, piSettings, contextWindow = 1_000_000, install = ROOT, apiKey = "none", homeName } = {},
  ) {
    this.model = model;
    this.home = makeScratch(homeName);
    this.agentDir = join(this.home, ".pi", "agent");
    this.stateDir = join(this.agentDir, "inbox-monitor");
    this.env = { ...homeVariables(this.home), PATH: process.env.PATH, PI_OFFLINE: "1" };
    this.project = this.newProject("project");
    const provider = { baseUrl: model.url, api: "openai-completions", apiKey, models: [{ id: "m", contextWindow }] };
    write(join(this.agentDir, "models.json"), JSON.stringify({ providers: { scripted: provider } }));
    const defaults = { defaultProvider: "scripted", defaultModel: "m", quietStartup: true, retry: { enabled: false } };
    const compaction = { keepRecentTokens: 1, reserveTokens: 100 };
    write(join(this.agentDir, "settings.json"), JSON.stringify({ ...defaults, compaction, ...piSettings }));
    if (settings) this.configure(settings);
    this.extension("test-reload", RELOAD);
    if (install && IS_WINDOWS)
      write(
        join(this.agentDir, "extensions", "pi-inbox-monitor", "package.json"),
        JSON.stringify({ pi: { extensions: [join(install, "extensions", "inbox-monitor.ts")] } }),
      );
    else if (install) symlinkSync(install, join(this.agentDir, "extensions", "pi-inbox-monitor"));
  }

  configure(settings) {
    write(join(this.agentDir, "inbox-monitor.json"), JSON.stringify(settings));
  }

  /** Extensions load in the order of their names. */
  extension(name, source) {
    return write(join(this.agentDir, "extensions", `${name}.ts`), source);
  }

  /** Keeps every prompt in another extension's `input` handler until the returned function is called. */
  gateInput() {
    const gate = join(this.home, "gate");
    this.extension(
      "gate",
      `import { existsSync } from "node:fs";
      export default (pi) => pi.on("input", async () => {
        while (!existsSync(${JSON.stringify(gate)})) await new Promise((resolve) => setTimeout(resolve, 10));
      });`,
    );
    return () => write(gate, "");
  }

  /** For whatever must have ended before the home is removed. */
  beforeClose(task) {
    this.#cleanUps.push(task);
  }

  addProbe() {
    this.extension("probe", readFileSync(new URL("probe.ts", import.meta.url), "utf8"));
  }

  /** Has pi kill itself at an event: `message_end` comes just before it stores a prompt, and `context` just after. */
  killAt(event) {
    const handler = `({ message }) => { if (!message || message.role === "user") process.kill(process.pid, "SIGKILL"); }`;
    return this.extension("killer", `export default (pi) => { pi.on("${event}", ${handler}); };`);
  }

  /**
   * Returns an environment in which `patch` replaces functions of `fs` before anything imports them. The door reaches files
   * through descriptors, so `patch` is given `named`, which turns such a path back into the usual one.
   */
  patchFs(patch) {
    const named = String.raw`(path) => String(path).replace(/^\/proc\/self\/fd\/\d+/, (fd) => fs.readlinkSync(fd))`;
    const source = `const fs = require("node:fs"); const named = ${named}; ${patch}; require("node:module").syncBuiltinESMExports();`;
    const path = JSON.stringify(write(join(this.home, "patch.cjs"), source));
    return { NODE_OPTIONS: `${this.env.NODE_OPTIONS ?? ""} --require ${path}` };
  }

  newProject(name) {
    return new Project(join(this.home, name));
  }

  spawnPi({ project = this.project, args = [], env = {}, wrapper = [] } = {}) {
    const pi = new RpcPi([...wrapper, ...PI, "--mode", "rpc", ...args], {
      cwd: project.dir,
      env: { ...this.env, ...env },
    });
    this.#pis = [...this.#pis.filter((known) => known.alive !== false), pi];
    return pi;
  }

  async pi(options) {
    const pi = this.spawnPi(options);
    await pi.state();
    return pi;
  }

  /** Runs a program in a terminal of its own. */
  terminal(command, { project = this.project, env = {}, ...size } = {}) {
    const socket = join(this.home, `tmux-${this.#terminals++}`);
    const terminal = new Terminal(command, { cwd: project.dir, env: { ...this.env, ...env }, socket, ...size });
    this.#pis.push(terminal);
    return terminal;
  }

  async tui({ args = [], ...options } = {}) {
    const pi = this.terminal([...PI, ...args], options);
    await until(() => existsSync(join(this.stateDir, "peers")));
    return pi;
  }

  /** Runs a command to its end in this world's environment. */
  async run([command, ...args], { cwd = this.project.dir, env = {}, input = "" } = {}) {
    const child = spawn(
      ...invocation(command, args, { cwd, env: { ...this.env, ...env }, timeout: 180_000, killSignal: "SIGKILL" }),
    );
    child.stdin.on("error", () => {}).end(input);
    const [stdout, stderr, [status]] = await Promise.all([
      readText(child.stdout),
      readText(child.stderr),
      once(child, "exit"),
    ]);
    return { status, stdout, stderr };
  }

  cli(args, { script = CLI, ...options } = {}) {
    return this.run([process.env.SYSTEM_NODE ?? process.execPath, script, ...args], options);
  }

  /** Runs the hook as Claude Code would, adds the mail that it printed, and stores that unless `isLost`. */
  async hook(event, { input = {}, env = {}, isLost = false } = {}) {
    const { session_id = "s" } = input;
    const transcript_path = join(this.home, ".claude", "projects", "hook", `${session_id}.jsonl`);
    const fields = { session_id, transcript_path, cwd: this.home, hook_event_name: event, ...input };
    const options = {
      cwd: this.home,
      env: { CLAUDE_PROJECT_DIR: this.project.dir, ...env },
      input: JSON.stringify(fields),
    };
    const result = await this.cli(["hook"], options);
    const output = result.stdout ? JSON.parse(result.stdout) : undefined;
    const mail = output?.hookSpecificOutput?.additionalContext ?? "";
    if (mail) {
      const [parentUuid, uuid] = [this.#hookLeaves.get(session_id), randomUUID()];
      const attachment = { type: "hook_additional_context", content: [mail], hookEvent: event };
      const entries = [
        { type: "attachment", uuid, parentUuid, attachment: isLost ? undefined : attachment },
        { type: "assistant", uuid: `after ${uuid}`, parentUuid: uuid },
      ];
      this.#hookLeaves.set(session_id, `after ${uuid}`);
      mkdirSync(dirname(transcript_path), { recursive: true });
      appendFileSync(transcript_path, entries.map((entry) => `${JSON.stringify(entry)}\n`).join(""));
    }
    return { ...result, output, mail };
  }

  /** Everything that the session files put before a model, other than its own words. */
  stored() {
    return readByPi(this.home).join("\n");
  }

  timesStored(text) {
    return occurrences(this.stored(), text);
  }

  /** Waits for the request whose newest message has this text. */
  request(text) {
    return until(() => this.model.about(text)[0]);
  }

  /** Starts a run that lasts until `model.release()`. */
  async busy(pi) {
    const held = this.model.held.length;
    await (pi.submit ? pi.submit("HOLD") : pi.prompt("HOLD"));
    await until(() => this.model.held.length > held);
  }

  /** pi is suspended meanwhile, or the last writes of a commit could race with the removal. */
  async removeInbox(pi) {
    pi.process.kill("SIGSTOP");
    await until(() => stateOf(pi.process.pid).startsWith("T"));
    rmSync(this.project.inbox, { recursive: true });
    pi.process.kill("SIGCONT");
  }

  /** Sends one more file through, so that whatever was going to be delivered before it has been. */
  async flush(project = this.project) {
    const name = `flush-${performance.now()}`;
    project.drop(name);
    await until(() => project.read().includes(name) && project.claims().length === 0);
    // An agent stores a prompt before it makes the request, and on a busy machine the commit comes between the two.
    await until(
      () => !this.model.keepRequests || this.model.requests.some(({ text }) => text.toLowerCase().includes(name)),
    );
    rmSync(join(project.archive, name));
  }

  async close() {
    for (const task of this.#cleanUps) await task();
    for (const pi of this.#pis) {
      await pi.kill();
      if (pi.pid) await until(() => !isRunning(pi.pid));
    }
    // Child sessions, their commands and Codex's server outlive what started them, and still write to the home.
    await killProcessesWithHome(this.home);
    this.model.close();
    // Unlike rmSync, this lists a folder again when it retries.
    await rm(this.home, { recursive: true, force: true, maxRetries: 10 });
  }
}

export async function newWorld(options) {
  return new World(await startModel(), options);
}

export async function world(t, options) {
  const created = await newWorld(options);
  t.after(() => created.close());
  return created;
}
