import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";
import { ownsOrcaTerminal } from "../lib/orca/detect.ts";
import { takesMail } from "../lib/pi/activation.ts";
import { registerDisplay } from "../lib/pi/display.ts";

export default function inboxMonitor(pi: ExtensionAPI): void {
  registerDisplay(pi);
  pi.on("session_start", async ({ reason }, ctx) => {
    // Both checks mark the environment for nested processes, which a headless pi must do too.
    const [isOn, isInOrca] = [takesMail(ctx), ownsOrcaTerminal()];
    if (isOn) await (await import("../lib/pi/session.ts")).startSession(pi, ctx, reason, isInOrca);
  });
}
