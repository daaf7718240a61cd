// Puts the parts together for one session, and takes them apart again.
import type { ExtensionAPI, ExtensionContext, SessionStartEvent } from "@earendil-works/pi-coding-agent";
import { Pause } from "../../delivery/pause.ts";
import type { Mailbox } from "../../mailbox/mailbox.ts";
import { Presence } from "../../mailbox/talking/presence.ts";
import type { ToolParams } from "../../mailbox/talking/tool-schema.ts";
import { causeOf } from "../../message/text.ts";
import { isEmbedded } from "./activation.ts";
import { PiAgent } from "./agent.ts";
import { offerChildren } from "./children/offer.ts";
import { lazy, registerLazyCommand } from "./lazy.ts";
import { yieldToPrompts } from "./prompts.ts";
import { finishEndedSessions, leaveSeat, reloadState } from "./reload-state.ts";
import { followRuns } from "./runs.ts";
import { Scope } from "./scope.ts";
import { registerInboxTool } from "./tools/inbox.ts";
import { followScreen } from "./ui/display.ts";

/** What the parts share. The mailbox opens a moment after pi is up, and until then there is no mail to look after. */
export interface Session {
  scope: Scope;
  agent: PiAgent;
  pause: Pause;
  mailbox?: Mailbox;
  open(): Promise<Mailbox>;
  /** Once it has had a child. */
  children?: {
    /** Resolves to the tool's result if the call was for a child. */
    answer(params: ToolParams, signal: AbortSignal): Promise<string | undefined>;
    runEnded(lastText: string): void;
  };
}

/** The mailbox's code and chokidar load once pi is up. That also lets an RPC client's first prompt go before mail. */
const OPEN_AFTER_MS = 50;
/** How often to see whether a program that embeds pi has disposed of the session. */
const DISPOSAL_MS = 1000;

function followLife(session: Session): void {
  const { scope, pause } = session;
  const { served, open, afterDisposal } = reloadState();
  const presence = new Presence(scope.stateDir);
  let next: string | undefined;
  let wasTold = false;
  served.add(scope.sessionId);
  open.add(scope.sessionId);
  try {
    presence.announce({ ...scope.identity(), busy: false });
  } catch {
    // The mailbox tries again when it opens, and reports the cause.
  }

  scope.onEnd(async (isReload) => {
    const { mailbox } = session;
    served.delete(scope.sessionId);
    if (isReload) return mailbox?.stop();
    pause.abortWasNotEsc();
    leaveSeat(scope.sessionId, next);
    presence.withdraw(scope.identity());
    const closed = mailbox?.close();
    const dropClaims = (): void => {
      mailbox?.queue.dropped();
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
    scope.seat.name = name;
    session.mailbox?.announce();
    // Held mail may be addressed to the new name.
    session.mailbox?.inbox.changed();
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
  const session: Session = {
    scope,
    agent: new PiAgent(scope),
    pause: new Pause(scope.seat.pause, scope.now),
    open: lazy(async () => {
      const { openMailbox } = await import("./open.ts");
      session.mailbox = openMailbox(scope, session.agent);
      return session.mailbox;
    }),
  };
  followLife(session);
  followRuns(session);
  yieldToPrompts(session, reason === "startup");
  followScreen(scope);
  const orca = isInOrca
    ? await import("./orca.ts")
        .then(({ connectOrca }) => connectOrca(session))
        .catch((error) => void scope.report(`Orca's mail is left to Orca (${causeOf(error)}). Try /reload.`))
    : undefined;
  registerInboxTool(session);
  registerLazyCommand(pi, "inbox", "See, send, pause or release mail", async () =>
    (await import("./ui/inbox-command.ts")).inboxCommand(await session.open(), orca),
  );
  await offerChildren(session).catch((error) =>
    scope.report(`Child sessions are off (${causeOf(error)}). Try /reload.`),
  );

  const opening = (): Promise<unknown> =>
    session.open().catch((error) => scope.report(`No mail is delivered (${causeOf(error)}). Try /reload.`));
  if (reason === "startup") scope.after(OPEN_AFTER_MS, opening);
  else await opening();
}
