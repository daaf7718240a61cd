// `npm run soak [-- --seeds 1,2,3 --messages 5000 --disruptions 100 --no-sabotage]`, the sizes being those of each seed.
// Each kind of disruption occurs in each seed, even if that takes more of them than were asked for.
// Exits 1 on any finding, or if a sabotage goes unseen.
import { parseArgs } from "node:util";
import { printTable } from "../support/table.ts";
import { SABOTAGE, soakOf } from "./builds.ts";
import { soak } from "./soak.ts";

/** A leak of about half a kilobyte a message would exceed this. */
const FLAT_MIB = 4;

/** They make a seed much slower, so they join every tenth, starting with the first. */
const EVERYONE = { agents: ["claude", "codex", "opencode", "copilot"], isEverywhere: true };

const text = (value) => ({ type: "string", default: value });
const { values } = parseArgs({
  options: {
    seeds: text("1,2,3,4,5,6,7,8,9,10"),
    messages: text("5000"),
    disruptions: text("100"),
    sabotage: { type: "boolean", default: true },
  },
  allowNegative: true,
});
const [messages, disruptions, ...seeds] = [values.messages, values.disruptions, ...values.seeds.split(",")].map(Number);
if (![messages, disruptions, ...seeds].every((value) => Number.isInteger(value) && value > 0)) {
  console.error("--seeds, --messages and --disruptions take whole numbers above 0.");
  process.exit(2);
}

const tally = (counts) =>
  Object.entries(counts)
    .map(([name, count]) => `${count} ${name}`)
    .join(", ");

const sum = (counts) => Object.values(counts).reduce((total, count) => total + count, 0);

const rows = [];
async function run(options) {
  const result = await soak(options);
  const { seed, sabotage: build = "as released" } = options;
  const messages = sum(result.sent);
  const disruptions = sum(result.disrupted);
  const counts = Object.entries(result.findings).map(([name, found]) => [name, found.length]);
  rows.push({ build, seed, messages, lines: result.lines.length, disruptions, ...Object.fromEntries(counts) });
  return result;
}

async function runSeed(seed) {
  const { sent, stored, setAside, disrupted, heaps, warnings, findings, excused, statements, lines, sightings } =
    await run({
      seed,
      messages,
      disruptions,
      ...(seed % 10 === 1 && EVERYONE),
      contract: seed % 2 ? "released" : "August",
    });
  console.log(`Seed ${seed}\nSent: ${tally(sent)}\nDisruptions: ${tally(disrupted)}`);
  console.log(`Of ${lines.length} lines, stored: ${tally(stored)}. Files set aside: ${setAside}`);
  console.log(`Lines that git or an editor hit: ${tally(excused)}. Reported states checked: ${statements}`);
  console.log(`Heap of the pi that is never killed, by quarter: ${heaps.map((mib) => mib.toFixed(1)).join(", ")} MiB`);
  for (const kind of new Set(warnings.map((warning) => warning.replace(/\S*\d\S*/g, "…")))) console.log(kind);
  const faults = Object.entries(findings).filter(([, found]) => found.length > 0);
  for (const [name, found] of faults)
    console.log(
      `${name}: ${found
        .slice(0, 20)
        .map((what) => `${what} ${lines[what]?.kind ?? ""}`)
        .join(", ")}`,
    );
  for (const number of [...findings.lost, ...findings.doubled].slice(0, 5))
    console.log(`What the soak did to line ${number}:`, lines[number], "\nHow it was stored:", sightings(number));
  if (faults.length > 0 || heaps.at(-1) - heaps[0] > FLAT_MIB) process.exitCode = 1;
  console.log();
}

for (const seed of seeds) {
  // One that gives up must not take the later ones with it.
  await runSeed(seed).catch((error) => {
    console.log(`Seed ${seed} gave up before its audit: ${error.stack}\n`);
    process.exitCode = 1;
  });
}
for (const [sabotage, { finding }] of values.sabotage ? Object.entries(SABOTAGE) : []) {
  const { findings } = await run({ seed: seeds[0], ...soakOf(sabotage) });
  if (findings[finding].length === 0) process.exitCode = 1;
}
if (rows.length > 0) printTable(rows);
