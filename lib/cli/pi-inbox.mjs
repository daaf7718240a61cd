#!/usr/bin/env node
// Hooks run at every prompt and tool call, and mostly have nothing to do. So they are settled before TypeScript is loaded.
const args = process.argv.slice(2);
const isHook = args[0] === "hook" && !args.includes("--help") && !args.includes("-h");
const { fstatSync, readFileSync } = process.getBuiltinModule("node:fs");
const hasInput = isHook && args[1] !== "bridge" && !fstatSync(0).isCharacterDevice();
const input = hasInput ? readFileSync(0, "utf8") : "";

if (isHook && args[1] === "codex" && input) {
  process.stdout.write(await (await import("../hosts/codex/link.mjs")).relay(input));
} else if (
  !isHook ||
  args[1] === "bridge" ||
  args[1] === "watcher" ||
  (await import("../hosts/claude-code/quick-check.mjs")).hasWork(input)
) {
  // The tsconfig.json of whatever folder we are run in is none of our business.
  // A copy made by hand has no tsx, but it runs beside pi, whose Node reads TypeScript itself.
  (await import("tsx/esm/api").catch(() => undefined))?.register({ tsconfig: false });
  process.exitCode = isHook
    ? await (await import("./hook.ts")).runHook(args[1], input)
    : await (await import("./main.ts")).main(args);
}
