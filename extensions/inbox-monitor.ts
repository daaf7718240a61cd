import { type ExtensionAPI, VERSION } from "@earendil-works/pi-coding-agent";
import { isReceiving, putCommandOnPath, versionProblem } from "../lib/hosts/pi/activation.ts";
import { registerDisplay } from "../lib/hosts/pi/ui/display.ts";
import { registerToolLines } from "../lib/hosts/pi/ui/tool-lines.ts";
import { ownsOrcaTerminal } from "../lib/orca/detect.ts";

export default async function inboxMonitor(pi: ExtensionAPI): Promise<void> {
  let problem = versionProblem(VERSION);
  if (problem) {
    pi.on("session_start", ({ reason = "startup" }, ctx) => {
      if (problem && reason === "startup" && ctx.hasUI) ctx.ui.notify(problem, "warning");
      problem = undefined;
    });
    return;
  }
  putCommandOnPath();
  if (process.env.PI_INBOX_CHILD) return (await import("../lib/hosts/pi/children/as-child.ts")).serveAsChild(pi);
  registerDisplay(pi);
  registerToolLines(pi);
  pi.on("session_start", async ({ reason }, ctx) => {
    // Both checks also set an environment variable for nested processes, so both must run even in a pi that takes no mail.
    const isOn = isReceiving(ctx);
    const isInOrca = ownsOrcaTerminal();
    if (isOn) await (await import("../lib/hosts/pi/session.ts")).startSession(pi, ctx, reason, isInOrca);
  });
}
