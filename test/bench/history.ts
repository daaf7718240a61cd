// What a long history costs: the commands' time and memory, and the stall as a session starts.
import { appendFileSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { write } from "../support/scratch.ts";
import { atMost, figure, inWorld, median, ms, now, row } from "./measure.ts";

const ROUNDS = 5;
const TARGET = 1.5;
/** At this pace, the last 15 minutes have 90 entries, and a million entries span 116 days. */
const STEP_MS = 10_000;
const ENTRIES_PER_SESSION = 2000;

const codeOf = (number) => number.toString(36).padStart(8, "0");
const idOf = (at, number) => `${new Date(at).toISOString().replace(/[-:]|\.\d+/g, "")}-${codeOf(number)}`;

/** Returns the four entries of a question and its answer, each sent and stored. Exchange 0 is the latest. */
function exchange({ project: { dir: project } }, number, end) {
  const at = end - (number + 1) * 4 * STEP_MS;
  const generation = Math.floor((number * 4) / ENTRIES_PER_SESSION);
  const [asker, reader] = ["a", "b"].map((role) => `01a2cb35-0000-7000-8000-0000${role}${codeOf(generation).slice(1)}`);
  const [question, answer] = [idOf(at, 2 * number), idOf(at + 2 * STEP_MS, 2 * number + 1)];
  const from = (name, session) => ({ from: name, sender: "agent", "reply-to": `${project}#${session.slice(-8)}` });
  const asking = { ...from("planner", asker), to: "reviewer", expects: "reply", subject: "The nightly build" };
  const answering = { ...from("reviewer", reader), to: asker.slice(-8), "in-reply-to": question, hops: "1" };
  const stored = (session, name, step) => ({ session, reader: name, delivery: String(1e11 + number * 4 + step) });
  return [
    ["sent", question, asking, { session: asker }],
    ["stored", question, asking, stored(reader, "reviewer", 1)],
    ["sent", answer, answering, { session: reader }],
    ["stored", answer, answering, stored(asker, "planner", 3)],
  ].map(([event, id, headers, more], step) => {
    return { version: 1, at: at + step * STEP_MS, event, project, id, name: `${id}.md`, headers, ...more };
  });
}

/** Journals of any length have the same latest entries. Returns the id of a question from the middle. */
function writeJournal(w, entries, end = Date.now()) {
  const path = write(join(w.stateDir, "journal.jsonl"), "");
  let lines = "";
  for (let number = entries / 4 - 1; number >= 0; number--) {
    for (const entry of exchange(w, number, end)) lines += `${JSON.stringify(entry)}\n`;
    if (number % 1000 > 0) continue;
    appendFileSync(path, lines);
    lines = "";
  }
  return exchange(w, entries / 8, end)[0].id;
}

/** Runs the command, and returns its time, its CPU time and its peak memory. */
async function costOf(w, args) {
  const path = join(w.home, "usage.json");
  const env = w.patchFs(
    `process.on("exit", () => fs.writeFileSync(${JSON.stringify(path)}, JSON.stringify(process.resourceUsage())))`,
  );
  const startedAt = now();
  const { status, stderr } = await w.cli(args, { env });
  const time = now() - startedAt;
  if (status !== 0) throw new Error(`${args[0]}: ${stderr || "it was killed"}`);
  const { maxRSS, userCPUTime, systemCPUTime } = JSON.parse(readFileSync(path, "utf8"));
  return { time, cpu: (userCPUTime + systemCPUTime) / 1000, mib: maxRSS / 1024 };
}

const mib = (value) => `${value.toFixed(0)} MiB`;
const seconds = (value) => `${(value / 1000).toFixed(1)} s`;
const once = (measure, cost) => figure(measure, seconds(cost.time), `${seconds(cost.cpu)} of CPU, ${mib(cost.mib)}`);

const COMMANDS = {
  show: (id) => ["show", id],
  top: () => ["top"],
  "log --since 15m": () => ["log", "--since", "15m"],
  reply: (id) => ["reply", id, "hello"],
  send: () => ["send", ".", "hello"],
};

export const journal = () =>
  inWorld({}, (short) =>
    inWorld({}, async (long) => {
      const [worlds, end] = [[short, long], Date.now()];
      const ids = [writeJournal(short, 1000, end), writeJournal(long, 1_000_000, end)];
      const size = mib(statSync(join(long.stateDir, "journal.jsonl")).size / 1024 ** 2);
      await costOf(short, ["show", ids[0]]);
      // A journal that grows in use is indexed as it grows. One that an earlier release left is indexed at its first search.
      const rows = [once(`Indexing 1,000,000 entries (${size}), once`, await costOf(long, ["show", ids[1]]))];
      for (const [name, argsOf] of Object.entries(COMMANDS)) {
        const costs = [[], []];
        for (let round = 0; round < ROUNDS; round++)
          for (const [index, w] of worlds.entries()) costs[index].push(await costOf(w, argsOf(ids[index])));
        const [time, cpu, peak] = ["time", "cpu", "mib"].map((what) =>
          costs.map((runs) => median(runs.map((cost) => cost[what]))),
        );
        const timed = atMost(`Time of ${name} with 1,000,000 entries, over 1,000`, time[1], time[0], TARGET);
        const ratio = peak[1] / peak[0];
        rows.push(
          { ...timed, detail: `${timed.detail}; CPU ${ms(cpu[1])} over ${ms(cpu[0])}` },
          row(
            `Peak memory of ${name} with 1,000,000 entries, over 1,000`,
            ratio.toFixed(2),
            `${TARGET} or less`,
            ratio <= TARGET,
            `${mib(peak[1])} over ${mib(peak[0])}`,
          ),
        );
      }
      const pruned = await costOf(long, ["prune", "--older-than", "58d"]);
      return [...rows, once("prune of the older half of 1,000,000 entries", pruned)];
    }),
  );

export const resume = () =>
  inWorld({}, async (w) => {
    w.addProbe();
    writeJournal(w, 100_000);
    const stalls = [];
    for (let round = 0; round < 3; round++) {
      const pi = await w.pi();
      await w.flush();
      await pi.idle();
      await pi.probe("start");
      await pi.send("new_session");
      await w.flush();
      stalls.push((await pi.probe("stop")).longestMs);
      await pi.quit();
    }
    const worst = Math.max(...stalls);
    const measure = "Longest stall as a session starts, with 100,000 journal entries";
    return [figure(measure, `${worst.toFixed(0)} ms`, "worst of 3")];
  });
