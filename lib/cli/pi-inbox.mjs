#!/usr/bin/env node
// Hooks run at every prompt and tool call, and mostly have nothing to do. So this file handles them before TypeScript is
// loaded.
const [, encoded] = /^--encoded=(.*)/.exec(process.argv[2] ?? "") ?? [];
/** @type {string[]} The arguments, which `bin/pi-inbox.ps1` passes as one encoded word. */
const args =
  encoded !== undefined ? Buffer.from(encoded, "base64").toString().split("\0").slice(0, -1) : process.argv.slice(2);
if (!process.getBuiltinModule) {
  // This Node is too old, perhaps because the project has pinned it. The shell script `bin/pi-inbox` finds a newer one.
  const script = (await import("node:url")).fileURLToPath(new URL("bin/pi-inbox", import.meta.url));
  const { status } = (await import("node:child_process")).spawnSync("/bin/sh", [script, ...args], { stdio: "inherit" });
  if (status === null) console.error(`pi-inbox needs Node 20.19 or later, and this is ${process.version}.`);
  process.exit(status ?? 1);
}
const isHook = args[0] === "hook" && !args.includes("--help") && !args.includes("-h");
const words = args.slice(1).filter((arg) => !arg.startsWith("-"));
const { fstatSync, readSync } = process.getBuiltinModule("node:fs");
const hasInput = isHook && words[0] !== "bridge" && !fstatSync(0).isCharacterDevice();
const input = hasInput ? readHookInput() : "";

/** An agent's largest input is a pasted prompt or a tool's result, and those are far below this limit. */
function readHookInput(limitMiB = 64) {
  const chunks = [];
  for (let length = 0; length <= limitMiB * 1024 * 1024; ) {
    const chunk = Buffer.allocUnsafe(65_536);
    const count = readSync(0, chunk);
    if (count === 0) return Buffer.concat(chunks).toString();
    chunks.push(chunk.subarray(0, count));
    length += count;
  }
  console.error(`pi-inbox hook: its input is over the limit of ${limitMiB} MiB.`);
  process.exit(1);
}

const load = async (/** @type {string} */ path) => (await import("../loader/load.mjs")).load(path);
const loadMain = async () => /** @type {typeof import("./main.ts")} */ (await load("cli/main.ts"));
const loadHook = async () => /** @type {typeof import("./hook.ts")} */ (await load("cli/hook.ts"));

if (!isHook) process.exitCode = await (await loadMain()).main(args);
else {
  try {
    if (words[0] === "relay" || words[0] === "codex")
      process.stdout.write(await (await import("../hosts/relay.mjs")).relay(input));
    else if (words[0] === "bridge" || words[0] === "watcher") await (await loadHook()).serve(words, input);
    else {
      const start = async (/** @type {string} */ key) => (await loadHook()).startSession(words, input, key);
      await (await import("../hosts/claude-code/command-hook.mjs")).runHook(input, start);
    }
  } catch (error) {
    const cause = error instanceof SyntaxError ? "standard input must be the agent's JSON" : Object(error).message;
    console.error(`pi-inbox hook: ${cause}`);
    // An exit code of 2 would erase the user's prompt.
    process.exitCode = 1;
  }
}
