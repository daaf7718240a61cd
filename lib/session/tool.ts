// What the `inbox` tool does, for every agent.

import type { Clock } from "../delivery/clock.ts";
import { branchOf, describePeer, hasNamesakeAmong } from "../ledger/presence.ts";
import type { Peer } from "../ledger/states.ts";
import { shortMessageId } from "../message/id.ts";
import { clean, errorText, factLine } from "../message/text.ts";
import type { Draft } from "../post/draft.ts";
import { DEFAULT_WAIT_SECONDS } from "../post/draft.ts";
import { takeBack } from "../post/following.ts";
import { LoopError } from "../post/loop-guard.ts";
import { Outbox } from "../post/outbox.ts";
import { describeProgress, progressOf } from "../post/progress.ts";
import type { Answer, EventOptions, SessionEvent } from "./events.ts";
import { describeOpenQuestions } from "./open-questions.ts";
import type { WaitEnd, WaitOptions } from "./questions.ts";
import { askAsSession } from "./questions.ts";
import { askAsScript } from "./script.ts";
import type { Session } from "./session.ts";
import { type ToolParams, toolParamsOf } from "./tool-schema.ts";

/** The tool's result. If the result has `settle`, the caller must call that to say whether the result has been passed on. */
export type ToolResult = Answer & { settle?(isGiven: boolean): void };

/** A session gets mail, so an answer can reach it later. A script can only wait. */
type ToolCaller = Session | Outbox;
type CallOptions = WaitOptions & { hasStandIn?: boolean };

const outboxOf = (caller: ToolCaller): Outbox => (caller instanceof Outbox ? caller : caller.outbox);

function whyEnded(end: Exclude<WaitEnd["end"], "answer" | "held" | "not waiting">, seconds: number): string {
  return {
    question: "Stopped waiting, because a question for you is about to arrive.",
    urgent: "Stopped waiting, because urgent mail for you is about to arrive.",
    timeout: `No answer in ${seconds} s.`,
    aborted: "Stopped waiting.",
  }[end];
}

function draftOf({ message = "", subject, urgent, alone, delaySeconds }: ToolParams, clock: Clock): Draft {
  return { message, subject, urgent, alone, notBefore: delaySeconds ? clock.date() + delaySeconds * 1000 : undefined };
}

async function ask(caller: ToolCaller, params: ToolParams, options: CallOptions): Promise<ToolResult> {
  const wanted = params.timeoutSeconds ?? (params.delaySeconds ? 0 : DEFAULT_WAIT_SECONDS);
  const timeoutSeconds = Math.min(wanted, options.timeoutSeconds ?? Infinity);
  const outbox = outboxOf(caller);
  const spec = caller instanceof Outbox ? undefined : caller.spec;
  if (timeoutSeconds === 0 && !spec)
    throw new Error(
      "Nothing was sent: you get no mail, so you have to wait for the answer. Give timeoutSeconds, or use send.",
    );
  const question = [params.to ?? "", draftOf(params, outbox.home.clock), { ...options, timeoutSeconds }] as const;
  const result =
    caller instanceof Outbox
      ? await askAsScript(caller, ...question)
      : { ...(await askAsSession(caller, ...question)), settle: undefined };
  const { id, status } = result.sent;
  const { settle } = result;
  if (result.end === "answer") {
    const { delivery, body } = result;
    return { text: delivery?.text ?? body, id, delivery: spec && delivery?.id, settle };
  }
  if (result.end === "held") return { text: status, id };
  const now =
    result.end === "not waiting"
      ? status
      : `${whyEnded(result.end, timeoutSeconds)} ${describeProgress(await progressOf(outbox, result.sent))}`;
  const how = spec?.fetches ? 'when you "read"' : spec?.wakes === "never" ? "with your mail" : "as mail";
  const next = spec ? `The answer will come ${how}; do not ask again.` : "A late answer will not reach you.";
  return { text: `${now} Its id is ${shortMessageId(id)}. ${next}`, id };
}

async function list(caller: ToolCaller, to = ""): Promise<string> {
  const outbox = outboxOf(caller);
  const describe = (peer: Peer): string => factLine(describePeer(peer), peer.agent, branchOf(peer));
  const { machines } = outbox.home.settings;
  if (to.endsWith(":") || machines.includes(to))
    return (await outbox.visit(to)).peers.map(describe).join("\n") || "No session is running there.";
  const more = machines.length > 0 ? `\nOther machines, for "to": ${machines.map((name) => `${name}:`).join(" ")}` : "";
  const others = (outbox.peers().map(describe).join("\n") || "No other session is running.") + more;
  if (caller instanceof Outbox) return others;
  const self = caller.presence();
  const you = describe({ ...self, hasNamesake: hasNamesakeAmong(outbox.peers(), self) });
  return [`You: ${you}`, others, ...(await describeOpenQuestions(outbox))].join("\n");
}

async function act(caller: ToolCaller, params: ToolParams, options: CallOptions): Promise<ToolResult> {
  const { action, to, id } = params;
  const outbox = outboxOf(caller);
  if (action === "ask") return ask(caller, params, options);
  if (action === "list") return { text: await list(caller, to) };
  if (action === "cancel") return { text: await takeBack(outbox, id) };
  const draft = draftOf(params, outbox.home.clock);
  const sent = action === "reply" ? [await outbox.reply(draft, id, to)] : await outbox.send(to ?? "", draft);
  return { text: sent.map(({ status }) => status).join("\n"), id: sent[0]?.id };
}

/** Runs one call of the tool. An error is not thrown, but is returned as a result with `isError`. */
export async function callTool(
  caller: ToolCaller,
  { input, timeoutSeconds }: Omit<Extract<SessionEvent, { type: "call" }>, "type">,
  options: EventOptions & { hasStandIn?: boolean },
): Promise<ToolResult> {
  try {
    const result = await act(caller, toolParamsOf(input), { ...options, timeoutSeconds });
    return { ...result, text: clean(result.text ?? "") };
  } catch (error) {
    return { text: errorText(error), isError: true, mustStop: error instanceof LoopError || undefined };
  }
}
