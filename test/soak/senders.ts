// The soak's mail, sent in all the ways that people and agents send it.
import { appendFileSync, closeSync, linkSync, mkdirSync, openSync, writeFileSync, writeSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { callPrompt } from "../support/model.ts";
import { write } from "../support/scratch.ts";
import { sleep, until } from "../support/wait.ts";
import { subjectOf } from "./reports.ts";

/** The writer tries again if git deletes the inbox between its two steps. */
const SLOW_WRITER = `
  for try in 1 2 3; do mkdir -p "$(dirname "$0")" && command exec > "$0" && break; done
  printf %s "$1"; sleep "$3"; printf %s "$2"
`;

/** In a thousand messages. The first release knew only the first four kinds. */
const SHARES = {
  plain: 380,
  urgent: 80,
  slow: 20,
  "Orca coordinator": 100,
  "Orca worker": 60,
  "reused name": 120,
  appended: 80,
  "hard link": 40,
  keyed: 40,
  "for later": 20,
  question: 20,
  broadcast: 5,
  "child's result": 5,
  cli: 5,
  cancelled: 5,
  pool: 5,
  wait: 5,
  "send --wait": 2,
  "for the program": 8,
};
const DECK = Object.entries(SHARES).flatMap(([kind, share]) => Array(share).fill(kind));
const FIRST_RELEASE_DECK = DECK.slice(0, DECK.indexOf("Orca worker"));

/** While a disruption lasts, a message goes at this interval. */
const DURING_MS = 50;

export class Senders {
  lines = [];
  counts = {};
  total = 0;
  /** The short ids of the questions whose ending `pi-inbox wait` has given. */
  collected = [];
  #unfinished = [];
  /** The asker and the child each do one thing at a time. */
  #askerTurn = Promise.resolve();

  /**
   * `asker` is a pi in another project, which has a child. `orca` takes a body for the coordinator or the worker. `cli` runs
   * the command of the build that is tested. `reports` must be set before anybody waits.
   */
  constructor({ w, cli, orca, asker, random }) {
    Object.assign(this, { w, cli, orca, asker, random });
  }

  sendOne(isUpgraded) {
    this.send(this.random.pick(isUpgraded ? DECK : FIRST_RELEASE_DECK));
  }

  /** A short soak could draw none of a rare kind. */
  sendMissingKinds() {
    for (const kind of Object.keys(SHARES)) if (!this.counts[kind]) this.send(kind);
  }

  send(kind) {
    this.counts[kind] = (this.counts[kind] ?? 0) + 1;
    const first = this.lines.length;
    const sending = this.#ways[kind](join(this.w.project.inbox, `${this.total++}.md`));
    const lines = this.lines.slice(first);
    const noteWritten = () => {
      for (const line of lines) line.writtenAt ??= Date.now();
    };
    for (const line of lines) line.kind = kind;
    if (sending) this.#inBackground(sending.then(noteWritten));
    else noteWritten();
  }

  /** Keeps mail coming from just before a task until it has ended, and returns its result. */
  async during(task) {
    for (let count = 0; count < 5; count++, await sleep(10)) this.sendOne(true);
    const timer = setInterval(() => this.sendOne(true), DURING_MS);
    return task().finally(() => clearInterval(timer));
  }

  /** A plain file that only this session takes. */
  sendTo(name, project = this.w.project) {
    const path = join(project.inbox, `${name}-${this.lines.length}.md`);
    this.#drop(path, `---\nto: ${name}\n---\n`, { kind: "for one session", writtenAt: Date.now() });
  }

  /** Runs `ask --no-wait`, and returns the number of its line. */
  async askNoWait(to, more) {
    const number = this.lines.length;
    await this.#post(["ask", to, "--no-wait"], { kind: "wait", isQuestion: true, ...more });
    return number;
  }

  /** Runs `wait` for a question in the background. A question whose addressee is restarting still waits, and so do we. */
  collect(number) {
    const { id, copies } = this.lines[number];
    if (copies === 0) return;
    const hasEnded = ({ state }) => !["waiting", "held", "claimed"].includes(state);
    const waiting = until(() => this.reports.wait(["wait", id, "--timeout", "60s"], number).then(hasEnded), 120_000);
    this.#inBackground(waiting.then(() => this.collected.push(id.slice(-8))));
  }

  async sendAndWait(to, more) {
    const number = this.lines.length;
    const input = this.#line({ kind: "send --wait", isPosted: true, ...more });
    const args = ["send", to, "--subject", subjectOf(number), "--wait", "--timeout", "60s"];
    const { id } = await this.reports.wait(args, number, { input, state: more?.isGone && "gone" });
    Object.assign(this.lines[number], { id, writtenAt: Date.now() });
  }

  async finish() {
    const failure = (await Promise.all(this.#unfinished.splice(0))).find((result) => result instanceof Error);
    if (failure) throw failure;
  }

  asAsker(task) {
    this.#askerTurn = this.#askerTurn.then(task);
    return this.#askerTurn;
  }

  #inBackground(task) {
    this.#unfinished.push(task.catch((error) => error));
  }

  /** The auditor explains the notes on a line. `name` is that of a dropped file which holds no other line. */
  #line(more) {
    const text = `BEGIN ${this.lines.length} ${"wörd 字 ".repeat(1 + this.random.below(40))}END`;
    this.lines.push({ text, ...more });
    return `${text}\n`;
  }

  /** The lines of a writer who adds the second to its file later. */
  #twoLines() {
    return [this.#line({ isRaw: true }), this.#line({ isRaw: true, isLate: true })];
  }

  /** Runs `mkdir -p` and then `writing`, until git has not deleted the inbox in between. */
  #inInbox(path, writing) {
    for (;;) {
      try {
        mkdirSync(dirname(path), { recursive: true });
        return writing();
      } catch (error) {
        if (error.code !== "ENOENT") throw error;
      }
    }
  }

  #drop(path, headers = "", more = {}) {
    const text = headers + this.#line({ isRaw: true, name: basename(path), ...more });
    this.#inInbox(path, () => writeFileSync(path, text));
  }

  /** Sends a line with the command, which it runs again if git has deleted the inbox under it. Returns what that printed. */
  async #post(args, more) {
    const subject = subjectOf(this.lines.length);
    const input = this.#line({ isPosted: true, ...more });
    const line = this.lines.at(-1);
    const running = await until(async () => {
      const result = await this.cli([...args, "--subject", subject, "--json"], { input });
      return !/Nothing was sent.*ENOENT/.test(result.stdout + result.stderr) && result;
    });
    await this.#succeed(running);
    const json = JSON.parse(running.stdout);
    Object.assign(line, { id: json.id, writtenAt: Date.now() });
    return json;
  }

  #ask(to, more) {
    const subject = subjectOf(this.lines.length);
    const message = this.#line({ isQuestion: true, ...more });
    return this.asAsker(() => this.#call("inbox", { action: "ask", to, subject, message, timeoutSeconds: 0 }));
  }

  /** Ends when the asker has taken the prompt up, so that no wait for its effect includes the prompts before it. */
  async #call(tool, input) {
    const { pi } = this.asker;
    await pi.prompt(callPrompt([tool, input]), "followUp");
    await until(() => sleep(100).then(async () => (await pi.state()).pendingMessageCount === 0), 120_000);
  }

  async #succeed(running) {
    const { status, stdout, stderr } = await running;
    if (status !== 0) throw new Error(`A sender failed: ${stdout}${stderr}`);
  }

  #ways = {
    plain: (path) => this.#drop(path),
    urgent: (path) => this.#drop(path, "---\npriority: urgent\n---\n"),
    "for later": (path) => this.#drop(path, `---\nnot-before: ${1 + this.random.below(3)}s\n---\n`),
    "for the program": (path) => this.#drop(path, "---\nto: program\n---\n"),
    "reused name": () => {
      const path = join(this.w.project.inbox, `again-${this.random.below(5)}.md`);
      const text = this.#line({ isRaw: true });
      this.#inInbox(path, () => appendFileSync(path, text));
    },
    slow: (path) => {
      const pause = String(this.random.pick([0.02, 0.2, 1.5]));
      // With other agents, the world's own PATH has only a few programs.
      const env = { PATH: process.env.PATH };
      return this.#succeed(this.w.run(["sh", "-c", SLOW_WRITER, path, ...this.#twoLines(), pause], { env }));
    },
    "Orca coordinator": () => {
      if (this.random.chance(0.2)) this.orca.heartbeat();
      this.orca.toCoordinator(this.#line());
    },
    "Orca worker": () => void this.orca.toWorker(this.#line()),
    appended: async (path) => {
      const [first, second] = this.#twoLines();
      const [opensAfter, writesAfter] = [this.random.below(40), this.random.below(600)];
      this.#inInbox(path, () => writeFileSync(path, first));
      await sleep(opensAfter);
      const fd = this.#inInbox(path, () => openSync(path, "a"));
      await sleep(writesAfter);
      writeSync(fd, second);
      closeSync(fd);
    },
    "hard link": async (path) => {
      const [first, second] = this.#twoLines();
      const original = write(join(this.w.home, "logs", String(this.total)), first);
      this.#inInbox(path, () => linkSync(original, path));
      await sleep(this.random.below(1500));
      appendFileSync(original, second);
    },
    keyed: (path) => this.#drop(path, `---\nkey: k${this.random.below(2)}\n---\n`, { mayBeSetAside: true }),
    question: () => this.#ask(this.w.project.dir, { isPosted: true }),
    "question to another machine": () => this.#ask("build:api"),
    // After an error, the sender runs the same command again.
    "to another machine": () => {
      const input = this.#line();
      return until(async () => (await this.w.cli(["send", "build:api"], { input })).status === 0);
    },
    broadcast: async () => {
      const sending = this.#post(["send", `${this.w.project.dir}#*`]);
      const line = this.lines.at(-1);
      line.copies = (await sending).length;
    },
    "child's result": () => {
      const { child: sessionId, results } = this.asker;
      const prompt = `SAY ${this.lines.length}`;
      results.set(prompt, this.#line());
      return this.asAsker(async () => {
        await this.#call("send_to_session", { sessionId, prompt });
        await until(() => !results.has(prompt), 120_000);
      });
    },
    cli: () => this.#post(["send", this.w.project.dir]),
    pool: () => this.#post(["send", "any"]),
    wait: async () => this.collect(await this.askNoWait(this.random.pick(["any", "program", this.w.project.dir]))),
    "send --wait": () => this.sendAndWait(this.w.project.dir),
    cancelled: async (path) => {
      // Most mail is claimed before the command has started. What is for nobody never is.
      this.#drop(path, `---\n${this.random.pick(["priority: low", "to: nobody"])}\n---\n`, { mayBeSetAside: true });
      await this.cli(["cancel", basename(path)]);
    },
  };
}
