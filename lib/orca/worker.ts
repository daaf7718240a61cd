// Peeks at the mail that belongs to no Run of our own: a Dispatch's mail, and mail that is sent straight to the terminal.
// The worker delivers what it sees, and consumes that mail afterwards. Where a listener waits on the same mailbox, the
// worker only catches what the listener misses.
import { causeOf } from "../message/text.ts";
import type { Bindings } from "./bindings.ts";
import { checkOf } from "./connection.ts";
import { isWait } from "./consumer.ts";
import type { CheckRequest, OrcaAddress } from "./pane.ts";
import type { SharedByLoops } from "./parts.ts";
import { remedyFor } from "./remedies.ts";
import { isAnswer, type OrcaMessage, type OrcaResult } from "./reply.ts";
import { Sleeper } from "./sleeper.ts";

/** The pause between a worker's peeks. Together with the time of the call itself, this lets mail arrive within 5 s. */
const PEEK_MS = 4000;
const SLOW_PEEK_MS = 30_000;
const LONG_IDLE_MS = 10 * 60_000;
/** The most ids of unconsumed messages that we remember. The list grows only while Orca refuses to mark mail as read. */
const UNCONSUMED_KEPT = 2000;

const ofDispatch = (id: string): OrcaAddress => ({ terminal: `dispatch:${id}` });
const idsOf = (messages: OrcaMessage[]): string[] => messages.map(({ id }) => id);

function isOfRun({ runId, dispatchId }: OrcaResult): boolean {
  return runId !== undefined && dispatchId === undefined;
}

export class Worker {
  readonly #parts: SharedByLoops;
  readonly #bindings: Bindings;
  readonly #isBusy: () => boolean;
  readonly #pause: Sleeper;
  /** For each address, the mail that we last tried to consume there. */
  readonly #tried = new Map<string | undefined, string>();
  #activeAt: number;

  constructor(parts: SharedByLoops, bindings: Bindings, isBusy: () => boolean) {
    this.#parts = parts;
    this.#bindings = bindings;
    this.#isBusy = isBusy;
    this.#pause = new Sleeper(parts.clock);
    this.#activeAt = parts.clock.now();
  }

  async run(): Promise<void> {
    const { connection, clock } = this.#parts;
    while (!connection.signal.aborted) {
      let pauseMs = SLOW_PEEK_MS;
      try {
        await this.#round();
        if (this.#isBusy()) this.#activeAt = clock.now();
        pauseMs = this.pauseMs();
        if (connection.trouble && pauseMs === PEEK_MS) pauseMs = Math.max(pauseMs, connection.retryMs());
      } catch (error) {
        connection.failed("failed", causeOf(error));
      }
      await this.#pause.sleep(pauseMs);
    }
  }

  pauseMs(): number {
    const { pane, clock } = this.#parts;
    const { dispatchIds, questions, replacedIn } = pane.memory;
    const isUncovered = replacedIn === undefined && this.#bindings.listeners("own").some(({ isWaiting }) => !isWaiting);
    const isWorker = dispatchIds?.length || questions?.length || isUncovered;
    return isWorker && clock.now() - this.#activeAt < LONG_IDLE_MS ? PEEK_MS : SLOW_PEEK_MS;
  }

  lookNow(): void {
    this.#activeAt = this.#parts.clock.now();
    this.#pause.wake();
  }

  async #round(): Promise<void> {
    const { pane, source, consumer } = this.#parts;
    const open = (): CheckRequest[] => pane.requests().filter((request) => !isWait(request));
    for (const request of open()) await this.#consume(request, true);
    const peeks = await this.#peek();
    const shown = [...new Map([...peeks.values()].flat().map((message) => [message.id, message])).values()];
    const unstored = source.unstored(shown);
    const unconsumed = [...new Set([...(pane.memory.unconsumed ?? []), ...idsOf(shown)])].slice(-UNCONSUMED_KEPT);
    if (shown.length > 0) pane.remember({ unconsumed });
    await this.#collectAnswers();
    if (unstored.length > 0) return source.hold(this, { messages: unstored, stored: () => this.lookNow() });
    source.drop(this);
    for (const [address, messages] of peeks) {
      // A refused call is not made again until there is other mail.
      if (messages.length === 0 || this.#tried.get(address.terminal) === `${idsOf(messages)}`) continue;
      this.#tried.set(address.terminal, `${idsOf(messages)}`);
      await this.#consume(consumer.open(address, []), false);
      source.forgetOld(shown);
    }
  }

  /** Returns the unread mail at each of the pane's addresses, and updates the list of Dispatches that may still have mail. */
  async #peek(): Promise<Map<OrcaAddress, OrcaMessage[]>> {
    const { pane, connection } = this.#parts;
    const peeks = new Map<OrcaAddress, OrcaMessage[]>();
    const peek = async (address: OrcaAddress): Promise<OrcaResult | undefined> => {
      const result = await this.#ask(checkOf(address, "--peek"));
      const isOurs = result && !isOfRun(result) && (result.dispatchId ?? "") !== pane.memory.replacedIn;
      if (isOurs) peeks.set(address, result.messages);
      return result;
    };
    const plain = this.#bindings.current === null ? await peek({}) : undefined;
    const current = plain?.dispatchId;
    if (plain && (isOfRun(plain) || (plain.isShort && plain.messages.length > 0))) this.#bindings.lookAgain();
    // If mail lies unread although a listener waits, that listener is still waiting on the pane's former mailbox.
    for (const listener of plain?.messages.length ? this.#bindings.listeners("own") : [])
      if (listener.isWaiting) listener.restart();
    if (plain && !plain.runId) {
      // A plain terminal's mailbox is named by the terminal's handle, which a restart of Orca may have changed.
      await connection.lookUpHandle();
      this.#bindings.listen();
      if (connection.newHandle) await peek({ terminal: connection.newHandle });
    }
    const kept: string[] = [];
    // A Dispatch's mail is hidden once it has settled, and while the pane has a Run of its own.
    for (const id of (pane.memory.dispatchIds ?? []).filter((id) => id !== current && id !== pane.memory.replacedIn)) {
      const named = await peek(ofDispatch(id));
      const isDone = named && this.#parts.source.unstored(named.messages).length === 0;
      const isEmptied = !named?.messages.length || this.#tried.get(`dispatch:${id}`) === `${idsOf(named.messages)}`;
      if (!plain || isOfRun(plain) || !isDone || !isEmptied) kept.push(id);
    }
    const dispatchIds = kept.concat(current ?? []);
    pane.remember({ dispatchIds: dispatchIds.length > 0 ? dispatchIds : undefined });
    return peeks;
  }

  /** Fetches the answers to each `ask` that has timed out. Orca stores such an answer as read, so no peek shows it. */
  async #collectAnswers(): Promise<void> {
    const { pane, source } = this.#parts;
    const dispatchId = pane.memory.dispatchIds?.at(-1);
    if (!pane.memory.questions?.length) return;
    const all = dispatchId ? await this.#ask(checkOf(ofDispatch(dispatchId), "--all")) : undefined;
    const { questions = [] } = pane.memory;
    const answers = all?.messages.filter((each) => isAnswer(each) && questions.includes(each.threadId ?? "")) ?? [];
    source.save(answers.toReversed());
    pane.remember({
      questions: questions.filter((id) => dispatchId && !answers.some(({ threadId }) => threadId === id)),
    });
  }

  async #consume(request: CheckRequest, isRepeat: boolean): Promise<void> {
    const { connection, consumer, pane, source } = this.#parts;
    const reply = await consumer.make(request, isRepeat);
    if (!reply.ok) {
      if (reply.code === "consumer_fenced") source.replaced();
      // The mail has been stored, so it is no trouble that Orca will not mark it as read.
      if (remedyFor(reply.code).isUnanswered) connection.heard(reply);
      return;
    }
    const consumed = idsOf(reply.messages);
    // If the pane has just been given a Run, this Delivery is the Run's, and the Run's listener will get it again.
    const { deliveryId } = isOfRun(reply) ? { deliveryId: undefined } : reply;
    if (deliveryId) source.save(reply.messages);
    pane.close(request);
    const isMarked = !deliveryId || (await this.#ask(checkOf(request, "--ack", deliveryId, "--peek")));
    if (isMarked) pane.remember({ unconsumed: pane.memory.unconsumed?.filter((id) => !consumed.includes(id)) });
  }

  async #ask(args: string[]): Promise<OrcaResult | undefined> {
    const reply = await this.#parts.connection.ask(args);
    return reply.ok ? reply : undefined;
  }
}
