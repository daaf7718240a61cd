// An Orca terminal's loops on a clock of our own, with a reader that stores whatever it is offered.
import { budgetOf } from "../../lib/delivery/budget.ts";
import { parseEnvelope } from "../../lib/orca/envelope.ts";
import { parseReply } from "../../lib/orca/reply.ts";
import { OrcaTerminal, stopCalls } from "../../lib/orca/terminal.ts";
import { newDeliveryId } from "../../lib/store/claims.ts";
import { thisProcess } from "../../lib/store/owner.ts";
import { FakeClock } from "../support/fake-pi.ts";
import { CONTRACTS } from "../support/orca-released.ts";
import { scratch } from "../support/scratch.ts";

export const PANE = "tab:leaf";

export function startTerminal({
  stateDir,
  clock,
  call,
  stored = [],
  isBusy = () => false,
  pane = PANE,
  calls = new Map(),
}) {
  const stopper = new AbortController();
  const warnings = [];
  const read = async () => {
    const record = { id: newDeliveryId(), at: 0, owner: thisProcess() };
    const batch = (await terminal.source.check(isBusy() ? "none" : "all"))?.claim(record, budgetOf(100_000, 10_000));
    if (!batch || stopper.signal.aborted) return batch?.claim.release();
    stored.push(...parseEnvelope(batch.text).map(({ subject }) => subject));
    batch.claim.commit();
  };
  const terminal = new OrcaTerminal({
    executable: "orca",
    env: { ORCA_TERMINAL_HANDLE: "term_coord", ORCA_PANE_KEY: pane, ORCA_APP_VERSION: "1.4.999" },
    signal: stopper.signal,
    requestCheck: () => clock.after(0, () => stopper.signal.aborted || read()),
    report: (problem) => warnings.includes(problem) || warnings.push(problem),
    warn: (problem) => warnings.push(problem),
    stateDir,
    clock,
    call,
    isBusy,
    calls,
  });
  /** A reload leaves the calls running, and so does a death until they notice. */
  const end = () => stopper.abort();
  const kill = () => {
    end();
    stopCalls(calls);
  };
  return { terminal, warnings, stored, calls, end, kill };
}

export const refuse = (code) => ({ ok: false, error: { code, message: "scripted" } });
export const consumes = (args) => args.includes("--retry-request");

/** A stand-in Orca of either contract, called without any process. */
export function setUp(t, contract) {
  const [orca, clock, stateDir, stored, calls] = [new CONTRACTS[contract](), new FakeClock(), scratch(t), [], []];
  const callFrom = (pane) => async (args, _deadline, signal) => {
    calls.push(args);
    const pass = (given = args) => orca.call({ args: given, pane }, signal);
    const reply = await world.through(args, pass);
    return signal.aborted ? { ok: false, code: "failed", message: "stopped" } : parseReply(JSON.stringify(reply));
  };
  const world = {
    ...{ orca, clock, stateDir, stored, calls, callFrom },
    /** Stands between us and the runtime. */
    through: (_args, pass) => pass(),
    send: (subject, more) => orca.sendTo(PANE, { subject, ...more }),
    start: (options) => startTerminal({ stateDir, clock, call: callFrom(options?.pane ?? PANE), stored, ...options }),
    callsInAMinute: async () => {
      calls.length = 0;
      await clock.advance(60_000);
      return calls.length;
    },
  };
  return world;
}
