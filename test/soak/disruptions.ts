// What people and machines do to sessions while mail is on its way.
import { jsonOf } from "../support/pair.ts";
import { childrenOf, signal } from "../support/processes.ts";
import { git, Project } from "../support/scratch.ts";
import { sleep, until } from "../support/wait.ts";
import { format, replace } from "./editors.ts";
import { clean, removeWorktree, stash } from "./git.ts";
import { plantLinks } from "./links.ts";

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

const SHARE_BEFORE_UPGRADE = 0.1;

/** pi refuses while it is busy, so this tries until it has taken one. */
export const reload = (pi) =>
  until(async () => {
    const refusals = pi.errors.length;
    await pi.reload();
    return pi.errors.length === refusals;
  });

/** A pi in a container is the child of the program that entered it. */
const pidInside = ({ pi }) => childrenOf(pi.process.pid)[0];

const restart = (end) => async (stage) => {
  // The last session is never killed, so that its memory can be watched.
  const seat = stage.random.pick(stage.seats.slice(0, -1));
  const { sessionFile } = await seat.pi.state();
  await end(seat, stage);
  await seat.start(stage.random.chance(0.5) ? ["--session", sessionFile] : []);
};

const dieAt = (event) =>
  restart(async ({ pi, name, notices }, { w, senders }) => {
    await pi.prompt(`/die-at ${event}`);
    senders.sendTo(name);
    // It may be paused, and a command is no prompt. The report says what it was waiting for.
    await until(() => !pi.alive, 30_000).catch(async () => {
      const peer = (await jsonOf(w.cli(["peers", "--json"]))).find((peer) => peer.name === name);
      notices.add(`inbox: it took no mail for half a minute (${peer?.state}: ${peer?.detail})`);
      await Promise.race([pi.prompt("/inbox resume"), pi.exited]);
      await until(() => !pi.alive, 120_000);
    });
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
  "git clean -xfd": clean,
  "git stash -a": stash,
  "a removed worktree": removeWorktree,
  "a formatter": format,
  "a search-and-replace": replace,
  "a container plants links": plantLinks,
  "kill -9 of the receiving program": ({ program, senders }) => program.crash(() => senders.sendTo("program")),
  "a second window": async ({ w, seats, senders, random }) => {
    const { pi, name } = random.pick(seats.slice(2));
    const window = await w.pi({ args: ["--session", (await pi.state()).sessionFile] });
    for (let count = 0; count < 10; count++, await sleep(100)) senders.sendTo(name);
    await window.kill(random.pick(["SIGTERM", "SIGKILL"]));
  },
  "/reload of the asker": ({ senders }) => senders.asAsker(() => reload(senders.asker.pi)),
};

const WITH_CLAUDE = {
  "Claude Code enters a worktree": async ({ others: { claude }, senders, worktrees }) => {
    const name = `tree${worktrees.length}`;
    await claude.terminal.submit(`Enter the worktree ${name}`);
    const { id, project } = await until(async () => [await claude.peer()].find((peer) => peer?.project.endsWith(name)));
    const moved = new Project(project);
    worktrees.push(moved);
    for (let count = 0; count < 5; count++, await sleep(300)) senders.sendTo(id.slice(-8), moved);
    await until(() => moved.waiting().length + moved.claims().length === 0, 30_000).catch(() => {});
    await claude.restart();
  },
};

const ELSEWHERE = {
  "kill -9 in the container": async ({ box }) => {
    const { sessionFile } = await box.pi.state();
    signal(pidInside(box), "SIGKILL");
    await box.pi.exited;
    await box.start(["--session", sessionFile]);
  },
  "the link to another machine is cut": async ({ far: { w: far }, senders, random }) => {
    const stored = far.project.read().length;
    senders.send("question to another machine");
    await senders.asAsker(() => {});
    await until(() => far.project.waiting().length + far.project.read().length > stored);
    far.setLink({ isDown: true });
    senders.send("to another machine");
    await sleep(1000);
    for (let count = 0; count < 3; count++) {
      far.setLink({ cutAt: 10 + random.below(20), isOnce: true });
      senders.send("to another machine");
      await senders.finish();
    }
    far.setLink({});
  },
};

/**
 * The disruptions of one seed, as pairs of a name and a function. Each kind has its turn, even if that takes more than
 * `count`. Before the upgrade, there are only those that the first release came through.
 */
export function planOf({ others, box }, { count, only, upgrade }) {
  const kills = Object.entries(others).map(([name, other]) => [`kill -9 of ${name}`, () => other.restart()]);
  const common = Object.entries(COMMON);
  const rare = Object.entries({ ...RARE, ...(others.claude && WITH_CLAUDE), ...(box && ELSEWHERE) });
  const kinds = [...common, ...rare, ...kills];
  if (only) return Array(count).fill(kinds.find(([name]) => name === only));
  const cycle = [...kinds, ...common, ...common];
  const plan = Array.from({ length: Math.max(count - 1, kinds.length) }, (_, index) => cycle[index % cycle.length]);
  const upgradeAt = Math.min(common.length, Math.ceil(count * SHARE_BEFORE_UPGRADE));
  return plan.toSpliced(upgradeAt, 0, ["upgrade", upgrade]);
}
