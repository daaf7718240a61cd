// Mail from every sender into four pi processes and the hook, while the processes are disrupted at random.
// The seed fixes the mail and the disruptions; how they interleave is up to the machine.
import { mkdirSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { PANE, startOrca } from "../support/orca.ts";
import { copySource } from "../support/package.ts";
import { seeded } from "../support/random.ts";
import { commitAll, write } from "../support/scratch.ts";
import { sleep, until } from "../support/wait.ts";
import { newWorld, ROOT } from "../support/world.ts";
import { audit, processesWithHome } from "./auditor.ts";
import { Senders } from "./senders.ts";

/** Widens the moment in which a batch has been sent and is not yet stored. */
const SLOW_INPUT = `export default (pi) => {
  let count = 0;
  pi.on("input", () => new Promise((resolve) => setTimeout(resolve, [0, 20, 400][count++ % 3])));
};`;

/** Builds whose receipt is turned off, for the auditor to catch. */
export const SABOTAGE = { "commits with no receipt": '() => "found"', "never sees a receipt": '() => "absent"' };

function installSabotaged(w, receipt) {
  const dir = copySource(join(w.agentDir, "extensions", "pi-inbox-monitor"));
  symlinkSync(join(ROOT, "node_modules"), join(dir, "node_modules"));
  const path = join(dir, "lib", "delivery", "open-claims.ts");
  const [before, after] = readFileSync(path, "utf8").split("this.#witness.receiptCheck(record)");
  if (after === undefined) throw new Error(`${path} has changed, and the sabotage no longer applies.`);
  write(path, before + receipt + after);
}

function disruptionsOf(w, seats, random) {
  const restart = (signal) => async (seat) => {
    const { sessionFile } = await seat.pi.state();
    await seat.pi.kill(signal);
    await seat.start(seat.resumes++ % 2 ? ["--session", sessionFile] : []);
  };
  const gentle = {
    abort: async ({ pi }) => {
      await pi.send("abort");
      await sleep(100);
      await pi.send("prompt", { message: "go on", streamingBehavior: "followUp" });
    },
    "/new": ({ pi }) => pi.send("new_session"),
    // pi refuses while it is busy, so this tries until it has taken one.
    "/reload": ({ pi }) =>
      until(async () => {
        const refusals = pi.errors.length;
        await pi.reload();
        return pi.errors.length === refusals;
      }),
    "/compact": ({ pi }) => pi.send("compact"),
    "provider error": () => w.failures++,
  };
  const all = { "kill -9": restart("SIGKILL"), SIGTERM: restart("SIGTERM"), ...gentle };
  // Every kind has its turn. The last session is never killed, so that its memory can be watched.
  return (index) => {
    const name = Object.keys(all)[index % Object.keys(all).length];
    const seat = random.pick(name in gentle ? seats : seats.slice(0, -1));
    return { name, seat, apply: () => all[name](seat) };
  };
}

function scriptModel(w, random) {
  w.failures = 0;
  w.model.keepRequests = false;
  w.model.script = async ({ tools }) => {
    await sleep(random.below(150));
    if (w.failures > 0 && w.failures--) return { status: random.pick([400, 503]) };
    return tools.length > 0 && random.chance(0.3) ? { calls: [["inbox", { action: "list" }]] } : { text: "ok" };
  };
}

/** A session's heap holds its conversation, so it is measured just after /new, with delivery paused. */
async function heapOf(pi) {
  await pi.command("/inbox pause");
  await pi.send("new_session");
  const { heapUsed } = await pi.probe("memory");
  await pi.command("/inbox resume");
  return heapUsed / 1024 ** 2;
}

export async function soak({ seed, messages, disruptions, sabotage }) {
  const w = await newWorld({ settings: { sweepSeconds: 1 }, install: sabotage ? false : ROOT });
  const orca = await startOrca(w.home);
  let hooking = true;
  try {
    if (sabotage) installSabotaged(w, SABOTAGE[sabotage]);
    w.extension("slow-input", SLOW_INPUT);
    w.addProbe();
    commitAll(w.project.dir);
    mkdirSync(w.project.inbox);
    scriptModel(w, seeded(seed + 1));
    const run = orca.createRun(PANE);
    const senders = new Senders(w, orca, run, seeded(seed + 2));
    const notices = new Set();
    const seats = [orca.env, {}, {}, {}].map((env) => ({
      resumes: 0,
      async start(args) {
        for (const notice of this.pi?.notices ?? []) notices.add(notice);
        this.pi = await w.pi({ env, args });
        this.pi.keepEvents = false;
      },
    }));
    await Promise.all(seats.map((seat) => seat.start()));

    const hookOutputs = [];
    const hook = (async () => {
      while (hooking) {
        const { stdout, stderr } = await w.hook("Stop");
        if (stdout) hookOutputs.push(stdout);
        if (stderr) notices.add(stderr);
        await sleep(1000);
      }
    })();

    const nextDisruption = disruptionsOf(w, seats, seeded(seed));
    const disrupted = {};
    const heaps = [];
    for (let index = 0; index < disruptions; index++) {
      const { name, apply } = nextDisruption(index);
      while (senders.sent.size < (messages * (index + 1)) / disruptions) {
        senders.sendOne();
        await sleep(10);
      }
      await apply();
      disrupted[name] = (disrupted[name] ?? 0) + 1;
      if (index + 1 >= (disruptions * (heaps.length + 1)) / 4) heaps.push(await heapOf(seats.at(-1).pi));
    }

    await senders.finish();
    hooking = false;
    await hook;
    await w.hook("Stop", { input: { stop_hook_active: true } });
    w.failures = 0;
    const claimDirs = [join(w.project.archive, ".claims"), join(w.stateDir, "orca", "claims")];
    for (const { pi } of seats) await pi.send("new_session").then(() => pi.command("/inbox resume"));
    const drained = () => w.project.waiting().length + w.project.claims().length + run.unread.length === 0;
    // If it never drains, the auditor says what is left.
    await until(drained, sabotage ? 5000 : 90_000).catch(() => {});
    for (const { pi } of seats) {
      await pi.idle().then(() => pi.quit());
      for (const notice of pi.notices) notices.add(notice);
    }
    await until(() => processesWithHome(w.home).length === 0, 5000).catch(() => {});

    const findings = audit({ sent: senders.sent, sessionsDir: join(w.agentDir, "sessions"), hookOutputs, claimDirs });
    return {
      findings: { ...findings, processes: processesWithHome(w.home) },
      sent: senders.counts,
      hookBatches: hookOutputs.length,
      disrupted,
      heaps,
      warnings: [...notices].filter((notice) => /^(pi-)?inbox/.test(notice)),
    };
  } finally {
    hooking = false;
    orca.close();
    await w.close();
  }
}
