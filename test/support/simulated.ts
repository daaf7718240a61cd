// An agent that is only its spec: it tells a real Session of its events, and writes a transcript, on a clock of our own.

import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { existsSync, readdirSync, readFileSync, utimesSync } from "node:fs";
import { delimiter, dirname, join } from "node:path";
import { Readable } from "node:stream";
import { main } from "../../lib/cli/main.ts";
import { AGENTS } from "../../lib/hosts/agents.ts";
import { openHome, reporterOf } from "../../lib/ledger/home.ts";
import { inspect, recordsOf } from "../../lib/ledger/standing.ts";
import { scriptOutbox } from "../../lib/post/script-sender.ts";
import { withRecent } from "../../lib/reports/overview.ts";
import { freshState } from "../../lib/session/carried.ts";
import { Window } from "../../lib/session/window.ts";
import { statOf } from "../../lib/store/door.ts";
import { processOf, thisProcess } from "../../lib/store/owner.ts";
import { findProgram } from "../../lib/store/platform/programs.ts";
import { FakeClock } from "./fake-pi.ts";
import { homeVariables, IS_WINDOWS, idleProcess } from "./platform.ts";
import { makeScratch, Project, removeScratch, write } from "./scratch.ts";
import { occurrences } from "./wait.ts";

const [PI] = AGENTS;
const SYSTEM_PATH = [
  ...new Set(["git", "lsof"].flatMap((name) => findProgram(name) ?? []).map(dirname)),
  "/usr/bin",
  "/bin",
].join(delimiter);

/**
 * Every row, with the writer in test/hosts/<agent>/transcript.ts. A row that has none is played with pi's format. A row is
 * played once more for each `transcript-<major version>.ts` beside that.
 */
export const SPECS = (await Promise.all(AGENTS.map(specsOf))).flat();

async function specsOf(row) {
  const folder = new URL(`../hosts/${row.agent}/`, import.meta.url);
  const label = row.wakes === "never" ? `${row.agent}, by its hook` : row.agent;
  if (!existsSync(new URL("transcript.ts", folder)))
    return { ...row, label, receipts: PI.receipts, writer: await import("../hosts/pi/transcript.ts") };
  const suffixes = ["", ...readdirSync(folder).flatMap((name) => /^transcript(-\d+)\.ts$/.exec(name)?.[1] ?? [])];
  return Promise.all(
    suffixes.map(async (suffix) => ({
      ...row,
      label: label + suffix.replace("-", " "),
      writer: await import(new URL(`transcript${suffix}.ts`, folder)),
    })),
  );
}

class SimulatedAgent {
  /** What each run was given of ours, in order. */
  runs = [];
  notices = [];
  isRunning = false;
  /** False for an agent that takes a text and does not write it down. */
  stores = true;
  /** Runs once, just before the next mail would be stored. */
  beforeMail;
  takesPrompts = true;
  /** How long after an event the agent writes it to its transcript. */
  lagMs = 0;
  #carried = freshState();
  #isAlive = true;

  constructor(world, spec, { project = world.project, name, id = randomUUID(), helper } = {}) {
    Object.assign(this, { world, spec, project, name, id, helper, writer: spec.writer });
    const path = join(world.dir, "transcripts", "first", `${id}.jsonl`);
    this.transcript = spec.writer.transcriptAt?.(path) ?? path;
    this.process = idleProcess();
    // On Windows, a start time would cost each agent a run of PowerShell.
    this.owner = IS_WINDOWS ? { ...thisProcess(), pid: this.process.pid, started: "" } : processOf(this.process.pid);
  }

  get session() {
    return this.window.session;
  }

  get heard() {
    return this.runs.flat().join("\n");
  }

  async open() {
    const { clock } = this.world;
    const ownClock = { ...clock, after: (ms, task) => clock.after(ms, () => this.#isAlive && task()) };
    const report = reporterOf(this.#carried, (text) => this.notices.push(text));
    this.window = new Window({
      spec: this.spec,
      owner: this.owner,
      helper: this.helper,
      home: this.world.openHome(report, ownClock),
      carried: this.#carried,
      port: {
        submit: ({ text, id }) => this.submitted(text, id),
        ring: async () => this.rung(),
        status: (line) => (this.status = line),
      },
    });
    await this.reopen();
    return this;
  }

  reopen() {
    const { id, name, transcript } = this;
    return this.window.handle({ type: "opened", id, name, project: this.project.dir, transcript, version: "9.9.9" });
  }

  async tell(event) {
    const answer = await this.world.settled(this.window.handle(event));
    if (this.spec.wakes === "never" && event.type !== "closed") this.session.giveNotices();
    return answer;
  }

  submitted(text) {
    this.#startRun();
    void this.window.handle({ type: "entered", text });
    this.#take({ text });
  }

  async rung() {
    this.#startRun();
    const { text } = await this.window.handle({ type: "woken" });
    if (text) this.#take({ text });
    else await this.finish();
  }

  async type(text = "typed") {
    await this.tell({ type: "typed" });
    const mail = this.takesPrompts ? await this.tell({ type: "prompt" }) : {};
    this.#startRun();
    this.#write("given", text);
    this.#take(mail);
  }

  /** A run that mail starts. For an agent that cannot be woken, that is one which goes on after a typed prompt. */
  async woken(arrive = () => {}) {
    const count = this.runs.length;
    if (this.spec.wakes === "never") await this.type();
    await arrive();
    if (this.spec.wakes === "never") await this.finish();
    await this.world.until(() => this.runs.length > count && this.isRunning && this.runs.at(-1).length > 0);
    return this.runs.at(-1).join("\n");
  }

  async useTool(name = "bash") {
    if (this.transcript) this.writer.called?.(this.transcript, name);
    if (this.spec.wakes === "never") return;
    await this.tell({ type: "tool started", name });
    this.#take(await this.tell({ type: "tool ended" }));
  }

  async call(input, more) {
    const answer = await this.tell({ type: "call", input, ...more });
    if (answer.delivery) this.#take(answer);
    return answer.text;
  }

  async finish(lastText = "done", more = {}) {
    if ((more.ending ?? "completed") === "completed") this.#write("said", lastText);
    this.isRunning = false;
    const mail = await this.tell({ type: "run ended", ending: "completed", lastText, canContinue: true, ...more });
    if (!mail.text) return;
    this.#startRun();
    this.#take(mail);
  }

  /** Ends every run that mail starts, for this long. */
  async idle(ms = 3000) {
    if (this.spec.wakes === "never" && !this.isRunning) await this.type();
    for (let left = ms; left > 0; left -= 1000) {
      if (this.isRunning) await this.finish();
      await this.world.clock.advance(1000);
    }
  }

  async quit() {
    await this.tell({ type: "closed" });
    await this.tell({ type: "disposed" });
    await this.kill();
  }

  async kill() {
    if (!this.#isAlive) return;
    this.#isAlive = false;
    this.process.kill("SIGKILL");
    await once(this.process, "exit");
  }

  #startRun() {
    this.isRunning = true;
    this.runs.push([]);
    if (this.spec.wakes !== "never") void this.window.handle({ type: "run started" });
  }

  #take({ text }) {
    if (!text) return;
    this.runs.at(-1).push(text);
    this.beforeMail?.();
    this.beforeMail = undefined;
    this.#write("given", text);
  }

  #write(kind, text) {
    if (!this.stores || !this.transcript) return;
    const writeNow = () => this.#isAlive && this.writer[kind](this.writesTo ?? this.transcript, text);
    if (this.lagMs > 0) this.world.clock.after(this.lagMs, writeNow);
    else writeNow();
  }
}

/** A test makes a project's files all at once, as an archiver does. So its inbox counts as long known. */
export function meetLongAgo(home, project) {
  const identityOf = (path) => `${statOf(path).inode} ${statOf(path).birthtimeMs}`;
  const meeting = {
    at: 0,
    isFolderKnown: true,
    folder: identityOf(project.dir),
    inbox: identityOf(project.withInbox().inbox),
  };
  recordsOf(home, project.dir).meetings.set("met.json", meeting);
}

export function simulate(t, settings = {}, { hasNewInboxes = false } = {}) {
  const dir = makeScratch();
  const clock = new FakeClock(Date.now());
  const agents = [];
  const configure = (given) =>
    write(join(dir, "agent", "inbox-monitor.json"), JSON.stringify({ sweepSeconds: 1, ...given }));
  configure(settings);
  // `doctor` looks for agents in the home folder and on the PATH, and must find none of the user's.
  const { env } = process;
  process.env = { ...homeVariables(dir), PATH: SYSTEM_PATH };
  const world = {
    dir,
    clock,
    configure,
    project: new Project(join(dir, "project")),
    newProject: (name) => new Project(join(dir, name)),
    openHome: (report = t.assert.fail, ownClock = clock) => openHome(SPECS, report, join(dir, "agent"), ownClock),
    /** A sender that is no agent. */
    script: ({ home = world.openHome(), ...options } = {}) => scriptOutbox(home, { cwd: dir, ...options }),
    person: (options) => world.script({ kind: "person", ...options }),
    /** Starts `pi-inbox` in this process. Time passes only while a test waits for something. */
    async startCli(args, { cwd = world.project.dir, env = {}, input = "", isTyped = false } = {}) {
      const result = { stdout: "", stderr: "" };
      result.status = await main(args, {
        cwd,
        env,
        stdin: Readable.from([Buffer.from(input)]),
        print: async (text) => void Object.assign(result, { stdout: `${result.stdout}${text}\n` }),
        warn: (text) => Object.assign(result, { stderr: `${result.stderr}${text}\n` }),
        isTyped: () => isTyped,
        openHome: world.openHome,
      });
      return result;
    },
    cli: (args, options) => world.settled(world.startCli(args, options)),
    json: async (args, options) => JSON.parse((await world.cli([...args, "--json"], options)).stdout),
    start(spec = SPECS[0], options = {}) {
      // The times of files are real, so a session must not start before those that a test has just written.
      clock.time = Math.max(clock.time, Date.now());
      return agents[agents.push(new SimulatedAgent(world, spec, options)) - 1].open();
    },
    /** A file that was finished a few seconds ago, so that nothing waits for its writer. */
    drop(name, text = `text of ${name}`, project = world.project) {
      const at = (Math.floor(Date.now() / 1000) * 1000 - 2000) / 1000;
      if (!hasNewInboxes) meetLongAgo(world.openHome(), project);
      utimesSync(project.drop(name, text), at, at);
    },
    peer: () => world.openHome().presence.list()[0],
    /** The random digits of a delivery id could spell a short number that a test looks for, so they are left out. */
    timesHeard: (text) =>
      occurrences(agents.map(({ heard }) => heard.replace(/\[delivery \d+\]/g, "")).join("\n"), text),
    /** The texts of the files that wait in a project. */
    textsIn: (project) => project.waiting().map((name) => readFileSync(join(project.inbox, name), "utf8")),
    states: async (project = world.project) =>
      withRecent(world.openHome(), project.dir, await world.settled(inspect(world.openHome(), project.dir))).map(
        ({ name, state, reason }) => [name, state, reason?.code],
      ),
    async until(condition, stepMs = 100) {
      for (let steps = 0; !(await condition()); steps++) {
        if (steps > 5000) throw new Error(`Gave up waiting for ${condition}`);
        await clock.advance(stepMs);
      }
    },
    async settled(promise) {
      let isSettled = false;
      const settle = () => (isSettled = true);
      promise.then(settle, settle);
      await clock.advance(0);
      await world.until(() => isSettled, 20);
      return promise;
    },
  };
  t.after(async () => {
    for (const agent of agents) {
      await agent.kill();
      await agent.session.close(true);
    }
    process.env = env;
    await removeScratch(dir);
  });
  return world;
}
