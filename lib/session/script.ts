// The session of a script that waits for an answer. The session lasts for one question, and takes no mail but the replies
// to that question.

import { randomUUID } from "node:crypto";
import { WHOLE_TEXT_BYTES } from "../inbox/content.ts";
import { inboxOf } from "../inbox/folder.ts";
import type { Mail } from "../ledger/fold.ts";
import { answerTo, isUnread } from "../ledger/fold.ts";
import type { Home } from "../ledger/home.ts";
import { wordsOfMail } from "../ledger/missing.ts";
import type { PeerRecord } from "../ledger/presence.ts";
import type { AgentSpec } from "../ledger/spec.ts";
import { formatAddress, parseAddress, sessionPart } from "../message/address.ts";
import { shortMessageId } from "../message/id.ts";
import { confirmsNotes, hasClosingWords, isNote, isQuestion } from "../message/message.ts";
import { scriptDeadline, scriptName, shortId } from "../message/names.ts";
import { oneLine } from "../message/text.ts";
import type { Target } from "../post/address.ts";
import type { Asked } from "../post/correspondence.ts";
import type { Draft } from "../post/draft.ts";
import type { Outbox, Sent } from "../post/outbox.ts";
import { withProgress } from "../post/progress.ts";
import type { Route } from "../post/routes.ts";
import { replyAddressOf, routeOf } from "../post/routes.ts";
import { statOf } from "../store/door.ts";
import { mailForUser } from "./person.ts";
import type { Answered, Awaiting, WaitEnd, WaitOptions } from "./questions.ts";
import { awaitAnswer, secondsOf } from "./questions.ts";
import { Session } from "./session.ts";

export type ScriptWait = WaitEnd & {
  /**
   * Says whether the answer has been passed on, and must be called once. An answer that was not passed on goes back to
   * the inbox.
   */
  settle(isGiven: boolean): void;
};

const SCRIPT: AgentSpec = {
  agent: "script",
  title: "The script",
  batchBytes: WHOLE_TEXT_BYTES,
  takesLongText: true,
  wakes: "ring",
  fetches: true,
  hasTool: false,
};

/** Whether the answer's text is the agent's own words, and not our explanation of why there is no reply. */
export function isOwnWords({ headers }: Answered): boolean {
  return !headers.outcome || hasClosingWords(headers);
}

/**
 * Opens the session in which a script waits. `replyTo` is the question's reply address, which says in which inbox the
 * answer will arrive.
 */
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

/** Adds the notes that came before an answer to the answer's text, because a script is given a result only once. */
function withNotes(answer: Answered, notes: string[]): Answered {
  const { headers, body } = answer;
  const joined = (texts: string[]): string => texts.map((text) => text.trimEnd()).join("\n\n");
  if (notes.length === 0) return answer;
  if (confirmsNotes(answer)) return { ...answer, headers: { from: headers.from }, body: joined(notes) };
  return {
    ...answer,
    body: joined(isOwnWords(answer) ? [...notes, body] : [`${body} Before that, it sent:`, ...notes]),
  };
}

/**
 * Waits for the answer to a script's question. `takes` is "nothing" if the answer is for a session other than the one in
 * whose shell the script runs.
 */
async function wait(
  session: Session,
  question: { id: string; project: string; machine?: string; route?: Route },
  { onProgress, ...awaiting }: Omit<Awaiting, "otherEnd"> & WaitOptions,
): Promise<ScriptWait> {
  const { home, outbox } = session;
  const { id, route } = question;
  // A reply that has left the inbox, or has never been in one, is still in the ledger.
  const isOutOfReach = (reply: Mail): boolean => !isUnread(reply) || awaiting.takes === "nothing";
  // The asker has already been given these replies. If one is an outcome such as "the receiver has quit", and the question
  // still waits in its inbox, a real answer can yet come, so that outcome does not end this wait.
  const earlier = outbox.correspondence.find(id)?.replies.filter((reply) => !isUnread(reply)) ?? [];
  const otherEnd = (): WaitEnd | undefined => {
    const asked = outbox.correspondence.find(id);
    const answer = asked && answerTo(asked);
    if (asked?.state === "cancelled" && asked.ended?.session === asked.sent?.session)
      return { end: "answer", headers: { outcome: "failed" }, body: "Its asker took the question back unread." };
    if (!answer || !isOutOfReach(answer) || (answer.headers.outcome && isUnread(asked) && earlier.includes(answer)))
      return undefined;
    const body = wordsOfMail(home, answer);
    return body === undefined ? undefined : { end: "answer", headers: answer.headers, body };
  };
  session.abandoned.watch();
  const end = await withProgress(
    outbox,
    question,
    onProgress,
    awaitAnswer(session, question, { ...awaiting, otherEnd }),
  );
  if (route) outbox.courier.leave(route, id);
  const delivery = end.end === "answer" ? end.delivery?.id : undefined;
  const settle = (isGiven: boolean): void => {
    if (delivery) void session.handle({ type: isGiven ? "kept" : "refused", delivery });
    void session.close();
  };
  if (end.end !== "answer") return { ...end, settle };
  const kept = outbox.correspondence
    .find(id)
    ?.replies.filter((reply) => isNote(reply) && (!delivery || isOutOfReach(reply)));
  const notes = [...(kept ?? []).flatMap((note) => wordsOfMail(home, note) ?? []), ...(end.notes ?? [])];
  return { ...end, ...withNotes(end, notes), settle };
}

/**
 * The address at which a script waits for its answer. We do not create an inbox in the script's working folder, so if
 * that folder has none, the script waits in another inbox.
 */
function replyAddressFor({ home, self }: Outbox, target: Target, timeoutMs: number, standIn?: PeerRecord): string {
  const hasInbox = statOf(inboxOf(self.project))?.isDirectory();
  const path = standIn?.project ?? (hasInbox ? self.project : target.machine ? home.userDir : target.project);
  return formatAddress({ path, session: scriptName(home.clock.date() + Math.min(timeoutMs, 1e12)) });
}

/** Sends a question and does not wait. In an agent's shell the question is the agent's own, so the answer comes as mail. */
export async function askDetached(script: Outbox, to: string, draft: Draft): Promise<Sent> {
  const { actsFor } = script.options;
  const target = script.resolve(to);
  if (!actsFor)
    return script.ask(target, draft, replyAddressFor(script, target, 0), { session: randomUUID(), isDetached: true });
  const replyTo = formatAddress({ path: actsFor.project, session: shortId(actsFor.id) });
  return script.ask(target, draft, replyTo, { session: actsFor.id, owner: actsFor.owner });
}

/** Finds a question that this side has sent, by its id. */
export function askedAs({ ledger }: Home, called: string): Asked {
  const mail = ledger.find(called).findLast((each): each is Asked => !!each.sent);
  if (!mail)
    throw new Error(`No question with the id "${oneLine(called)}" was sent from here. pi-inbox log lists the ids.`);
  if (!isQuestion(mail))
    throw new Error(`Message ${shortMessageId(mail.id)} is no question, so it has no answer to wait for.`);
  return mail;
}

/** Waits for the answer to an earlier question, which may have come long ago. */
export async function collectAnswer(script: Outbox, question: Asked, options: WaitOptions): Promise<ScriptWait> {
  const { home, courier } = script;
  const { id, project, sent } = question;
  const replyTo = replyAddressOf(question) ?? "";
  const isOurs = scriptDeadline(sessionPart(replyTo)) > 0 || sent.session === script.options.actsFor?.id;
  const deadline = home.clock.now() + secondsOf(options) * 1000;
  const signal = AbortSignal.any([options.signal ?? [], script.options.signal ?? []].flat());
  const session = openSession(script, sent.session ?? "", replyTo);
  try {
    const route = sent.machine && !answerTo(question) ? routeOf(sent) : undefined;
    if (route) await courier.resume(route, id, deadline);
    await session.abandoned.checkNow();
    const awaiting = { ...options, deadline, signal, takes: isOurs ? "the ending" : "nothing" } as const;
    const end = await wait(session, { id, project, machine: sent.machine, route }, awaiting);
    if (end.end !== "answer") await session.close();
    return end;
  } catch (error) {
    await session.close();
    throw error;
  }
}

/**
 * Asks a question for a script, and waits for the answer. Unless `hasStandIn` is false, an answer that comes too late
 * goes to the agent for which the script acts.
 */
export async function askAsScript(
  script: Outbox,
  to: string,
  draft: Draft,
  options: WaitOptions & { hasStandIn?: boolean },
): Promise<ScriptWait & { sent: Sent }> {
  const { home } = script;
  const { clock } = home;
  const timeoutMs = secondsOf(options) * 1000;
  const deadline = clock.now() + timeoutMs;
  const target = script.resolve(to);
  const standIn = options.hasStandIn === false ? undefined : script.options.actsFor;
  const replyTo = replyAddressFor(script, target, timeoutMs, standIn);
  const session = openSession(script, randomUUID(), replyTo);
  try {
    const fields = { standIn: standIn?.id, isDetached: timeoutMs === 0 || undefined };
    const sent = await session.outbox.ask(target, { ...draft, patienceMs: timeoutMs }, replyTo, fields);
    const signal = AbortSignal.any([options.signal ?? [], script.options.signal ?? []].flat());
    const end = sent.isHeld
      ? undefined
      : await wait(session, { ...sent, ...target }, { ...options, deadline, signal, takes: "the ending" });
    if (end?.end === "answer") return { ...end, sent };
    await session.close();
    // Listing the person's mail cancels this question, if nobody would get its answer any more.
    if (target.isUser) await mailForUser(script);
    return { end: end?.end ?? "held", settle: () => {}, sent };
  } catch (error) {
    await session.close();
    throw error;
  }
}
