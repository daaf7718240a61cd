// What the `inbox` tool does, for every agent.
import { clean, oneLine } from "../../message/text.ts";
import type { Mailbox } from "../mailbox.ts";
import { describePeer } from "./address.ts";
import type { Peer } from "./presence.ts";
import { type AskOptions, DEFAULT_WAIT_SECONDS, type WaitEnd } from "./questions.ts";
import { type ToolParams, toolParamsOf } from "./tool-schema.ts";

export interface ToolResult {
  text: string;
  /** The id of the message that was sent. */
  id?: string;
  /** The text is an answer, claimed under this id. */
  delivery?: string;
}

/** The kind of agent is left out where it is the reader's own. */
function describePeerTo(reader: Peer, peer: Peer): string {
  return describePeer(peer) + (peer.agent && peer.agent !== reader.agent ? ` · ${oneLine(peer.agent)}` : "");
}

function whyEnded(end: Exclude<WaitEnd["end"], "answer" | "held">, seconds: number): string {
  return {
    question: "Stopped waiting, because a question for you is about to arrive. ",
    urgent: "Stopped waiting, because urgent mail for you is about to arrive. ",
    timeout: `No answer in ${seconds} s. `,
    aborted: "Stopped waiting. ",
    "not waiting": "",
  }[end];
}

async function ask(mailbox: Mailbox, params: ToolParams, options: AskOptions): Promise<ToolResult> {
  const { to = "", message = "", subject, urgent } = params;
  const timeoutSeconds = Math.min(params.timeoutSeconds ?? DEFAULT_WAIT_SECONDS, options.timeoutSeconds ?? Infinity);
  const result = await mailbox.ask(to, { message, subject, urgent }, { ...options, timeoutSeconds });
  const { id, status } = result.sent;
  if (result.end === "answer") return { text: result.delivery.text, id, delivery: result.delivery.id };
  if (result.end === "held") return { text: status, id };
  return {
    text: `${status} ${whyEnded(result.end, timeoutSeconds)}The answer will come as mail; do not ask again.`,
    id,
  };
}

async function act(mailbox: Mailbox, params: ToolParams, options: AskOptions): Promise<ToolResult> {
  const { action, to, message = "", subject, urgent, id } = params;
  if (action === "ask") return ask(mailbox, params, options);
  if (action === "list") {
    const self = mailbox.self();
    const others = mailbox.peers().map((peer) => describePeerTo(self, peer));
    const lines = [
      mailbox.host.agent && `You: ${describePeer(self)}`,
      others.join("\n") || "No other session is running.",
    ];
    return { text: lines.filter(Boolean).join("\n") };
  }
  const draft = { message, subject, urgent };
  const sent = action === "reply" ? [await mailbox.reply(draft, id, to)] : await mailbox.send(to ?? "", draft);
  return { text: sent.map(({ status }) => status).join("\n"), id: sent[0]?.id };
}

/** `options.timeoutSeconds` is the longest that the host lets a call take. */
export async function runTool(mailbox: Mailbox, input: unknown, options: AskOptions = {}): Promise<ToolResult> {
  // What the agent is answering may have been stored only a moment ago.
  mailbox.queue.checkReceipts();
  const result = await act(mailbox, toolParamsOf(input), options);
  return { ...result, text: clean(result.text) };
}
