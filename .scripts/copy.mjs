// Copies the extension into pi's extensions folder, installs its dependencies there, and sets it up.
import { spawnSync } from "node:child_process";
import { cpSync, existsSync, lstatSync, realpathSync, rmSync, unlinkSync } from "node:fs";
import { homedir } from "node:os";
import { join, resolve } from "node:path";
import { fileURLToPath } from "node:url";

const root = realpathSync(fileURLToPath(new URL("..", import.meta.url)));
const agentDir = resolve((process.env.PI_CODING_AGENT_DIR || "~/.pi/agent").replace(/^~(?=$|[\\/])/, homedir));
const target = join(agentDir, "extensions", "pi-inbox-monitor");

// A link leads to another installation, which must not be written over.
if (lstatSync(target, { throwIfNoEntry: false })?.isSymbolicLink()) unlinkSync(target);
if (existsSync(target) && realpathSync(target) === root) {
  console.error(`${target} is this checkout already. Run "npm ci" here instead.`);
  process.exit(1);
}
for (const name of ["package.json", "package-lock.json", "LICENSE", "README.md", "STATUS.md", "extensions", "lib"]) {
  rmSync(join(target, name), { recursive: true, force: true });
  // Without a filter, Node for Windows garbles the accents in the name of the folder that it copies to.
  cpSync(join(root, name), join(target, name), { recursive: true, filter: () => true });
}
const args = ["ci", "--omit=dev", "--ignore-scripts", "--prefer-offline", "--loglevel=error"];
// On Windows `npm` is a .cmd file, which only a shell can start. So we run the script behind it, which npm names.
const { npm_execpath: script } = process.env;
const [npm, ...first] = script?.endsWith("npm-cli.js") ? [process.execPath, script] : ["npm"];
if (spawnSync(npm, [...first, ...args], { cwd: target, stdio: "inherit" }).status !== 0) {
  console.error(`Copied to ${target}, but "npm ci" failed there. Until it succeeds, mail arrives only by the sweep.`);
  process.exit(1);
}
console.log(`Copied to ${target}.`);
const setUp = [join(target, "lib", "cli", "pi-inbox.mjs"), "setup", "pi"];
process.exit(spawnSync(process.execPath, setUp, { stdio: "inherit" }).status ?? 1);
