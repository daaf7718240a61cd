// Sets up everything that one pi session needs, and shuts it down when the session ends.

import type { ExtensionAPI, ExtensionContext, SessionStartEvent } from "@earendil-works/pi-coding-agent";
import { causeOf } from "../../message/text.ts";
import { isEmbedded } from "./activation.ts";
import { type Children, offerChildren } from "./children/offer.ts";
import { registerLazyCommand } from "./lazy.ts";
import { Link } from "./link.ts";
import { yieldToPrompts } from "./prompts.ts";
import { finishEndedSessions, passCarried, reloadState } from "./reload-state.ts";
import { followRuns } from "./runs.ts";
import { Scope } from "./scope.ts";
import { registerInboxTool } from "./tools/inbox.ts";
import { followRewinds } from "./tree.ts";
import { followScreen } from "./ui/display.ts";

/** How often to see whether a program that embeds pi has disposed of the session. */
const DISPOSAL_MS = 1000;

function followLife(scope: Scope, link: Link): void {
  const { served, open, afterDisposal } = reloadState();
  let next: string | undefined;
  let wasTold = false;
  served.add(scope.sessionId);
  open.add(scope.sessionId);
  scope.onEnd(async (isReload) => {
    served.delete(scope.sessionId);
    const closed = link.tell({ type: "closed", isReload });
    if (isReload) return;
    void link.tell({ type: "not esc" });
    passCarried(scope.sessionId, next);
    const dropClaims = (): void => {
      void link.tell({ type: "disposed" });
      open.delete(scope.sessionId);
    };
    // Until pi disposes of the session, a batch in flight can still be stored in it.
    if (wasTold) afterDisposal.push(dropClaims);
    else dropClaims();
    await closed;
  });
  scope.pi.on("session_shutdown", ({ reason, targetSessionFile = "" }) => {
    wasTold = true;
    next = reason === "quit" ? undefined : targetSessionFile;
    return scope.end(reason === "reload");
  });
  scope.pi.on("session_info_changed", ({ name }) => {
    scope.carried.name = name;
    void link.tell({ type: "renamed", name: name ?? "" });
  });
  const watchForDisposal = (): unknown => scope.isOver() || scope.after(DISPOSAL_MS, watchForDisposal);
  if (isEmbedded()) watchForDisposal();
}

export async function startSession(
  pi: ExtensionAPI,
  ctx: ExtensionContext,
  reason: SessionStartEvent["reason"],
  isInOrca: boolean,
): Promise<void> {
  const { served, startedIn } = reloadState();
  if (served.has(ctx.sessionManager.getSessionId())) return;
  finishEndedSessions();

  const scope = new Scope(pi, ctx, reason);
  if (!startedIn.has(scope.project)) startedIn.set(scope.project, Date.now());
  const link = new Link(scope);
  let children: Children | undefined;
  const opened = link.open();
  followLife(scope, link);
  followRuns(scope, link, (lastText) => children?.runEnded(lastText));
  yieldToPrompts(scope, link, reason === "startup");
  followScreen(scope);
  followRewinds(scope, link);
  const orca = isInOrca
    ? await import("./orca.ts")
        .then(({ connectOrca }) => connectOrca(scope, link))
        .catch((error) => void scope.report(`Orca's mail is left to Orca (${causeOf(error)}). Try /reload.`))
    : undefined;
  registerInboxTool(scope, link, () => children);
  registerLazyCommand(pi, "inbox", "See, send, pause or release mail", async () =>
    (await import("./ui/inbox-command.ts")).inboxCommand(link.session, orca),
  );
  await offerChildren(scope, link, (adopted) => (children = adopted)).catch((error) =>
    scope.report(`Child sessions are off (${causeOf(error)}). Try /reload.`),
  );

  await opened.catch((error) => scope.report(`No mail is delivered (${causeOf(error)}). Try /reload.`));
}
