// A script that waits for an answer, as a session. It lasts for one question, and takes no mail but the answer to that.

import { randomUUID } from "node:crypto";
import { readBody } from "../inbox/content.ts";
import { inboxOf } from "../inbox/folder.ts";
import { answerTo } from "../ledger/fold.ts";
import { wordsFileOf } from "../ledger/missing.ts";
import type { AgentSpec } from "../ledger/spec.ts";
import { formatAddress, parseAddress } from "../message/address.ts";
import { hasClosingWords, MAX_MESSAGE_BYTES } from "../message/message.ts";
import { scriptName } from "../message/names.ts";
import type { Draft } from "../post/draft.ts";
import type { Outbox, Sent } from "../post/outbox.ts";
import { withProgress } from "../post/progress.ts";
import { statOf } from "../store/door.ts";
import { mailForUser } from "./person.ts";
import type { Answered, WaitEnd, WaitOptions } from "./questions.ts";
import { awaitAnswer, secondsOf } from "./questions.ts";
import { Session } from "./session.ts";

export type ScriptWait = WaitEnd & {
  /** Must be called once, to say whether the answer has been passed on. If it has not, it goes back to the inbox. */
  settle(isGiven: boolean): void;
};

const SCRIPT: AgentSpec = {
  agent: "script",
  title: "The script",
  batchBytes: 2 * MAX_MESSAGE_BYTES,
  takesLongText: true,
  wakes: "ring",
  fetches: true,
  hasTool: false,
};

/** Whether the text is the agent's own, and not the cause of there being no reply. */
export function isOwnWords({ headers }: Answered): boolean {
  return !headers.outcome || hasClosingWords(headers);
}

/** `replyTo` is the address of the question's answer, which says in whose inbox that will wait. */
function openSession(script: Outbox, id: string, replyTo: string): Session {
  const { home, options } = script;
  const self = { ...script.self, id, project: parseAddress(replyTo).path ?? "" };
  const sending = {
    kind: options.kind,
    courier: script.courier,
    loop: options.loop,
    cwd: options.cwd,
    address: replyTo,
  };
  const session = new Session({ spec: SCRIPT, home, self, port: {}, sending, picksMail: true });
  session.announce();
  return session;
}

/** An answer that has left the inbox, or has never been in one, is still in the ledger. */
function answerInLedger({ home, outbox }: Session, id: string): WaitEnd | undefined {
  const question = outbox.correspondence.find(id);
  const answer = question && answerTo(question);
  const file = answer?.stored && wordsFileOf(home, answer);
  const body = file && readBody(file);
  return answer && body !== undefined ? { end: "answer", headers: answer.headers, body } : undefined;
}

async function wait(
  session: Session,
  sent: Sent,
  deadline: number,
  { signal, onProgress }: WaitOptions,
): Promise<ScriptWait> {
  const { id, target, route } = sent;
  session.abandoned.watch();
  const waiting = awaitAnswer(session, { id, ...target }, deadline, signal, () => answerInLedger(session, id));
  const end = await withProgress(session.outbox, sent, onProgress, waiting);
  if (route) session.outbox.courier.leave(route, id);
  const delivery = end.end === "answer" ? end.delivery?.id : undefined;
  const settle = (isGiven: boolean): void => {
    if (delivery) void session.handle({ type: isGiven ? "kept" : "refused", delivery });
    void session.close();
  };
  return { ...end, settle };
}

/** With `hasStandIn`, an answer that comes too late goes to the agent for which the script acts. */
export async function askAsScript(
  script: Outbox,
  to: string,
  draft: Draft,
  options: WaitOptions & { hasStandIn?: boolean },
): Promise<ScriptWait & { sent: Sent }> {
  const { home, self } = script;
  const { clock } = home;
  const timeoutMs = secondsOf(options) * 1000;
  const deadline = clock.now() + timeoutMs;
  const target = script.resolve(to);
  const standIn = options.hasStandIn === false ? undefined : script.options.actsFor;
  // A script's working folder is no place to start an inbox, so without one the answer waits in another.
  const hasInbox = statOf(inboxOf(self.project))?.isDirectory();
  const path = standIn?.project ?? (hasInbox ? self.project : target.machine ? home.userDir : target.project);
  const replyTo = formatAddress({ path, session: scriptName(clock.date() + Math.min(timeoutMs, 1e12)) });
  const session = openSession(script, randomUUID(), replyTo);
  try {
    const fields = { standIn: standIn?.id, isDetached: timeoutMs === 0 || undefined };
    const sent = await session.outbox.ask(target, { ...draft, patienceMs: timeoutMs }, replyTo, fields);
    const signal = AbortSignal.any([options.signal ?? [], script.options.signal ?? []].flat());
    const end = sent.isHeld ? undefined : await wait(session, sent, deadline, { ...options, signal });
    if (end?.end === "answer") return { ...end, sent };
    await session.close();
    // This takes back a question to the person whose answer nobody would get.
    if (target.isUser) await mailForUser(script);
    return { end: end?.end ?? "held", settle: () => {}, sent };
  } catch (error) {
    await session.close();
    throw error;
  }
}
