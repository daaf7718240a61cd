// A simulated agent whose children are stand-ins.

import { fileURLToPath } from "node:url";
import { TO_PARENT } from "../../lib/children/link.ts";
import { LocalSessions } from "../../lib/children/local.ts";
import { Pool } from "../../lib/children/pool.ts";
import { Results } from "../../lib/children/results.ts";
import { Sidecars } from "../../lib/children/sidecars.ts";
import { until } from "../support/wait.ts";

const STAND_IN = fileURLToPath(new URL("stand-in.mjs", import.meta.url));

export const standInAt = (dir) => ({
  command: [process.execPath, STAND_IN, dir, JSON.stringify(TO_PARENT)],
  cwd: "/",
  dir,
});

export async function simulateParent(t, w, launchAt = standInAt) {
  const agent = await w.start();
  const { session } = agent;
  const sidecars = new Sidecars(session.home.stateDir, agent.id);
  const results = new Results(session, sidecars, () => pool.working().length);
  const pool = new Pool(
    results,
    ({ id }) => launchAt(sidecars.dirOf(id)),
    session.home.settings.maxChildren,
    session.queue,
  );
  session.addSource(results);
  t.after(() => pool.close());
  const sessions = new LocalSessions(pool, session.outbox.guard, () => ({ cwd: w.project.dir, model: "p/m" }));
  const call = (action, params = {}) => sessions.call(action, params, new AbortController().signal);
  return {
    agent,
    sessions,
    pool,
    call,
    create: async (params) => (await call("create", params)).sessionId,
    status: async (sessionId) => (await call("status", { sessionId })).status,
    /** Ends the work of a child that was told `HOLD`, and waits for its result. No time passes for the parent. */
    async release(id) {
      await until(() => pool.get(id).doing === "hold");
      process.kill(pool.get(id).process.pid, "SIGUSR2");
      await until(() => !pool.get(id).active);
    },
  };
}
