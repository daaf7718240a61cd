// Command hooks, which have one shape in Claude Code and in Codex.
import type { Delivery } from "../delivery/queue.ts";
import { parsePart, partsOf } from "../message/envelope.ts";
import { someOf } from "../message/text.ts";
import { forShell } from "./notices.ts";

export interface HookInput {
  hook_event_name?: string;
  session_id?: string;
  transcript_path?: string | null;
  cwd?: string;
  /** Set in a sub-agent. */
  agent_id?: string;
  prompt?: string;
  prompt_id?: string;
  tool_name?: string;
  tool_input?: unknown;
  stop_hook_active?: boolean;
  last_assistant_message?: string;
}

/** Both programs cut a hook's context at 10,000 characters or bytes. The rest is margin for names and escapes. */
export const HOOK_BYTES = 9000;

/** The model gets the mail. The user, who does not see that, gets its names and the notices. */
export function hookOutput(
  hookEventName: string,
  delivery: Delivery | undefined,
  notices: string[],
): object | undefined {
  const names = partsOf(delivery?.text ?? "").map((part) => parsePart(part)?.title ?? "");
  const systemMessage = [...(delivery ? [`📬 ${someOf(names)}`] : []), ...notices.map(forShell)].join("\n");
  const additionalContext = `Mail arrived in this project's inbox:\n\n${delivery?.text}`;
  return systemMessage
    ? { systemMessage, hookSpecificOutput: delivery && { hookEventName, additionalContext } }
    : undefined;
}
