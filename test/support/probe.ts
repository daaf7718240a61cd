// A pi extension that measures the process it is in, for the benchmark and the soak. Each command prints JSON.
import { Session } from "node:inspector/promises";
import { setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";

const OURS =
  /\/lib\/(message|delivery|store|transcripts|inbox|ledger|post|session|reports|orca|children|hosts)\/[\w/-]+\.ts|\/chokidar\//;

/** The time of the samples that have a frame of ours on the stack: in all, and in the worst turn of the event loop. */
function ownTime({ nodes, samples, timeDeltas, startTime }, turns) {
  const byId = new Map(nodes.map((node) => [node.id, node]));
  const ours = new Set();
  const visit = (node, inOurs) => {
    if (inOurs || OURS.test(node.callFrame.url)) ours.add(node.id);
    for (const id of node.children ?? []) visit(byId.get(id), ours.has(node.id));
  };
  visit(nodes[0], false);
  const perTurn = [];
  let [at, turn, wasOurs] = [startTime, 0, false];
  for (const [index, id] of samples.entries()) {
    at += timeDeltas[index];
    while (turns[turn] < at) turn++;
    // A collection has no stack, so it is charged to whoever it interrupted.
    wasOurs = ours.has(id) || (wasOurs && byId.get(id).callFrame.functionName === "(garbage collector)");
    if (wasOurs) perTurn[turn] = (perTurn[turn] ?? 0) + timeDeltas[index] / 1000;
  }
  return { ownMs: perTurn.reduce((sum, ms) => sum + ms), longestMs: perTurn.reduce((most, ms) => Math.max(most, ms)) };
}

export default function probe(pi) {
  const command = (name, measure) =>
    pi.registerCommand(name, { handler: async (_, ctx) => ctx.ui.notify(JSON.stringify((await measure()) ?? {})) });
  // A new session loads this file anew. `turns` is when timers got their turn, on the profiler's clock.
  globalThis.probe ??= { session: new Session(), turns: [] };
  const { session, turns } = globalThis.probe;

  command("probe-memory", async () => {
    setFlagsFromString("--expose-gc");
    // V8 drops the bytecode of functions that have not run for a while, which moves the heap by 5 MiB. So all of it goes.
    setFlagsFromString("--stress-flush-code");
    for (let pass = 0; pass < 3; pass++) await runInNewContext("gc")({ execution: "async" });
    setFlagsFromString("--no-stress-flush-code");
    return process.memoryUsage();
  });
  command("probe-start", async () => {
    session.connect();
    await session.post("Profiler.enable");
    await session.post("Profiler.setSamplingInterval", { interval: 500 });
    await session.post("Profiler.start");
    setInterval(() => turns.push(Number(process.hrtime.bigint() / 1000n)), 1).unref();
  });
  command("probe-stop", async () => {
    return ownTime((await session.post("Profiler.stop")).profile, turns);
  });
}
