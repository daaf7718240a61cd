// send, ask and reply.
import { basename } from "node:path";
import { steadyNow } from "../delivery/clock.ts";
import { locate } from "../mailbox/reports/state.ts";
import type { Draft, Sent } from "../mailbox/talking/outbox.ts";
import { describeStanding, standingOf, type Watcher, withProgress } from "../mailbox/talking/progress.ts";
import { DEFAULT_WAIT_SECONDS, pollAgain } from "../mailbox/talking/questions.ts";
import { EVERYONE, parseAddress } from "../message/address.ts";
import { checkSize } from "../sources/inbox/post.ts";
import { EXIT, millisecondsOf, type Output, openScript, type Run } from "./command.ts";
import type { Flags } from "./flags.ts";
import { UsageError } from "./flags.ts";
import { cut } from "./table.ts";

async function draftOf(words: string[], { subject, urgent, low, key, alone, attach }: Flags): Promise<Draft> {
  const options = { subject, urgent, low, key, alone, attach };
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

function timeoutOf({ timeout }: Flags): number {
  return millisecondsOf("timeout", timeout ?? String(DEFAULT_WAIT_SECONDS), "s");
}

/** On a terminal, `wait` is given a way to show one line on standard error, which goes when the wait ends. */
async function showingProgress<Result>(wait: (tell?: (line: string) => void) => Promise<Result>): Promise<Result> {
  const { stderr } = process;
  if (!stderr.isTTY) return wait();
  const tell = (line: string): unknown => stderr.write(`\r\x1b[K${cut(line, (stderr.columns || 80) - 1)}`);
  return wait(tell).finally(() => tell(""));
}

function jsonOf({ id, path, target }: Sent, state: string): object {
  return { id, path, project: target.project, running: target.readers.length > 0, state };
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
    const { state } = locate(mailbox.home, project, basename(sent.path));
    if (state === "stored") return { text: `Read in ${project}.`, json: jsonOf(sent, "read") };
    if (state === "discarded") {
      const text = "It was cancelled, replaced or discarded before it was read.";
      return { text, json: jsonOf(sent, state), status: EXIT.noAnswer, isFailure: true };
    }
    if (steadyNow() >= deadline) return timedOut(mailbox, sent, "Timed out.");
  }
}

export const send: Run = async ([to, ...words], flags) => {
  if (to === undefined) throw new UsageError("A target is missing.");
  const [timeoutMs, mailbox] = [timeoutOf(flags), openScript(".", flags.from)];
  mailbox.outbox.check(to);
  const all = await mailbox.outbox.send(to, await draftOf(words, flags));
  const deadline = steadyNow() + timeoutMs;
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
  const [timeoutMs, mailbox] = [timeoutOf(flags), openScript(".", flags.from)];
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
  const answered = { text, json: { ...jsonOf(sent, "answered"), answer: text, from, outcome } };
  return { ...(isAnswer ? answered : unanswered(outcome, text)), afterwards: keep };
};

export const reply: Run = async ([id, ...words], flags) => {
  if (id === undefined) throw new UsageError("A message id is missing.");
  const sent = await openScript(".", flags.from).outbox.reply(await draftOf(words, flags), id, flags.to);
  return { text: sent.status, json: jsonOf(sent, "queued") };
};
