// Gives a session the tools for child sessions. Either we run the children, or the app taiji does, as `sessionHost` says.

import { SessionError } from "../../../children/requests.ts";
import { Sidecars } from "../../../children/sidecars.ts";
import type { ToolParams } from "../../../session/tool-schema.ts";
import { statOf } from "../../../store/door.ts";
import { lazy, registerLazyCommand } from "../lazy.ts";
import type { Link } from "../link.ts";
import type { Scope } from "../scope.ts";
import { registerSessionTools, SESSION_TOOLS } from "../tools/sessions.ts";

export interface Children {
  /** Resolves to the `inbox` tool's result if the call was for a child. */
  answer(params: ToolParams, signal: AbortSignal): Promise<string | undefined>;
  runEnded(lastText: string): void;
}

/** Registers the tools and the command for child sessions. `adopted` is called once the session has, or has had, a child. */
export async function offerChildren(scope: Scope, link: Link, adopted: (children: Children) => void): Promise<void> {
  const { pi, ctx } = scope;
  const { settings, stateDir } = scope.home;
  const sidecars = new Sidecars(stateDir, scope.sessionId);
  const local = lazy(async () => {
    const [{ adoptChildren }, { answerChild, endQuestions }] = await Promise.all([
      import("./adopt.ts"),
      import("../../../children/questions.ts"),
    ]);
    const sessions = adoptChildren(scope, link.session, sidecars);
    adopted({
      answer: (params, signal) => answerChild(sessions, link.session.outbox, params, signal),
      runEnded: (lastText) => endQuestions(sessions, lastText),
    });
    return sessions;
  });
  // The results of earlier children are delivered whatever the settings are now.
  if (statOf(sidecars.dir)) await local();
  // An app may bring its own tools of these names, and two tools with one name stop pi.
  if (settings.maxChildren === 0 || pi.getAllTools().some(({ name }) => SESSION_TOOLS.has(name))) return;

  if (settings.sessionHost === "taiji") {
    const { taijiHost } = await import("../../../children/taiji.ts");
    const call = taijiHost((title, options, limits) => {
      if (ctx.mode !== "rpc") throw new SessionError('"sessionHost" is "taiji", but this pi is not running in taiji.');
      return ctx.ui.select(title, options, limits);
    }, scope.project);
    return registerSessionTools(scope, { call, isLocal: false, describe: (id) => id });
  }
  registerSessionTools(scope, {
    call: async (...args) => (await local()).call(...args),
    isLocal: true,
    describe: (called) => {
      const { id, label } = sidecars.find(called);
      return `${label} (${id}), moving it to the trash`;
    },
  });
  registerLazyCommand(pi, "sessions", "See, message, abort or archive child sessions", async () =>
    (await import("../ui/sessions-command.ts")).sessionsCommand(await local()),
  );
}
