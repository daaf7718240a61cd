// Orca's build of August 2026, as its contract describes it: frozen batches of 50, replay until ack, one waiter, and fencing.
import { parseArgs } from "node:util";
import { refusal, TerminalMail } from "./orca-terminals.ts";

const STRINGS = [
  "run",
  "ack",
  "timeout-ms",
  "types",
  "terminal",
  "id",
  "body",
  "objective",
  "from",
  "retry-request",
  "question",
];
const OPTIONS = Object.fromEntries([
  ...STRINGS.map((name) => [name, { type: "string" }]),
  ...["json", "wait", "peek", "all"].map((name) => [name, { type: "boolean" }]),
]);

export class OrcaRuntime {
  runs = new Map();
  replies = [];
  /** How often Orca would have typed into the coordinator's terminal. */
  pointers = 0;
  terminals = new TerminalMail();
  newHandles = this.terminals.newHandles;
  capabilities = ["orchestration.contract.v1"];
  /** By request id, the flags and the result of each call that may consume. */
  requests = new Map();
  #runtimeId = "stand-in";
  #questions = new Set();
  #serial = 0;

  #id(prefix) {
    return `${prefix}_${String(++this.#serial).padStart(12, "0")}`;
  }

  createRun(pane) {
    const run = { id: this.#id("run"), generation: 0, unread: [], all: [], deliveries: new Map() };
    this.runs.set(run.id, run);
    return this.bind(run, pane);
  }

  bind(run, pane) {
    if (run.pane === pane) {
      run.waiter?.({ cancelled: true });
      return run;
    }
    for (const other of this.runs.values()) if (other.pane === pane) this.#fence(other, undefined);
    run.unread.push(...this.terminals.moveOut(pane, run));
    return this.#fence(run, pane);
  }

  #fence(run, pane) {
    Object.assign(run, { pane, generation: run.generation + 1, open: undefined });
    run.waiter?.({ waitInterrupted: "consumer_fenced" });
    return run;
  }

  /** The app is back, with a new handle for this pane. */
  restart(pane) {
    this.#runtimeId = this.#id("runtime");
    this.newHandles.set(pane, this.#id("term"));
    for (const run of this.runs.values()) run.waiter?.({ waitInterrupted: "runtime_unavailable" });
  }

  /** Like the real one, it wakes no waiter. */
  reset() {
    this.runs.clear();
  }

  /** To the pane's Dispatch, or with none, to its terminal. */
  sendTo(pane, fields) {
    return this.terminals.add(pane, this.#message({ id: "run_of_sender" }, { from_handle: "term_coord", ...fields }));
  }

  send(run, fields) {
    const message = this.#message(run, fields);
    run.unread.push(message);
    run.all.push(message);
    if (message.type === "question") this.#questions.add(message.id);
    this.arrived(run);
    return message;
  }

  arrived(run) {
    if (!run.waiter && !run.open) this.pointers++;
    // Messages sent in one tick reach the waiter together.
    queueMicrotask(() => run.waiter?.({}));
  }

  #message(run, fields) {
    return {
      id: this.#id("msg"),
      run_id: run.id,
      delivery_contract: "current_delivery",
      from_handle: "term_worker",
      to_handle: `run:${run.id}`,
      subject: "",
      body: "",
      type: "status",
      priority: "normal",
      thread_id: null,
      payload: null,
      read: 0,
      sequence: this.#serial,
      created_at: "2026-12-25T10:28:08Z",
      delivered_at: null,
      sender_pane_key: null,
      ...fields,
    };
  }

  /** `signal` aborts when the calling process has gone. */
  async call({ args, pane }, signal) {
    const _meta = { runtimeId: this.#runtimeId };
    try {
      return { id: this.#id("call"), ok: true, result: await this.#dispatch(args, pane, signal), _meta };
    } catch ({ code, message }) {
      return {
        id: this.#id("call"),
        ok: false,
        error: { code: code.replace(/^ERR_PARSE.*/, "invalid_argument"), message },
        _meta,
      };
    }
  }

  runOf(pane) {
    return [...this.runs.values()].findLast((run) => run.pane === pane);
  }

  handleOf(pane) {
    return this.newHandles.get(pane) ?? (pane?.includes("coord") || pane === "tab:leaf" ? "term_coord" : "term_other");
  }

  /** A call under a known request id gets the result of the first, also while that is still waiting. */
  checkOnce(values, pane, signal) {
    const [id, flags] = [values["retry-request"], JSON.stringify([values, pane])];
    const earlier = this.requests.get(id);
    if (earlier && earlier.flags !== flags) throw refusal("request_mismatch");
    if (earlier) return earlier.result;
    const own = this.runOf(pane);
    const result =
      values.terminal || !(values.run || own)
        ? this.terminals.check(values, pane)
        : this.#check({ run: own?.id, ...values }, pane, signal);
    if (id) this.requests.set(id, { flags, result });
    Promise.resolve(result).catch(() => this.requests.delete(id));
    return result;
  }

  #dispatch(args, pane, signal) {
    const { values, positionals } = parseArgs({ args, options: OPTIONS, allowPositionals: true });
    const describe = (run) => ({ run: run ? { id: run.id, consumer_generation: run.generation, legacy: 0 } : null });
    if (!pane) throw refusal("no_active_sender_terminal");
    const own = this.runOf(pane);
    switch (positionals.join(" ")) {
      case "orchestration run-current":
        return describe(own);
      case "status":
        return { runtime: { capabilities: this.capabilities } };
      case "orchestration run-list":
        return {
          runs: [...this.runs.values()].map(({ id, pane }) => ({ id, coordinator_handle: this.handleOf(pane) })),
        };
      case "orchestration worker-start":
        return describe(own ?? this.createRun(pane));
      case "orchestration ask":
        return { answer: null, messageId: this.#id("msg"), timedOut: true };
      case "orchestration run-create":
        return describe(this.createRun(pane));
      case "orchestration run-use":
        return describe(this.bind(this.runs.get(values.id), pane));
      case "orchestration check":
        return this.checkOnce(values, pane, signal);
      case "terminal list":
        return {
          terminals: [...this.newHandles].map(([key, handle]) => ({
            handle,
            tabId: key.split(":")[0],
            leafId: key.split(":")[1],
          })),
        };
      case "orchestration reply":
        if (this.#questions.has(values.id) && values.from !== this.newHandles.get(pane))
          throw refusal("stable_pane_required");
        this.replies.push({ id: values.id, body: values.body });
        return { message: { id: this.#id("msg") } };
      default:
        throw refusal("invalid_argument");
    }
  }

  async #check(values, pane, signal) {
    const timeoutMs = Number(values["timeout-ms"] ?? 120_000);
    if (!(timeoutMs >= 1 && timeoutMs <= 2_147_473_647)) throw refusal("invalid_argument");
    const run = this.runs.get(values.run);
    if (!run) throw refusal("run_not_found");
    if (run.pane !== pane) throw refusal("consumer_fenced");
    if (values.ack) this.#ack(run, values.ack);

    const base = { runId: run.id, acknowledged: values.ack ?? null, mutation: { requestId: "", replayed: false } };
    if (values.all) return { ...base, messages: run.all.toReversed().slice(0, 100) };
    if (values.peek) return { ...base, messages: run.unread, count: run.unread.length };
    const empty = {
      ...base,
      deliveryId: null,
      messages: [],
      count: 0,
      timedOut: false,
      cancelled: false,
      connectionLost: false,
    };
    if (run.unread.length === 0 && values.wait) {
      const ending = run.waiter ? { waitInterrupted: "waiter_exists" } : await this.#wait(run, timeoutMs, signal);
      // Once an ack has been applied, Orca reports a refusal as a success.
      if (ending.waitInterrupted && !values.ack) throw refusal(ending.waitInterrupted);
      if (Object.keys(ending).length > 0) return { ...empty, ...ending };
    }
    if (run.unread.length === 0) return empty;

    const replayed = run.open !== undefined;
    run.open ??= { id: this.#id("delivery"), generation: run.generation, messages: run.unread.slice(0, 50) };
    run.deliveries.set(run.open.id, run.open);
    return {
      ...empty,
      deliveryId: run.open.id,
      messages: run.open.messages,
      count: run.open.messages.length,
      replayed,
    };
  }

  #ack(run, id) {
    const delivery = run.deliveries.get(id);
    if (!delivery) throw refusal("stale_delivery");
    if (delivery.generation !== run.generation) throw refusal("consumer_fenced");
    if (run.open !== delivery) return;
    run.unread = run.unread.slice(delivery.messages.length);
    run.open = undefined;
  }

  #wait(run, timeoutMs, signal) {
    return new Promise((resolve) => {
      const end = (ending) => {
        clearTimeout(timer);
        if (run.waiter === end) run.waiter = undefined;
        resolve(ending);
      };
      const timer = setTimeout(end, timeoutMs, { timedOut: true }).unref();
      signal?.addEventListener("abort", () => end({ cancelled: true }));
      run.waiter = end;
    });
  }
}
