// What the extension costs when there is no mail, against a pi without it.
import { readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { callPrompt } from "../support/model.ts";
import { childrenOf } from "../support/processes.ts";
import { LAST_RELEASE, unpackRelease } from "../support/released.ts";
import { sleep } from "../support/wait.ts";
import { ROOT } from "../support/world.ts";
import { figure, inWorld, median, ms, now, residentMib, row, settled } from "./measure.ts";

const STARTS = 11;
const IDLE_PAIRS = 2;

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

/** Starts a pi, and returns what it has cost once it has loaded all that a session loads, and has taken one message. */
async function costOfStart(w, args) {
  const startedAt = now();
  const pi = await w.pi({ args });
  const firstAnswerMs = now() - startedAt;
  const text = `started at ${startedAt}`;
  await (args.length > 0 ? w.project.drop(`${startedAt}.md`, text) : pi.prompt(text));
  const { at } = await w.request(text);
  await sleep(300);
  const { pid } = pi.process;
  const cost = { firstAnswerMs, readyMs: at - startedAt, cpuMs: cpuMsOf(pid), mib: residentMib(pid) };
  await pi.quit();
  return cost;
}

export const startUp = () =>
  inWorld({ install: false }, async (w) => {
    rmSync(join(w.agentDir, "extensions", "test-reload.ts"));
    const roots = [unpackRelease(join(w.home, "released"), LAST_RELEASE), ROOT];
    const builds = [[], ...roots.map((root) => ["-e", join(root, "extensions", "inbox-monitor.ts")])];
    const runs = builds.map(() => []);
    for (let round = 0; round <= STARTS; round++)
      for (const [index, args] of builds.entries()) runs[index].push(await costOfStart(w, args));
    // The first round only fills caches.
    const mediansOf = (what) => runs.map((costs) => median(costs.slice(1).map((cost) => cost[what])));
    const compared = (measure, what, unit) => {
      const [plain, before, ours] = mediansOf(what);
      const detail = `we add ${(ours - plain).toFixed(1)} and it added ${(before - plain).toFixed(1)}, to ${plain.toFixed(0)} ${unit}`;
      return row(`${measure}, over ${LAST_RELEASE}`, (ours / before).toFixed(2), "1 or less", ours <= before, detail);
    };
    const [plainMs, , oursMs] = mediansOf("firstAnswerMs");
    return [
      compared("pi's start-up until its first mail reaches the model", "readyMs", "ms"),
      compared("pi's CPU until then", "cpuMs", "ms"),
      compared("pi's memory by then", "mib", "MiB"),
      figure("Added to pi's first answer", `${((oursMs / plainMs - 1) * 100).toFixed(1)}%`, `to ${ms(plainMs)}`),
    ];
  });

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
