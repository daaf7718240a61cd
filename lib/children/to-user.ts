// A child's message to the person. Its parent's process sends it as a script would, so the parent's model is not involved.
import type { Home } from "../ledger/home.ts";
import { ScriptMailbox } from "../session/script.ts";
import { makePrivateDir } from "../store/files.ts";
import type { ToParent } from "./link.ts";
import type { Sidecar } from "./sidecars.ts";

/** Resolves to the tool's result. A question waits until `signal` aborts. */
export async function tellUser(
  home: Home,
  { label, cwd }: Sidecar,
  { action, message }: ToParent,
  signal: AbortSignal,
): Promise<string> {
  const script = new ScriptMailbox({
    home,
    cwd,
    project: home.userDir,
    name: label,
    sender: "agent",
    report: () => {},
  });
  try {
    makePrivateDir(home.userDir);
    if (action !== "ask") return (await script.outbox.send(home.userDir, { message }))[0]?.status ?? "";
    const { reply } = await script.askAndRead(home.userDir, { message }, { timeoutSeconds: Infinity, signal });
    reply?.keep();
    return reply?.text ?? "Stopped waiting.";
  } finally {
    script.close();
  }
}
