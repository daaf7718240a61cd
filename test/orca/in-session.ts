// A simulated agent in an Orca terminal, with a stand-in Orca that is called without any process.

import { join } from "node:path";
import { clockUntil } from "../../lib/delivery/clock.ts";
import { parseReply } from "../../lib/orca/reply.ts";
import { OrcaTerminal, stopCalls } from "../../lib/orca/terminal.ts";
import { CONTRACTS } from "../support/orca-released.ts";
import { visibleIn } from "../support/scratch.ts";
import { simulate } from "../support/simulated.ts";
import { PANE } from "./terminal.ts";

const STOPPED = { ok: false, code: "failed", message: "stopped" };

/** The pane coordinates `run`. `orca.intercept` may return a reply to give instead, or a promise that delays the call. */
export function simulateInOrca(t, contract = "August") {
  const w = simulate(t);
  const orca = Object.assign(new CONTRACTS[contract](), { calls: [], intercept: () => undefined });
  const run = orca.createRun(PANE);
  const callStandIn = async (args, _deadline, signal) => {
    const call = { args, pane: PANE };
    orca.calls.push(call);
    const reply = (await orca.intercept(call)) ?? (signal.aborted || (await orca.call(call, signal)));
    return signal.aborted ? STOPPED : parseReply(JSON.stringify(reply));
  };

  async function start({ call = callStandIn } = {}) {
    const agent = await w.start();
    const [calls, death] = [new Map(), new AbortController()];
    const connect = () => {
      const { session } = agent;
      const signal = AbortSignal.any([session.signal, death.signal]);
      agent.terminal = new OrcaTerminal({
        executable: "orca",
        env: { ORCA_TERMINAL_HANDLE: "term_coord", ORCA_PANE_KEY: PANE, ORCA_APP_VERSION: "1.4.999" },
        stateDir: session.home.stateDir,
        clock: clockUntil(signal, t.assert.fail, w.clock),
        requestCheck: () => session.queue.requestCheck(),
        isBusy: () => agent.isRunning,
        warn: (problem) => agent.notices.push(problem),
        report: session.home.report,
        signal,
        call,
        calls,
      });
      session.addSource(agent.terminal.source);
    };
    const kill = agent.kill.bind(agent);
    Object.assign(agent, {
      kill() {
        death.abort();
        stopCalls(calls);
        return kill();
      },
      async reload() {
        await agent.tell({ type: "closed", isReload: true });
        await agent.open();
        connect();
      },
      async startAfresh() {
        const transcript = agent.transcript.replace(/\.jsonl$/, "-next.jsonl");
        Object.assign(agent, { id: `next-${agent.id}`, transcript, isRunning: false });
        await agent.reopen();
        connect();
      },
    });
    connect();
    await w.clock.advance(1);
    return agent;
  }

  const panes = join(w.openHome().stateDir, "orca", "panes");
  const saved = () => visibleIn(panes).flatMap((pane) => visibleIn(join(panes, pane, "consumed")));
  /** The agent ends each of its runs, until Orca and we hold no mail and a wait is open again. */
  const drain = (agent) =>
    w.until(async () => {
      if (agent.isRunning) await agent.finish();
      return run.unread.length === 0 && run.waiter && saved().length === 0 && !agent.isRunning;
    });
  return { w, orca, run, start, drain };
}
