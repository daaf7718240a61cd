import { MAX_BATCH_BYTES } from "../../delivery/budget.ts";
import { OLDEST_PI } from "../../store/package.ts";
import { pi as format } from "../../transcripts/pi.ts";
import { inLines } from "../../transcripts/receipt.ts";
import type { AgentRow } from "../shim.ts";

export const pi: AgentRow = {
  agent: "pi",
  title: "pi",
  oldest: OLDEST_PI,
  tested: ["1"],
  sessionVariable: "PI_SESSION_ID",
  batchBytes: MAX_BATCH_BYTES,
  wakes: "submit",
  receipts: inLines(format),
  transcriptsIn: ".pi/agent/sessions",
  hasTool: true,
  hasSlashCommand: true,
  hasInputHandlers: true,
  setUp: { name: "pi", load: async () => (await import("./installer.ts")).pi },
};
