// Runs the reports while the soak goes on, and notes what each says of each line, for audit-reports.ts to judge.
import { numbersIn, storedIn } from "./auditor.ts";

/** Mail that is sent by our tools carries the number of its line as its subject. */
export const subjectOf = (number) => `line ${number}`;

/** Turns the result of `ask`, `wait` or `send --wait` into the state that it claims. */
function stateOfWait({ state, outcome, read, cause = "" }) {
  if (state === "read") return "stored";
  if (state === "answered") return outcome ?? "answered";
  if (state === "discarded") return cause;
  if (state === "timeout") return read ? "claimed" : /is held/.test(cause) ? "held" : "waiting";
  return /deleted/.test(cause) ? "gone" : /still waits/.test(cause) ? "waiting" : outcome;
}

export class Reports {
  statements = [];

  constructor({ cli, homes, lines }) {
    Object.assign(this, { cli, homes, lines });
  }

  /** The number of the line that a row of a report is about, or -1. A broadcast has many states at once, and is left out. */
  numberOf({ subject, name }) {
    return this.lines.findIndex((line, number) =>
      line.isRaw ? line.name === name : subject === subjectOf(number) && line.kind !== "broadcast",
    );
  }

  /** `expected` maps a line's number to the state that it is certain to be in. */
  list(expected) {
    return this.#note("list", ["list"], expected, (rows) =>
      rows.map((row) => ({ ...row, state: row.state === "read" ? "stored" : row.state })),
    );
  }

  log(expected) {
    return this.#note("log", ["log"], expected, (rows) => rows);
  }

  /** `show` must have the words too, whatever has become of the message. */
  show(number, state) {
    const { id, text } = this.lines[number];
    return this.#note("show", ["show", id], state && { [number]: state }, (row) => [
      { ...row, number, state: row.text?.includes(text) ? row.state : "wordless" },
    ]);
  }

  /** Runs a command that waits for this line's message, and returns what it said. */
  async wait(args, number, { state, input } = {}) {
    const rowsOf = (json) => [{ ...json, number, state: stateOfWait(json), reason: json.cause }];
    const [row] = await this.#note(args[0], args, state && { [number]: state }, rowsOf, input);
    return row;
  }

  /** Runs one of the three reports, as a person does who looks now and then. */
  sample(random) {
    const sent = [...this.lines.keys()].filter((number) => this.lines[number].id).slice(-3);
    const report = random.pick(sent.length > 0 ? ["list", "log", "show"] : ["list", "log"]);
    return report === "show" ? this.show(random.pick(sent)) : this[report]();
  }

  /** When all is over, the log must have each message that our tools sent, in a state that it will keep. */
  async closingLog() {
    const rows = await this.log();
    for (const [number, line] of this.lines.entries()) {
      if (!line.isPosted || line.copies === 0 || line.kind === "broadcast") continue;
      const { state = "missing" } = rows.find((row) => this.numberOf(row) === number) ?? {};
      const isOpen =
        ["missing", "waiting", "held", "claimed"].includes(state) || (line.isQuestion && state === "stored");
      if (isOpen && !line.wasReadElsewhere) this.statements.push({ report: "log", number, state, expected: "over" });
    }
  }

  async #note(report, args, expected = {}, rowsOf, input) {
    const stored = () => new Set(numbersIn(storedIn(this.homes)));
    const before = stored();
    const { stdout, stderr } = await this.cli([...args, "--json"], { input });
    const json = JSON.parse(stdout || "null");
    if (!json || json.error) throw new Error(`pi-inbox ${args.join(" ")} failed: ${stdout}${stderr}`);
    const after = stored();
    const rows = rowsOf(json);
    const said = rows.map((row) => ({ ...row, number: row.number ?? this.numberOf(row) }));
    const left = Object.keys(expected).filter((number) => !said.some((row) => row.number === Number(number)));
    for (const { number, state, reason } of [
      ...said,
      ...left.map((key) => ({ number: Number(key), state: "missing" })),
    ]) {
      if (number < 0) continue;
      const times = { wasStored: before.has(number), isStored: after.has(number) };
      this.statements.push({ report, number, state, reason, expected: expected[number], ...times });
    }
    return rows;
  }
}
