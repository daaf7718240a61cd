// `npm run bench [-- name ...]`, on Linux. Exits 1 if a target does not hold.
import { availableParallelism } from "node:os";
import { printTable } from "../support/table.ts";
import { hook, wake } from "./agents.ts";
import { descriptors, waiting } from "./desktop.ts";
import { bytes, envelope, idle, startUp } from "./footprint.ts";
import { journal, resume } from "./history.ts";
import { ageing, agentToAgent, latency } from "./latency.ts";
import { row } from "./measure.ts";
import { orcaGaps } from "./orca-gaps.ts";
import { command, helper, noProc, remote } from "./outside.ts";
import { top } from "./top.ts";
import { burst, crowd, drain } from "./volume.ts";

const BENCHMARKS = {
  agentToAgent,
  latency,
  descriptors,
  wake,
  remote,
  orcaGaps,
  burst,
  drain,
  crowd,
  ageing,
  journal,
  resume,
  waiting,
  top,
  bytes,
  envelope,
  startUp,
  idle,
  hook,
  command,
  helper,
  noProc,
};

const names = process.argv.length > 2 ? process.argv.slice(2) : Object.keys(BENCHMARKS);
const unknown = names.find((name) => !Object.hasOwn(BENCHMARKS, name));
if (unknown) {
  console.error(`There is no benchmark "${unknown}". They are ${Object.keys(BENCHMARKS).join(", ")}.`);
  process.exit(2);
}
const rows = [];
for (const name of names) {
  console.error(`Running ${name}…`);
  // One that fails must not take the others' results with it.
  rows.push(...(await BENCHMARKS[name]().catch((error) => [row(name, "failed", "", false, error.message)])));
}
console.log(`Node ${process.version}, ${availableParallelism()} cores\n`);
printTable(rows);
process.exitCode = rows.every(({ holds }) => holds === "yes") ? 0 : 1;
