// The asker's side of a question: waiting for its answer, and ending it when its receiver has gone.

import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { steadyNow } from "../../delivery/clock.ts";
import type { Delivery, DeliveryQueue } from "../../delivery/queue.ts";
import { formatAddress } from "../../message/address.ts";
import type { Message } from "../../message/message.ts";
import { scriptName } from "../../message/names.ts";
import { causeOf } from "../../message/text.ts";
import { readBody } from "../../sources/content.ts";
import { inboxOf } from "../../sources/inbox/folder.ts";
import type { ListedFile } from "../../sources/inbox/screen.ts";
import type { Inbox } from "../../sources/inbox/source.ts";
import { statOf } from "../../store/files.ts";
import { lifeOf } from "../../store/owner.ts";
import { locate } from "../reports/state.ts";
import { type Asked, keyOf } from "./correspondence.ts";
import type { Draft, Outbox, Sent } from "./outbox.ts";
import { type Identity, readersAt } from "./presence.ts";
import { type Watcher, withProgress } from "./progress.ts";

export interface AskOptions {
  /** With 0, the answer comes as mail. */
  timeoutSeconds?: number;
  signal?: AbortSignal;
  /** Told each second how long it has waited, and what the other side is doing. */
  onProgress?(line: string): void;
  /** The answer could not be stored where it is wanted, as for a sub-agent. The wait only ends, and it comes as mail. */
  leaveAnswer?: boolean;
}

export type WaitEnd =
  /** The delivery is claimed, and must be stored or dropped. The message may be an outcome. */
  | { end: "answer"; delivery: Delivery; message: Message; body: string }
  | { end: "question" | "urgent" | "timeout" | "aborted" | "held" | "not waiting" };

/** Long enough for an agent to look something up before it answers. */
export const DEFAULT_WAIT_SECONDS = 300;
/** How often the receivers of open questions are looked for. */
const WATCH_MS = 500;
/** A session that is being restarted is back within this, and takes the questions that still wait. */
const RESTART_MS = 5000;

/** Polling works where the watcher does not. It slows as the wait goes on, and adds at most 2% to a long one. */
export function pollAgain(waitingSince: number): Promise<void> {
  return sleep(Math.min(250, Math.max(25, (steadyNow() - waitingSince) / 50)));
}

interface Parts extends Watcher {
  self: Identity;
  outbox: Outbox;
  queue: DeliveryQueue;
  signal: AbortSignal;
  /** A session's own. A script has none, and picks its answers out of `answersIn`. */
  inbox?: Inbox;
  answersIn(project: string): Inbox;
  /** A question has been asked. */
  changed(): void;
  report(problem: string): void;
}

export class Questions {
  readonly #parts: Parts;
  /** Since when each question has had nobody to take it. */
  readonly #unreadSince = new Map<string, number>();
  #isWatching = false;

  constructor(parts: Parts) {
    this.#parts = parts;
  }

  async ask(address: string, draft: Draft, options: AskOptions): Promise<WaitEnd & { sent: Sent }> {
    const { timeoutSeconds = DEFAULT_WAIT_SECONDS } = options;
    if (!(timeoutSeconds >= 0)) throw new Error("The time-out must be 0 seconds or more.");
    const { self, inbox, outbox, answersIn, changed } = this.#parts;
    const target = outbox.resolve(address);
    // A script's working folder is no place to start an inbox, so without one the answer waits in the target's.
    const path = statOf(inboxOf(self.project))?.isDirectory() ? self.project : target.project;
    const session = scriptName(Date.now() + Math.min(timeoutSeconds, 1e9) * 1000);
    const sent = await outbox.ask(target, draft, inbox ? outbox.address() : formatAddress({ path, session }));
    changed();
    this.watch();
    if (sent.isHeld) return { sent, end: "held" };
    if (timeoutSeconds === 0 || options.leaveAnswer) return { sent, end: "not waiting" };
    const wait = this.#wait(inbox ?? answersIn(path), sent.id, steadyNow() + timeoutSeconds * 1000, options.signal);
    return { sent, ...(await withProgress(this.#parts, sent, options.onProgress, wait)) };
  }

  /** Looks after our open questions for as long as there are any. */
  watch(): void {
    if (this.#isWatching) return;
    this.#isWatching = true;
    this.#parts.clock.after(WATCH_MS, () => {
      this.#isWatching = false;
      const open = this.#parts.correspondence.awaited().filter((question) => !question.ending);
      for (const question of open) this.#endIfAbandoned(question);
      if (open.length > 0) this.watch();
      else this.#unreadSince.clear();
    });
  }

  async #wait(inbox: Inbox, id: string, deadline: number, signal?: AbortSignal): Promise<WaitEnd> {
    const { queue, home } = this.#parts;
    const isAnswer = ({ message }: ListedFile): boolean => message?.headers["in-reply-to"] === id;
    const deliverable = (): ListedFile[] => inbox.listing.mail.filter((file) => file.verdict.kind === "deliver");
    await inbox.list();
    for (const since = steadyNow(); ; await pollAgain(since)) {
      // The queue refreshes the same listing, so it can hold news although the folder has not changed since.
      if (deliverable().some(isAnswer) || inbox.listing.mayHaveChanged()) await inbox.list();
      const seen = deliverable();
      const file = seen.find(isAnswer);
      const offer = file && (await inbox.offer((listed) => listed === file));
      if (signal?.aborted || this.#parts.signal.aborted) return { end: "aborted" };
      const body = offer && readBody(join(inbox.spool.dir, file.name), file);
      const delivery = body !== undefined && offer && queue.claim([offer], "entry");
      if (delivery && file.message) return { end: "answer", delivery, message: file.message, body };

      // Two who ask each other must not both block, and urgent mail must not wait for an answer.
      const others = this.#parts.inbox && !queue.pause.byUser ? seen.filter((file) => !isAnswer(file)) : [];
      const questions = others.filter(
        ({ message }) => message?.isQuestion && message.priority !== "low" && !message.isAlone,
      );
      for (const { version } of questions) inbox.prioritise(version, "urgent");
      if (questions.length > 0) return { end: "question" };
      if (home.settings.midRun && others.some(({ message }) => message?.priority === "urgent" && !message.isAlone))
        return { end: "urgent" };
      if (steadyNow() >= deadline) return { end: "timeout" };
    }
  }

  /** A receiver that has died can send nothing, so the asker writes the outcome itself. */
  #endIfAbandoned(question: Asked): void {
    const cause = this.#whyAbandoned(question);
    // The receiver may have answered with its last breath.
    if (!cause || this.#parts.correspondence.awaited().find(({ id }) => id === question.id)?.ending) return;
    const { stored } = question;
    question.ending = "sent";
    this.#parts.outbox
      .sendOutcome({ ...question, key: stored && keyOf(stored) }, "failed", cause, { onBehalfOf: stored?.session })
      .catch((error) =>
        this.#parts.report(
          `Cannot end question ${question.id} (${causeOf(error)}). ${cause} Ask again if you need to.`,
        ),
      );
  }

  #whyAbandoned(question: Asked): string | undefined {
    const { id, project, headers, stored } = question;
    const wasRead = "It had read the question, which no longer waits.";
    if (stored?.owner) {
      return lifeOf(stored.owner) === "dead"
        ? `${stored.reader ?? "The receiver"} died before it answered. ${wasRead}`
        : undefined;
    }
    const hasReader = readersAt(project, headers.to, this.#parts.peers()).length > 0;
    question.hadReader ||= hasReader;
    if (hasReader || !question.hadReader) return void this.#unreadSince.delete(id);
    const since = this.#unreadSince.get(id) ?? this.#parts.clock.now();
    this.#unreadSince.set(id, since);
    if (this.#parts.clock.now() - since < RESTART_MS) return undefined;
    const fate =
      locate(this.#parts.home, project, question.name).state === "stored"
        ? wasRead
        : "The question still waits, and its answer will come as mail.";
    return `${headers.to ?? "The receiver"} has quit or died. ${fate}`;
  }
}
