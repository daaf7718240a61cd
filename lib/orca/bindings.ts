// Decides which of Orca's mailboxes this terminal waits on. Those are the mailboxes of the Runs that are bound to its pane.
// A pane with no Run waits on its own mailbox.
import { causeOf, oneLine, plural } from "../message/text.ts";
import { LONGEST_RETRY_MS } from "./connection.ts";
import { isWait, WAIT_MS } from "./consumer.ts";
import { DORMANT_MS, Listener, type Supervisor } from "./listener.ts";
import type { OrcaAddress } from "./pane.ts";
import type { SharedByLoops } from "./parts.ts";
import { remedyFor } from "./remedies.ts";
import type { OrcaReply } from "./reply.ts";
import { Sleeper } from "./sleeper.ts";

/** We ask Orca for the current Run this often, because a reset wakes no waiter, and a script may bind a Run unseen by us. */
const PROBE_MS = 60_000;

const keyOf = ({ runId, terminal }: OrcaAddress): string => runId ?? `terminal ${terminal}`;

export class Bindings implements Supervisor {
  /** The Run that `run-current` last named. The value is null if there is no Run, and undefined until Orca has answered. */
  current?: string | null;
  readonly #parts: SharedByLoops;
  readonly #changed: () => void;
  readonly #pause: Sleeper;
  readonly #listeners = new Map<string, Listener>();

  /** `changed` is called whenever `current` changes. */
  constructor(parts: SharedByLoops, changed: () => void) {
    this.#parts = parts;
    this.#changed = changed;
    this.#pause = new Sleeper(parts.clock);
  }

  listeners(of: "Runs" | "own"): Listener[] {
    return [...this.#listeners.values()].filter(({ address }) => !address.runId === (of === "own"));
  }

  async run(): Promise<void> {
    const { connection, pane } = this.#parts;
    while (!connection.signal.aborted) {
      let pauseMs = LONGEST_RETRY_MS;
      try {
        // We listen on the pane's last known Runs at once. Asking first would leave a gap in which Orca could type.
        this.listen();
        const reply = await this.#probe();
        if (reply.ok) await this.#confirmEarlier();
        if (reply.ok) pauseMs = this.current || connection.isShort ? PROBE_MS : WAIT_MS;
        else if (remedyFor(reply.code).pause === "dormant") pauseMs = DORMANT_MS;
        else if (pane.runIds.length > 0) pauseMs = PROBE_MS;
      } catch (error) {
        connection.failed("failed", causeOf(error));
      }
      await this.#pause.sleep(pauseMs);
    }
  }

  lookAgain(): void {
    this.#pause.wake();
  }

  wants(address: OrcaAddress): boolean {
    return this.#wanted().some((wanted) => keyOf(wanted) === keyOf(address));
  }

  /**
   * Starts a listener for each wanted mailbox that has none. A wait that was left open also gets a listener, which repeats
   * it.
   */
  listen(): void {
    for (const { runId, terminal } of [...this.#wanted(), ...this.#parts.pane.requests().filter(isWait)]) {
      const key = keyOf({ runId, terminal });
      if (this.#listeners.has(key)) continue;
      const listener = new Listener(this.#parts, this, { runId, terminal });
      this.#listeners.set(key, listener);
      void listener.run().then(() => this.#listeners.delete(key));
    }
  }

  async doubt(runId: string): Promise<void> {
    const { pane, source, warn } = this.#parts;
    if (!(await this.#probe()).ok || this.current === runId) return;
    this.#bind(pane.runIds.filter((id) => id !== runId));
    this.listen();
    const { unread } = this.#listeners.get(runId) ?? {};
    if (!unread) return;
    const count = source.unstored(unread, runId).length;
    const now = this.current ? `Run ${this.current} instead of` : "no Run, and no longer";
    const left = ` It left ${plural(count, "message")} unread there, for whoever runs "run-use --id ${runId}".`;
    warn(oneLine(`This Orca terminal now coordinates ${now} Run ${runId}.${count > 0 ? left : ""}`));
  }

  /**
   * Returns the mailboxes that need a listener. An Orca that prints the short form types into an idle worker that has no
   * waiter, and does not say whether a terminal is a worker. So there, every pane without a Run waits on its own mailbox.
   * An Orca that prints the long form does not type into workers, and its few slots for waiters are left to the
   * coordinators.
   */
  #wanted(): OrcaAddress[] {
    const { pane, connection } = this.#parts;
    const { isShort, newHandle } = connection;
    const own = this.current === null && isShort ? [{}, ...(newHandle ? [{ terminal: newHandle }] : [])] : [];
    return [...pane.runIds.map((runId) => ({ runId })), ...own];
  }

  async #probe(): Promise<OrcaReply> {
    const { connection, pane, source } = this.#parts;
    const reply = await connection.ask(["run-current"]);
    if (!reply.ok) return reply;
    const { runId = null } = reply;
    void connection.lookUpCapabilities();
    const isNew = this.current !== runId;
    this.current = runId;
    if (runId) {
      this.#bind([...pane.runIds.filter((id) => id !== runId), runId]);
      pane.adopt(runId);
      source.changed();
    }
    this.listen();
    const listener = runId && this.#listeners.get(runId);
    if (listener) listener.unread ??= [];
    if (isNew) this.#changed();
    if (isNew && runId) {
      for (const own of this.listeners("own")) own.restart();
      this.#findEarlier().catch((error) => connection.failed("failed", causeOf(error)));
    }
    return reply;
  }

  /**
   * Finds the earlier Runs that are still bound to this pane, since `run-current` names only the newest. If we take up a
   * Run wrongly, Orca refuses the wait and we drop that Run.
   */
  async #findEarlier(): Promise<void> {
    const { connection, pane } = this.#parts;
    await connection.lookUpCapabilities();
    if (!connection.has("retained-run-bindings")) return;
    // The short form of the list names no coordinators, and the build that has only the long form refuses the flag.
    const flags = connection.isShort ? ["--full"] : [];
    const { coordinators = [] } = (await connection.lookUp("orchestration", "run-list", ...flags)) ?? {};
    const ours = [...coordinators].filter(([, handle]) => [pane.handle, connection.newHandle].includes(handle));
    if (connection.signal.aborted) return;
    this.#bind([...ours.map(([id]) => id).filter((id) => !pane.runIds.includes(id)), ...pane.runIds]);
    this.listen();
  }

  async #confirmEarlier(): Promise<void> {
    for (const listener of this.listeners("Runs"))
      if (listener.address.runId !== this.current) await listener.confirm();
  }

  #bind(runIds: string[]): void {
    this.#parts.pane.remember({
      runId: runIds.at(-1),
      earlierRunIds: runIds.length > 1 ? runIds.slice(0, -1) : undefined,
    });
  }
}
