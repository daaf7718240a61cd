import { realpathSync } from "node:fs";
import { unlessGone } from "../../store/door.ts";
import { readLines } from "../../store/files.ts";
import { claudeCode as format, toolCallsOf } from "../../transcripts/claude-code.ts";
import { inLines } from "../../transcripts/receipt.ts";
import { type AgentRow, HOOK_BYTES } from "../shim.ts";

export const claudeCode: AgentRow = {
  agent: "claude-code",
  title: "Claude Code",
  oldest: "2.1.337",
  tested: ["2"],
  sessionVariable: "CLAUDE_CODE_SESSION_ID",
  // Claude Code keeps a tool's result or context whole up to 50,000 characters or more.
  batchBytes: 48_000,
  wakes: "submit",
  receipts: inLines(format),
  transcriptsIn: ".claude/projects",
  // Claude Code writes its transcript about 0.1 s behind the conversation.
  lagMs: 3000,
  hasTool: true,
  setUp: { name: "claude", load: async () => (await import("./installer.ts")).claude },
  shim: async () => (await import("./shim.ts")).pluginShim(),
};

/** The row for a Claude Code in which the plugin's mod does not run, and only the command hook does. */
export const claudeCodeHook: AgentRow = {
  ...claudeCode,
  batchBytes: HOOK_BYTES,
  wakes: "never",
  hasTool: false,
  toolCallsIn: (path, offset) =>
    unlessGone(() => [...readLines(realpathSync(path), offset)].flatMap(({ text }) => toolCallsOf(text))) ?? [],
  setUp: undefined,
  shim: async () => (await import("./shim.ts")).hookShim(),
};
