// The soak's mail, sent in all the ways that people and agents send it.
import { appendFileSync, closeSync, linkSync, openSync, writeFileSync, writeSync } from "node:fs";
import { basename, join } from "node:path";
import { callPrompt } from "../support/model.ts";
import { write } from "../support/scratch.ts";
import { sleep, until } from "../support/wait.ts";

const SLOW_WRITER = '{ printf %s "$1"; sleep "$3"; printf %s "$2"; } > "$0"';

/** In a thousand messages. The first release knew only the first four kinds. */
const SHARES = {
  plain: 400,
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
};
const DECK = Object.entries(SHARES).flatMap(([kind, share]) => Array(share).fill(kind));
const FIRST_RELEASE_DECK = DECK.slice(0, DECK.indexOf("Orca worker"));

export class Senders {
  lines = [];
  counts = {};
  total = 0;
  #unfinished = [];
  /** The asker and the child each do one thing at a time. */
  #askerTurn = Promise.resolve();

  /** `asker` is a pi in another project, which has a child. `orca` takes a body for the coordinator or the worker. */
  constructor({ w, orca, asker, random }) {
    Object.assign(this, { w, orca, asker, random });
  }

  sendOne(isUpgraded) {
    this.send(this.random.pick(isUpgraded ? DECK : FIRST_RELEASE_DECK));
  }

  send(kind) {
    this.counts[kind] = (this.counts[kind] ?? 0) + 1;
    const first = this.lines.length;
    const sending = this.#ways[kind](join(this.w.project.inbox, `${this.total++}.md`));
    for (const line of this.lines.slice(first)) line.kind = kind;
    if (sending) this.#unfinished.push(sending.catch((error) => error));
  }

  /** A plain file that only this session takes. */
  sendTo(name, project = this.w.project) {
    project.drop(`${name}-${this.lines.length}.md`, `---\nto: ${name}\n---\n${this.#line()}`);
  }

  async finish() {
    const failure = (await Promise.all(this.#unfinished.splice(0))).find((result) => result instanceof Error);
    if (failure) throw failure;
  }

  asAsker(task) {
    this.#askerTurn = this.#askerTurn.then(task);
    return this.#askerTurn;
  }

  #line(more) {
    const text = `BEGIN ${this.lines.length} ${"wörd 字 ".repeat(this.random.below(40))}END`;
    this.lines.push({ text, ...more });
    return `${text}\n`;
  }

  #ask(to) {
    const input = { action: "ask", to, message: this.#line(), timeoutSeconds: 0 };
    return this.asAsker(() => this.#call("inbox", input));
  }

  /** Ends when the asker has taken the prompt up, so that no wait for its effect includes the prompts before it. */
  async #call(tool, input) {
    const { pi } = this.asker;
    await pi.prompt(callPrompt([tool, input]), "followUp");
    await until(() => sleep(100).then(async () => (await pi.state()).pendingMessageCount === 0), 120_000);
  }

  async #succeed(running) {
    const { status, stderr } = await running;
    if (status !== 0) throw new Error(`A sender failed: ${stderr}`);
  }

  #ways = {
    plain: (path) => writeFileSync(path, this.#line()),
    urgent: (path) => writeFileSync(path, `---\npriority: urgent\n---\n${this.#line()}`),
    "for later": (path) => writeFileSync(path, `---\nnot-before: ${1 + this.random.below(3)}s\n---\n${this.#line()}`),
    "reused name": () => appendFileSync(join(this.w.project.inbox, `again-${this.random.below(5)}.md`), this.#line()),
    slow: (path) => {
      const pause = String(this.random.pick([0.02, 0.2, 1.5]));
      return this.#succeed(this.w.run(["sh", "-c", SLOW_WRITER, path, this.#line(), this.#line(), pause]));
    },
    "Orca coordinator": () => {
      if (this.random.chance(0.2)) this.orca.heartbeat();
      this.orca.toCoordinator(this.#line());
    },
    "Orca worker": () => void this.orca.toWorker(this.#line()),
    appended: async (path) => {
      const [first, second] = [this.#line(), this.#line()];
      const [opensAfter, writesAfter] = [this.random.below(40), this.random.below(600)];
      writeFileSync(path, first);
      await sleep(opensAfter);
      const fd = openSync(path, "a");
      await sleep(writesAfter);
      writeSync(fd, second);
      closeSync(fd);
    },
    "hard link": async (path) => {
      const [first, second] = [this.#line(), this.#line()];
      const original = write(join(this.w.home, "logs", String(this.total)), first);
      linkSync(original, path);
      await sleep(this.random.below(1500));
      appendFileSync(original, second);
    },
    keyed: (path) =>
      writeFileSync(path, `---\nkey: k${this.random.below(2)}\n---\n${this.#line({ mayBeSetAside: true })}`),
    question: () => this.#ask(this.w.project.dir),
    "question to another machine": () => this.#ask("build:api"),
    // After an error, the sender runs the same command again.
    "to another machine": () => {
      const input = this.#line();
      return until(async () => (await this.w.cli(["send", "build:api"], { input })).status === 0);
    },
    broadcast: async () => {
      const text = this.#line();
      const line = this.lines.at(-1);
      line.copies = (await this.#cli(["send", `${this.w.project.dir}#*`, "--json"], text)).length;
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
    cli: () => this.#cli(["send", this.w.project.dir, "--json"], this.#line()),
    cancelled: async (path) => {
      const text = this.#line();
      const line = this.lines.at(-1);
      // Most mail is claimed before the command has started. What is for nobody never is.
      writeFileSync(path, `---\n${this.random.pick(["priority: low", "to: nobody"])}\n---\n${text}`);
      line.mayBeSetAside = (await this.w.cli(["cancel", basename(path)])).status === 0;
    },
  };

  async #cli(args, input) {
    const running = this.w.cli(args, { input });
    await this.#succeed(running);
    return JSON.parse((await running).stdout);
  }
}
