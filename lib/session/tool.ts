// What the `inbox` tool does, for every agent.

import { branchOf, describePeer, type Identity, type Peer } from "../ledger/presence.ts";
import type { AgentSpec } from "../ledger/spec.ts";
import { shortMessageId } from "../message/id.ts";
import { clean, errorText, factLine } from "../message/text.ts";
import { LoopError } from "../post/loop-guard.ts";
import type { Draft, Outbox } from "../post/outbox.ts";
import { takeBack } from "../reports/log.ts";
import type { Answer, EventOptions, SessionEvent } from "./events.ts";
import { describeStanding, standingOf, type Watcher } from "./progress.ts";
import { type AskOptions, DEFAULT_WAIT_SECONDS, type Questions, type WaitEnd } from "./questions.ts";
import { type ToolParams, toolParamsOf } from "./tool-schema.ts";

interface Parts extends Watcher {
  self: Identity;
  /** Absent for a script, which gets no mail. */
  spec?: AgentSpec;
  outbox: Outbox;
  questions: Questions;
  report(problem: string): void;
}

function whyEnded(end: Exclude<WaitEnd["end"], "answer" | "held" | "not waiting">, seconds: number): string {
  return {
    question: "Stopped waiting, because a question for you is about to arrive.",
    urgent: "Stopped waiting, because urgent mail for you is about to arrive.",
    timeout: `No answer in ${seconds} s.`,
    aborted: "Stopped waiting.",
  }[end];
}

function draftOf({ message = "", subject, urgent, alone, delaySeconds }: ToolParams): Draft {
  return { message, subject, urgent, alone, notBefore: delaySeconds ? Date.now() + delaySeconds * 1000 : undefined };
}

async function ask(parts: Parts, params: ToolParams, options: AskOptions): Promise<Answer> {
  const wanted = params.timeoutSeconds ?? (params.delaySeconds ? 0 : DEFAULT_WAIT_SECONDS);
  const timeoutSeconds = Math.min(wanted, options.timeoutSeconds ?? Infinity);
  if (timeoutSeconds === 0 && !parts.spec)
    throw new Error(
      "Nothing was sent: you get no mail, so you have to wait for the answer. Give timeoutSeconds, or use send.",
    );
  const result = await parts.questions.ask(params.to ?? "", draftOf(params), { ...options, timeoutSeconds });
  const { id, status } = result.sent;
  if (result.end === "answer") return { text: result.delivery.text, id, delivery: result.delivery.id };
  if (result.end === "held") return { text: status, id };
  const now =
    result.end === "not waiting"
      ? status
      : `${whyEnded(result.end, timeoutSeconds)} ${describeStanding(standingOf(parts, result.sent))}`;
  const how = parts.spec?.fetches ? 'when you "read"' : parts.spec?.wakes === "never" ? "with your mail" : "as mail";
  const next = parts.spec ? `The answer will come ${how}; do not ask again.` : "A late answer will not reach you.";
  return { text: `${now} Its id is ${shortMessageId(id)}. ${next}`, id };
}

async function list(parts: Parts, you: Peer | undefined, to = ""): Promise<string> {
  const describe = (peer: Peer): string => factLine(describePeer(peer), peer.agent, branchOf(peer));
  const { machines } = parts.home.settings;
  if (to.endsWith(":") || machines.includes(to))
    return (await parts.outbox.visit(to)).peers.map(describe).join("\n") || "No session is running there.";
  const more = machines.length > 0 ? `\nOther machines, for "to": ${machines.map((name) => `${name}:`).join(" ")}` : "";
  const others = (parts.peers().map(describe).join("\n") || "No other session is running.") + more;
  return you ? `You: ${describe(you)}\n${others}` : others;
}

async function act(
  parts: Parts,
  self: () => Peer | undefined,
  params: ToolParams,
  options: AskOptions,
): Promise<Answer> {
  const { action, to, id } = params;
  if (action === "ask") return ask(parts, params, options);
  if (action === "list") return { text: await list(parts, self(), to) };
  if (action === "cancel") return { text: await takeBack(parts, id) };
  const draft = draftOf(params);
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
