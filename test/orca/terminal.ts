// An Orca terminal's loops on a clock of our own, with a reader that stores whatever it is offered.
import { budgetOf } from "../../lib/delivery/budget.ts";
import { parseEnvelope } from "../../lib/sources/orca/envelope.ts";
import { OrcaTerminal } from "../../lib/sources/orca/terminal.ts";
import { newDeliveryId } from "../../lib/store/claims.ts";
import { thisProcess } from "../../lib/store/owner.ts";

export const PANE = "tab:leaf";

export function startTerminal({ stateDir, clock, call, stored = [], isBusy = () => false }) {
  const stopper = new AbortController();
  const warnings = [];
  const read = async () => {
    const record = { id: newDeliveryId(), at: 0, owner: thisProcess() };
    const batch = (await terminal.source.check("all"))?.claim(record, budgetOf(100_000, 10_000));
    if (!batch || stopper.signal.aborted) return batch?.claim.release();
    stored.push(...parseEnvelope(batch.text).map(({ subject }) => subject));
    batch.claim.commit();
  };
  const terminal = new OrcaTerminal({
    executable: "orca",
    env: { ORCA_TERMINAL_HANDLE: "term", ORCA_PANE_KEY: PANE },
    signal: stopper.signal,
    queue: { requestCheck: () => clock.after(0, () => stopper.signal.aborted || read()) },
    warn: (problem) => warnings.push(problem),
    ...{ stateDir, clock, call, isBusy },
  });
  return { terminal, warnings, stored, kill: () => stopper.abort() };
}
