// Runs the test files of the given kinds: `test e2e` runs each *.test.ts and *.e2e.ts. Options go to Node's test runner.
import { spawnSync } from "node:child_process";
import { globSync } from "node:fs";
import { resolve } from "node:path";
import { IS_WINDOWS } from "../lib/store/platform/system.mjs";

const args = process.argv.slice(2);
const options = args.filter((arg) => arg.startsWith("-"));
const kinds = args.filter((arg) => !options.includes(arg));
const patternOf = (kind) => `test/!(installs)/**/*.${kind}.ts`;
// The e2e files drive pi through sh, tmux and signals. On Windows, the main jobs stand in for them.
const skipped = kinds.filter((kind) => IS_WINDOWS && kind === "e2e");
for (const file of globSync(skipped.map(patternOf)))
  console.log(`Skipped ${file}, since it needs sh, tmux or signals.`);
const files = kinds.filter((kind) => !skipped.includes(kind)).map(patternOf);
const runner = ["--test", "--test-concurrency=2", "--test-reporter=spec"];
// Each file runs in a process of its own, which would otherwise strip the same types again.
process.env.NODE_COMPILE_CACHE = resolve(".tools", "compile-cache");
process.exit(spawnSync(process.execPath, [...runner, ...options, ...files], { stdio: "inherit" }).status ?? 1);
