import { codex as format } from "../../transcripts/codex.ts";
import { inLines } from "../../transcripts/receipt.ts";
import { type AgentRow, HOOK_BYTES } from "../shim.ts";

export const codex: AgentRow = {
  agent: "codex",
  title: "Codex",
  oldest: "0.159.3",
  tested: ["0"],
  sessionVariable: "CODEX_THREAD_ID",
  batchBytes: HOOK_BYTES,
  wakes: "ring",
  receipts: inLines(format, ["../../../../archived_sessions"]),
  transcriptsIn: ".codex/sessions",
  hasTool: true,
  setUp: { name: "codex", load: async () => (await import("./installer.ts")).codex },
  shim: async (input) => (await import("./shim.ts")).threadShim(input),
  findTerminals: async () => (await import("./terminals.ts")).findTerminals(),
  mcpClient: "codex-mcp-client",
  // In a sub-agent, `threadId` differs from `sessionId`.
  callerIn: ({ threadId, sessionId = threadId }) =>
    typeof threadId === "string" && typeof sessionId === "string"
      ? { id: sessionId, isSubagent: threadId !== sessionId }
      : undefined,
};
