// What the `inbox` tool does, for every agent.
import { clean, errorText, oneLine } from "../../message/text.ts";
import type { Answer, EventOptions, SessionEvent } from "../events.ts";
import type { AgentSpec } from "../spec.ts";
import { LoopError } from "./loop-guard.ts";
import type { Outbox } from "./outbox.ts";
import { describePeer, type Peer } from "./presence.ts";
import { describeStanding, standingOf, type Watcher } from "./progress.ts";
import { type AskOptions, DEFAULT_WAIT_SECONDS, type Questions, type WaitEnd } from "./questions.ts";
import { type ToolParams, toolParamsOf } from "./tool-schema.ts";

interface Parts extends Watcher {
  /** Absent for a script, which gets no mail. */
  spec?: AgentSpec;
  outbox: Outbox;
  questions: Questions;
}

/** The kind of agent is left out where it is the reader's own. */
function describePeerTo(reader: Peer | undefined, peer: Peer): string {
  return describePeer(peer) + (peer.agent && peer.agent !== reader?.agent ? ` · ${oneLine(peer.agent)}` : "");
}

function whyEnded(end: Exclude<WaitEnd["end"], "answer" | "held" | "not waiting">, seconds: number): string {
  return {
    question: "Stopped waiting, because a question for you is about to arrive. ",
    urgent: "Stopped waiting, because urgent mail for you is about to arrive. ",
    timeout: `No answer in ${seconds} s. `,
    aborted: "Stopped waiting. ",
  }[end];
}

async function ask(parts: Parts, params: ToolParams, options: AskOptions): Promise<Answer> {
  const { to = "", message = "", subject, urgent } = params;
  const timeoutSeconds = Math.min(params.timeoutSeconds ?? DEFAULT_WAIT_SECONDS, options.timeoutSeconds ?? Infinity);
  if (timeoutSeconds === 0 && !parts.spec)
    throw new Error(
      "Nothing was sent: you get no mail, so you have to wait for the answer. Give timeoutSeconds, or use send.",
    );
  const result = await parts.questions.ask(to, { message, subject, urgent }, { ...options, timeoutSeconds });
  const { id, status } = result.sent;
  if (result.end === "answer") return { text: result.delivery.text, id, delivery: result.delivery.id };
  if (result.end === "held") return { text: status, id };
  const now =
    result.end === "not waiting"
      ? `${status} `
      : `${whyEnded(result.end, timeoutSeconds)}${describeStanding(standingOf(parts, result.sent))} `;
  return {
    text: now + (parts.spec ? "The answer will come as mail; do not ask again." : "A late answer will not reach you."),
    id,
  };
}

async function act(
  parts: Parts,
  self: () => Peer | undefined,
  params: ToolParams,
  options: AskOptions,
): Promise<Answer> {
  const { action, to, message = "", subject, urgent, id } = params;
  if (action === "ask") return ask(parts, params, options);
  if (action === "list") {
    const you = self();
    const others = parts.peers().map((peer) => describePeerTo(you, peer));
    const lines = [you && `You: ${describePeer(you)}`, others.join("\n") || "No other session is running."];
    return { text: lines.filter(Boolean).join("\n") };
  }
  const draft = { message, subject, urgent };
  const sent =
    action === "reply" ? [await parts.outbox.reply(draft, id, to)] : await parts.outbox.send(to ?? "", draft);
  return { text: sent.map(({ status }) => status).join("\n"), id: sent[0]?.id };
}

/** An error is an answer like any other. `self` gives the caller, if it is a session. */
export async function callTool(
  parts: Parts,
  self: () => Peer | undefined,
  { input, timeoutSeconds }: Omit<Extract<SessionEvent, { type: "call" }>, "type">,
  options: EventOptions,
): Promise<Answer> {
  try {
    const answer = await act(parts, self, toolParamsOf(input), { ...options, timeoutSeconds });
    return { ...answer, text: clean(answer.text ?? "") };
  } catch (error) {
    return { text: errorText(error), isError: true, mustStop: error instanceof LoopError || undefined };
  }
}
