// `npm run soak [-- --seed 1 --messages 10000 --disruptions 210]`. Exits 1 on any finding, or if a sabotage goes unseen.
import { parseArgs } from "node:util";
import { printTable } from "../support/table.ts";
import { SABOTAGE, soak } from "./soak.ts";

/** A leak of about half a kilobyte a message would exceed this. */
const FLAT_MIB = 4;

const defaults = { seed: "1", messages: "10000", disruptions: "210" };
const options = Object.fromEntries(
  Object.entries(defaults).map(([name, value]) => [name, { type: "string", default: value }]),
);
const size = Object.fromEntries(
  Object.entries(parseArgs({ options }).values).map(([name, value]) => [name, Number(value)]),
);
if (!Object.values(size).every((value) => Number.isInteger(value) && value > 0)) {
  console.error("--seed, --messages and --disruptions take whole numbers above 0.");
  process.exit(2);
}

const tally = (counts) =>
  Object.entries(counts)
    .map(([name, count]) => `${count} ${name}`)
    .join(", ");
const rowOf = (build, { messages, disruptions }, { findings }) => ({
  build,
  messages,
  disruptions,
  ...Object.fromEntries(Object.entries(findings).map(([name, found]) => [name, found.length])),
});

const real = await soak(size);
console.log(`Seed ${size.seed}\nSent: ${tally(real.sent)}\nDisruptions: ${tally(real.disrupted)}`);
console.log(`The hook took ${real.hookBatches} batches`);
console.log(
  `Heap of the session that is never killed, by quarter: ${real.heaps.map((mib) => mib.toFixed(1)).join(", ")} MiB`,
);
for (const warning of real.warnings) console.log(`Warning: ${warning}`);
const faults = Object.entries(real.findings).filter(([, found]) => found.length > 0);
for (const [name, found] of faults) console.log(`${name}: ${found.slice(0, 20).join(", ")}`);

const rows = [rowOf("as released", size, real)];
for (const sabotage of Object.keys(SABOTAGE)) {
  const short = { seed: size.seed, messages: 1000, disruptions: 42 };
  rows.push(rowOf(sabotage, short, await soak({ ...short, sabotage })));
}
console.log();
printTable(rows);
const isFlat = real.heaps.at(-1) - real.heaps[0] <= FLAT_MIB;
const caughtAll = rows.slice(1).every(({ lost, doubled }) => lost + doubled > 0);
process.exitCode = faults.length === 0 && isFlat && caughtAll ? 0 : 1;
