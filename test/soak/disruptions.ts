// What people and machines do to sessions while mail is on its way.
import { ourProcessesIn, signal } from "../support/processes.ts";
import { git } from "../support/scratch.ts";
import { sleep, until } from "../support/wait.ts";

/** Slows prompts, to widen the moment in which a batch is sent and not yet stored. `/die-at` kills pi at an event. */
export const MEDDLER = `export default (pi) => {
  let [count, fatal] = [0, ""];
  pi.on("input", () => new Promise((resolve) => setTimeout(resolve, [0, 20, 400][count++ % 3])));
  pi.registerCommand("die-at", { handler: async (event) => void (fatal = event) });
  for (const event of ["message_end", "context"]) {
    pi.on(event, ({ message, messages }) => {
      if (fatal === event && (message ?? messages.at(-1)).role === "user") process.kill(process.pid, "SIGKILL");
    });
  }
};`;

/** Longer than a delivered file goes unchecked after the soak's last append. */
const LATE_BYTES_MS = 3000;

/** pi refuses while it is busy, so this tries until it has taken one. */
export const reload = (pi) =>
  until(async () => {
    const refusals = pi.errors.length;
    await pi.reload();
    return pi.errors.length === refusals;
  });

/** Git deletes what is written while it stashes, and stops at a file that moves. So nothing else runs meanwhile. */
function gitAlone({ w, seats }, ...args) {
  const pids = [...seats.map(({ pi }) => pi.process.pid), ...ourProcessesIn(w.home)];
  for (const pid of pids) signal(pid, "SIGSTOP");
  try {
    git(w.project.dir, ...args);
  } finally {
    for (const pid of pids) signal(pid, "SIGCONT");
  }
}

const restart = (end) => async (stage) => {
  // The last session is never killed, so that its memory can be watched.
  const seat = stage.random.pick(stage.seats.slice(0, -1));
  const { sessionFile } = await seat.pi.state();
  await end(seat, stage);
  await seat.start(stage.random.chance(0.5) ? ["--session", sessionFile] : []);
};

const dieAt = (event) =>
  restart(async ({ pi, name }, { senders }) => {
    await pi.prompt(`/die-at ${event}`);
    senders.sendTo(name);
    await until(() => !pi.alive, 120_000);
  });

const inAnyPi =
  (disrupt) =>
  ({ seats, random }) =>
    disrupt(random.pick(seats).pi);

const COMMON = {
  "kill -9": restart(({ pi }) => pi.kill()),
  "kill -9 just after storing": dieAt("context"),
  "kill -9 just before storing": dieAt("message_end"),
  SIGTERM: restart(({ pi }) => pi.kill("SIGTERM")),
  abort: inAnyPi(async (pi) => {
    await pi.send("abort");
    await sleep(100);
    await pi.prompt("go on", "followUp");
  }),
  "/new": inAnyPi((pi) => pi.send("new_session")),
  "/reload": inAnyPi(reload),
  "/compact": inAnyPi((pi) => pi.send("compact")),
  "provider error": (stage) => stage.failures++,
};

const RARE = {
  "kill -9 of a paused coordinator": async ({ seats: [seat], senders, run }) => {
    await seat.pi.prompt("/inbox pause");
    senders.send("Orca coordinator");
    await until(() => run.open || run.unread.length === 0);
    await sleep(500);
    await seat.pi.kill();
    await seat.start();
  },
  "git clean -fd": ({ w }) => git(w.project.dir, "clean", "-fd"),
  "git stash -a": async (stage) => {
    await stage.senders.finish();
    await sleep(LATE_BYTES_MS);
    for (const { name } of stage.seats) stage.senders.sendTo(name);
    await sleep(stage.random.below(100));
    gitAlone(stage, "stash", "-a");
    await sleep(1200);
    gitAlone(stage, "stash", "pop");
  },
  "/reload of the asker": ({ senders }) => senders.asAsker(() => reload(senders.asker.pi)),
};

/** Each kind has its turn. Until the upgrade, there are only those that the first release came through. */
export function disruptionAt(index, { isUpgraded, others }, only) {
  if (only) return [only, COMMON[only] ?? RARE[only]];
  const kills = Object.entries(others).map(([name, other]) => [`kill -9 of ${name}`, () => other.restart()]);
  const common = Object.entries(COMMON);
  const cycle = isUpgraded ? [...common, ...Object.entries(RARE), ...kills, ...common] : common;
  return cycle[index % cycle.length];
}
