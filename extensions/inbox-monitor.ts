import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";
import { takesMail } from "../lib/hosts/pi/activation.ts";
import { registerDisplay } from "../lib/hosts/pi/ui/display.ts";
import { ownsOrcaTerminal } from "../lib/sources/orca/detect.ts";

export default function inboxMonitor(pi: ExtensionAPI): void {
  registerDisplay(pi);
  pi.on("session_start", async ({ reason }, ctx) => {
    // Both checks mark the environment for nested processes, which a headless pi must do too.
    const [isOn, isInOrca] = [takesMail(ctx), ownsOrcaTerminal()];
    if (isOn) await (await import("../lib/hosts/pi/session.ts")).startSession(pi, ctx, reason, isInOrca);
  });
}
