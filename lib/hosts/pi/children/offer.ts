// Gives a session the tools for children, run by us or by taiji.
import { SessionError } from "../../../sources/children/requests.ts";
import { Sidecars } from "../../../sources/children/sidecars.ts";
import { statOf } from "../../../store/files.ts";
import { lazy, registerLazyCommand } from "../lazy.ts";
import type { Session } from "../session.ts";
import { registerSessionTools } from "../tools/sessions.ts";

export async function offerChildren(session: Session): Promise<void> {
  const { scope } = session;
  const { pi, ctx, settings } = scope;
  const sidecars = new Sidecars(scope.stateDir, scope.sessionId);
  const local = lazy(async () => (await import("./adopt.ts")).adoptChildren(scope, await session.open(), sidecars));
  // The results of earlier children are delivered whatever the settings are now.
  if (statOf(sidecars.dir)) await local();
  if (settings.maxChildren === 0) return;

  if (settings.sessionHost === "taiji") {
    const { taijiHost } = await import("./taiji.ts");
    const call = taijiHost((title, options, limits) => {
      if (ctx.mode !== "rpc") throw new SessionError('"sessionHost" is "taiji", but this pi is not running in taiji.');
      return ctx.ui.select(title, options, limits);
    });
    return registerSessionTools(scope, { call, pushes: false, describe: (id) => id });
  }
  registerSessionTools(scope, {
    call: async (...args) => (await local()).call(...args),
    pushes: true,
    describe: (id) => `${sidecars.get(id).label} (${id}), moving it to the trash`,
  });
  registerLazyCommand(pi, "sessions", "List child sessions; read or restore an archived one", async () =>
    (await import("../ui/sessions-command.ts")).sessionsCommand(await local()),
  );
}
