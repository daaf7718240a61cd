// Runs the test files of the given kinds: `test e2e` runs each *.test.ts and *.e2e.ts. Options go to Node's test runner.
import { spawnSync } from "node:child_process";
import { resolve } from "node:path";

const args = process.argv.slice(2);
const options = args.filter((arg) => arg.startsWith("-"));
const files = args.filter((arg) => !options.includes(arg)).map((kind) => `test/!(installs)/**/*.${kind}.ts`);
const runner = ["--test", "--test-concurrency=2", "--test-reporter=spec"];
// Each file runs in a process of its own, which would otherwise strip the same types again.
process.env.NODE_COMPILE_CACHE = resolve(".tools", "compile-cache");
process.exit(spawnSync(process.execPath, [...runner, ...options, ...files], { stdio: "inherit" }).status ?? 1);
