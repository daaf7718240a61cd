import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";
import { registerDisplay } from "../lib/pi/display.ts";
import { startSession } from "../lib/pi/session.ts";

export default function inboxMonitor(pi: ExtensionAPI): void {
  registerDisplay(pi);
  pi.on("session_start", (event, ctx) => startSession(pi, event, ctx));
}
