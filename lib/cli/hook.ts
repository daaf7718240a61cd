// `pi-inbox hook`: what agents run.
import { AGENTS } from "../hosts/agents.ts";
import type { HookInput } from "../hosts/shim.ts";
import { errorText, parseObject } from "../message/text.ts";
import { EXIT, print } from "./command.ts";

/** Installed commands never change, and these were installed without their agent's name. */
const DEFAULT_AGENTS = { bridge: "claude-code", watcher: "codex", once: "claude-code" };

async function run(words: string[], text: string): Promise<void> {
  const mode = words[0] === "bridge" || words[0] === "watcher" ? words[0] : "once";
  const agent = words[mode === "once" ? 0 : 1] ?? DEFAULT_AGENTS[mode];
  const spec = AGENTS.find((row) => row.agent === agent && row.shim && (row.wakes === "never") === (mode === "once"));
  if (!spec) throw new Error(`there is no such hook for "${agent}"`);
  const input = parseObject<HookInput>(text);
  if (mode !== "bridge" && Object.keys(input).length === 0)
    throw new Error(`standard input must be ${spec.title}'s JSON`);
  const shim = await spec.shim?.(input);
  if (!shim) return;
  if (mode === "once") return (await import("../hosts/hook.ts")).serveOnce(spec, shim, input, print);
  const { serveOnSocket, serveOnStdio } = await import("../hosts/serve.ts");
  return mode === "bridge" ? serveOnStdio(spec, shim) : serveOnSocket(spec, shim, input);
}

/** Never exits 2, which would erase the user's prompt. */
export async function main(words: string[], input: string): Promise<number> {
  try {
    await run(words, input);
    return EXIT.done;
  } catch (error) {
    console.error(`pi-inbox hook: ${errorText(error)}`);
    return EXIT.failed;
  }
}
