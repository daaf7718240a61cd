// Runs a command with the project's tools on PATH, and first installs those that are missing:
// a Node that pi starts on, the project's packages, and the pinned pi and linter in test/host.
import { spawnSync } from "node:child_process";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { delimiter, dirname, join } from "node:path";
import { fileURLToPath } from "node:url";

const root = fileURLToPath(new URL("..", import.meta.url));
const packages = [root, join(root, "test", "host")];

function stop(line) {
  console.error(line);
  process.exit(1);
}

function install(command, args, cwd) {
  return spawnSync(command, args, { cwd, stdio: ["ignore", 2, 2] }).status === 0;
}

function nodeFolder() {
  const [major, minor] = process.versions.node.split(".").map(Number);
  if (major > 22 || (major === 22 && minor >= 19)) return dirname(process.execPath);
  const prefix = join(root, ".tools", "node");
  const create = ["create", "-y", "-q", "-p", prefix, "--override-channels", "-c", "conda-forge", "nodejs>=22.19,<23"];
  if (!existsSync(join(prefix, "bin", "node")) && !install("micromamba", create, root)) {
    stop(`pi needs Node 22.19 or later, and this is ${process.version}: install that, or micromamba to fetch it.`);
  }
  return join(prefix, "bin");
}

function installPackages(folder) {
  const lock = readFileSync(join(folder, "package-lock.json"), "utf8");
  const installed = join(folder, "node_modules", ".installed-lock");
  if (existsSync(installed) && readFileSync(installed, "utf8") === lock) return;
  if (!install("npm", ["ci", "--include=dev", "--ignore-scripts", "--loglevel=error"], folder)) {
    stop(`npm ci failed in ${folder}.`);
  }
  writeFileSync(installed, lock);
}

const bins = packages.map((folder) => join(folder, "node_modules", ".bin"));
process.env.PATH = [nodeFolder(), ...bins, process.env.PATH].join(delimiter);
// The CLI supports older Nodes than pi does, so its tests also use the one that started this script.
process.env.SYSTEM_NODE = process.execPath;
packages.forEach(installPackages);

const [command, ...args] = process.argv.slice(2);
process.exit(spawnSync(command, args, { cwd: root, stdio: "inherit" }).status ?? 1);
