// What the extension costs when there is no mail, against a pi without it.
import { readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { callPrompt } from "../support/model.ts";
import { childrenOf } from "../support/processes.ts";
import { sleep } from "../support/wait.ts";
import { figure, inWorld, median, now, residentMib, row, settled } from "./measure.ts";

const STARTS = 50;
const IDLE_PAIRS = 3;

/** Plain pi has no extension at all here, so it does not even load its TypeScript loader. */
function withAndWithout(measure) {
  return inWorld({ install: false }, (plain) =>
    inWorld({}, (ours) => {
      for (const w of [plain, ours]) rmSync(join(w.agentDir, "extensions", "test-reload.ts"));
      return measure([plain, ours]);
    }),
  );
}

export const bytes = () =>
  withAndWithout(async (worlds) => {
    const sizes = [];
    for (const w of worlds) {
      await (await w.pi()).prompt("hello");
      sizes.push(Buffer.byteLength((await w.request("hello")).raw));
    }
    const added = sizes[1] - sizes[0];
    return [row("Bytes added to a request", added, "2,000 or fewer", added <= 2000, `to ${sizes[0]}`)];
  });

export const envelope = () =>
  inWorld({}, async (w) => {
    await w.pi({ args: ["--name", "receiver"] });
    const sender = await w.pi({ project: w.newProject("web"), args: ["--name", "sender"] });
    const message = "The build is green.";
    await sender.prompt(callPrompt(["inbox", { action: "send", to: "receiver", message }]));
    const { last } = await w.request(`\n${message}`);
    const around = Buffer.byteLength(last) - message.length;
    return [row("Bytes around one agent's message to another", around, "90 or fewer", around <= 90, "")];
  });

export const startUp = () =>
  withAndWithout((pair) =>
    // The one-line extension that every world has shows what any extension costs.
    inWorld({ install: false }, async (oneLiner) => {
      const worlds = [...pair, oneLiner];
      const runs = worlds.map(() => ({ ms: [], cpuMs: [], mib: [], helpers: 0 }));
      for (let round = 0; round <= STARTS; round++) {
        for (const [index, w] of worlds.entries()) {
          const startedAt = now();
          const pi = await w.pi();
          runs[index].ms.push(now() - startedAt);
          await sleep(500);
          runs[index].cpuMs.push(cpuMsOf(pi.process.pid));
          runs[index].mib.push(residentMib(pi.process.pid));
          runs[index].helpers += childrenOf(pi.process.pid).length;
          await pi.quit();
        }
      }
      // Each start is compared with the plain one of its own round. The first round only fills caches.
      const [plain, ours, any] = runs;
      const added = (run, what) => median(run[what].map((value, round) => value - plain[what][round]).slice(1));
      const [plainMs, ms, mib] = [median(plain.ms), added(ours, "ms"), added(ours, "mib")];
      const detail = `${ms.toFixed(0)} ms to ${plainMs.toFixed(0)} ms; a one-line extension adds ${added(any, "ms").toFixed(0)} ms`;
      return [
        figure("Added warm start-up", `${((ms / plainMs) * 100).toFixed(1)}%`, detail),
        row(
          "Added memory",
          `${mib.toFixed(1)} MiB`,
          "8 MiB or less",
          mib <= 8,
          `to ${median(plain.mib).toFixed(0)} MiB resident`,
        ),
        figure(
          "Added CPU until half a second after start-up",
          `${added(ours, "cpuMs")} ms`,
          `to ${median(plain.cpuMs)} ms; a one-line extension adds ${added(any, "cpuMs")} ms`,
        ),
        row("Helper processes", ours.helpers, "0", ours.helpers === 0, ""),
      ];
    }),
  );

function usage(pid) {
  const stat = readFileSync(`/proc/${pid}/stat`, "utf8");
  const fields = stat
    .slice(stat.lastIndexOf(")") + 2)
    .split(" ")
    .map(Number);
  // The page faults of children that have ended: any process that was spawned adds to them.
  return { childFaults: fields[8], cpuMs: (fields[11] + fields[12]) * 10 };
}

export const cpuMsOf = (pid) => usage(pid).cpuMs;

export const idle = () =>
  withAndWithout(async (worlds) => {
    const groups = [];
    for (const w of worlds) groups.push(await Promise.all(Array.from({ length: IDLE_PAIRS }, () => w.pi())));
    await settled();
    const before = groups.map((pis) => pis.map((pi) => usage(pi.process.pid)));
    await sleep(60_000);
    const [plain, ours] = groups.map((pis, group) =>
      pis.map((pi, index) => ({
        cpuMs: cpuMsOf(pi.process.pid) - before[group][index].cpuMs,
        spawned:
          usage(pi.process.pid).childFaults > before[group][index].childFaults || childrenOf(pi.process.pid).length > 0,
      })),
    );
    const cpu = (runs) => runs.map((run) => run.cpuMs);
    const added = median(cpu(ours)) - median(cpu(plain));
    const spawned = ours.filter((run) => run.spawned).length;
    return [
      row("Idle for a minute: sessions that spawned a process", spawned, "0", spawned === 0, `of ${IDLE_PAIRS}`),
      figure("Idle for a minute: added CPU", `${added} ms`, `${cpu(ours)} ms against ${cpu(plain)} ms`),
    ];
  });
