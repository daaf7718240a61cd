// `pi-inbox hook`: what Claude Code and Codex run.
import { errorText } from "../message/text.ts";
import { EXIT, print } from "./command.ts";

/** Never exits 2, which would erase the user's prompt. */
export async function runHook(kind: string | undefined, input: string): Promise<number> {
  try {
    if (kind === "bridge") await (await import("../hosts/claude-code/bridge.ts")).bridge();
    else if (kind === "watcher") await (await import("../hosts/codex/watcher.ts")).watchThread(input);
    else await (await import("../hosts/claude-code/hook.ts")).hook(input, print);
    return EXIT.done;
  } catch (error) {
    console.error(`pi-inbox hook: ${errorText(error)}`);
    return EXIT.failed;
  }
}
