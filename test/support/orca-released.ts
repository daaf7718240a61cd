// Orca since 1.4.255, as its source and its users' output describe it: `check` marks mail as handled when it returns it,
// waits share a mailbox, idle workers get pointers too, a pane keeps its earlier Runs, and the JSON is short.
import { OrcaRuntime } from "./orca-runtime.ts";
import { refusal } from "./orca-terminals.ts";

const CAPABILITIES = [
  "worker-start-implicit-run",
  "retained-run-bindings",
  "ask-returns-at-once",
  "worker-turn-stop-reports",
];

function shortMessage({ id, type, from_handle, subject, body, priority, payload, followUp }) {
  const optional = {
    subject,
    body,
    priority: priority !== "normal" && priority,
    payload: JSON.parse(payload),
    followUp,
  };
  const present = Object.entries(optional).filter(([, value]) => value);
  return { id, type, from: from_handle.replace("dispatch:", ""), ...Object.fromEntries(present) };
}

export class ReleasedOrca extends OrcaRuntime {
  capabilities = CAPABILITIES.map((name) => `orchestration.${name}.v1`);
  /** Each has its mailbox, which is a Run or an address, and a function that ends it. */
  waits = new Set();

  createRun(pane) {
    const earlier = [...this.runs.values()].filter((run) => run.pane === pane);
    for (const run of earlier) run.pane = undefined;
    const created = super.createRun(pane);
    for (const run of earlier) run.pane = pane;
    return created;
  }

  sendTo(pane, fields) {
    const run = this.terminals.dispatchOf(pane) && this.runOf(pane);
    if (run) return this.send(run, fields);
    const message = super.sendTo(pane, fields);
    this.arrived(message.to_handle);
    return message;
  }

  arrived(mailbox) {
    if (this.#waitsOn(mailbox).length === 0) this.pointers++;
    queueMicrotask(() => this.#wake(mailbox));
  }

  /** The app dies and starts again. It knows that each open wait was begun, and not how it ended. */
  crash() {
    for (const { id, flags, end } of this.waits) {
      end({ waitInterrupted: "runtime_unavailable" });
      this.requests.set(id, { flags, isUnknown: true });
    }
  }

  async call({ args, ...call }, signal) {
    const { ok, error, result } = await super.call({ ...call, args: args.filter((arg) => arg !== "--full") }, signal);
    if (!ok) return { ok, error };
    if (result.runs && args.includes("--full")) return { ok, result, _meta: { runtimeId: "runtime" } };
    if (result.runs) return { ok, result: { runs: result.runs.map(({ id }) => ({ runId: id })) } };
    if ("run" in result) return { ok, result: { runId: result.run?.id ?? null } };
    return { ok: !result.cancelled, result };
  }

  async checkOnce(values, pane, signal) {
    const [id, flags] = [values["retry-request"], JSON.stringify([values, pane])];
    const earlier = this.requests.get(id);
    if (earlier && earlier.flags !== flags) throw refusal("request_mismatch");
    if (earlier?.isUnknown) throw refusal("operation_unknown");
    if (earlier) return earlier.result;
    const run = values.run ? this.runs.get(values.run) : !values.terminal && this.runOf(pane);
    if (values.run && !run) throw refusal("run_not_found");
    if (run && run.pane !== pane) throw refusal("consumer_fenced");
    const mailbox = run ? this.#watched(run) : (values.terminal ?? this.terminals.addressOf(pane));
    const mail = run ? run.all : this.terminals.messages.filter(({ to_handle }) => to_handle === mailbox);
    if (values.all) return { messages: mail.toReversed().slice(0, 100).map(shortMessage) };
    const unread = this.#unreadIn(mailbox);
    if (values.peek) return { messages: unread.map(shortMessage) };
    if (values.terminal?.startsWith("dispatch:")) throw refusal("stable_pane_required");
    if (!run && this.terminals.replaced.has(pane)) throw refusal("consumer_fenced");
    if (unread.some(({ run_id }) => run_id === "run_legacy_local")) throw refusal("legacy_read_only");
    const receipt = (result) => {
      if (id && result.messages.length > 0) this.requests.set(id, { flags, result });
      return result;
    };
    if (unread.length > 0 || !values.wait) return receipt(this.#take(mailbox));
    return new Promise((resolve, reject) => {
      const end = ({ waitInterrupted, ...ending }) => {
        clearTimeout(timer);
        this.waits.delete(wait);
        if (waitInterrupted) reject(refusal(waitInterrupted));
        else resolve(receipt({ messages: [], ...ending }));
      };
      const wait = { mailbox, end, id, flags };
      const timer = setTimeout(end, Number(values["timeout-ms"]), { timedOut: true }).unref();
      signal?.addEventListener("abort", () => end({ cancelled: true }));
      this.waits.add(wait);
    });
  }

  /** Gives a Run the `waiter` that the August build's has, which here ends all of its waits. */
  #watched(run) {
    const endAll = (ending) => this.#waitsOn(run).map(({ end }) => end(ending));
    const get = () => (this.#waitsOn(run).length > 0 ? endAll : undefined);
    return Object.hasOwn(run, "waiter") ? run : Object.defineProperty(run, "waiter", { get });
  }

  #waitsOn(mailbox) {
    return [...this.waits].filter((wait) => wait.mailbox === mailbox);
  }

  #unreadIn(mailbox) {
    return mailbox.unread ?? this.terminals.unread().filter(({ to_handle }) => to_handle === mailbox);
  }

  #take(mailbox) {
    const batch = this.#unreadIn(mailbox).splice(0, 50);
    for (const message of batch) message.read = 1;
    return { messages: batch.map(shortMessage) };
  }

  #wake(mailbox) {
    const waits = this.#waitsOn(mailbox);
    const result = waits.length > 0 && this.#unreadIn(mailbox).length > 0 && this.#take(mailbox);
    for (const { end } of result ? waits : []) end(result);
  }
}

export const CONTRACTS = { August: OrcaRuntime, released: ReleasedOrca };
