// pi's handling of injected messages, with no pi, disk or real time: the host, clock and source that the queue is given.
import { subscribe } from "node:diagnostics_channel";
import { setImmediate } from "node:timers/promises";
import { budgetOf, bytesInContext, pack } from "../../lib/delivery/budget.ts";
import { Pause } from "../../lib/delivery/pause.ts";
import { DeliveryQueue } from "../../lib/delivery/queue.ts";
import { carries } from "../../lib/message/envelope.ts";
import { DEFAULTS } from "../../lib/store/settings.ts";

/** The runs of git and lsof that the code under test has started. No simulated time passes until they have ended. */
const runningPrograms = new Set();
subscribe("child_process", ({ process: child }) =>
  process.nextTick(() => {
    if (!/(^|[\\/])(git(\.exe)?|lsof)$/.test(child.spawnfile ?? "")) return;
    const closed = new Promise((resolve) => child.once("close", resolve)).then(() => runningPrograms.delete(closed));
    runningPrograms.add(closed);
  }),
);

export class FakeClock {
  #timers = new Set();

  constructor(time = 1_000_000) {
    this.time = time;
  }

  now = () => this.time;
  /** A machine that sleeps moves its date on, and not its timers. */
  dateAheadMs = 0;
  date = () => this.time + this.dateAheadMs;

  after(ms, task) {
    const timer = { at: this.time + ms, task };
    this.#timers.add(timer);
    return () => this.#timers.delete(timer);
  }

  sleep = (ms) => new Promise((resolve) => this.after(ms, resolve));

  async advance(ms) {
    const end = this.time + ms;
    for (;;) {
      // On a busy machine, a listing takes several turns. No time passes meanwhile.
      await setImmediate();
      for (let turns = 0; turns < 200 && process.getActiveResourcesInfo().includes("Immediate"); turns++)
        await setImmediate();
      // Nor does any pass while a file is being flushed.
      if (process.getActiveResourcesInfo().includes("FSReqCallback")) continue;
      if (runningPrograms.size > 0) {
        await Promise.all(runningPrograms);
        continue;
      }
      const [next] = [...this.#timers].filter((timer) => timer.at <= end).sort((a, b) => a.at - b.at);
      if (!next) break;
      this.#timers.delete(next);
      this.time = Math.max(this.time, next.at);
      next.task();
    }
    this.time = end;
  }
}

export class MemorySource {
  waiting = [];
  committed = [];
  open = new Set();
  /** Whether the next commit or release throws. */
  fails = () => false;

  async check(want) {
    const wanted = this.waiting.filter((name) => want === "all" || (want === "urgent" && name.endsWith("!")));
    if (wanted.length === 0) return undefined;
    const claim = (record, room) => {
      const present = wanted.filter((name) => this.waiting.includes(name));
      const packed = pack(present, room, (name) => ({ name, text: `[inbox] <${name}>` }));
      if (packed.length === 0) return undefined;
      const names = packed.map(({ name }) => name);
      this.waiting = this.waiting.filter((name) => !names.includes(name));
      const end = (store) => () => {
        if (this.fails()) throw new Error("EIO: i/o error, rename");
        if (this.open.delete(made)) this[store].push(...names);
      };
      const made = { record, names, commit: end("committed"), release: end("waiting") };
      this.open.add(made);
      return { claim: made, text: packed.map(({ text }) => text).join("\n\n") };
    };
    return { claim };
  }

  async claims() {
    return [...this.open];
  }

  tally() {
    return { waiting: this.waiting.length };
  }
}

let lastId = 0;

export class FakePi {
  /** Each session's stored prompts and entries, by session id. */
  sessions = new Map();
  followUps = [];
  editor = [];
  reports = [];
  running = false;
  compacting = false;
  hasModel = true;
  diskFull = false;
  tokens = 1_000_000;
  /** Another extension's `input` handler. It returns `{ delay, text }`, with no text to swallow the prompt. */
  inputHandler = (text) => ({ delay: 0, text });
  #pause = {};
  #process = { alive: true };

  constructor(clock, sources, settings = {}) {
    this.clock = clock;
    this.sources = sources;
    this.settings = { ...DEFAULTS, ...settings };
    this.#startSession();
  }

  get stored() {
    return [...this.sessions.values()].flat();
  }

  #startSession() {
    Object.assign(this, { sessionId: String(++lastId), running: false, compacting: false, followUps: [] });
    this.sessions.set(this.sessionId, []);
    this.#load();
  }

  #load() {
    const process = this.#process;
    const clock = {
      now: this.clock.now,
      date: this.clock.now,
      after: (ms, task) => this.clock.after(ms, () => process.alive && task()),
    };
    this.queue = new DeliveryQueue(this, clock, new Pause(this.#pause, clock.now), this.settings);
    for (const source of this.sources) this.queue.add(source, "last");
    this.queue.start();
  }

  obstacle = () => (this.running || this.compacting || this.hasQueuedInput() || !this.hasModel ? "busy" : undefined);
  hasQueuedInput = () => this.followUps.length > 0;
  budget = () => budgetOf(bytesInContext(this.tokens), this.settings.maxInlineBytes);
  newRecord = () => ({ id: String(++lastId), at: this.clock.now(), owner: this.#process, sessionId: this.sessionId });
  receiptCheck =
    ({ id, sessionId }) =>
    () =>
      this.sessions.get(sessionId).some((text) => carries(text, id)) ? "found" : "passed";
  report = (problem) => this.reports.push(problem);
  attempts = { before: () => 0, add: () => {}, clear: () => {} };
  isApproved = () => false;
  held = () => this.queue.judged().filter(({ decision }) => decision.action === "hold");
  claimed() {}
  receiptFound() {}
  changed() {}

  ownerOf({ owner, sessionId }) {
    if (owner.foreign) return "unknown";
    if (sessionId === this.sessionId) return "self";
    return owner.alive && owner !== this.#process ? "alive" : "dead";
  }

  wake(claim) {
    const sent = claim()?.text;
    if (!sent || this.compacting) return;
    const { sessionId } = this;
    const { delay, text } = this.inputHandler(sent);
    const arrive = () => text && sessionId === this.sessionId && this.#arrive(text);
    if (delay) this.clock.after(delay, arrive);
    else arrive();
  }

  #arrive(text) {
    if (this.running) this.followUps.push(text);
    else if (this.hasModel) this.#take(text);
  }

  #take(text) {
    this.running = true;
    this.queue.sawPrompt(text);
    if (this.diskFull) this.#settle("error");
    else this.sessions.get(this.sessionId).push(this.queue.restamp(text) ?? text);
  }

  #settle(outcome) {
    if (!this.running) return;
    this.running = false;
    this.queue.runEnded(outcome, this.hasQueuedInput());
  }

  /** Sends what is typed, along with whatever Esc put in the editor. */
  userPrompt(text = "typed") {
    this.queue.pause.userPrompted();
    this.#arrive([...this.editor.splice(0), text].join("\n"));
  }

  async turnBoundary({ erased = false } = {}) {
    const text = this.running && (await this.queue.take("urgent"))?.text;
    if (text && !erased && !this.diskFull) this.sessions.get(this.sessionId).push(text);
  }

  finishRun(outcome = "completed") {
    while (this.running && this.hasQueuedInput()) this.#take(this.followUps.shift());
    this.#settle(outcome);
  }

  escape() {
    this.editor.push(...this.followUps.splice(0));
    this.#settle("aborted");
  }

  /** What is queued stays queued. */
  compact() {
    this.#settle("aborted");
    this.queue.pause.abortWasNotEsc();
    this.compacting = true;
    this.clock.after(500, () => {
      this.compacting = false;
    });
  }

  reload() {
    if (this.running || this.compacting) return;
    this.queue.stop();
    this.#load();
  }

  newSession() {
    this.#settle("aborted");
    this.queue.pause.abortWasNotEsc();
    this.queue.stop();
    this.queue.dropped();
    this.editor = [];
    this.#startSession();
  }

  crash() {
    this.#process.alive = false;
    this.#process = { alive: true };
    this.#pause = {};
    this.editor = [];
    this.#startSession();
  }
}
