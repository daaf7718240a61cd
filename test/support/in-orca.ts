// A world whose pi runs in the terminal of a Run's coordinator.
import { PANE, startOrca } from "./orca.ts";
import { until } from "./wait.ts";
import { world } from "./world.ts";

export async function inOrca(t, options) {
  const w = await world(t, options);
  const orca = await startOrca(w.home);
  t.after(() => orca.close());
  const run = orca.createRun(PANE);
  const start = async () => {
    const pi = await w.pi({ env: orca.env });
    await until(() => run.waiter);
    return pi;
  };
  const drained = () => until(() => run.unread.length === 0 && run.waiter);
  return { w, orca, run, start, drained };
}
