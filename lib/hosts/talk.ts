// Which of an agent's tool calls only talk to other agents. The loop guard counts every other call as work.

const TALKING_TOOL = /(^|__)inbox$|_sessions?(_history|_status)?$|^tool_?search$/i;
const TALKING_COMMAND = /\bpi-inbox(\.mjs)?["']? +(send|ask|reply|peers)\b/;

export function isTalk(tool: string, input: unknown): boolean {
  const { command = "", cmd = "" } = (input ?? {}) as { command?: unknown; cmd?: unknown };
  return TALKING_TOOL.test(tool) || TALKING_COMMAND.test(`${command} ${cmd}`);
}

/** The sessions in whose shell this process may be running. */
export function callingSessions(): string[] {
  const { CLAUDE_CODE_SESSION_ID, CODEX_THREAD_ID, PI_SESSION_ID } = process.env;
  return [CLAUDE_CODE_SESSION_ID, CODEX_THREAD_ID, PI_SESSION_ID].filter((id) => id !== undefined);
}
