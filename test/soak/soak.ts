// Mail from every sender into one inbox, while its receivers are disrupted at random and upgraded from the last release.
// The seed fixes the mail and the disruptions; how they interleave is up to the machine.
import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { PANE, startOrca } from "../support/orca.ts";
import { leftoversIn } from "../support/processes.ts";
import { seeded } from "../support/random.ts";
import { LAST_RELEASE } from "../support/released.ts";
import { commitAll, Project, visibleIn } from "../support/scratch.ts";
import { readByClaude, readByCodex, readByCopilot, readByOpencode, readByPi } from "../support/transcripts.ts";
import { sleep, until } from "../support/wait.ts";
import { newWorld } from "../support/world.ts";
import { auditOutside, surveyOf } from "./audit-outside.ts";
import { auditReports } from "./audit-reports.ts";
import { audit, linesIn, numbersIn, readByFetcher, readByProgram, storedIn } from "./auditor.ts";
import { build, install } from "./builds.ts";
import { MEDDLER, planOf, reload } from "./disruptions.ts";
import { makeLinkTargets } from "./links.ts";
import { tidyUp } from "./person.ts";
import { Program, repeat, runFetcher, runHook, Seat, startAgents, startAsker, startElsewhere } from "./receivers.ts";
import { Reports } from "./reports.ts";
import { Senders } from "./senders.ts";

const WORKER_PANE = "tab_worker:1";
const SETTINGS = { sweepSeconds: 1 };
const REPORT_EVERY_MS = 4000;

/** What may change in the soak's home. A worktree that has been removed must not come back, so it is not among these. */
const MAY_CHANGE = [
  // These are the two projects, and our own records.
  "project|asker|\\.pi/agent/inbox-monitor",
  // The soak writes these itself.
  "logs|fetched|received|ssh|tmux-\\d+|\\.pi/agent/extensions/pi-inbox-monitor",
  // The agents keep their conversations and caches here.
  "\\.pi/agent/sessions|\\.claude[^/]*|\\.codex|\\.copilot|\\.(local|cache|config|bun)|tmp",
];
const SURVEY = { own: new RegExp(`^(${MAY_CHANGE.join("|")})$`), shared: [".pi/agent", ".pi/agent/extensions"] };

function scriptModel(stage, results, random) {
  stage.w.model.keepRequests = false;
  stage.w.model.script = async ({ tools, cwd, last, role, agent }) => {
    if (cwd?.endsWith("asker")) {
      const text = results.get(last);
      return results.delete(last) && { text };
    }
    // A prompt that is typed during a run comes with a tool's result.
    const [, name] = /Enter the worktree (\w+)/.exec(last) ?? [];
    if (name) return { calls: [["EnterWorktree", { name }]] };
    await sleep(random.below(150));
    if (agent === "pi" && stage.failures > 0 && stage.failures--) return { status: random.pick([400, 503]) };
    const [, id] = /\(To answer, call the inbox tool with action "reply" and id "(.*?)"/.exec(last) ?? [];
    const input = id && role === "user" ? { action: "reply", id, message: "yes" } : { action: "list" };
    return tools.length > 0 && random.chance(id ? 0.6 : 0.3) ? { calls: [["inbox", input]] } : { text: "ok" };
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

/** One session at a time, with mail flowing, so that both releases share the inbox for a while. */
async function upgrade({ w, seats }, sendSome) {
  install(w);
  for (const [index, seat] of seats.entries()) {
    await sendSome();
    await (index % 2 ? reload(seat.pi) : seat.pi.kill().then(() => seat.start()));
    // The first release lets /new take a session's name.
    await seat.pi.send("set_session_name", { name: seat.name });
  }
}

/** Lets the mail run out, and ends every session. */
async function drain(stage, patienceMs) {
  const { w, seats, others, box, far, program, senders, orca, run, stops } = stage;
  for (const { pi } of seats) await pi.prompt("/inbox resume").then(() => pi.prompt("go on", "followUp"));
  await senders.finish();
  for (const other of Object.values(others)) await other.kill();
  await Promise.all(stops.map((stop) => stop()));
  // A session looks for the files that others followed when it loads, and from then on only every 15 s.
  await reload(seats[0].pi);
  const { pi: asker } = senders.asker;
  const inboxes = [w.project, w.newProject("asker")];
  const panes = join(w.stateDir, "orca", "panes");
  const poolsDir = join(w.stateDir, "pools");
  const pools = visibleIn(poolsDir).map((name) => new Project(join(poolsDir, name, "any")));
  const trays = [w, far?.w ?? []].flat().map(({ project }) => join(project.archive, ".out"));
  const left = () => [
    ...trays.flatMap((dir) => visibleIn(dir).flatMap((key) => visibleIn(join(dir, key)))),
    ...[...inboxes, ...pools].flatMap((project) => [...project.waiting(), ...project.claims()]),
    ...visibleIn(panes).flatMap((pane) => visibleIn(join(panes, pane, "consumed"))),
    ...run.unread,
  ];
  let quietSince = Date.now();
  await until(async () => {
    if (w.project.waiting().length > 0) await tidyUp(stage);
    if (left().length + orca.terminals.unread().length > 0 || (await asker.state()).isStreaming)
      quietSince = Date.now();
    return Date.now() - quietSince > 4000;
    // If it never drains, the auditor says what is left.
  }, patienceMs).catch(() => {});
  await program.stop();
  for (const seat of [seats, box ?? [], far ?? []].flat()) await seat.pi.idle().then(() => seat.pi.quit());
  await w.flush(inboxes[1]);
  await asker.idle().then(() => asker.quit());
  await until(() => leftoversIn(w.home).length === 0, 5000).catch(() => {});
  return pools;
}

/**
 * `agents` are the other real agents that take part, and `isEverywhere` adds a container and another machine. `only` names
 * the one disruption to use. A sabotaged build is judged alone: with no hook, no fetcher and no upgrade.
 */
export async function soak(options) {
  const { seed, messages, disruptions, only, sabotage, isEverywhere } = options;
  const { agents = [], contract = "August" } = options;
  const w = await newWorld({ settings: SETTINGS, install: false });
  const orca = await startOrca(w.home, contract);
  const run = orca.createRun(PANE);
  const stage = {
    w,
    orca,
    run,
    random: seeded(seed),
    failures: 0,
    isUpgraded: Boolean(sabotage),
    stops: [],
    worktrees: [],
    deletedAnswers: [],
  };
  try {
    w.extension("meddler", MEDDLER);
    w.addProbe();
    commitAll(w.project.dir);
    mkdirSync(w.project.inbox);
    makeLinkTargets(w);
    const results = new Map();
    scriptModel(stage, results, seeded(seed + 1));
    const tested = build(w, sabotage);
    const cli = (args, more) => w.cli(args, { script: join(tested, "lib", "cli", "pi-inbox.mjs"), ...more });
    stage.others = await startAgents(w, agents, tested);
    if (isEverywhere) Object.assign(stage, await startElsewhere(w, SETTINGS));
    install(w, tested);
    const asker = await startAsker(w, results);
    if (!sabotage) install(w, build(w, LAST_RELEASE));
    orca.terminals.dispatch(WORKER_PANE);
    const inOrca = { ...orca.env, PATH: `${join(orca.executable, "..")}:${w.env.PATH}` };
    const envs = [inOrca, { ...inOrca, ORCA_TERMINAL_HANDLE: "term_worker", ORCA_PANE_KEY: WORKER_PANE }, {}, {}];
    const seats = await Promise.all(envs.map((env, index) => new Seat(w, `seat${index}`, env).start()));
    const toOrca = {
      // Earlier releases lose what the released Orca gives them.
      toCoordinator: (body) =>
        stage.isUpgraded || contract === "August"
          ? orca.send(run, { body })
          : w.project.drop(`orca-${senders.total}.md`, body),
      heartbeat: () => orca.send(run, { type: "heartbeat" }),
      toWorker: (body) => orca.sendTo(WORKER_PANE, { body }),
    };
    const senders = new Senders({ w, cli, orca: toOrca, asker, random: seeded(seed + 2) });
    const { lines } = senders;
    const homes = [w, stage.box?.w, stage.far?.w].flatMap((each) => each?.home ?? []);
    const reports = new Reports({ cli, homes, lines });
    senders.reports = reports;
    Object.assign(stage, { cli, homes, seats, senders, reports, program: await new Program(w, tested).start() });
    if (!sabotage) stage.stops = [runHook(w), runFetcher(w)];
    const whichReport = seeded(seed + 3);
    stage.stops.push(repeat(REPORT_EVERY_MS, () => reports.sample(whichReport)));
    const surveyed = surveyOf(w.home, SURVEY);

    const sendUpTo = async (total) => {
      for (; senders.total < total; await sleep(10)) senders.sendOne(stage.isUpgraded);
    };
    const upgradeAll = async () => {
      await upgrade(stage, () => sendUpTo(senders.total + 10));
      stage.isUpgraded = true;
    };
    const plan = planOf(stage, { count: disruptions, only, upgrade: upgradeAll });
    const disrupted = {};
    const heaps = [];
    for (const [index, [name, apply]] of plan.entries()) {
      await sendUpTo((messages * (index + 1)) / plan.length);
      await apply(stage);
      disrupted[name] = (disrupted[name] ?? 0) + 1;
      if (index + 1 >= (plan.length * (heaps.length + 1)) / 4) heaps.push(await heapOf(seats.at(-1).pi));
    }
    stage.failures = 0;
    senders.sendMissingKinds();
    const pools = await drain(stage, sabotage ? 20_000 : 120_000);

    const claimDirs = [w.project, ...stage.worktrees, ...pools].map(({ archive }) => join(archive, ".claims"));
    claimDirs.push(join(w.stateDir, "orca", "claims"));
    for (const number of numbersIn(storedIn(homes.slice(1, 2)))) lines[number].wasReadElsewhere = true;
    const { deletedAnswers } = stage;
    const { collected } = senders;
    const { findings, excused } = audit({ lines, homes, inbox: w.project.inbox, claimDirs, collected, deletedAnswers });
    const waiting = (await reports.list())
      .filter(({ state }) => state !== "stored")
      .map(({ name, reason }) => `${name}: ${reason}`);
    await reports.closingLog();
    const misreported = auditReports(reports.statements, lines);
    const stored = storedIn(homes);
    const outside = auditOutside(surveyed, surveyOf(w.home, SURVEY), stored);
    const readers = {
      pi: readByPi,
      "Claude Code and the hook": readByClaude,
      Codex: readByCodex,
      opencode: readByOpencode,
      Copilot: readByCopilot,
      "the fetcher": readByFetcher,
      "the program": readByProgram,
      "the container": () => homes.slice(1, 2).flatMap(readByPi),
      "the other machine": () => homes.slice(2).flatMap(readByPi),
    };
    for (const seat of seats) seat.keepNotices();
    return {
      findings: { ...findings, misreported, outside, waiting, processes: leftoversIn(w.home) },
      excused,
      // A finding is rare and its run cannot be repeated, so we keep what each conversation had of the line.
      sightings: (number) =>
        stored.flatMap((text) => text.split(/^(?=\[inbox\] )/m)).filter((part) => numbersIn([part]).includes(number)),
      statements: reports.statements.length,
      sent: senders.counts,
      lines,
      stored: Object.fromEntries(Object.entries(readers).map(([name, read]) => [name, linesIn(read(w.home)).length])),
      setAside: visibleIn(join(w.project.archive, ".discarded")).length,
      disrupted,
      heaps,
      warnings: seats.flatMap(({ notices }) => [...notices]).filter((notice) => /^inbox/.test(notice)),
    };
  } finally {
    await Promise.allSettled(stage.stops.map((stop) => stop()));
    orca.close();
    await w.close();
  }
}
