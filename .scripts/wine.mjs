// Runs the Windows build of Node under Wine with the given arguments, in a fresh copy of this checkout.
// `npm run test:windows` starts this script in a network namespace that has only loopback.
import { execFileSync, spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import {
  cpSync,
  existsSync,
  mkdirSync,
  openSync,
  readdirSync,
  readFileSync,
  readSync,
  rmSync,
  symlinkSync,
} from "node:fs";
import { networkInterfaces } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

const root = fileURLToPath(new URL("..", import.meta.url));
const tools = join(root, ".tools", "windows");
/** Wine sees this folder as drive T:. It holds Node, PowerShell and the copy of the checkout. */
const drive = join(tools, "drive");
const checkout = join(drive, "checkout");
const programs = join(tools, "wine/usr/lib/wine");

if (Object.keys(networkInterfaces()).some((name) => name !== "lo"))
  throw new Error("Start Wine with npm run test:windows, which cuts off the network.");

/** The copy keeps its own node_modules folders, which hold the Windows builds of the packages. */
function copyCheckout() {
  const tests = readdirSync(join(root, "test")).filter((name) => name !== "installs");
  const files = ["package.json", "tsconfig.json", "LICENSE", "README.md", "STATUS.md"];
  for (const name of [...files, ".scripts", "extensions", "lib", ...tests.map((name) => join("test", name))]) {
    rmSync(join(checkout, name), { recursive: true, force: true });
    cpSync(join(root, name), join(checkout, name), { recursive: true, preserveTimestamps: true });
  }
}

const env = {
  HOME: join(tools, "home"),
  LANG: "C.UTF-8",
  WINEPREFIX: join(tools, "prefix"),
  WINEDEBUG: "-all",
  WINEPATH: "T:\\node;T:\\powershell\\powershell",
  // Some tests differ where Wine does, and this variable tells them that they run there.
  UNDER_WINE: "1",
  TEST_PATIENCE_MS: process.env.TEST_PATIENCE_MS ?? "120000",
};
const wine = join(programs, "wine64");

mkdirSync(env.HOME, { recursive: true });
if (!existsSync(join(env.WINEPREFIX, "system.reg"))) {
  execFileSync(wine, ["wineboot", "-i"], { env: { ...env, WINEDLLOVERRIDES: "mscoree,mshtml=" }, stdio: "ignore" });
  // PowerShell finds none of its modules under the server that made the prefix, so we wait until that server has ended.
  execFileSync(join(programs, "wineserver"), ["-w"], { env });
}
// By default Wine shows the whole machine as drive Z:, which the tests have no use for.
for (const name of ["z:", "t:"]) rmSync(join(env.WINEPREFIX, "dosdevices", name), { force: true });
symlinkSync(drive, join(env.WINEPREFIX, "dosdevices", "t:"));
copyCheckout();

// Node for Windows cannot write to a pipe of Linux, so its output goes through a file.
const log = join(tools, "output.log");
const output = openSync(log, "w");
const reader = openSync(log, "r");
function showNewOutput() {
  const buffer = Buffer.alloc(65_536);
  for (let count = readSync(reader, buffer); count > 0; count = readSync(reader, buffer))
    process.stdout.write(Buffer.from(buffer.subarray(0, count)));
}

const stopWine = () => spawnSync(join(programs, "wineserver"), ["-k"], { env });
for (const signal of ["SIGINT", "SIGTERM"]) process.on(signal, stopWine);
const args = ["T:\\node\\node.exe", ...process.argv.slice(2)];
// Each file operation is a call to Wine's server, and those are four times faster when both run on one core.
const [, core] = /Cpus_allowed_list:\s*(\d+)/.exec(readFileSync("/proc/self/status", "utf8"));
const node = spawn("taskset", ["-c", core, wine, ...args], { cwd: checkout, env, stdio: ["ignore", output, output] });
const timer = setInterval(showNewOutput, 200);
const [status] = await once(node, "exit");
clearInterval(timer);
showNewOutput();
stopWine();
process.exitCode = status ?? 1;
