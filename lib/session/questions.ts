// Waits for the answer to a question, for an agent and for a script alike.

import { join } from "node:path";
import type { Delivery } from "../delivery/queue.ts";
import { readBody } from "../inbox/content.ts";
import type { ListedFile } from "../inbox/screen.ts";
import type { Headers } from "../message/headers.ts";
import type { Message } from "../message/message.ts";
import { isNote } from "../message/message.ts";
import type { Draft } from "../post/draft.ts";
import { DEFAULT_WAIT_SECONDS } from "../post/draft.ts";
import type { Sent } from "../post/outbox.ts";
import { pollAgain, withProgress } from "../post/progress.ts";
import type { Session } from "./session.ts";

export interface WaitOptions {
  /** How long to wait for the answer. With 0 there is no wait, and the answer comes later as mail. */
  timeoutSeconds?: number;
  signal?: AbortSignal;
  /** Called each second with a line that says how long the wait has lasted, and what the receiver is doing. */
  onProgress?(line: string): void;
}

/** A reply or an outcome. */
export interface Answered {
  headers: Headers;
  body: string;
  /** The notes that were claimed together with the answer, oldest first. */
  notes?: string[];
  /**
   * The delivery, if the answer has been claimed from the inbox. The caller must then have the delivery stored or
   * dropped.
   */
  delivery?: Delivery;
}

export type WaitEnd =
  ({ end: "answer" } & Answered) | { end: "question" | "urgent" | "timeout" | "aborted" | "held" | "not waiting" };

export function secondsOf({ timeoutSeconds = DEFAULT_WAIT_SECONDS }: WaitOptions): number {
  if (!(timeoutSeconds >= 0)) throw new Error("The time-out must be 0 seconds or more.");
  return timeoutSeconds;
}

/**
 * Asks a question for an agent, and waits for the answer. If nobody is running who could answer, there is no wait, so
 * that the agent can go on with other things.
 */
export async function askAsSession(
  session: Session,
  to: string,
  draft: Draft,
  options: WaitOptions,
): Promise<WaitEnd & { sent: Sent }> {
  const { outbox, clock } = session;
  const timeoutMs = secondsOf(options) * 1000;
  const deadline = clock.now() + timeoutMs;
  const sent = await outbox.ask(outbox.resolve(to), { ...draft, patienceMs: timeoutMs });
  const { target } = sent;
  session.changed();
  if (sent.isHeld) return { sent, end: "held" };
  if (timeoutMs === 0 || (target.readers.length === 0 && !target.isUser)) return { sent, end: "not waiting" };
  const otherEnd = (): WaitEnd | undefined => interruptionOf(session, sent.id);
  const wait = awaitAnswer(
    session,
    { id: sent.id, ...target },
    { deadline, signal: options.signal, otherEnd, takes: "any reply" },
  );
  return { sent, ...(await withProgress(outbox, sent, options.onProgress, wait)) };
}

/**
 * Ends a wait early if another question or urgent mail has come for this session. Two sessions that ask each other must
 * not both block, and urgent mail must not wait for an answer.
 */
function interruptionOf({ inbox, queue, home }: Session, id: string): WaitEnd | undefined {
  const others = queue.pause.byUser
    ? []
    : inbox.listing.mail.filter(
        ({ verdict, message }) =>
          verdict.kind === "deliver" && message?.headers["in-reply-to"] !== id && !message?.isAlone,
      );
  const questions = others.filter(({ message }) => message?.isQuestion && message.priority !== "low");
  for (const { version } of questions) inbox.prioritise(version, "urgent");
  if (questions.length > 0) return { end: "question" };
  return home.settings.midRun && others.some(({ message }) => message?.priority === "urgent")
    ? { end: "urgent" }
    : undefined;
}

export interface Awaiting {
  deadline: number;
  signal?: AbortSignal;
  /**
   * Which replies the waiter claims. An agent takes `any reply`, even a note, and gets later replies as mail. A script is
   * given a result only once, so it waits for `the ending` and takes the notes with that. An onlooker takes `nothing`,
   * and leaves the answer to its addressee.
   */
  takes: "any reply" | "the ending" | "nothing";
  /** Says whether the wait should end for another reason. The wait calls this each time that it finds nothing to take. */
  otherEnd(): WaitEnd | undefined;
}

export async function awaitAnswer(
  session: Session,
  { id, project, machine }: { id: string; project: string; machine?: string },
  { deadline, signal, takes, otherEnd }: Awaiting,
): Promise<WaitEnd> {
  const { inbox, queue, clock, outbox } = session;
  const isReply = (file: ListedFile): file is ListedFile & { message: Message } =>
    file.verdict.kind === "deliver" && file.message?.headers["in-reply-to"] === id;
  /** The replies that wait, up to the first that ends the wait. */
  const repliesIn = (): (ListedFile & { message: Message })[] => {
    const replies = takes === "nothing" ? [] : inbox.listing.mail.filter(isReply);
    const ending = replies.findIndex(({ message }) => !isNote(message));
    return ending < 0 && takes === "any reply" ? replies : replies.slice(0, ending + 1);
  };
  const bodyOf = (file: ListedFile): string | undefined =>
    readBody(file.copy ?? file, join(inbox.spool.archive, file.name));
  await inbox.list();
  for (const since = clock.now(); ; await pollAgain(clock, since)) {
    if (!machine) outbox.courier.collectFor(inbox.project, project);
    // The queue refreshes the same listing, so the listing can have a new reply although the folder has not changed since.
    if (repliesIn().length > 0 || inbox.listing.mayHaveChanged()) await inbox.list();
    const files = repliesIn();
    const last = files.at(-1);
    const offer = last && (await inbox.offer((listed) => files.some((file) => file === listed)));
    if (signal?.aborted || session.signal.aborted) return { end: "aborted" };
    const body = offer && bodyOf(last);
    const notes = offer ? files.slice(0, -1).flatMap((file) => bodyOf(file) ?? []) : [];
    const delivery = body !== undefined && offer && queue.claim([offer], "entry");
    if (delivery) return { end: "answer", delivery, headers: last.message.headers, body, notes };
    const end = otherEnd();
    if (end) return end;
    if (clock.now() >= deadline) return { end: "timeout" };
  }
}
