// Connects a session to the child sessions that we run for it.

import { LocalSessions } from "../../../children/local.ts";
import { Pool } from "../../../children/pool.ts";
import type { Launch } from "../../../children/process.ts";
import { Results } from "../../../children/results.ts";
import type { Sidecar, Sidecars } from "../../../children/sidecars.ts";
import { tellUser } from "../../../children/to-user.ts";
import type { Session } from "../../../session/session.ts";
import { reloadState } from "../reload-state.ts";
import type { Scope } from "../scope.ts";
import { choicesOf, launchOf } from "./inheritance.ts";

export function adoptChildren(scope: Scope, session: Session, sidecars: Sidecars): LocalSessions {
  const { sessionId, home } = scope;
  const { pools } = reloadState();
  const results = new Results(session, sidecars, () => pool.working().length);
  const launch = (child: Sidecar): Launch => launchOf(scope, child, sidecars.dirOf(child.id));
  const pool: Pool = new Pool(results, launch, home.settings.maxChildren, session.queue);
  pool.tellUser = (...args) => tellUser(home, ...args);
  const earlier = pools.get(sessionId);
  if (earlier) {
    // Children that were started before `/reload` go on reporting through their old pool, so that pool must reach the
    // latest queue.
    earlier.queue = {
      requestCheck: () => pools.get(sessionId)?.queue.requestCheck(),
      report: (problem) => pools.get(sessionId)?.queue.report(problem),
    };
    pool.takeOver(earlier);
  }
  pools.set(sessionId, pool);
  pool.reportInterrupted();
  session.addSource(results);
  scope.onEnd(async (isReload) => {
    if (isReload) return;
    pools.delete(sessionId);
    await pool.close();
  });
  return new LocalSessions(pool, session.outbox.guard, (params) => choicesOf(scope, params));
}
