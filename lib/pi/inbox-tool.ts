// The agent's `inbox` tool. Its declaration goes into every request, so it is short and never changes.
import type { ToolDefinition } from "@earendil-works/pi-coding-agent";
import { describePeer } from "../peers/address.ts";
import { type Correspondence, findReceived, replyAddressOf } from "../peers/received.ts";
import { awaitAnswer, DEFAULT_WAIT_SECONDS } from "../peers/send.ts";
import { textOf } from "../store/conversation.ts";
import { clean } from "../text.ts";
import { renderInboxResult } from "./display.ts";
import type { Mailbox } from "./mailbox.ts";
import { otherPeers, sendFrom } from "./outbox.ts";

interface Params {
  action: "list" | "send" | "ask" | "reply";
  to?: string;
  message?: string;
  subject?: string;
  urgent?: boolean;
  id?: string;
  timeoutSeconds?: number;
}

interface Outcome {
  text: string;
  /** Stored with the result, and never sent to the model. */
  details?: { id: string; inReplyTo?: string };
}

const NAME = "inbox";

const PARAMETERS = {
  type: "object",
  properties: {
    action: { type: "string", enum: ["list", "send", "ask", "reply"] },
    to: { type: "string", description: "Session name or id, or project path" },
    message: { type: "string" },
    subject: { type: "string" },
    urgent: { type: "boolean", description: "Interrupt a busy session" },
    id: { type: "string", description: "Message to reply to" },
    timeoutSeconds: { type: "number" },
  },
  required: ["action"],
};

function correspondenceOf({ scope }: Mailbox): Correspondence {
  const texts: string[] = [];
  const answered = new Set<string>();
  for (const entry of scope.ctx.sessionManager.getBranch()) {
    if (entry.type === "custom_message") texts.push(textOf(entry.content));
    if (entry.type !== "message") continue;
    const { message } = entry;
    if (message.role === "user") texts.push(textOf(message.content));
    if (message.role !== "toolResult" || message.toolName !== NAME) continue;
    texts.push(textOf(message.content));
    answered.add((message.details as Outcome["details"])?.inReplyTo ?? "");
  }
  return { texts, answered };
}

async function ask(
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

function act(mailbox: Mailbox, { action, to = "", message = "", subject, urgent, id }: Params): Outcome {
  if (action === "list") {
    const others = otherPeers(mailbox).map(describePeer);
    return {
      text: [`You: ${describePeer(mailbox.self())}`, ...(others[0] ? others : ["No other session is running."])].join(
        "\n",
      ),
    };
  }
  const original = action === "reply" ? findReceived(correspondenceOf(mailbox), mailbox.inbox.spool, id) : undefined;
  const inReplyTo = original?.id;
  const sent = sendFrom(mailbox, original ? replyAddressOf(original) : to, { message, subject, urgent, inReplyTo });
  return { text: sent.outlook, details: { id: sent.id, inReplyTo } };
}

export function registerInboxTool(mailbox: Mailbox): void {
  const { scope } = mailbox;
  const asResult = ({ text, details }: Outcome) => ({
    content: [{ type: "text" as const, text: clean(text) }],
    details,
  });
  scope.pi.registerTool({
    name: NAME,
    label: "Inbox",
    description:
      "Message other agent sessions: list those running, send, ask (send and wait for the answer), or reply. " +
      "Mail for you arrives by itself as [inbox]; do not poll, and do not reply just to acknowledge.",
    parameters: PARAMETERS as ToolDefinition["parameters"],
    renderResult: renderInboxResult,
    execute: async (_callId, raw, signal, onUpdate) => {
      const params = raw as Params;
      if (params.action !== "ask") return asResult(act(mailbox, params));
      const ended = AbortSignal.any(signal ? [signal, scope.signal] : [scope.signal]);
      return asResult(await ask(mailbox, params, ended, (text) => onUpdate?.(asResult({ text }))));
    },
  });
}
