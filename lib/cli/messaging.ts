// send, ask and reply.

import { basename } from "node:path";
import { steadyNow } from "../delivery/clock.ts";
import { checkSize } from "../inbox/post.ts";
import { locate } from "../ledger/state.ts";
import { EVERYONE, parseAddress } from "../message/address.ts";
import { USER } from "../message/names.ts";
import { dateOf, oneLine } from "../message/text.ts";
import type { Draft, Sent } from "../post/outbox.ts";
import { answerAsUser, findForUser } from "../session/person.ts";
import { describeStanding, standingOf, type Watcher, withProgress } from "../session/progress.ts";
import { DEFAULT_WAIT_SECONDS, pollAgain } from "../session/questions.ts";
import { isTypedCommand } from "../store/platform.ts";
import { EXIT, millisecondsOf, type Output, openScript, type Run } from "./command.ts";
import type { Flags } from "./flags.ts";
import { UsageError } from "./flags.ts";
import { cut } from "./table.ts";

/** A time of day is the next such. */
function momentOf(flag: string, text: string): number {
  const [, hour, minute] = /^([01]?\d|2[0-3]):([0-5]\d)$/.exec(text) ?? [];
  const date = new Date();
  if (hour && date.setHours(Number(hour), Number(minute), 0, 0) <= Date.now()) date.setDate(date.getDate() + 1);
  const time = hour ? date.getTime() : dateOf(text);
  if (time === undefined)
    throw new UsageError(`--${flag} takes 09:00 or a date such as 2026-12-24T09:00, not "${text}".`);
  if (time < Date.now()) throw new UsageError(`--${flag} ${text} has passed.`);
  return time;
}

function timesOf({ in: delay, at, expires }: Flags): Pick<Draft, "notBefore" | "expires"> {
  if (delay !== undefined && at !== undefined) throw new UsageError("Give --in or --at, not both.");
  const notBefore =
    delay === undefined ? (at === undefined ? at : momentOf("at", at)) : Date.now() + millisecondsOf("in", delay);
  if (expires === undefined) return { notBefore };
  const isMoment = /[-:]/.test(expires);
  return {
    notBefore,
    expires: isMoment ? momentOf("expires", expires) : (notBefore ?? Date.now()) + millisecondsOf("expires", expires),
  };
}

/** What is typed at a terminal is the person's. What a script, a pipe or a file brings is a program's. */
function openSender({ from: name }: Flags): ReturnType<typeof openScript> {
  return openScript(".", { name, isPerson: name === undefined && isTypedCommand() });
}

async function draftOf(words: string[], flags: Flags): Promise<Draft> {
  const { subject, urgent, low, key, alone, attach } = flags;
  const options = { subject, urgent, low, key, alone, attach, ...timesOf(flags) };
  if (urgent && low) throw new UsageError("Give --urgent or --low, not both.");
  const isDash = words.length === 1 && words[0] === "-";
  if (!isDash && (words.length > 0 || (attach && process.stdin.isTTY))) return { message: words.join(" "), ...options };
  if (!isDash && process.stdin.isTTY) throw new UsageError("Give the text as an argument or on standard input.");
  const chunks: Buffer[] = [];
  let bytes = 0;
  for await (const chunk of process.stdin) {
    bytes += chunk.length;
    checkSize(bytes);
    chunks.push(chunk);
  }
  return { message: Buffer.concat(chunks), ...options };
}

/** By default, it counts from when the message is due. */
function timeoutOf(flags: Flags): number {
  if (flags.timeout !== undefined) return millisecondsOf("timeout", flags.timeout, "s");
  return DEFAULT_WAIT_SECONDS * 1000 + (timesOf(flags).notBefore ?? Date.now()) - Date.now();
}

/** On a terminal, `wait` is given a way to show one line on standard error, which goes when the wait ends. */
async function showingProgress<Result>(wait: (tell?: (line: string) => void) => Promise<Result>): Promise<Result> {
  const { stderr } = process;
  if (!stderr.isTTY) return wait();
  const tell = (line: string): unknown => stderr.write(`\r\x1b[K${cut(line, (stderr.columns || 80) - 1)}`);
  return wait(tell).finally(() => tell(""));
}

function jsonOf({ id, path, target }: Sent, state: string): object {
  return { id, path, project: target.project, machine: target.machine, running: target.readers.length > 0, state };
}

function timedOut(mailbox: Watcher, sent: Sent, what: string): Output {
  const standing = standingOf(mailbox, sent);
  return {
    json: { ...jsonOf(sent, "timeout"), read: standing.isRead, cause: standing.text },
    text: `${what} ${describeStanding(standing)}`,
    status: EXIT.timedOut,
    isFailure: true,
  };
}

async function untilRead(mailbox: Watcher, sent: Sent, deadline: number): Promise<Output> {
  const { project } = sent.target;
  for (const since = steadyNow(); ; await pollAgain(since)) {
    if (sent.route) await mailbox.courier.refresh(sent.route, [sent.id], deadline);
    const { state } = sent.route ? mailbox.courier.newsOf(sent.id) : locate(mailbox.home, project, basename(sent.path));
    if (state === "stored") return { text: `Read in ${project}.`, json: jsonOf(sent, "read") };
    if (["discarded", "cancelled", "replaced", "expired"].includes(state ?? "")) {
      const text = "It was cancelled, replaced, discarded or expired before it was read.";
      return { text, json: jsonOf(sent, "discarded"), status: EXIT.noAnswer, isFailure: true };
    }
    if (steadyNow() >= deadline) return timedOut(mailbox, sent, "Timed out.");
  }
}

export const send: Run = async ([to, ...words], flags) => {
  if (to === undefined) throw new UsageError("A target is missing.");
  const [timeoutMs, mailbox] = [timeoutOf(flags), openSender(flags)];
  mailbox.outbox.check(to);
  const draft = await draftOf(words, flags);
  const deadline = steadyNow() + timeoutMs;
  const all = await mailbox.outbox.send(to, { ...draft, patienceMs: timeoutMs });
  const outputs: Output[] = [];
  for (const sent of all) {
    const read = (): Promise<Output> =>
      showingProgress((tell) => withProgress(mailbox, sent, tell, untilRead(mailbox, sent, deadline)));
    outputs.push(flags.wait ? await read() : { text: sent.status, json: jsonOf(sent, "queued") });
  }
  const json = outputs.map(({ json }, index) => ({ ...(json as object), session: all[index]?.target.readers[0]?.id }));
  const text = outputs.map((output) => output.text).join("\n");
  return {
    ...outputs.find(({ isFailure }) => isFailure),
    text,
    json: parseAddress(to).session === EVERYONE ? json : outputs[0]?.json,
  };
};

export const ask: Run = async ([to, ...words], flags) => {
  if (to === undefined) throw new UsageError("A target is missing.");
  const [timeoutMs, mailbox] = [timeoutOf(flags), openSender(flags)];
  mailbox.outbox.resolve(to);
  const draft = await draftOf(words, flags);
  const { sent, end, reply } = await showingProgress((onProgress) =>
    mailbox.askAndRead(to, draft, { timeoutSeconds: timeoutMs / 1000, onProgress }),
  );
  const unanswered = (outcome: string | undefined, cause: string): Output => {
    return {
      text: cause,
      json: { ...jsonOf(sent, "unanswered"), outcome, cause },
      status: EXIT.noAnswer,
      isFailure: true,
    };
  };
  if (end === "held") return unanswered("held", sent.status);
  if (!reply) return timedOut(mailbox, sent, "No answer came in time.");
  const { text, from, outcome, isAnswer, keep } = reply;
  if (sent.target.isUser && !sent.target.machine && isAnswer && from !== USER)
    console.error(`pi-inbox: This answer is from ${oneLine(from ?? "a file")}. The user did not type it.`);
  const answered = { text, json: { ...jsonOf(sent, "answered"), answer: text, from, outcome } };
  return { ...(isAnswer ? answered : unanswered(outcome, text)), afterwards: (isWritten) => isWritten && keep() };
};

export const reply: Run = async ([id, ...words], flags) => {
  if (id === undefined) throw new UsageError("A message id is missing.");
  const [mailbox, draft] = [openSender(flags), await draftOf(words, flags)];
  const forYou = findForUser(mailbox, id);
  const sent = await (forYou ? answerAsUser(mailbox, forYou, draft) : mailbox.outbox.reply(draft, id, flags.to));
  return { text: sent.status, json: jsonOf(sent, "queued") };
};
