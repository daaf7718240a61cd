// A world whose pi runs in the terminal of a Run's coordinator.
import { join } from "node:path";
import { test } from "node:test";
import { PANE, startOrca } from "./orca.ts";
import { CONTRACTS } from "./orca-released.ts";
import { visibleIn } from "./scratch.ts";
import { until } from "./wait.ts";
import { world } from "./world.ts";

export async function inOrca(t, contract, options) {
  const w = await world(t, options);
  const orca = await startOrca(w.home, contract);
  t.after(() => orca.close());
  const run = orca.createRun(PANE);
  const start = async (env) => {
    const pi = await w.pi({ env: { ...orca.env, ...env } });
    await until(() => run.waiter);
    return pi;
  };
  const panes = join(w.stateDir, "orca", "panes");
  const saved = () => visibleIn(panes).flatMap((pane) => visibleIn(join(panes, pane, "consumed")));
  const drained = () => until(() => run.unread.length === 0 && run.waiter && saved().length === 0);
  return { w, orca, run, start, drained };
}

/** One test for each of Orca's contracts. */
export function underBoth(name, body) {
  for (const contract of Object.keys(CONTRACTS)) test(`${name} (${contract} Orca)`, (t) => body(t, contract));
}
