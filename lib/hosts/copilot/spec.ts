import { inLines } from "../../transcripts/receipt.ts";
import { type AgentRow, childShim } from "../shim.ts";
import { format } from "./format.ts";

export const copilot: AgentRow = {
  agent: "copilot",
  title: "Copilot CLI",
  oldest: "1.0.102",
  tested: ["1"],
  sessionVariable: "COPILOT_AGENT_SESSION_ID",
  // Copilot replaces a tool's result of about 20,000 bytes with a preview.
  batchBytes: 18_000,
  wakes: "submit",
  receipts: inLines(format, "stays"),
  transcriptsIn: ".copilot/session-state",
  // Copilot writes its transcript up to 0.1 s behind the conversation.
  lagMs: 3000,
  hasTool: true,
  setUp: { name: "copilot", load: async () => (await import("./installer.ts")).copilot },
  shim: childShim,
};
