// Time to the model's request, over that of a plain RPC prompt to the same pi in the same round.
import { closeSync, openSync, writeFileSync, writeSync } from "node:fs";
import { join } from "node:path";
import { PANE, startOrca } from "../support/orca.ts";
import { write } from "../support/scratch.ts";
import { sleep, until } from "../support/wait.ts";
import { atMost, inWorld, makeRepository, median, ms, now, percentile, row } from "./measure.ts";

const WARM_UP = 5;
const ROUNDS = 40;
/** Lets the last round's commit, presence write and Orca waiter finish before the next is timed. */
const REST_MS = 120;

let tokens = 0;

/** Each case sends a token, and returns a function that later says when it was sent. Returns times in ms by case. */
export async function interleave(w, cases, rounds = ROUNDS, restMs = REST_MS) {
  const times = Object.fromEntries(Object.keys(cases).map((name) => [name, []]));
  w.model.keepRequests = false;
  for (let round = 0; round < WARM_UP + rounds; round++) {
    for (const [name, send] of Object.entries(cases)) {
      const token = `token-${name}-${++tokens}x`;
      const arrived = Promise.withResolvers();
      w.model.script = ({ last, role, at }) => {
        if (last.startsWith("CALL")) w.calledAt = now();
        else if (role === "user" && last.includes(token)) arrived.resolve(at);
      };
      const startedAt = now();
      const sentAt = send(token);
      const at = await arrived.promise;
      await sleep(restMs);
      if (round >= WARM_UP) times[name].push(at - (sentAt?.() ?? startedAt));
    }
  }
  return times;
}

export const prompting = (pi) => (token) => void pi.prompt(token);
export const echoing = (sh, project) => (token) => void sh(`echo ${token} > ${project.inbox}/${token}.md`);

export const latency = () =>
  inWorld({}, async (w, sh) => {
    const orca = await startOrca(w.home);
    const run = orca.createRun(PANE);
    const receiver = await w.pi({ args: ["--name", "receiver"], env: orca.env });
    await until(() => run.waiter);
    const times = await interleave(w, {
      floor: prompting(receiver),
      echo: echoing(sh, w.project),
      orca: (subject) => {
        const waiter = orca.calls.at(-1);
        orca.send(run, { subject });
        return () => waiter.printedAt;
      },
    });
    orca.close();
    const floor = median(times.floor);
    const over = (measure, value, target) => atMost(measure, value, floor, target);
    return [
      over("echo > file to the model, median", median(times.echo), 4),
      over("echo > file to the model, p95", percentile(times.echo, 0.95), 6),
      over("Orca batch printed to the model, median", median(times.orca), 2),
    ];
  });

/** A long session as pi leaves one: mostly compacted away. */
function writeLongSession(path, cwd) {
  const fd = openSync(path, "w");
  const timestamp = new Date().toISOString();
  const add = (entry) => writeSync(fd, `${JSON.stringify({ timestamp, ...entry })}\n`);
  add({ type: "session", version: 3, id: "long", cwd });
  const message = { role: "user", content: "old words ".repeat(1000), timestamp: 0 };
  for (let index = 0; index < 5000; index++)
    add({ type: "message", id: `e${index}`, parentId: index ? `e${index - 1}` : null, message });
  add({ type: "compaction", id: "c", parentId: "e4999", summary: "old", firstKeptEntryId: "e4999", tokensBefore: 1 });
  closeSync(fd);
  return path;
}

export const ageing = () =>
  inWorld({}, async (w, sh) => {
    const [empty, archive, session] = ["empty", "archive", "session"].map((name) => makeRepository(w.newProject(name)));
    write(join(archive.archive, ".gitignore"), "*\n");
    for (let index = 0; index < 100_000; index++) writeFileSync(join(archive.archive, `old-${index}.md`), "");
    await w.run(["sync"]);
    const long = ["--session", writeLongSession(join(w.home, "long.jsonl"), session.dir)];
    const cases = {};
    for (const [name, project] of Object.entries({ empty, archive, session })) {
      cases[`${name}Floor`] = prompting(await w.pi({ project, args: project === session ? long : [] }));
      cases[name] = echoing(sh, project);
    }
    const times = await interleave(w, cases, 20);
    const ratio = (name) => median(times[name]) / median(times[`${name}Floor`]);
    const detail = (name) => `${ms(median(times[name]))} over ${ms(median(times[`${name}Floor`]))}`;
    return Object.entries({ archive: "100,000 files in .read/", session: "a 50 MB session file" }).map(
      ([name, what]) => {
        const change = ratio(name) / ratio("empty") - 1;
        const result = `${change > 0 ? "+" : ""}${(change * 100).toFixed(0)}%`;
        return row(
          `Latency with ${what}`,
          result,
          "+20% or less",
          change <= 0.2,
          `${detail(name)}; empty ${detail("empty")}`,
        );
      },
    );
  });
