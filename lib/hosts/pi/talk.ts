// What the `inbox` tool does.
import { describePeer } from "../../mailbox/address.ts";
import { type Correspondence, findReceived, replyAddressOf } from "../../mailbox/received.ts";
import { awaitAnswer, DEFAULT_WAIT_SECONDS } from "../../mailbox/send.ts";
import { textOf } from "../../transcripts/pi.ts";
import type { Mailbox } from "./mailbox.ts";
import { sendFrom } from "./outbox.ts";

export interface Params {
  action: "list" | "send" | "ask" | "reply";
  to?: string;
  message?: string;
  subject?: string;
  urgent?: boolean;
  id?: string;
  timeoutSeconds?: number;
}

export interface Outcome {
  text: string;
  /** Stored with the result, and never sent to the model. */
  details?: { id: string; inReplyTo?: string };
}

function correspondenceOf({ scope }: Mailbox): Correspondence {
  const texts: string[] = [];
  const answered = new Set<string>();
  for (const entry of scope.ctx.sessionManager.getBranch()) {
    if (entry.type === "custom_message") texts.push(textOf(entry.content));
    if (entry.type !== "message") continue;
    const { message } = entry;
    if (message.role === "user") texts.push(textOf(message.content));
    if (message.role !== "toolResult" || message.toolName !== "inbox") continue;
    texts.push(textOf(message.content));
    answered.add((message.details as Outcome["details"])?.inReplyTo ?? "");
  }
  return { texts, answered };
}

export async function ask(
  mailbox: Mailbox,
  params: Params,
  signal: AbortSignal,
  tell: (text: string) => void,
): Promise<Outcome> {
  const { to = "", message = "", subject, urgent, timeoutSeconds = DEFAULT_WAIT_SECONDS } = params;
  if (!(timeoutSeconds > 0)) throw new Error("timeoutSeconds must be more than 0.");
  const { inbox, queue } = mailbox;
  const { id, outlook } = sendFrom(mailbox, to, { message, subject, urgent, expectsReply: true });
  tell(`${outlook} Waiting for the answer…`);
  const result = await awaitAnswer(inbox, id, {
    deadline: Date.now() + timeoutSeconds * 1000,
    signal,
    yieldToQuestions: true,
    take: (offer) => queue.claim([offer], "result"),
  });
  if (result.end === "answer") return { text: result.answer, details: { id } };
  for (const { version } of result.end === "questions" ? result.questions : []) inbox.hurry(version, "urgent");
  const why = {
    questions: "Stopped waiting, because a question for you is about to arrive.",
    timeout: `No answer in ${timeoutSeconds} s.`,
    aborted: "Stopped waiting.",
  }[result.end];
  return { text: `${outlook} ${why} The answer will come as mail; do not ask again.`, details: { id } };
}

export function act(mailbox: Mailbox, { action, to = "", message = "", subject, urgent, id }: Params): Outcome {
  if (action === "list") {
    const others = mailbox.announcer.others().map(describePeer);
    const lines = [
      `You: ${describePeer(mailbox.announcer.self())}`,
      others.join("\n") || "No other session is running.",
    ];
    return { text: lines.join("\n") };
  }
  const original = action === "reply" ? findReceived(correspondenceOf(mailbox), mailbox.inbox.spool, id) : undefined;
  const inReplyTo = original?.id;
  const sent = sendFrom(mailbox, original ? replyAddressOf(original) : to, { message, subject, urgent, inReplyTo });
  return { text: sent.outlook, details: { id: sent.id, inReplyTo } };
}
