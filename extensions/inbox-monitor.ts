import { type ExtensionAPI, VERSION } from "@earendil-works/pi-coding-agent";
import { takesMail, versionProblem } from "../lib/hosts/pi/activation.ts";
import { registerDisplay } from "../lib/hosts/pi/ui/display.ts";
import { ownsOrcaTerminal } from "../lib/sources/orca/detect.ts";

export default function inboxMonitor(pi: ExtensionAPI): void {
  let problem = versionProblem(VERSION);
  if (problem) {
    pi.on("session_start", ({ reason = "startup" }, ctx) => {
      if (problem && reason === "startup" && ctx.hasUI) ctx.ui.notify(problem, "warning");
      problem = undefined;
    });
    return;
  }
  registerDisplay(pi);
  pi.on("session_start", async ({ reason }, ctx) => {
    // Both checks mark the environment for nested processes, which a headless pi must do too.
    const [isOn, isInOrca] = [takesMail(ctx), ownsOrcaTerminal()];
    if (isOn) await (await import("../lib/hosts/pi/session.ts")).startSession(pi, ctx, reason, isInOrca);
  });
}
