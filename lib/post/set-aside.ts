// Takes a waiting message out of its inbox undelivered, and ends it if it is a question.

import { join } from "node:path";
import type { Reason } from "../delivery/reason.ts";
import { discard } from "../inbox/archive.ts";
import { spoolOf } from "../inbox/folder.ts";
import { keepLateAnswer } from "../ledger/accept.ts";
import type { Ending } from "../ledger/entry.ts";
import type { Mail } from "../ledger/fold.ts";
import { locate } from "../ledger/missing.ts";
import type { Named } from "../message/message.ts";
import { isQuestion, parseMessage } from "../message/message.ts";
import { statOf } from "../store/door.ts";
import type { Outbox } from "./outbox.ts";
import { describeUntold } from "./outbox.ts";

export function tellSender(
  outbox: Outbox,
  question: Named & Pick<Mail, "project" | "stored">,
  outcome: "failed" | "held",
  text: string,
): void {
  outbox
    .sendOutcome(question, outcome, text)
    .catch((error) => outbox.home.report(describeUntold(question.name, error)));
}

/**
 * Takes a waiting message out of its inbox. Returns the path at which the message is kept, or undefined if a receiver
 * claimed the message first.
 */
export function setAside(
  outbox: Outbox,
  project: string,
  message: Named,
  as: Exclude<Ending, "gone">,
  { isSilent = false } = {},
): string | undefined {
  const { ledger } = outbox.home;
  const spool = spoolOf(project);
  const { name } = message;
  const isLost = (): boolean => !!ledger.waitingCopy(project, name) && !locate(project, name);
  const path = statOf(join(spool.dir, name)) && discard(spool, name);
  if (!path && !isLost()) return undefined;
  ledger.record([ledger.entryOf(as, project, message, { session: isSilent ? outbox.self.id : undefined })]);
  const text = `The question ${as === "expired" ? as : `was ${as}`} before it was read, and no longer waits.`;
  if (isQuestion(message) && !isSilent) tellSender(outbox, { ...message, project }, "failed", text);
  return path || ledger.sentCopy(project, name)?.path;
}

/** Sets aside a file that a listing has judged to be superseded. */
export function setAsideAs(outbox: Outbox, project: string, message: Named, { code }: Reason): void {
  // For a `returned` file or a `copy`, we send no outcome. A returned message has ended before, and its sender was told
  // then. The original of a copy will still be answered.
  if (code === "returned") discard(spoolOf(project), message.name);
  else if (code === "copy") setAside(outbox, project, parseMessage(message.name, ""), "discarded");
  else if (code === "late") keepLateAnswer(outbox.home, project, message);
  else setAside(outbox, project, message, code === "replaced" || code === "expired" ? code : "discarded");
}
