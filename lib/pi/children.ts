// Gives a session its children, run by us or by taiji.
import type { Bell, Source } from "../delivery/source.ts";
import { SessionError } from "../sessions/host.ts";
import { LocalSessions } from "../sessions/local.ts";
import { Pool } from "../sessions/pool.ts";
import { ResultSource } from "../sessions/results.ts";
import { Sidecars } from "../sessions/sidecars.ts";
import { taijiHost } from "../sessions/taiji.ts";
import { carry } from "./carry.ts";
import type { Scope } from "./scope.ts";
import { registerSessionTools } from "./session-tools.ts";
import { registerSessionsCommand } from "./sessions-command.ts";

/** A compiled pi has no script, although its argv names one inside the binary. */
function piCommand(): string[] {
  const [, script = process.execPath] = process.argv;
  return script === process.execPath || /\$bunfs|~BUN/.test(script) ? [process.execPath] : [process.execPath, script];
}

function useTaiji(scope: Scope): void {
  const { ui, mode } = scope.ctx;
  const call = taijiHost((title, options, limits) => {
    if (mode !== "rpc") throw new SessionError('"sessionHost" is "taiji", but this pi is not running inside taiji.');
    return ui.select(title, options, limits);
  });
  registerSessionTools(scope, { call, pushes: false, describe: (id) => id });
}

/** Returns the source of their results. Those already stored are delivered whatever the settings are now. */
export function adoptChildren(scope: Scope, bell: Bell): Source {
  const { pi, ctx, sessionId, settings } = scope;
  const { pools } = carry();
  const carried = pools.get(sessionId);
  // A pool with no process has nothing to carry, and a new one runs the code that `/reload` has just loaded.
  const pool = carried?.size
    ? carried
    : new Pool(new Sidecars(scope.stateDir, sessionId), piCommand(), settings.maxChildren, bell);
  Object.assign(pool, { bell, maxChildren: settings.maxChildren });
  pools.set(sessionId, pool);
  pool.reportInterrupted();
  pi.on("session_shutdown", async ({ reason }) => {
    if (reason === "reload") return;
    pools.delete(sessionId);
    await pool.close();
  });

  if (settings.maxChildren > 0 && settings.sessionHost === "taiji") useTaiji(scope);
  if (settings.maxChildren > 0 && settings.sessionHost === "pi") {
    const sessions = new LocalSessions(pool, () => ({
      cwd: scope.project,
      model: ctx.model && `${ctx.model.provider}/${ctx.model.id}`,
      thinking: pi.getThinkingLevel(),
      trusted: ctx.isProjectTrusted(),
    }));
    const describe = (id: string): string => `${pool.sidecars.get(id).label} (${id}), moving it to the trash`;
    registerSessionTools(scope, { call: sessions.call, pushes: true, describe });
    registerSessionsCommand(scope, sessions);
  }
  return new ResultSource(pool.sidecars, bell, () => pool.anyActive());
}
