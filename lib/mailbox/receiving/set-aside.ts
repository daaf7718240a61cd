// Takes a waiting message out of its inbox undelivered, and ends it if it is a question.
import { dirname } from "node:path";
import type { Message } from "../../message/message.ts";
import { discard } from "../../sources/inbox/archive.ts";
import type { Spool } from "../../store/spool.ts";
import type { SetAside } from "../reports/state.ts";
import { type Correspondence, entryOf, isQuestion } from "../talking/correspondence.ts";
import { describeUntold, type Outbox } from "../talking/outbox.ts";

export interface Teller {
  outbox: Outbox;
  correspondence: Correspondence;
  report(problem: string): void;
}

export type Named = Pick<Message, "id" | "name" | "headers">;

export function tellSender(
  { outbox, report }: Teller,
  question: Named,
  outcome: "failed" | "held",
  text: string,
): void {
  outbox.sendOutcome(question, outcome, text).catch((error) => report(describeUntold(question.name, error)));
}

/** Returns its path in `.read/.discarded/`. Undefined if a claim came first. */
export function setAside(teller: Teller, spool: Spool, message: Named, as: SetAside): string | undefined {
  const path = discard(spool, message.name);
  if (!path) return undefined;
  teller.correspondence.record(entryOf(as, dirname(spool.dir), message));
  if (isQuestion(message))
    tellSender(teller, message, "failed", `The question was ${as} before it was read, and no longer waits.`);
  return path;
}
