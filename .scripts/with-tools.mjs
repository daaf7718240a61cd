// Runs a command with the project's tools on PATH, and first installs those that are missing: a Node that pi starts on,
// the project's packages, the pinned pi and linter in test/installs/pi, and each program named by a leading `--with=<name>`.
// `--reftable` finds a git that has reftable, and names its folder in REFTABLE_GIT.
// `--agents` adds the other pinned agents in test/installs/agents, and runs the command with no network but loopback.
// `--windows` installs Wine and the Windows builds, and cuts off the network in the same way.
// `--macos` hides /proc from every Node, so that the product takes the code paths of macOS.
// `--oldest` or `--newest` then puts other releases of the agents in their place.
import { spawnSync } from "node:child_process";
import { existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { delimiter, dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { IS_WINDOWS, invocation } from "../lib/store/platform/system.mjs";

const root = fileURLToPath(new URL("..", import.meta.url));
const packages = [root, join(root, "test", "installs", "pi")];

const AGENTS = [
  "@earendil-works/pi-coding-agent",
  "@anthropic-ai/claude-code",
  "@openai/codex",
  "opencode-ai",
  "@opencode/cli",
  "@github/copilot",
];
const PACKAGES = { bwrap: "bubblewrap", sshd: "openssh" };

function stop(line) {
  console.error(line);
  process.exit(1);
}

/** On Windows, `npm` is a script that has to be named with its path and its ending. */
function findProgram(name) {
  const folders = IS_WINDOWS ? process.env.PATH.split(delimiter) : [];
  return folders.map((folder) => join(folder, `${name}.cmd`)).find(existsSync) ?? name;
}

function install(command, args, cwd) {
  return spawnSync(...invocation(findProgram(command), args, { cwd, stdio: ["ignore", 2, 2] })).status === 0;
}

/** Fetches a program from conda-forge into an ignored folder, and returns the folder that it is in. */
function fetchProgram(program, spec, why) {
  const prefix = join(root, ".tools", program);
  const create = ["create", "-y", "-q", "-p", prefix, "--override-channels", "-c", "conda-forge", spec];
  if (!existsSync(join(prefix, "bin", program)) && !install("micromamba", create, root)) {
    stop(`${why}: install that, or micromamba to fetch it.`);
  }
  return join(prefix, "bin");
}

function nodeFolder() {
  const [major, minor] = process.versions.node.split(".").map(Number);
  if (major > 22 || (major === 22 && minor >= 19)) return dirname(process.execPath);
  return fetchProgram("node", "nodejs>=22.19,<23", `pi needs Node 22.19 or later, and this is ${process.version}`);
}

/** The tests of repositories that use reftable need a git that has it. All other tests use the machine's own. */
function reftableGitFolder() {
  if (IS_WINDOWS) return "";
  const [, major, minor] =
    /(\d+)\.(\d+)/.exec(spawnSync("git", ["--version"], { encoding: "utf8" }).stdout ?? "") ?? [];
  return major > 2 || minor >= 45 ? "" : fetchProgram("git", "git>=2.45", "The tests need git 2.45 or later");
}

function installPackages(folder) {
  const lock = readFileSync(join(folder, "package-lock.json"), "utf8");
  const installed = join(folder, "node_modules", ".installed-lock");
  if (existsSync(installed) && readFileSync(installed, "utf8") === lock) return folder;
  if (!install("npm", ["ci", "--include=dev", "--ignore-scripts", "--loglevel=error"], folder)) {
    stop(`npm ci failed in ${folder}.`);
  }
  writeFileSync(installed, lock);
  return folder;
}

function installNewest() {
  const folder = join(root, ".tools", "newest");
  rmSync(folder, { recursive: true, force: true });
  mkdirSync(folder, { recursive: true });
  writeFileSync(join(folder, "package.json"), "{}");
  if (!install("npm", ["install", "--ignore-scripts", "--loglevel=error", ...AGENTS], folder))
    stop(`npm install failed in ${folder}.`);
  install("npm", ["ls"], folder);
  return folder;
}

/** The start of a command line that runs the rest in a network namespace of its own. */
function offline() {
  const wrapper = ["unshare", "-rn", "sh", "-c", 'PATH="$PATH:/usr/sbin:/sbin" ip link set lo up && exec "$@"', "sh"];
  const { status, error, stderr } = spawnSync(wrapper[0], [...wrapper.slice(1), "true"], { encoding: "utf8" });
  if (status === 0) return wrapper;
  const cause = error?.message ?? stderr.trim().replaceAll("\n", " ");
  stop(`The other agents run only in a network namespace, and unshare and ip could not make one: ${cause}`);
}

const argv = process.argv.slice(2);
const options = argv.splice(
  0,
  argv.findIndex((arg) => !arg.startsWith("--")),
);
const wanted = options.filter((arg) => arg.startsWith("--with=")).map((arg) => arg.slice("--with=".length));
// On Windows, the tests that need these programs are skipped.
const missing = wanted.filter((program) => !IS_WINDOWS && spawnSync(program, ["-V"], { stdio: "ignore" }).error);
process.env.PATH = [
  nodeFolder(),
  ...packages.map((folder) => join(folder, "node_modules", ".bin")),
  process.env.PATH,
  ...missing.map((program) => fetchProgram(program, PACKAGES[program] ?? program, `The tests need ${program}`)),
].join(delimiter);
// The CLI supports older Nodes than pi does, so its tests also use the one that started this script.
process.env.SYSTEM_NODE = process.execPath;
if (options.includes("--reftable")) process.env.REFTABLE_GIT = reftableGitFolder();
packages.forEach(installPackages);
const hasAgents = options.includes("--agents");
if (hasAgents) installPackages(join(root, "test", "installs", "agents"));
if (options.includes("--oldest")) process.env.TEST_INSTALL = installPackages(join(root, "test", "installs", "oldest"));
if (options.includes("--newest")) process.env.TEST_INSTALL = installNewest();

const hasWine = options.includes("--windows");
if (hasWine) await import("./windows-tools.mjs");
if (options.includes("--macos"))
  process.env.NODE_OPTIONS = `--require ${JSON.stringify(join(root, "test", "support", "without-proc.cjs"))}`;

const [command, ...args] = [...(hasAgents || hasWine ? offline() : []), ...argv];
process.exit(spawnSync(command, args, { cwd: root, stdio: "inherit" }).status ?? 1);
