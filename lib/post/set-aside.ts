// Takes a waiting message out of its inbox undelivered, and ends it if it is a question.
import { dirname } from "node:path";
import { discard } from "../inbox/archive.ts";
import type { SetAside } from "../ledger/state.ts";
import type { Message } from "../message/message.ts";
import type { Spool } from "../store/spool.ts";
import { type Correspondence, entryOf, isQuestion } from "./correspondence.ts";
import { describeUntold, type Outbox } from "./outbox.ts";

export interface Teller {
  outbox: Outbox;
  correspondence: Correspondence;
  report(problem: string): void;
}

export type Named = Pick<Message, "id" | "name" | "headers">;

export function tellSender(
  { outbox, report }: Teller,
  question: Named & { project: string },
  outcome: "failed" | "held",
  text: string,
): void {
  outbox.sendOutcome(question, outcome, text).catch((error) => report(describeUntold(question.name, error)));
}

/** Returns its path in `.read/.discarded/`. Undefined if a claim came first. `by` is the session that does it. */
export function setAside(
  teller: Teller,
  spool: Spool,
  message: Named,
  as: SetAside,
  { isSilent = false, by = undefined as string | undefined } = {},
): string | undefined {
  const path = discard(spool, message.name);
  if (!path) return undefined;
  const project = dirname(spool.dir);
  teller.correspondence.record({ ...entryOf(as, project, message), session: by });
  const what = as === "expired" ? as : `was ${as}`;
  if (isQuestion(message) && !isSilent)
    tellSender(
      teller,
      { ...message, project },
      "failed",
      `The question ${what} before it was read, and no longer waits.`,
    );
  return path;
}
