// Orca's mail outside a Run of the reader's own, as its contract describes it: no ack, and a `check` that consumes.
export const refusal = (code) => Object.assign(new Error(`The stand-in refuses: ${code}`), { code });

export class TerminalMail {
  messages = [];
  #dispatches = new Map();
  #requests = new Map();
  #serial = 0;

  dispatch(pane) {
    this.#dispatches.set(pane, `ctx_${++this.#serial}`);
    return this.#dispatches.get(pane);
  }

  settle(pane) {
    this.#dispatches.delete(pane);
  }

  add(pane, message) {
    this.messages.push(Object.assign(message, { to_handle: this.#addressOf(pane) }));
    return message;
  }

  unread() {
    return this.messages.filter(({ read }) => !read);
  }

  check(values, pane) {
    const { terminal, peek, all, wait, "retry-request": requestId } = values;
    if (wait) throw new Error("A worker must take no wait slot.");
    const earlier = this.#requests.get(requestId);
    if (earlier && earlier.flags !== JSON.stringify(values)) throw refusal("request_mismatch");
    if (earlier) return earlier.result;
    const dispatchId = terminal ? undefined : this.#dispatches.get(pane);
    const mail = this.messages.filter(({ to_handle }) => to_handle === (terminal ?? this.#addressOf(pane)));
    const shown = all ? mail.toReversed().slice(0, 100) : mail.filter(({ read }) => !read);
    const ids = dispatchId && { runId: "run_of_sender", dispatchId };
    const result = { ...ids, messages: structuredClone(shown), count: shown.length };
    if (peek || all) return result;
    if (shown.some(({ run_id }) => run_id === "run_legacy_local")) throw refusal("legacy_read_only");
    for (const message of shown) message.read = 1;
    if (requestId) this.#requests.set(requestId, { flags: JSON.stringify(values), result });
    return result;
  }

  #addressOf(pane) {
    return this.#dispatches.has(pane) ? `dispatch:${this.#dispatches.get(pane)}` : `terminal of ${pane}`;
  }
}
