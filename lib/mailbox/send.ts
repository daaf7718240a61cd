// Sending, asking and replying, for a session and for a script alike.
import { setTimeout as sleep } from "node:timers/promises";
import type { Offer } from "../delivery/source.ts";
import { type Headers, isQuestion } from "../message/headers.ts";
import { scriptDeadline } from "../message/names.ts";
import { clip, oneLine } from "../message/text.ts";
import type { Mail } from "../sources/inbox/listing.ts";
import { type Posted, post } from "../sources/inbox/post.ts";
import type { Inbox } from "../sources/inbox/source.ts";
import { describePeer, type Target } from "./address.ts";

export interface Sender {
  name: string;
  /** Where answers go. A script that does not wait has no address. */
  address?: string;
  hops: number;
  maxHops: number;
}

export interface Letter {
  message: string | Buffer;
  subject?: string;
  urgent?: boolean;
  expectsReply?: boolean;
  inReplyTo?: string;
}

export interface Sent extends Posted {
  /** What will become of it, in a sentence. */
  outlook: string;
}

/** Long enough for an agent to look something up before it answers. */
export const DEFAULT_WAIT_SECONDS = 300;
/** A listing costs microseconds, and polling works where the watcher does not. */
export const POLL_MS = 25;

export function send(sender: Sender, target: Target, letter: Letter): Sent {
  const headers: Headers = {
    from: clip(sender.name, 100),
    "reply-to": sender.address,
    "in-reply-to": letter.inReplyTo,
    to: target.to,
    expects: letter.expectsReply ? "reply" : undefined,
    priority: letter.urgent ? "urgent" : undefined,
    hops: sender.hops > 0 ? String(sender.hops) : undefined,
    subject: letter.subject,
  };
  return { ...post(target.project, headers, letter.message), outlook: outlookOf(sender, target) };
}

function outlookOf({ hops, maxHops }: Sender, { project, to = "", readers }: Target): string {
  if (hops > maxHops) return `Held for the user: this exchange has passed ${maxHops} hops (maxHops). Send no more.`;
  if (Date.now() < scriptDeadline(to)) return "Queued for the script that asked.";
  if (readers.length > 0) return `Queued for ${readers.map(describePeer).join(" or ")}.`;
  return `Queued in ${oneLine(project)}, but nobody is running there to take it. It waits until a session starts.`;
}

export interface Wait<Answer> {
  deadline: number;
  signal?: AbortSignal;
  /** Claims the answer. Undefined if that failed, and the wait goes on. */
  take(offer: Offer): Answer | undefined;
  /** Stop as soon as somebody else's question is waiting, so that two who ask each other do not both block. */
  yieldToQuestions?: boolean;
}

export type WaitResult<Answer> =
  { end: "answer"; answer: Answer } | { end: "questions"; questions: Mail[] } | { end: "timeout" | "aborted" };

export async function awaitAnswer<Answer>(inbox: Inbox, id: string, wait: Wait<Answer>): Promise<WaitResult<Answer>> {
  for (;;) {
    const ready = (await inbox.list()).filter((file) => file.verdict.kind === "deliver");
    const file = ready.find(({ headers }) => headers?.["in-reply-to"] === id);
    const offer = file && (await inbox.offer((listed) => listed === file));
    if (wait.signal?.aborted) return { end: "aborted" };
    const answer = offer && wait.take(offer);
    if (answer !== undefined) return { end: "answer", answer };
    const questions = wait.yieldToQuestions ? ready.filter(({ headers = {} }) => isQuestion(headers)) : [];
    if (questions.length > 0) return { end: "questions", questions };
    if (Date.now() >= wait.deadline) return { end: "timeout" };
    await sleep(POLL_MS);
  }
}
