// Puts the parts together for one session, and takes them apart again.
import type { ExtensionAPI, ExtensionContext, SessionStartEvent } from "@earendil-works/pi-coding-agent";
import { Pause } from "../../delivery/pause.ts";
import { DeliveryQueue } from "../../delivery/queue.ts";
import { resetHops } from "../../mailbox/hops.ts";
import { causeOf } from "../../message/text.ts";
import { Announcer } from "./announcer.ts";
import { offerChildren } from "./children/offer.ts";
import { PiHost } from "./host.ts";
import { lazy, registerLazyCommand } from "./lazy.ts";
import { yieldToPrompts } from "./prompts.ts";
import { finishEndedSessions, reloadState } from "./reload-state.ts";
import { followRuns } from "./runs.ts";
import { Scope } from "./scope.ts";
import { registerInboxTool } from "./tools/inbox.ts";
import { followExpandKey } from "./ui/display.ts";
import { footer } from "./ui/footer.ts";

/** The inbox's code and chokidar load once pi is up. That also lets an RPC client's first prompt go before mail. */
const OPEN_AFTER_MS = 50;

export async function startSession(
  pi: ExtensionAPI,
  ctx: ExtensionContext,
  reason: SessionStartEvent["reason"],
  isInOrca: boolean,
): Promise<void> {
  const { served, open, afterDisposal, pause, startedIn } = reloadState();
  if (served.has(ctx.sessionManager.getSessionId())) return;
  finishEndedSessions();
  if (reason !== "reload") resetHops();

  const scope = new Scope(pi, ctx);
  served.add(scope.sessionId);
  open.add(scope.sessionId);
  if (!startedIn.has(scope.project)) startedIn.set(scope.project, Date.now());
  const host = new PiHost(scope);
  const queue = new DeliveryQueue(host, scope, new Pause(pause, Date.now), scope.settings);
  const announcer = new Announcer(scope, host, queue.pause);
  const updateFooter = footer(scope, queue);
  host.changed = () => {
    updateFooter();
    announcer.refresh();
  };

  pi.on("session_shutdown", (event) => {
    queue.stop();
    scope.close();
    served.delete(scope.sessionId);
    if (event.reason === "reload") return;
    queue.pause.abortWasNotEsc();
    // Until pi disposes of the session, a batch in flight can still be stored in it.
    afterDisposal.push(() => {
      queue.sessionEnded();
      open.delete(scope.sessionId);
    });
    announcer.presence.withdraw(scope.sessionId);
  });

  followRuns(scope, host, queue);
  yieldToPrompts(scope, host, queue, reason === "startup");
  followExpandKey(scope);
  const orca = isInOrca ? (await import("./orca.ts")).connectOrca(scope, queue) : undefined;
  const mailbox = lazy(async () => (await import("./mailbox.ts")).openMailbox(scope, queue, announcer));
  registerInboxTool(scope, mailbox);
  registerLazyCommand(pi, "inbox", "See, send, pause or release mail", async () =>
    (await import("./ui/inbox-command.ts")).inboxCommand(await mailbox(), orca),
  );
  await offerChildren(scope, queue).catch((error) => scope.report(`Child sessions are off (${causeOf(error)}).`));

  const opening = (): Promise<unknown> =>
    mailbox().catch((error) => scope.report(`No mail is delivered (${causeOf(error)}). Try /reload.`));
  if (reason === "startup") scope.after(OPEN_AFTER_MS, opening);
  else await opening();
}
