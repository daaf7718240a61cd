// How long a coordinator's Run has no waiter, which is when Orca may type into the terminal.
import { PANE, startOrca } from "../support/orca.ts";
import { sleep, until } from "../support/wait.ts";
import { figure, inWorld, median, ms, now } from "./measure.ts";

const ROUNDS = 3;
const OUTAGE_MS = 3000;

export const orcaGaps = () =>
  inWorld({}, async (w) => {
    const orca = await startOrca(w.home);
    w.beforeClose(() => orca.close());
    const run = orca.createRun(PANE);
    const untilWaiting = async (since = now()) => (run.waiter ? 0 : (await until(() => run.waiter)) && now() - since);
    const gaps = { "at start-up, from when pi answers": [], "through /reload": [], "after Orca was away for 3 s": [] };
    const [starts, reloads, retries] = Object.values(gaps);
    for (let round = 0; round < ROUNDS; round++) {
      const pi = await w.pi({ env: orca.env });
      starts.push(await untilWaiting());
      const [waiter, reloadedAt] = [run.waiter, now()];
      await pi.reload();
      await sleep(500);
      reloads.push(run.waiter === waiter ? 0 : await untilWaiting().then(() => now() - reloadedAt));
      orca.intercept = () => ({ ok: false, error: { code: "runtime_unavailable", message: "down" } });
      orca.send(run, { type: "heartbeat" });
      await sleep(OUTAGE_MS + 40 * round);
      orca.intercept = () => undefined;
      retries.push(await untilWaiting());
      await pi.quit();
      await until(() => !run.waiter);
    }
    return Object.entries(gaps).map(([when, times]) =>
      figure(`Orca has no waiter ${when}`, ms(median(times)), `at most ${ms(Math.max(...times))}`),
    );
  });
