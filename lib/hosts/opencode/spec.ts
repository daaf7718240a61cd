import { type AgentRow, childShim } from "../shim.ts";
import { receipts } from "./receipts.ts";

export const opencode: AgentRow = {
  agent: "opencode",
  title: "opencode",
  oldest: "1.19.5",
  tested: ["1", "2"],
  // opencode has no variable that names the session, so our server plugin sets this one.
  sessionVariable: "PI_INBOX_SESSION",
  batchBytes: 48_000,
  wakes: "submit",
  receipts,
  transcriptsIn: ".local/share/opencode",
  lagMs: 500,
  hasTool: true,
  setUp: { name: "opencode", load: async () => (await import("./installer.ts")).opencode },
  shim: childShim,
};
