// What the extension does when pi loads it. A pi that takes no mail loads little more than this file.
import { type ExtensionAPI, VERSION } from "@earendil-works/pi-coding-agent";
import { ownsOrcaTerminal } from "../../orca/detect.ts";
import { isReceiving, putCommandOnPath, versionProblem } from "./activation.ts";
import { registerDisplay } from "./ui/display.ts";
import { registerToolLines } from "./ui/tool-lines.ts";

export async function startExtension(pi: ExtensionAPI): Promise<void> {
  let problem = versionProblem(VERSION);
  if (problem) {
    pi.on("session_start", ({ reason = "startup" }, ctx) => {
      if (problem && reason === "startup" && ctx.hasUI) ctx.ui.notify(problem, "warning");
      problem = undefined;
    });
    return;
  }
  putCommandOnPath();
  if (process.env.PI_INBOX_CHILD) return (await import("./children/as-child.ts")).serveAsChild(pi);
  registerDisplay(pi);
  registerToolLines(pi);
  pi.on("session_start", async ({ reason }, ctx) => {
    // Both checks also set an environment variable for nested processes, so both must run even in a pi that takes no mail.
    const isOn = isReceiving(ctx);
    const isInOrca = ownsOrcaTerminal();
    if (isOn) await (await import("./session.ts")).startSession(pi, ctx, reason, isInOrca);
  });
}
