// What `npm run test:windows` runs under Wine: our npm scripts as a Windows user would, and then the tests of Windows alone.
import { spawnSync } from "node:child_process";
import { join } from "node:path";

const npm = join(process.execPath, "..", "node_modules", "npm", "bin", "npm-cli.js");
const commands = [
  [npm, "run", "typecheck"],
  [npm, "test"],
  [".scripts/test.mjs", "windows"],
];
const statuses = commands.map((args) => spawnSync(process.execPath, args, { stdio: "inherit" }).status);
process.exit(statuses.every((status) => status === 0) ? 0 : 1);
