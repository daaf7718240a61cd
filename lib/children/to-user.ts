// Sends a child's message to the person. The parent's process sends it as a script would, so the parent's model is not
// involved.

import type { Home } from "../ledger/home.ts";
import { USER } from "../message/names.ts";
import { scriptOutbox } from "../post/script-sender.ts";
import { askAsScript } from "../session/script.ts";
import type { ToParent } from "./link.ts";
import type { Sidecar } from "./sidecars.ts";

/** Resolves to the result of the child's `inbox` tool. A question waits until the person answers or `signal` aborts. */
export async function tellUser(
  home: Home,
  { label, cwd }: Sidecar,
  { action, message }: ToParent,
  signal: AbortSignal,
): Promise<string> {
  const script = scriptOutbox(home, { cwd, project: home.userDir, name: label, kind: "agent" });
  if (action !== "ask") return (await script.send(USER, { message }))[0]?.status ?? "";
  const result = await askAsScript(script, USER, { message }, { timeoutSeconds: Infinity, signal });
  result.settle(true);
  return result.end === "answer" ? result.body : "Stopped waiting.";
}
