// Orca's mail outside a Run of the reader's own, as its contract describes it: no ack, and a `check` that consumes.
export const refusal = (code) => Object.assign(new Error(`The stand-in refuses: ${code}`), { code });

export class TerminalMail {
  messages = [];
  replaced = new Set();
  /** The panes that a restart has given a new handle. A plain terminal's mailbox goes by its handle. */
  newHandles = new Map();
  #dispatches = new Map();
  #serial = 0;

  dispatch(pane) {
    this.replaced.delete(pane);
    this.#dispatches.set(pane, `ctx_${++this.#serial}`);
    return this.#dispatches.get(pane);
  }

  dispatchOf(pane) {
    return this.#dispatches.get(pane);
  }

  /** Another pane takes the Dispatch over, with its mail. */
  replace(pane) {
    this.replaced.add(pane);
  }

  settle(pane) {
    this.#dispatches.delete(pane);
  }

  add(pane, message) {
    this.messages.push(Object.assign(message, { to_handle: this.addressOf(pane, this.newHandles.get(pane)) }));
    return message;
  }

  unread() {
    return this.messages.filter(({ read }) => !read);
  }

  /** Binding a Run moves the terminal's unread mail of that Run into it. */
  moveOut(pane, run) {
    const moved = this.unread().filter(
      ({ run_id, to_handle }) => run_id === run.id && to_handle === `terminal of ${pane}`,
    );
    this.messages = this.messages.filter((message) => !moved.includes(message));
    return moved;
  }

  check({ terminal, peek, all, wait }, pane) {
    if (wait) throw new Error("A worker must take no wait slot.");
    const dispatchId = terminal ? undefined : this.#dispatches.get(pane);
    const mail = this.messages.filter(({ to_handle }) => to_handle === (terminal ?? this.addressOf(pane)));
    const shown = all ? mail.toReversed().slice(0, 100) : mail.filter(({ read }) => !read);
    const ids = dispatchId && { runId: "run_of_sender", dispatchId };
    const result = { ...ids, messages: structuredClone(shown), count: shown.length };
    if (peek || all) return result;
    if (this.replaced.has(pane)) throw refusal("consumer_fenced");
    if (shown.some(({ run_id }) => run_id === "run_legacy_local")) throw refusal("legacy_read_only");
    for (const message of shown) message.read = 1;
    return result;
  }

  addressOf(pane, handle = `terminal of ${pane}`) {
    return this.#dispatches.has(pane) ? `dispatch:${this.#dispatches.get(pane)}` : handle;
  }
}
