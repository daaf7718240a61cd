// Connects a session to the children that we run for it.
import type { DeliveryQueue } from "../../../delivery/queue.ts";
import { ResultSource } from "../../../sources/children/results.ts";
import type { Sidecars } from "../../../sources/children/sidecars.ts";
import { reloadState } from "../reload-state.ts";
import type { Scope } from "../scope.ts";
import { LocalSessions } from "./local.ts";
import { Pool } from "./pool.ts";

/** A compiled pi has no script, although its argv names one inside the binary. */
function piCommand(): string[] {
  const [, script = process.execPath] = process.argv;
  return script === process.execPath || /\$bunfs|~BUN/.test(script) ? [process.execPath] : [process.execPath, script];
}

export function adoptChildren(scope: Scope, queue: DeliveryQueue, sidecars: Sidecars): LocalSessions {
  const { pi, ctx, sessionId } = scope;
  const { maxChildren } = scope.settings;
  const { pools } = reloadState();
  const carried = pools.get(sessionId);
  // A pool with no process has nothing to carry, and a new one runs the code that `/reload` has just loaded.
  const pool = carried?.size ? carried : new Pool(sidecars, piCommand(), maxChildren, queue);
  Object.assign(pool, { bell: queue, maxChildren });
  pools.set(sessionId, pool);
  pool.reportInterrupted();
  queue.add(new ResultSource(sidecars, queue, () => pool.anyActive()));
  pi.on("session_shutdown", async ({ reason }) => {
    if (reason === "reload") return;
    pools.delete(sessionId);
    await pool.close();
  });
  return new LocalSessions(pool, () => ({
    cwd: scope.project,
    model: ctx.model && `${ctx.model.provider}/${ctx.model.id}`,
    thinking: pi.getThinkingLevel(),
    trusted: ctx.isProjectTrusted(),
  }));
}
