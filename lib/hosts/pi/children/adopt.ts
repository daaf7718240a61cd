// Connects a session to the children that we run for it.

import { LocalSessions } from "../../../children/local.ts";
import { Pool } from "../../../children/pool.ts";
import { ResultSource } from "../../../children/results.ts";
import type { Sidecars } from "../../../children/sidecars.ts";
import { tellUser } from "../../../children/to-user.ts";
import type { QueueHandle } from "../../../delivery/source.ts";
import type { Mailbox } from "../../../session/mailbox.ts";
import { reloadState } from "../reload-state.ts";
import type { Scope } from "../scope.ts";
import { choicesOf, launchOf } from "./inheritance.ts";

export function adoptChildren(scope: Scope, { queue, guard, home }: Mailbox, sidecars: Sidecars): LocalSessions {
  const { sessionId, settings } = scope;
  const { pools } = reloadState();
  const pool = new Pool(
    sidecars,
    (child) => launchOf(scope, child, sidecars.dirOf(child.id)),
    settings.maxChildren,
    queue,
  );
  pool.tellUser = (...args) => tellUser(home, ...args);
  const earlier = pools.get(sessionId);
  if (earlier) {
    // The children of before `/reload` go on reporting through their own pool, which release 0.1 does by `bell`.
    const latest: QueueHandle = {
      requestCheck: () => pools.get(sessionId)?.queue.requestCheck(),
      report: (problem) => pools.get(sessionId)?.queue.report(problem),
    };
    Object.assign(earlier, { queue: latest, bell: { ring: latest.requestCheck, report: latest.report } });
    pool.takeOver(earlier);
  }
  pools.set(sessionId, pool);
  pool.reportInterrupted();
  queue.add(new ResultSource(sidecars, queue, () => pool.working().length, settings.maxHops));
  scope.onEnd(async (isReload) => {
    if (isReload) return;
    pools.delete(sessionId);
    await pool.close();
  });
  return new LocalSessions(pool, guard, (params) => choicesOf(scope, params));
}
