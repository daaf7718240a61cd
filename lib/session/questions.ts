// The asker's side of a question: waiting for its answer, and ending it when its receiver has gone.

import { dirname, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { steadyNow } from "../delivery/clock.ts";
import type { Delivery, DeliveryQueue } from "../delivery/queue.ts";
import { readBody } from "../inbox/content.ts";
import { inboxOf } from "../inbox/folder.ts";
import type { ListedFile } from "../inbox/screen.ts";
import type { Inbox } from "../inbox/source.ts";
import { formatAddress } from "../message/address.ts";
import type { Message } from "../message/message.ts";
import { scriptName } from "../message/names.ts";
import { Abandoned, type Parts as AbandonedParts } from "../post/abandoned.ts";
import type { Draft, Sent } from "../post/outbox.ts";
import { statOf } from "../store/door.ts";
import { withProgress } from "./progress.ts";

export interface AskOptions {
  /** With 0, the answer comes as mail. */
  timeoutSeconds?: number;
  signal?: AbortSignal;
  /** Told each second how long it has waited, and what the other side is doing. */
  onProgress?(line: string): void;
}

export type WaitEnd =
  /** The delivery is claimed, and must be stored or dropped. The message may be an outcome. */
  | { end: "answer"; delivery: Delivery; message: Message; body: string }
  | { end: "question" | "urgent" | "timeout" | "aborted" | "held" | "not waiting" };

/** Long enough for an agent to look something up before it answers. */
export const DEFAULT_WAIT_SECONDS = 300;

/** Polling works where the watcher does not. It slows as the wait goes on, and adds at most 2% to a long one. */
export function pollAgain(waitingSince: number): Promise<void> {
  return sleep(Math.min(250, Math.max(25, (steadyNow() - waitingSince) / 50)));
}

interface Parts extends AbandonedParts {
  queue: DeliveryQueue;
  signal: AbortSignal;
  /** A script has no inbox, and picks its answers out of this one. */
  answersIn(project: string): Inbox;
  /** The session that gets a script's answer if that comes too late. */
  heir?: { id: string; project: string };
  /** A question has been asked. */
  changed(): void;
}

export class Questions {
  readonly #parts: Parts;
  readonly #abandoned: Abandoned;

  constructor(parts: Parts) {
    this.#parts = parts;
    this.#abandoned = new Abandoned(parts);
  }

  async ask(address: string, draft: Draft, options: AskOptions): Promise<WaitEnd & { sent: Sent }> {
    const { timeoutSeconds = DEFAULT_WAIT_SECONDS } = options;
    if (!(timeoutSeconds >= 0)) throw new Error("The time-out must be 0 seconds or more.");
    const { self, inbox, outbox, answersIn, changed, heir, home, courier } = this.#parts;
    const deadline = steadyNow() + timeoutSeconds * 1000;
    const named = outbox.resolve(address);
    // A script's working folder is no place to start an inbox, so without one the answer waits in another.
    const other = named.machine ? home.userDir : named.project;
    const path = heir?.project ?? (statOf(inboxOf(self.project))?.isDirectory() ? self.project : other);
    const session = scriptName(Date.now() + Math.min(timeoutSeconds, 1e9) * 1000);
    const replyTo = inbox ? outbox.address() : formatAddress({ path, session });
    const sent = await outbox.ask(named, { ...draft, patienceMs: timeoutSeconds * 1000 }, replyTo);
    const { target, route } = sent;
    changed();
    this.watch();
    if (sent.isHeld) return { sent, end: "held" };
    // A session can go on with other things until somebody starts there.
    if (inbox && (timeoutSeconds === 0 || (target.readers.length === 0 && !target.isUser)))
      return { sent, end: "not waiting" };
    if (!inbox) home.scripts.set(sent.id, { owner: self.owner, session: heir?.id });
    const wait = this.#wait(inbox ?? answersIn(path), sent, deadline, options.signal);
    const ending = await withProgress(this.#parts, sent, options.onProgress, wait);
    if (!inbox) home.scripts.set(sent.id, { session: heir?.id });
    if (!inbox && route) courier.leave(route, sent.id);
    return { sent: { ...sent, canResume: !inbox && !!route }, ...ending };
  }

  /** Looks after our open questions for as long as there are any. */
  watch(): void {
    this.#abandoned.watch();
  }

  async #wait(inbox: Inbox, { id, target }: Sent, deadline: number, signal?: AbortSignal): Promise<WaitEnd> {
    const { queue, home, courier } = this.#parts;
    const isAnswer = ({ message }: ListedFile): boolean => message?.headers["in-reply-to"] === id;
    const deliverable = (): ListedFile[] => inbox.listing.mail.filter((file) => file.verdict.kind === "deliver");
    await inbox.list();
    for (const since = steadyNow(); ; await pollAgain(since)) {
      if (!target.machine) courier.collectFor(dirname(inbox.spool.dir), target.project);
      // The queue refreshes the same listing, so it can hold news although the folder has not changed since.
      if (deliverable().some(isAnswer) || inbox.listing.mayHaveChanged()) await inbox.list();
      const seen = deliverable();
      const file = seen.find(isAnswer);
      const offer = file && (await inbox.offer((listed) => listed === file));
      if (signal?.aborted || this.#parts.signal.aborted) return { end: "aborted" };
      const body = offer && readBody(join(inbox.spool.dir, file.name), file, join(inbox.spool.archive, file.name));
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
}
