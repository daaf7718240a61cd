// `ask`, `wait`, `reply`, and the wait of `send --wait`.

import { join } from "node:path";
import { inboxOf } from "../inbox/folder.ts";
import { readersAt } from "../ledger/presence.ts";
import { askForPrompt, describeUnprompted } from "../ledger/unprompted.ts";
import { shortMessageId } from "../message/id.ts";
import { USER } from "../message/names.ts";
import { oneLine } from "../message/text.ts";
import type { Asked } from "../post/correspondence.ts";
import { addresseeOf } from "../post/correspondence.ts";
import { placeOf } from "../post/draft.ts";
import type { Outbox, Sent } from "../post/outbox.ts";
import type { Progress } from "../post/progress.ts";
import { describeProgress, pollAgain, progressOf, stillWaits, withProgress } from "../post/progress.ts";
import { answerAsUser, findForUser } from "../session/person.ts";
import type { ScriptWait } from "../session/script.ts";
import { askAsScript, askDetached, askedAs, collectAnswer, isOwnWords } from "../session/script.ts";
import type { Output, Run, Shell } from "./command.ts";
import { EXIT, emit, openOutbox } from "./command.ts";
import { draftOf, jsonOfSent, openSender, timeoutOf } from "./drafting.ts";
import { UsageError } from "./flags.ts";
import { cut } from "./width.ts";

/** Runs `wait`. On a terminal, `wait` is given a function that shows one line on standard error until the wait ends. */
async function showingProgress<Result>(wait: (tell?: (line: string) => void) => Promise<Result>): Promise<Result> {
  const { stderr } = process;
  if (!stderr.isTTY) return wait();
  const tell = (line: string): unknown => stderr.write(`\r\x1b[K${cut(line, (stderr.columns || 80) - 1)}`);
  return wait(tell).finally(() => tell(""));
}

type Question = Pick<Sent, "id" | "path" | "target">;

function timedOut(sent: Question, what: string, progress: Progress, canResume = false): Output {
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
        return { text: `Read in ${placeOf(sent.target)}.`, json: jsonOfSent(sent, "read") };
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

/** How the wait for an answer has ended, as a command's output. */
async function outputOf(
  outbox: Outbox,
  sent: Question,
  result: ScriptWait,
  shell: Shell,
  canResume = false,
): Promise<Output> {
  if (result.end !== "answer") {
    const progress = await progressOf(outbox, sent);
    const output = timedOut(sent, "No answer came in time.", progress, canResume);
    const mayYetAnswer = progress.isRead || stillWaits(progress.state);
    const hint = ` pi-inbox wait ${shortMessageId(sent.id)} collects its answer.`;
    return mayYetAnswer && !canResume ? { ...output, text: output.text + hint } : output;
  }
  const { body: text, settle: afterwards } = result;
  const { from, outcome } = result.headers;
  if (!isOwnWords(result)) return { ...unanswered(sent, outcome, text), afterwards };
  if (sent.target.isUser && !sent.target.machine && from !== USER)
    shell.warn(`pi-inbox: This answer is from ${oneLine(from ?? "a file")}. The user did not type it.`);
  return { text, json: { ...jsonOfSent(sent, "answered"), answer: text, from, outcome }, afterwards };
}

function unanswered(sent: Question, outcome: string | undefined, cause: string): Output {
  const json = { ...jsonOfSent(sent, "unanswered"), outcome, cause };
  return { text: cause, json, status: EXIT.noAnswer, isFailure: true };
}

export const ask: Run = async ([to, ...words], flags, shell) => {
  if (to === undefined) throw new UsageError("A target is missing.");
  if (flags["no-wait"] && flags.timeout !== undefined) throw new UsageError("Give --no-wait or --timeout, not both.");
  const outbox = openSender(shell, flags);
  const timeoutSeconds = timeoutOf(flags, outbox.home) / 1000;
  const { project, readers, machine } = outbox.resolve(to);
  const draft = await draftOf(words, flags, shell, outbox.home);
  if (flags["no-wait"]) {
    const sent = await askDetached(outbox, to, draft);
    if (sent.isHeld) return unanswered(sent, "held", sent.status);
    // A script captures the id, so the news that nobody is there goes to standard error.
    if (sent.target.readers.length === 0 && !sent.target.isUser && !flags.json) shell.warn(`pi-inbox: ${sent.status}`);
    return { text: shortMessageId(sent.id), json: jsonOfSent(sent, "queued") };
  }
  const unprompted = readers.length === 0 && !machine && !flags.json && (await askForPrompt(outbox.home, project));
  if (unprompted) shell.warn(`pi-inbox: ${describeUnprompted(unprompted)}`);
  const result = await showingProgress((onProgress) => askAsScript(outbox, to, draft, { timeoutSeconds, onProgress }));
  const { sent } = result;
  return result.end === "held"
    ? unanswered(sent, "held", sent.status)
    : outputOf(outbox, sent, result, shell, !!sent.route);
};

/** With several ids, each answer is printed as it comes, under a line that says which it is. */
export const wait: Run = async (ids, flags, shell) => {
  if (ids.length === 0) throw new UsageError("A question's id is missing.");
  const outbox = openOutbox(shell);
  const { home } = outbox;
  const timeoutSeconds = timeoutOf(flags, home) / 1000;
  const questions = [...new Map(ids.map((id) => askedAs(home, id)).map((mail) => [mail.id, mail])).values()];
  const isOne = ids.length === 1;
  const collect = async (question: Asked, onProgress?: (line: string) => void): Promise<Output> => {
    const { id, name, project, headers, sent } = question;
    const result = await collectAnswer(outbox, question, { timeoutSeconds, onProgress });
    const readers = readersAt(project, headers.to, outbox.peers(project));
    const target = { project, readers, machine: sent.machine, isUser: project === home.userDir };
    const output = await outputOf(outbox, { id, path: join(inboxOf(project), name), target }, result, shell);
    const who = oneLine((result.end === "answer" && result.headers.from) || addresseeOf(question));
    const title = `#${shortMessageId(id)} ${who}:`;
    return isOne
      ? output
      : { ...output, text: output.isFailure ? `${title} ${output.text}` : `${title}\n${output.text}\n` };
  };
  const statuses = await Promise.all(
    questions.map(async (question) =>
      emit(await (isOne ? showingProgress((tell) => collect(question, tell)) : collect(question)), flags, shell),
    ),
  );
  // A time-out comes first, since it is the one ending after which waiting again can help.
  return { isWritten: true, status: statuses.includes(EXIT.timedOut) ? EXIT.timedOut : Math.max(...statuses) };
};

export const reply: Run = async ([id, ...words], flags, shell) => {
  if (id === undefined) throw new UsageError("A message id is missing.");
  const outbox = openSender(shell, flags);
  const draft = await draftOf(words, flags, shell, outbox.home);
  const forYou = await findForUser(outbox, id);
  const sent = await (forYou ? answerAsUser(outbox, forYou, draft) : outbox.reply(draft, id, flags.to));
  return { text: sent.status, json: jsonOfSent(sent, "queued") };
};
