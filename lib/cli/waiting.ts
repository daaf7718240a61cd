// `ask`, `reply`, and the wait of `send --wait`.

import { USER } from "../message/names.ts";
import { oneLine } from "../message/text.ts";
import type { Outbox, Sent } from "../post/outbox.ts";
import type { Progress } from "../post/progress.ts";
import { describeProgress, pollAgain, progressOf, withProgress } from "../post/progress.ts";
import { answerAsUser, findForUser } from "../session/person.ts";
import { askAsScript, isOwnWords } from "../session/script.ts";
import type { Output, Run } from "./command.ts";
import { EXIT } from "./command.ts";
import { draftOf, jsonOfSent, openSender, timeoutOf } from "./drafting.ts";
import { UsageError } from "./flags.ts";
import { cut } from "./table.ts";

/** On a terminal, `wait` is given a way to show one line on standard error, which goes when the wait ends. */
async function showingProgress<Result>(wait: (tell?: (line: string) => void) => Promise<Result>): Promise<Result> {
  const { stderr } = process;
  if (!stderr.isTTY) return wait();
  const tell = (line: string): unknown => stderr.write(`\r\x1b[K${cut(line, (stderr.columns || 80) - 1)}`);
  return wait(tell).finally(() => tell(""));
}

function timedOut(sent: Sent, what: string, progress: Progress, canResume = false): Output {
  return {
    json: { ...jsonOfSent(sent, "timeout"), read: progress.isRead, cause: progress.text || "it has been read" },
    text: `${what} ${describeProgress(progress, canResume)}`,
    status: EXIT.timedOut,
    isFailure: true,
  };
}

export function untilRead(outbox: Outbox, sent: Sent, deadline: number): Promise<Output> {
  const { clock } = outbox.home;
  const wait = async (): Promise<Output> => {
    for (const since = clock.now(); ; await pollAgain(clock, since)) {
      if (sent.route) await outbox.courier.refresh(sent.route, [sent.id], deadline);
      const progress = await progressOf(outbox, sent);
      const { state } = progress;
      if (progress.isRead && state !== "claimed")
        return { text: `Read in ${sent.target.project}.`, json: jsonOfSent(sent, "read") };
      if (!["waiting", "held", "claimed"].includes(state)) {
        const text = `It was ${state === "gone" ? "deleted" : state} before it was read.`;
        return {
          text,
          json: { ...jsonOfSent(sent, "discarded"), cause: state },
          status: EXIT.noAnswer,
          isFailure: true,
        };
      }
      if (clock.now() >= deadline) return timedOut(sent, "Timed out.", progress);
    }
  };
  return showingProgress((tell) => withProgress(outbox, sent, tell, wait()));
}

export const ask: Run = async ([to, ...words], flags, shell) => {
  if (to === undefined) throw new UsageError("A target is missing.");
  const outbox = openSender(shell, flags);
  const timeoutSeconds = timeoutOf(flags, outbox.home) / 1000;
  outbox.resolve(to);
  const draft = await draftOf(words, flags, shell, outbox.home);
  const result = await showingProgress((onProgress) => askAsScript(outbox, to, draft, { timeoutSeconds, onProgress }));
  const { sent, settle: afterwards } = result;
  const unanswered = (outcome: string | undefined, cause: string): Output => {
    const json = { ...jsonOfSent(sent, "unanswered"), outcome, cause };
    return { text: cause, json, status: EXIT.noAnswer, isFailure: true, afterwards };
  };
  if (result.end === "held") return unanswered("held", sent.status);
  if (result.end !== "answer")
    return timedOut(sent, "No answer came in time.", await progressOf(outbox, sent), !!sent.route);
  const { body: text } = result;
  const { from, outcome } = result.headers;
  if (!isOwnWords(result)) return unanswered(outcome, text);
  if (sent.target.isUser && !sent.target.machine && from !== USER)
    shell.warn(`pi-inbox: This answer is from ${oneLine(from ?? "a file")}. The user did not type it.`);
  return { text, json: { ...jsonOfSent(sent, "answered"), answer: text, from, outcome }, afterwards };
};

export const reply: Run = async ([id, ...words], flags, shell) => {
  if (id === undefined) throw new UsageError("A message id is missing.");
  const outbox = openSender(shell, flags);
  const draft = await draftOf(words, flags, shell, outbox.home);
  const forYou = await findForUser(outbox, id);
  const sent = await (forYou ? answerAsUser(outbox, forYou, draft) : outbox.reply(draft, id, flags.to));
  return { text: sent.status, json: jsonOfSent(sent, "queued") };
};
