// `npm run bench [-- name ...]`, on Linux. Exits 1 if a target does not hold.
import { availableParallelism } from "node:os";
import { printTable } from "../support/table.ts";
import { agentToAgent } from "./agent-to-agent.ts";
import { hook, otherAgents } from "./agents.ts";
import { descriptors, waiting } from "./desktop.ts";
import { bytes, envelope, idle, startUp } from "./footprint.ts";
import { journal, resume } from "./history.ts";
import { ageing, latency } from "./latency.ts";
import { row } from "./measure.ts";
import { orcaGaps } from "./orca-gaps.ts";
import { command, remote, windows } from "./outside.ts";
import { top } from "./top.ts";
import { burst, crowd, drain } from "./volume.ts";

/** These mostly sleep, and count CPU time rather than the time on the clock, so they run side by side. */
const atRest = async () => (await Promise.all([idle(), waiting(), top()])).flat();

const BENCHMARKS = {
  agentToAgent,
  latency,
  descriptors,
  otherAgents,
  remote,
  orcaGaps,
  burst,
  drain,
  crowd,
  ageing,
  journal,
  resume,
  atRest,
  bytes,
  envelope,
  startUp,
  hook,
  command,
  windows,
};

const names = process.argv.length > 2 ? process.argv.slice(2) : Object.keys(BENCHMARKS);
const unknown = names.find((name) => !Object.hasOwn(BENCHMARKS, name));
if (unknown) {
  console.error(`There is no benchmark "${unknown}". They are ${Object.keys(BENCHMARKS).join(", ")}.`);
  process.exit(2);
}
const rows = [];
for (const name of names) {
  console.error(`${process.uptime().toFixed(0)} s: running ${name}…`);
  // One that fails must not take the others' results with it.
  rows.push(...(await BENCHMARKS[name]().catch((error) => [row(name, "failed", "", false, error.message)])));
}
console.log(`Node ${process.version}, ${availableParallelism()} cores, ${process.uptime().toFixed(0)} s\n`);
printTable(rows);
process.exitCode = rows.every(({ holds }) => holds === "yes") ? 0 : 1;
